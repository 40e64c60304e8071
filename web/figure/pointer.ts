// Dragging, clicking and rotating on a panel, by mouse, touch or keyboard.
import { clamp, createElement, onArrowKey } from "../dom";
import { isInside, toPixels, type Plot } from "../draw/plot";
import type { Mark, Pair, Panel, Slider } from "../scene";
import { onDrag } from "./dragging";
import { snapToStep, type ControlState } from "./state";

const HIT_RADIUS = 28; // pixels from a clickable point within which a click selects it
const INERT_HIT_RADIUS = 9; // pixels from any other point within which a click selects nothing
const ROTATION_KEY_PIXELS = 12;

interface Target {
  controlName: string;
  index: number;
  position: Pair;
}

const getDistance = (a: Pair, b: Pair) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function findMinimum<T>(items: T[], getCost: (item: T) => number): T | undefined {
  const costs = items.map(getCost);
  return items[costs.reduce((best, cost, i) => (cost < costs[best] ? i : best), 0)];
}

function moveElement(node: HTMLElement, [x, y]: Pair) {
  node.style.translate = `${x}px ${y}px`;
}

/** Call `rotate` with each movement, in pixels, of a drag or an arrow key on a 3-D view. */
export function trackRotation(canvas: HTMLCanvasElement, rotate: (movement: Pair) => void) {
  let previous: Pair = [0, 0];
  canvas.addEventListener("pointerdown", (event) => {
    if (canvas.tabIndex < 0) return; // only a 3-D view is focusable
    previous = [event.clientX, event.clientY];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    if (canvas.tabIndex < 0 || !canvas.hasPointerCapture(pointerId)) return;
    rotate([clientX - previous[0], clientY - previous[1]]);
    previous = [clientX, clientY];
  });
  onArrowKey(canvas, ([dx, dy]) => rotate([dx * ROTATION_KEY_PIXELS, dy * ROTATION_KEY_PIXELS]));
}

export class PointerInput {
  private plot?: Plot;
  private drag: Panel["drag"] = null;
  private marks: Mark[] = [];
  private targets: Target[] = [];
  private handles: HTMLElement[] = [];
  private cursor = createElement("button", { type: "button", class: "kz-cursor", hidden: "" });
  private activeTarget?: Target;

  constructor(
    private node: HTMLElement,
    private state: ControlState,
  ) {
    node.append(this.cursor);
    state.addListener(() => this.updateHandles());
    node.addEventListener("pointermove", (event) => {
      if (!this.targets.length) return;
      const target = this.findTarget(this.getPosition(event));
      node.classList.toggle("kz-hovering", Boolean(target));
      if (target) this.activateTarget(target);
    });
    node.addEventListener("pointerleave", () => node.classList.remove("kz-hovering"));
    node.addEventListener("pointerdown", (event) => {
      // A mouse drags from anywhere. Touch must start on the handle, so that the page can scroll.
      if (event.pointerType !== "mouse" || event.button || this.targets.length) return;
      const position = this.getPosition(event);
      if (!this.canMoveHandleTo(position) || !(event.target instanceof HTMLCanvasElement)) return;
      this.handles[0].setPointerCapture(event.pointerId);
      this.moveHandle(0, position);
    });
    node.addEventListener("click", (event) => {
      if (!(event.target instanceof HTMLCanvasElement) || event.detail > 1) return;
      const position = this.getPosition(event);
      const target = this.findTarget(position);
      if (target) state.toggleIndex(target.controlName, target.index);
      else if (this.canMoveHandleTo(position)) this.moveHandle(0, position);
    });
    this.cursor.addEventListener("click", () => {
      const target = this.activeTarget;
      if (target) state.toggleIndex(target.controlName, target.index);
    });
    onArrowKey(this.cursor, (direction) => this.moveCursor(direction));
  }

  update(plot: Plot, drag: Panel["drag"], marks: Mark[]) {
    [this.plot, this.drag, this.marks] = [plot, drag, marks];
    this.targets = marks.flatMap((mark) =>
      mark.kind === "Points" && mark.click
        ? toPixels(plot, mark.arrays.x, mark.arrays.y)
            .map((position, i) => ({
              controlName: mark.click,
              index: mark.arrays.rows[i],
              position,
            }))
            .filter(({ position }) => isInside(plot.box, position))
        : [],
    );
    const { left, right, top, bottom } = plot.box;
    const origin = this.activeTarget?.position ?? [(left + right) / 2, (top + bottom) / 2];
    this.activateTarget(findMinimum(this.targets, ({ position }) => getDistance(position, origin)));
    this.updateHandles();
  }

  private getPosition(event: MouseEvent): Pair {
    const { left, top } = this.node.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  private canMoveHandleTo(position: Pair) {
    return this.handles.length === 1 && this.plot && isInside(this.plot.box, position);
  }

  /** Return the nearest clickable point, unless `origin` is on a point that is not clickable. */
  private findTarget(origin: Pair) {
    const { plot } = this;
    const target = findMinimum(this.targets, ({ position }) => getDistance(position, origin));
    if (!plot || !target || !this.state.enabled) return undefined;
    const distance = getDistance(target.position, origin);
    const isCloser = (point: Pair) =>
      getDistance(point, origin) < Math.min(distance - 0.01, INERT_HIT_RADIUS);
    const isOnInertPoint = this.marks.some(
      (mark) =>
        mark.kind === "Points" &&
        !mark.click &&
        toPixels(plot, mark.arrays.x, mark.arrays.y).some(isCloser),
    );
    return distance < HIT_RADIUS && !isOnInertPoint ? target : undefined;
  }

  private activateTarget(target?: Target) {
    this.activeTarget = target;
    this.cursor.hidden = !target;
    if (!target) return;
    moveElement(this.cursor, target.position);
    this.cursor.ariaLabel = `Select point ${target.index}. The arrow keys move to another.`;
  }

  private moveCursor([dx, dy]: Pair) {
    if (!this.activeTarget) return;
    const [x, y] = this.activeTarget.position;
    const getAdvance = ({ position }: Target) => (position[0] - x) * dx + (position[1] - y) * dy;
    const getOffset = ({ position }: Target) => (position[0] - x) * dy - (position[1] - y) * dx;
    const candidates = this.targets.filter((target) => getAdvance(target) > 0);
    const next = findMinimum(candidates, (t) => getAdvance(t) + 2 * Math.abs(getOffset(t)));
    this.activateTarget(next ?? this.activeTarget);
  }

  private getHandlePoints(): Pair[] {
    const { drag, state } = this;
    if (!drag) return [];
    const value = Array.isArray(drag) ? drag.map((name) => state.values[name]) : state.values[drag];
    return (Array.isArray((value as Pair[])[0]) ? value : [value]) as Pair[];
  }

  private moveHandle(index: number, [x, y]: Pair) {
    const { drag, plot, state } = this;
    if (!drag || !plot) return;
    const { left, right, top, bottom } = plot.box;
    const point = [plot.x.invert(clamp(x, left, right)), plot.y.invert(clamp(y, top, bottom))];
    if (Array.isArray(drag)) {
      const sliders = drag.map((name) => state.controls.find((c) => c.name === name) as Slider);
      const entries = sliders.map((slider, i) => [slider.name, snapToStep(slider, point[i])]);
      return state.setValues(Object.fromEntries(entries));
    }
    const rounded = [plot.x, plot.y].map((scale, i) => {
      const [low, high] = scale.domain();
      // An axis that is far from zero, such as one of years, needs more significant digits.
      const extraDigits = Math.floor(Math.log10(Math.abs(point[i] / (high - low))));
      return Number(point[i].toPrecision(3 + clamp(extraDigits, 0, 12)));
    }) as Pair;
    const hasManyPoints = Array.isArray((state.values[drag] as Pair[])[0]);
    state.setValues({
      [drag]: hasManyPoints ? this.getHandlePoints().with(index, rounded) : rounded,
    });
  }

  private updateHandles() {
    const { plot } = this;
    if (!plot) return;
    const points = this.getHandlePoints();
    for (const handle of this.handles.splice(points.length)) handle.remove();
    points.forEach(([x, y], i) => {
      const handle = (this.handles[i] ??= this.createHandle(i));
      const pixel = plot.toPixel(x, y);
      const { left, right, top, bottom } = plot.box;
      moveElement(handle, [clamp(pixel[0], left, right), clamp(pixel[1], top, bottom)]);
      const name = [this.drag].flat().join(" and ") + (points.length > 1 ? ` ${i + 1}` : "");
      handle.ariaLabel = `${name}, at ${x}, ${y}. Drag it, or use the arrow keys.`;
    });
  }

  private createHandle(index: number) {
    const handle = createElement("button", { type: "button", class: "kz-handle" });
    handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
    onDrag(handle, (event) => this.moveHandle(index, this.getPosition(event)));
    onArrowKey(handle, ([dx, dy]) => {
      if (!this.plot) return;
      const previous = this.state.values;
      const [x, y] = this.plot.toPixel(...this.getHandlePoints()[index]);
      // A coarse slider rounds a short move back to its previous value.
      for (let distance = 6; distance < 200 && this.state.values === previous; distance *= 2) {
        this.moveHandle(index, [x + distance * dx, y + distance * dy]);
      }
    });
    this.node.append(handle);
    return handle;
  }
}
