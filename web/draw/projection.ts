// The 3-D view of a HeightMap: an orthographic projection, with the other marks on its surface.
import { clamp } from "../dom";
import type { HeightMap, Pair, Panel } from "../scene";
import { AXIS_FONT } from "./axes";
import { createColourScale, getValueRange } from "./grids";
import { createMapping, limitMagnitude, type Box, type Plot } from "./plot";

/** Angles in radians. */
export interface Camera {
  azimuth: number;
  elevation: number;
}
export const INITIAL_CAMERA: Camera = { azimuth: -0.5, elevation: 0.8 };
const MESH_CELLS = 30; // along each side
const SURFACE_HEIGHT = 0.42; // relative to the side of the floor

export interface ProjectedPlot extends Plot {
  drawSurface(): void;
}

/** Return the bilinear interpolant of the mark's heights, from the unit square to [0, 1]. */
function createHeightFunction(mark: HeightMap) {
  const { values } = mark.arrays;
  const [columns, rows] = [mark.columns, values.length / mark.columns];
  const [low, high] = getValueRange(mark);
  return (u: number, v: number) => {
    const [x, y] = [clamp(u, 0, 1) * (columns - 1), clamp(v, 0, 1) * (rows - 1)];
    const [column, row] = [Math.min(Math.floor(x), columns - 2), Math.min(Math.floor(y), rows - 2)];
    const interpolateRow = (i: number) => values[i] + (x - column) * (values[i + 1] - values[i]);
    const lower = interpolateRow(row * columns + column);
    const upper = interpolateRow((row + 1) * columns + column);
    return (lower + (y - row) * (upper - lower) - low) / (high - low);
  };
}

/** Return a plot that fills `box` and maps each data point to its position on the surface. */
export function projectPlot(
  plot: Plot,
  box: Box,
  panel: Panel,
  mark: HeightMap,
  { azimuth, elevation }: Camera,
): ProjectedPlot {
  const getHeight = createHeightFunction(mark);
  const [cos, sin] = [Math.cos(azimuth), Math.sin(azimuth)];
  const [cosElevation, sinElevation] = [Math.cos(elevation), Math.sin(elevation)];
  // The floor's diagonal fits at every azimuth, so that rotation does not change the scale.
  const scaleX = (box.right - box.left) / Math.SQRT2;
  const extentY = Math.SQRT2 * sinElevation + SURFACE_HEIGHT * cosElevation;
  const scaleY = Math.min(scaleX, (box.bottom - box.top) / extentY);
  const widthScale = Math.min(scaleX, 1.6 * scaleY);
  const getDepth = (u: number, v: number) => (u - 0.5) * sin + (v - 0.5) * cos;
  const project = (u: number, v: number, height = getHeight(u, v)): Pair => {
    const up = getDepth(u, v) * sinElevation + (height - 0.5) * SURFACE_HEIGHT * cosElevation;
    return [
      (box.left + box.right) / 2 + widthScale * ((u - 0.5) * cos - (v - 0.5) * sin),
      (box.top + box.bottom) / 2 - scaleY * up,
    ];
  };
  const { context, theme } = plot;
  const tracePolygon = (points: Pair[]) => {
    context.beginPath();
    for (const point of points) context.lineTo(...point);
    context.closePath();
  };
  const listCorners = (u: number, v: number, side: number): Pair[] => [
    [u, v],
    [u + side, v],
    [u + side, v + side],
    [u, v + side],
  ];

  function drawFloor() {
    Object.assign(context, { strokeStyle: theme.rule, fillStyle: theme.ink, lineWidth: 1 });
    tracePolygon(listCorners(0, 0, 1).map(([u, v]) => project(u, v, 0)));
    for (const [u, v] of listCorners(0, 0, 1)) {
      context.moveTo(...project(u, v, 0));
      context.lineTo(...project(u, v));
    }
    context.stroke();
    Object.assign(context, { font: AXIS_FONT, textAlign: "center" });
    context.fillText(panel.x.label, ...project(0.5, cos > 0 ? -0.1 : 1.1, 0));
    context.fillText(panel.y.label, ...project(sin > 0 ? -0.1 : 1.1, 0.5, 0));
  }

  function drawSurface() {
    drawFloor();
    const getColour = createColourScale(plot, mark);
    const side = 1 / MESH_CELLS;
    const cells = Array.from({ length: MESH_CELLS ** 2 }, (_, i): Pair => [
      (i % MESH_CELLS) * side,
      Math.floor(i / MESH_CELLS) * side,
    ]).sort((a, b) => getDepth(...b) - getDepth(...a));
    for (const [u, v] of cells) {
      const corners = listCorners(u, v, side);
      const heights = corners.map((corner) => getHeight(...corner));
      const meanHeight = (heights[0] + heights[1] + heights[2] + heights[3]) / 4;
      if (Number.isNaN(meanHeight)) continue;
      const slope = ((heights[1] - heights[0]) * cos - (heights[3] - heights[0]) * sin) / side;
      const lighting = 0.93 + 0.08 * Math.tanh(slope / 2);
      const channels = getColour(clamp(meanHeight, 0, 1)).slice(0, 3);
      const colour = channels.map((channel) => channel * lighting + (theme.dark ? 16 : 0));
      context.fillStyle = context.strokeStyle = `rgb(${colour})`;
      tracePolygon(corners.map((corner, i) => project(...corner, heights[i])));
      context.fill();
      context.stroke(); // covers the antialiased seam between cells
    }
  }

  const [toU, toV] = [createMapping(panel.x, 0, 1), createMapping(panel.y, 0, 1)];
  const toExactPixel = (x: number, y: number) => project(toU(x), toV(y));
  const toPixel = (x: number, y: number) => limitMagnitude(...toExactPixel(x, y));
  return { ...plot, box, toExactPixel, toPixel, drawSurface };
}
