import { isGrid, type Axis, type Mark, type Panel } from "../scene";
import { createScale, formatNumber, getFont, type Box, type Painter, type Plot } from "./plot";

export const BOTTOM_MARGIN = 40;
const RIGHT_MARGIN = 14;
const MAX_PLOT_HEIGHT = 420;
const MIN_PLOT_HEIGHT = 130;
const TICK_ROW_HEIGHT = 17;
const TICK_FONT = getFont(12);
export const AXIS_FONT = getFont(13);

/** Return powers of ten, or over a short range their multiples by 1, 2 and 5. */
function getLogTicks({ low, high }: Axis, count: number): number[] {
  const [from, to] = [Math.min(low, high) * 0.999, Math.max(low, high) * 1.001];
  const first = Math.floor(Math.log10(from));
  const powers = Array.from({ length: Math.ceil(Math.log10(to)) - first }, (_, i) => first + i);
  const decades = Math.log10(to / from);
  const stride = Math.ceil(decades / (count + 1));
  return powers
    .filter((power) => power % stride === 0)
    .flatMap((power) => (decades < 2.2 ? [1, 2, 5] : [1]).map((by) => Number(`${by}e${power}`)))
    .filter((value) => value >= from && value <= to);
}

function getTicks(axis: Axis, count: number): [number, string][] {
  if (axis.ticks) return axis.ticks;
  const logTicks = axis.log ? getLogTicks(axis, count) : [];
  const values = logTicks.length > 1 ? logTicks : createScale({ ...axis, log: false }).ticks(count);
  return values.map((value) => [value, formatNumber(value, { isExact: true })]);
}

function measureTickWidth({ context }: Painter, axis: Axis) {
  context.font = TICK_FONT;
  return Math.max(0, ...getTicks(axis, 5).map(([, text]) => context.measureText(text).width));
}

const getSpan = (axis: Axis) => Math.abs(axis.high - axis.low);
const getAspect = ({ aspect, x, y }: Panel) =>
  aspect === "equal" ? getSpan(y) / getSpan(x) : aspect;

export function getLeftMargin(painter: Painter, { y }: Panel) {
  return (y.label ? 26 : 10) + Math.max(y.ticks ? 0 : 24, measureTickWidth(painter, y));
}

/** Return the height of the plot area that `panel` has when the window's height is no limit. */
export const getPreferredHeight = (panel: Panel, width: number) =>
  Math.min((width - 50 - RIGHT_MARGIN) * getAspect(panel), MAX_PLOT_HEIGHT);

/** Return the plot area on a canvas of `width`, below `top` and about `maxHeight` high at most. */
export function computeBox(
  painter: Painter,
  panel: Panel,
  { width, top, maxHeight }: { width: number; top: number; maxHeight: number },
): Box {
  let left = getLeftMargin(painter, panel);
  let plotWidth = width - left - RIGHT_MARGIN;
  const aspect = getAspect(panel);
  let height = Math.min(getPreferredHeight(panel, width), Math.max(maxHeight, MIN_PLOT_HEIGHT));
  if (panel.aspect === "equal") {
    height = Math.min(height, plotWidth * aspect);
    left += (plotWidth - height / aspect) / 2;
    plotWidth = height / aspect;
  } else {
    const tickHeight = TICK_ROW_HEIGHT * (panel.y.ticks?.length ?? 0);
    height = Math.max(height, tickHeight, Math.min(MIN_PLOT_HEIGHT, 450 * aspect));
  }
  // Integer coordinates, since clipping to a fraction of a pixel blends the edge of every mark.
  const [right, bottom] = [left + plotWidth, top + height].map(Math.round);
  return { left: Math.round(left), top, right, bottom };
}

/** Whether the panel shows a region of the plane, which gets a frame, and not a chart. */
export const isMap = (panel: Panel, marks: Mark[]) =>
  panel.aspect === "equal" || panel.drag !== null || marks.some(isGrid);

export function drawAxes(plot: Plot, panel: Panel, framed: boolean) {
  const { context, box, theme } = plot;
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  const yTicks = getTicks(panel.y, height < 150 ? 3 : 5);
  const tickWidth = measureTickWidth(plot, panel.y);
  Object.assign(context, { fillStyle: theme.muted, strokeStyle: theme.rule, lineWidth: 1 });
  if (!framed && !panel.y.ticks) {
    context.save();
    Object.assign(context, { fillStyle: theme.rule, globalAlpha: 0.3 });
    for (const [value] of yTicks) context.fillRect(box.left, Math.round(plot.y(value)), width, 1);
    context.restore();
  }
  context.beginPath();
  if (framed) {
    context.rect(box.left - 0.5, box.top - 0.5, width + 1, height + 1);
  } else {
    context.moveTo(box.left - 0.5, box.top);
    context.lineTo(box.left - 0.5, box.bottom + 0.5);
    context.lineTo(box.right, box.bottom + 0.5);
  }

  context.textAlign = "center";
  let previousRight = -Infinity;
  for (const [value, text] of getTicks(panel.x, Math.max(3, width / 75))) {
    const [x, halfWidth] = [plot.x(value), context.measureText(text).width / 2];
    context.moveTo(x, box.bottom);
    context.lineTo(x, box.bottom + 4);
    if (x - halfWidth < previousRight + 3) continue;
    context.fillText(text, Math.min(x, box.right + RIGHT_MARGIN - halfWidth), box.bottom + 13);
    previousRight = x + halfWidth;
  }
  context.textAlign = "right";
  for (const [value, text] of yTicks) {
    context.moveTo(box.left - 4, plot.y(value));
    context.lineTo(box.left, plot.y(value));
    context.fillText(text, box.left - 7, plot.y(value));
  }
  context.stroke();

  Object.assign(context, { font: AXIS_FONT, textAlign: "center", fillStyle: theme.ink });
  context.fillText(panel.x.label, box.left + width / 2, box.bottom + 30, width + 2 * RIGHT_MARGIN);
  context.save();
  context.translate(box.left - tickWidth - 18, box.top + height / 2);
  context.rotate(-Math.PI / 2);
  context.fillText(panel.y.label, 0, 0, height + 16);
  context.restore();
}
