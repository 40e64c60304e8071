// A panel's title and legend, which wrap like text above the axes.
import { isGrid, isLine, type Heatmap, type HeightMap, type Mark } from "../scene";
import { createGridImage, getValueRange } from "./grids";
import { drawSymbols, withStyle } from "./marks";
import { formatNumber, getFont, type Painter } from "./plot";

const ROW_HEIGHT = 18;
const COLOUR_BAR_WIDTH = 44;

interface Item {
  width: number;
  draw: (x: number, y: number) => void;
}
export interface Heading {
  height: number;
  draw: () => void;
}

function createTextItem({ context, theme }: Painter, text: string, bold = false): Item {
  const font = (context.font = getFont(bold ? 14 : 12.5, bold));
  const draw = (x: number, y: number) => {
    Object.assign(context, { font, textAlign: "left", fillStyle: bold ? theme.ink : theme.muted });
    context.fillText(text, x, y);
  };
  return { width: context.measureText(text).width + 3.5, draw };
}

function createSwatch(painter: Painter, mark: Mark): Item {
  const { context } = painter;
  const draw = (x: number, y: number) =>
    withStyle(painter, mark, () => {
      if (mark.kind === "Points") return drawSymbols(painter, mark, [[x + 9, y]], () => 4);
      if (!isLine(mark) && mark.kind !== "Arrows") return context.fillRect(x + 3, y - 5, 11, 10);
      context.moveTo(x, y);
      context.lineTo(x + 14, y);
      context.stroke();
    });
  return { width: 18, draw };
}

function createColourBar(painter: Painter, mark: Heatmap | HeightMap): Item[] {
  const [low, high] = getValueRange(mark);
  const ends = mark.kind === "HeightMap" ? ["low", "high"] : mark.ends;
  const [lowItem, highItem] = (ends ?? [low, high].map((value) => formatNumber(value))).map(
    (text) => createTextItem(painter, text),
  );
  const values = Array.from(
    { length: COLOUR_BAR_WIDTH },
    (_, i) => low + ((high - low) * i) / COLOUR_BAR_WIDTH,
  );
  const image = createGridImage(painter, mark, values, COLOUR_BAR_WIDTH);
  const draw = (x: number, y: number) =>
    withStyle(painter, mark, () => painter.context.drawImage(image, x, y - 5, image.width, 10));
  const bar = { width: COLOUR_BAR_WIDTH + 4, draw };
  return [createTextItem(painter, `${mark.key}:`), lowItem, bar, highItem];
}

export function layOutHeading(
  painter: Painter,
  title: string,
  marks: Mark[],
  width: number,
): Heading {
  const words = title ? title.split(" ").map((word) => [createTextItem(painter, word, true)]) : [];
  const entries = marks
    .filter((mark) => mark.key)
    .map((mark) =>
      isGrid(mark)
        ? createColourBar(painter, mark)
        : [createSwatch(painter, mark), createTextItem(painter, mark.key)],
    );
  const drawCalls: (() => void)[] = [];
  let bottom = 0;
  for (const [groups, gap] of [
    [words, 0],
    [entries, 8],
  ] as const) {
    let x = Infinity;
    for (const group of groups) {
      if (x + group.reduce((sum, item) => sum + item.width, 0) > width)
        [x, bottom] = [4, bottom + ROW_HEIGHT];
      for (const item of group) {
        drawCalls.push(item.draw.bind(null, x, bottom - ROW_HEIGHT / 2));
        x += item.width;
      }
      x += gap;
    }
  }
  return { height: bottom + 8, draw: () => drawCalls.forEach((drawCall) => drawCall()) };
}
