import * as d3 from "d3-shape";
import { clamp } from "../dom";
import type { Arrows, Band, Line, Mark, Pair, Points, Rects, Text, Trajectory } from "../scene";
import { isGrid, isLine } from "../scene";
import { drawGrid } from "./grids";
import {
  clampPixel,
  clipSegment,
  drawHaloText,
  getFont,
  getShade,
  isInside,
  toPixels,
} from "./plot";
import type { Painter, Plot } from "./plot";

const SYMBOL_TYPES = {
  triangle: d3.symbolTriangle,
  square: d3.symbolSquare,
  diamond: d3.symbolDiamond2,
  cross: d3.symbolCross,
  star: d3.symbolStar,
};
const GRADIENT_ARROW_LENGTH = 38; // pixels
const MIN_UPDATE_ARROW_LENGTH = 22;

/** Call `draw` with the colour, opacity and dash pattern of `mark`. */
export function withStyle(painter: Painter, mark: Mark, draw: () => void) {
  const { context } = painter;
  context.save();
  context.fillStyle = context.strokeStyle = getShade(painter, mark.colour);
  context.globalAlpha = mark.opacity;
  context.lineWidth = "width" in mark ? mark.width : 1.5;
  if ("dash" in mark && mark.dash) context.setLineDash([5, 4]);
  context.beginPath();
  draw();
  context.restore();
}

export function drawMark(plot: Plot, mark: Mark) {
  const { context, box } = plot;
  withStyle(plot, mark, () => {
    context.rect(box.left, box.top, box.right - box.left, box.bottom - box.top);
    context.clip();
    context.beginPath();
    if (isLine(mark)) drawLine(plot, mark);
    else if (isGrid(mark)) drawGrid(plot, mark);
    else if (mark.kind === "Points") drawPoints(plot, mark);
    else if (mark.kind === "Arrows") drawArrows(plot, getArrowEnds(plot, mark), mark.width);
    else if (mark.kind === "Band") drawBand(plot, mark);
    else if (mark.kind === "Rects") drawRects(plot, mark);
    else drawText(plot, mark);
  });
}

const isDefined = (point: Pair) => !Number.isNaN(point[0] + point[1]);

/** Drop each point that coincides with the last one kept, as most of a converged path does. */
function dropDuplicates(path: Pair[]): Pair[] {
  let previous: Pair = [NaN, NaN];
  return path.filter((point) => {
    const isDuplicate = Math.abs(point[0] - previous[0]) + Math.abs(point[1] - previous[1]) < 0.3;
    if (!isDuplicate) previous = point;
    return !isDuplicate;
  });
}

function drawLine(plot: Plot, mark: Line | Trajectory) {
  const { context, box } = plot;
  const path = dropDuplicates(toPixels(plot, mark.arrays.x, mark.arrays.y, "toExactPixel"));
  const isNear = path.map((point) => isInside(box, point, 2000));
  let previousEnd: Pair | undefined;
  for (let i = 1; i < path.length; i++) {
    // The distant oscillations of a diverging path would fill the panel. A reference line is kept.
    if (!isNear[i - 1] && !isNear[i] && path.length > 2) continue;
    const [start, end] = [path[i - 1], path[i]];
    const segment = isNear[i - 1] && isNear[i] ? [start, end] : clipSegment(start, end);
    if (!segment) continue;
    if (segment[0] !== previousEnd) context.moveTo(segment[0][0], segment[0][1]);
    previousEnd = segment[1];
    context.lineTo(previousEnd[0], previousEnd[1]);
  }
  context.stroke();
  if (mark.dots) {
    const visible = path.filter((point) => isInside(box, point));
    drawSymbols(plot, { shape: "circle", hollow: false }, visible, () => mark.width / 2 + 1.2);
  }
  if ((mark.label || mark.key) && path.length > 2) drawExitMarker(plot, path);
}

/** Draw an arrowhead where a path finally leaves through the top or the bottom of the plot. */
function drawExitMarker(plot: Plot, path: Pair[]) {
  const { box, context } = plot;
  const index = path.findLastIndex((point) => isInside(box, point));
  if (index < 0 || index + 1 === path.length) return;
  const [[x0, y0], [x1, y1]] = [path[index], path[index + 1]];
  const y = clamp(y1, box.top, box.bottom);
  const x = x0 + ((x1 - x0) * (y - y0)) / (y1 - y0);
  if (y === y1 || !isInside(box, [x, y])) return;
  const baseY = y + (y === box.top ? 8 : -8);
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x - 4.5, baseY);
  context.lineTo(x + 4.5, baseY);
  context.fill();
}

/** Draw the current iterate of a trajectory, with its negative gradient and its update. */
export function drawCurrentStep(plot: Plot, mark: Trajectory) {
  if (!mark.current) return;
  const { context, theme } = plot;
  const { position, gradient, update } = mark.current;
  const tail = plot.toPixel(...position);
  if (!isInside(plot.box, tail)) return;
  const getArrow = ([dx, dy]: Pair, getLength: (length: number) => number): [Pair, Pair] => {
    const head = plot.toPixel(position[0] + dx, position[1] + dy);
    const length = Math.hypot(head[0] - tail[0], head[1] - tail[1]);
    const factor = getLength(length) / length;
    return [tail, [tail[0] + factor * (head[0] - tail[0]), tail[1] + factor * (head[1] - tail[1])]];
  };
  // A short probe gives the direction of the gradient on a projected surface too.
  const [low, high] = plot.x.domain();
  const probe = (-0.01 * Math.abs(high - low)) / Math.hypot(...gradient);
  const descent = getArrow([probe * gradient[0], probe * gradient[1]], () => GRADIENT_ARROW_LENGTH);
  const step = getArrow(update, (length) => Math.max(length, MIN_UPDATE_ARROW_LENGTH));
  withStyle(plot, { ...mark, opacity: 1, dash: false }, () => {
    const { left, top, right, bottom } = plot.box;
    context.rect(left, top, right - left, bottom - top);
    context.clip();
    drawArrows(plot, [step], 3);
    drawSymbols(plot, { shape: "circle", hollow: false }, [tail], () => 5);
    context.fillStyle = context.strokeStyle = theme.ink;
    context.setLineDash([3, 2]);
    drawArrows(plot, [descent], 1.4);
  });
}

export function drawSymbols(
  { context }: Painter,
  { shape, hollow }: Pick<Points, "shape" | "hollow">,
  centres: Pair[],
  getRadius: (index: number) => number,
) {
  let [x, y] = [0, 0];
  // D3 draws a symbol around the origin. Translating its outline is faster than the canvas.
  const translated = {
    moveTo: (u: number, v: number) => context.moveTo(x + u, y + v),
    lineTo: (u: number, v: number) => context.lineTo(x + u, y + v),
    rect: (u: number, v: number, w: number, h: number) => context.rect(x + u, y + v, w, h),
    closePath: () => context.closePath(),
  } as Partial<CanvasPath> as CanvasRenderingContext2D;
  for (let i = 0; i < centres.length; i++) {
    x = centres[i][0];
    y = centres[i][1];
    if (Number.isNaN(x + y)) continue;
    const radius = getRadius(i);
    if (shape === "square" && !hollow) {
      const side = radius * Math.sqrt(Math.PI); // fillRect needs no path
      context.fillRect(x - side / 2, y - side / 2, side, side);
      continue;
    }
    context.beginPath();
    if (shape === "circle") context.arc(x, y, radius, 0, 2 * Math.PI);
    else SYMBOL_TYPES[shape].draw(translated, Math.PI * radius * radius);
    if (hollow) context.stroke();
    else context.fill();
  }
}

function drawPoints(plot: Plot, mark: Points) {
  const { x, y, size } = mark.arrays;
  drawSymbols(plot, mark, toPixels(plot, x, y), (i) => size[i]);
}

export function getArrowEnds(plot: Plot, { arrays: { x, y, dx, dy } }: Arrows): [Pair, Pair][] {
  return Array.from(x, (_, i) => [
    plot.toPixel(x[i], y[i]),
    plot.toPixel(x[i] + dx[i], y[i] + dy[i]),
  ]);
}

function drawArrows({ context }: Painter, arrows: [Pair, Pair][], width: number) {
  const heads = new Path2D();
  context.beginPath();
  context.lineWidth = width;
  for (const [[x0, y0], [x1, y1]] of arrows) {
    const length = Math.hypot(x1 - x0, y1 - y0);
    if (!(length > 0.5)) continue;
    const headLength = Math.min(5 + 2 * width, length);
    const [ux, uy] = [((x1 - x0) / length) * headLength, ((y1 - y0) / length) * headLength];
    context.moveTo(x0, y0);
    context.lineTo(x1 - 0.8 * ux, y1 - 0.8 * uy);
    heads.moveTo(x1, y1);
    heads.lineTo(x1 - ux + 0.42 * uy, y1 - uy - 0.42 * ux);
    heads.lineTo(x1 - ux - 0.42 * uy, y1 - uy + 0.42 * ux);
  }
  context.stroke();
  context.fill(heads);
}

/** Limit each coordinate separately, which keeps the edges of a region parallel to the axes. */
const toClampedPixels = (plot: Plot, x: ArrayLike<number>, y: ArrayLike<number>) =>
  toPixels(plot, x, y, "toExactPixel").map(clampPixel);

function drawBand(plot: Plot, { arrays: { x, low, high } }: Band) {
  const [lower, upper] = [toClampedPixels(plot, x, low), toClampedPixels(plot, x, high)];
  d3
    .area()
    .context(plot.context)
    .defined((point, i) => isDefined(point) && isDefined(upper[i]))
    .y0((point) => point[1])
    .y1((_, i) => upper[i][1])(lower);
  plot.context.fill();
}

function drawRects(plot: Plot, { arrays: { x0, x1, y0, y1 } }: Rects) {
  const opposite = toClampedPixels(plot, x1, y1);
  toClampedPixels(plot, x0, y0).forEach(([x, y], i) =>
    plot.context.fillRect(x, y, opposite[i][0] - x, opposite[i][1] - y),
  );
}

function drawText(plot: Plot, mark: Text) {
  plot.context.font = getFont(12.5, mark.bold);
  plot.context.textAlign = mark.align;
  toPixels(plot, mark.arrays.x, mark.arrays.y).forEach((anchor, i) => {
    const text = typeof mark.text === "string" ? mark.text : mark.text[i];
    drawHaloText(plot, text, anchor, getShade(plot, mark.colour));
  });
}
