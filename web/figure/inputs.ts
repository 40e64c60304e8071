// Native inputs for each type of control, named after the function's parameters.
import { createButton, createElement, onArrowKey, setText } from "../dom";
import type { Control, Pair, Rows, Slider } from "../scene";
import { trackMouseDrag } from "./dragging";
import { isSlider, snapToStep, type ControlState } from "./state";

const LOG_POSITION_COUNT = 200;

/** The elements that follow a control's label, its input first, and a function to update them. */
type Input = [nodes: HTMLElement[], update: () => void];

/** Format a value so that typing the text back gives the same value, to five digits. */
function formatValue(value: number) {
  const rounded = Number.isInteger(value) ? value : Number(value.toPrecision(5));
  const isExtreme = rounded && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e6);
  return isExtreme ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** Create a text field that calls `onCommit` with each typed number, or NaN if it is not one. */
export function createNumberField(label: string, onCommit: (value: number) => void) {
  const field = createElement("input", {
    type: "text",
    class: "kz-value",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": label,
  });
  field.addEventListener("focus", () => field.select());
  field.addEventListener("change", () =>
    onCommit(Number(field.value.normalize("NFKC").trim().replace("−", "-") || NaN)),
  );
  return field;
}

/** Fill a range input's track up to its thumb. */
export function updateTrack({ style, min, max, valueAsNumber }: HTMLInputElement) {
  style.setProperty("--kz-fraction", String((valueAsNumber - +min) / (+max - +min) || 0));
}

export const createIconButton = (label: string, icon: string, onClick: () => void) =>
  createButton("", onClick, { "aria-label": label, title: label, "data-icon": icon });

export function showPlaying(button: HTMLElement, isPlaying: boolean) {
  button.dataset.icon = isPlaying ? "pause" : "play";
  setText(button, isPlaying ? "Pause" : "Play");
}

function createSlider(control: Slider, state: ControlState): Input {
  const { name, label, low, high } = control;
  const isLog = control.kind === "LogSlider";
  const range = isLog
    ? { min: 0, max: LOG_POSITION_COUNT, step: 1 }
    : { min: low, max: high, step: control.step ?? 1 };
  const input = createElement("input", { type: "range", dir: "ltr", name, ...range });
  const getValue = () => state.values[name] as number;
  const getValueAt = (position: number) =>
    snapToStep(control, isLog ? low * (high / low) ** (position / LOG_POSITION_COUNT) : position);
  let isDragging = false;
  const handleInput = () => {
    isDragging = true; // several positions can round to one value, and the thumb must pass them
    state.setValues({ [name]: getValueAt(input.valueAsNumber) });
    isDragging = false;
    updateTrack(input);
  };
  input.addEventListener("input", handleInput);
  trackMouseDrag(input, handleInput);
  onArrowKey(input, ([dx, dy]) => {
    // Skip the positions that round to the current value, so that each key press changes it.
    const sign = dx - dy;
    let position = input.valueAsNumber;
    const isBeyond = () => sign * (getValueAt(position) - getValue()) > 0;
    while (!isBeyond() && position >= range.min && position <= range.max)
      position += sign * range.step;
    if (isBeyond()) state.setValues({ [name]: getValueAt(position) });
  });
  const field = createNumberField(`${label}, typed value`, (value) => {
    state.setValues({ [name]: value });
    update();
    if (value === getValue()) return;
    const type = control.integer ? "an integer" : "a number";
    state.notify(`${label} must be ${type} from ${formatValue(low)} to ${formatValue(high)}.`);
  });
  const update = () => {
    const value = getValue();
    const logPosition = (LOG_POSITION_COUNT * Math.log(value / low)) / Math.log(high / low);
    if (!isDragging) input.value = String(isLog ? logPosition : value);
    field.value = formatValue(value);
    input.setAttribute("aria-valuetext", String(value));
    updateTrack(input);
  };
  return [[input, field], update];
}

function createPlayer(control: Slider, state: ControlState): HTMLElement {
  const { name, low, high } = control;
  const getValue = () => state.values[name] as number;
  const advance = (count: number) =>
    state.setValues({ [name]: getValue() + count * (control.step ?? 1) });
  let timer = 0;
  const pause = () => {
    clearInterval(timer);
    timer = 0;
    showPlaying(playButton, false);
  };
  const playButton = createButton("", () => {
    if (timer) return pause();
    if (getValue() >= high) state.setValues({ [name]: low });
    showPlaying(playButton, true);
    timer = window.setInterval(
      () => {
        advance(1);
        if (getValue() >= high || !state.enabled || !playButton.isConnected) pause();
      },
      1000 / (control.per_second ?? 5),
    );
  });
  pause();
  state.pauseCallbacks.push(pause);
  const createStepButton = (label: string, icon: string, count: number) =>
    createIconButton(label, icon, () => (pause(), advance(count)));
  return createElement(
    "span",
    { class: "kz-buttons" },
    playButton,
    createStepButton("Rewind", "rewind", low - high),
    createStepButton("Back", "back", -1),
    createStepButton("Step", "step", 1),
  );
}

function createCoordinates({ name, label, value }: Control, state: ControlState): Input {
  if (Array.isArray((value as Pair[])[0])) {
    const input = createElement("input", { type: "hidden", name });
    const hint = createElement("span", { class: "kz-hint" }, "drag the rings on the plot");
    return [[input, hint], () => (input.value = JSON.stringify(state.values[name]))];
  }
  const getPoint = () => state.values[name] as Pair;
  const update = () => fields.forEach((field, i) => (field.value = formatValue(getPoint()[i])));
  const fields = ["horizontal", "vertical"].map((direction, i) => {
    const field = createNumberField(`${label}, ${direction}`, (typed) => {
      state.setValues({ [name]: getPoint().with(i, typed) });
      update();
    });
    return Object.assign(field, { name });
  });
  return [fields, update];
}

function createSelection(control: Rows, state: ControlState): Input {
  const { name, limit, single } = control;
  const input = createElement("input", { type: "hidden", name });
  const summary = createElement("span", { class: "kz-hint" });
  const buttons = [createButton("Undo", () => state.undoSelection(control))];
  if (!single) buttons.push(createButton("Clear", () => state.setSelection(name, [])));
  const update = () => {
    const indices = state.values[name] as number[];
    const count = limit ? `${indices.length} of ${limit}` : `${indices.length} selected`;
    const text = indices.length === limit ? `${count}: limit reached` : count;
    input.value = indices.join(", ");
    setText(summary, single || !indices.length ? "click on the plot" : text);
  };
  return [[input, summary, createElement("span", { class: "kz-buttons" }, ...buttons)], update];
}

function createInput(control: Control, state: ControlState): Input {
  const { name } = control;
  if (isSlider(control)) return createSlider(control, state);
  if (control.kind === "Drag") return createCoordinates(control, state);
  if (control.kind === "Rows") return createSelection(control, state);
  if (control.kind === "Toggle") {
    const checkbox = createElement("input", { type: "checkbox", name });
    checkbox.addEventListener("input", () => state.setValues({ [name]: checkbox.checked }));
    return [[checkbox], () => (checkbox.checked = state.values[name] as boolean)];
  }
  const options = control.options.map((option) => createElement("option", {}, option));
  const select = createElement("select", { name }, ...options);
  select.addEventListener("input", () =>
    state.setValues({ [name]: control.options[select.selectedIndex] }),
  );
  return [[select], () => (select.value = state.values[name] as string)];
}

export function createControlRow(control: Control, state: ControlState): HTMLElement {
  const [nodes, update] = createInput(control, state);
  // Random, since every widget in a notebook loads its own copy of this module.
  nodes[0].id = `kz-${Math.random().toString(36).slice(2)}`;
  const label = createElement("label", { for: nodes[0].id }, control.label);
  const attributes = { class: "kz-control", "data-kind": control.kind };
  const row = createElement("div", attributes, label, ...nodes);
  if (control.kind === "Play") row.append(createPlayer(control, state));
  state.addListener((changed) => control.name in changed && update());
  update();
  return row;
}
