// What all drawing on a panel shares: its scales, its bounding box and the theme's colours.
import { format } from "d3-format";
import { scaleLinear, scaleLog, type ScaleContinuousNumeric } from "d3-scale";
import { clamp } from "../dom";
import type { Axis, Pair, Shades } from "../scene";

export type Scale = ScaleContinuousNumeric<number, number>;
export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}
export interface Theme {
  dark: boolean;
  ink: string;
  muted: string;
  rule: string;
  paper: string;
}
export interface Painter {
  context: CanvasRenderingContext2D;
  theme: Theme;
}
export interface Plot extends Painter {
  box: Box;
  x: Scale;
  y: Scale;
  /** Map a data point to canvas coordinates, which can be too large to draw. */
  toExactPixel(x: number, y: number): Pair;
  /** The same, but a distant point is moved closer along its direction. */
  toPixel(x: number, y: number): Pair;
}

export const getFont = (size: number, bold = false) =>
  `${bold ? 600 : 400} ${size}px "Source Sans 3", system-ui, sans-serif`;
export const getShade = ({ theme }: Painter, shades: Shades) => shades[theme.dark ? 1 : 0];

export function readTheme(node: Element): Theme {
  const style = getComputedStyle(node);
  const readProperty = (name: string) => style.getPropertyValue(`--kz-${name}`).trim();
  const [ink, muted, rule, paper] = ["ink", "muted", "rule", "paper"].map(readProperty);
  return { dark: readProperty("dark") === "1", ink, muted, rule, paper };
}

export const createScale = (axis: Axis): Scale =>
  (axis.log ? scaleLog() : scaleLinear()).domain([axis.low, axis.high]);

const SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const ROUNDED_FORMATS = [format(",.5~r"), format(".2~e")];
const EXACT_FORMATS = [format(",.12~r"), format(".11~e")];

export function formatNumber(value: number, { isExact = false } = {}): string {
  const [formatDecimal, formatScientific] = isExact ? EXACT_FORMATS : ROUNDED_FORMATS;
  const magnitude = Math.abs(value);
  if (magnitude === 0 || (magnitude >= 1e-3 && magnitude < 1e5)) return formatDecimal(value);
  const [mantissa, exponent] = formatScientific(value).split("e");
  const power = String(Number(exponent))
    .replace("-", "⁻")
    .replace(/\d/g, (digit) => SUPERSCRIPT_DIGITS[Number(digit)]);
  return mantissa === "1" ? `10${power}` : `${mantissa}×10${power}`;
}

const MAX_COORDINATE = 5000; // pixels; a canvas stalls on the coordinates of a diverging path

/** Return the mapping of a scale without D3's overhead: it runs for every point of every frame. */
export function createMapping({ low, high, log }: Axis, from: number, to: number) {
  const transform = (x: number) => (log ? Math.log(Math.max(x, Number.MIN_VALUE)) : x);
  const [start, slope] = [transform(low), (to - from) / (transform(high) - transform(low))];
  return (value: number) => from + slope * (transform(value) - start);
}

export function limitMagnitude(x: number, y: number): Pair {
  const factor = Math.min(1, MAX_COORDINATE / Math.max(Math.abs(x), Math.abs(y)));
  return [x * factor, y * factor];
}

export const clampPixel = ([x, y]: Pair): Pair => [
  clamp(x, -MAX_COORDINATE, MAX_COORDINATE),
  clamp(y, -MAX_COORDINATE, MAX_COORDINATE),
];

/** Return the part of a segment whose coordinates can be drawn, or null if there is none. */
export function clipSegment(start: Pair, end: Pair): [Pair, Pair] | null {
  for (const axis of [0, 1]) {
    const clipEnd = (point: Pair, other: Pair) => {
      const limit = clamp(point[axis], -MAX_COORDINATE, MAX_COORDINATE);
      if (limit === point[axis]) return point;
      const fraction = (limit - other[axis]) / (point[axis] - other[axis]);
      const interpolate = (i: number) => other[i] + fraction * (point[i] - other[i]);
      return [0, 1].map((i) => (i === axis ? limit : interpolate(i))) as Pair;
    };
    const [low, high] = [Math.min(start[axis], end[axis]), Math.max(start[axis], end[axis])];
    if (!(low <= MAX_COORDINATE && high >= -MAX_COORDINATE)) return null;
    start = clipEnd(start, end);
    end = clipEnd(end, start);
  }
  return [start, end];
}

export function createPlot(painter: Painter, box: Box, x: Axis, y: Axis): Plot {
  const mapX = createMapping(x, box.left, box.right);
  const mapY = createMapping(y, box.bottom, box.top);
  return {
    ...painter,
    box,
    x: createScale(x).range([box.left, box.right]),
    y: createScale(y).range([box.bottom, box.top]),
    toExactPixel: (x, y) => [mapX(x), mapY(y)],
    toPixel: (x, y) => limitMagnitude(mapX(x), mapY(y)),
  };
}

export function toPixels(
  plot: Plot,
  x: ArrayLike<number>,
  y: ArrayLike<number>,
  mapping: "toPixel" | "toExactPixel" = "toPixel",
): Pair[] {
  const points: Pair[] = [];
  for (let i = 0; i < x.length; i++) points.push(plot[mapping](x[i], y[i]));
  return points;
}

export const isInside = (box: Box, point: Pair, tolerance = 1) =>
  point[0] >= box.left - tolerance &&
  point[0] <= box.right + tolerance &&
  point[1] >= box.top - tolerance &&
  point[1] <= box.bottom + tolerance;

/** Draw `text` with a halo of the background colour, so that it is legible over lines. */
export function drawHaloText({ context, theme }: Painter, text: string, at: Pair, colour: string) {
  context.lineWidth = 3;
  context.strokeStyle = theme.paper;
  context.strokeText(text, ...at);
  context.fillStyle = colour;
  context.fillText(text, ...at);
}
