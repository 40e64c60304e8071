"""Draws scenes with matplotlib, for static outputs and for print."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import NullFormatter
from numpy.typing import ArrayLike

from kizami.live.axis_growth import grow_axes
from kizami.live.marks import Arrows, Band, Heatmap, HeightMap, Line, Mark, Points, Rects, Text
from kizami.live.matplotlib_style import BOOK_STYLE
from kizami.live.palette import HEIGHT_SCALES, colour
from kizami.live.scene import Axis, Panel, Scene

FIGURE_WIDTH = 7.5  # inches
MAX_PLOT_HEIGHT = 3.2  # inches
POINTS_PER_PIXEL = 0.75
MARKERS = {"circle": "o", "triangle": "^", "square": "s", "diamond": "D", "cross": "P", "star": "*"}
MAX_MAGNITUDE = 1e30  # larger coordinates overflow in matplotlib's transforms


def draw_scene(scene: Scene, figure: Figure | None) -> Figure:
    """Draw `scene` on `figure`, or on a new pyplot figure if None, and return the figure."""
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure()
    rows = _group_into_rows(scene.panels)
    heights = [max(_get_height(panel, len(row)) for panel in row) for row in rows] or [1.0]
    with mpl.rc_context(BOOK_STYLE | {"font.size": 9}):
        figure.set_size_inches(FIGURE_WIDTH, sum(heights))
        figure.set_layout_engine("constrained")
        grid = figure.add_gridspec(len(heights), 2, height_ratios=heights)
        for row_index, row in enumerate(rows):
            for column, panel in enumerate(row):
                cell = grid[row_index, column] if len(row) > 1 else grid[row_index, :]
                _draw_panel(figure.add_subplot(cell), panel, FIGURE_WIDTH / len(row))
    return figure


def _group_into_rows(panels: Sequence[Panel]) -> list[list[Panel]]:
    rows: list[list[Panel]] = []
    for panel in panels:
        if rows and len(rows[-1]) == 1 and not (panel.wide or rows[-1][0].wide):
            rows[-1].append(panel)
        else:
            rows.append([panel])
    return rows


def _get_height(panel: Panel, column_count: int) -> float:
    """Return the height in inches of a panel, with its axis labels, title and legend."""
    x, y = panel.x, panel.y
    aspect = abs((y.high - y.low) / (x.high - x.low)) if panel.aspect == "equal" else panel.aspect
    plot_height = min(aspect * (FIGURE_WIDTH / column_count - 0.8), MAX_PLOT_HEIGHT)
    has_legend = any(mark.key or mark.label for mark in panel.marks)
    margins = 0.6 + 0.25 * bool(panel.title) + 0.3 * has_legend
    return max(plot_height, 0.18 * len(y.ticks or ()), 0.8) + margins


def _draw_panel(axes: Axes, panel: Panel, width: float) -> None:
    x, y = grow_axes(panel)
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    axes.set_autoscale_on(False)
    legend = {}
    for order, mark in enumerate(panel.marks):
        handle = _draw_mark(axes, mark, zorder=order / len(panel.marks))
        if handle is not None and (name := mark.key or mark.label):
            legend[_escape_math(name)] = handle
    _set_axis(axes.xaxis, x)
    _set_axis(axes.yaxis, y)
    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
    axes.set_aspect("equal" if panel.aspect == "equal" and not (x.log or y.log) else "auto")
    row_count = 0
    if legend:
        entry_width = 0.45 + 0.065 * max(map(len, legend))
        column_count = max(1, int((width - 0.6) / entry_width))
        row_count = -(-len(legend) // column_count)
        axes.legend(
            legend.values(),
            legend.keys(),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=column_count,
            fontsize=8,
            borderaxespad=0,
            columnspacing=1,
            handlelength=1.5,
            handletextpad=0.4,
            labelspacing=0.2,
        )
    axes.set_title(_escape_math(panel.title), pad=7 + 11 * row_count, fontweight="bold")


def _set_axis(target: mpl.axis.Axis, axis: Axis) -> None:
    target.set_label_text(_escape_math(axis.label))
    if axis.ticks is not None:
        labels = [_escape_math(text) for _, text in axis.ticks]
        target.set_ticks([position for position, _ in axis.ticks], labels)
        target.set_minor_formatter(NullFormatter())


def _draw_mark(axes: Axes, mark: Mark, zorder: float) -> Any:
    """Draw `mark` and return its legend handle, if it has one."""
    style: dict[str, Any] = {"color": colour(mark.colour), "alpha": mark.opacity, "zorder": zorder}
    match mark:
        case Line():
            line_format = ("--" if mark.dash else "-") + ("o" if mark.dots else "")
            style |= {"linewidth": POINTS_PER_PIXEL * mark.width, "markersize": mark.width + 1}
            return axes.plot(*_broadcast(mark.x, mark.y), line_format, **style)[0]
        case Points():
            x, y, radius = _broadcast(mark.x, mark.y, mark.size)
            scale = 3 if mark.shape == "star" else 2
            style |= {"facecolors": "none", "linewidths": 1} if mark.hollow else {"linewidths": 0}
            area = (scale * POINTS_PER_PIXEL * radius) ** 2
            return axes.scatter(x, y, area, marker=MARKERS[mark.shape], **style)
        case Arrows():
            arrows = _broadcast(mark.x, mark.y, mark.dx, mark.dy)
            style |= {"units": "inches", "width": mark.width / 96, "minlength": 0}
            axes.quiver(*arrows, angles="xy", scale_units="xy", scale=1, **style)
            return mpl.lines.Line2D([], [], color=style["color"], alpha=mark.opacity)
        case Band():
            x, low, high = _broadcast(mark.x, mark.low, mark.high)
            return axes.fill_between(x, low, high, linewidth=0, **style)
        case Rects():
            x0, x1, y0, y1 = _broadcast(mark.x0, mark.x1, mark.y0, mark.y1)
            corners = np.transpose([[x0, x1, x1, x0], [y0, y0, y1, y1]])
            axes.add_collection(PolyCollection(list(corners), linewidths=0, **style), autolim=False)
            return Patch(**style)
        case Heatmap() | HeightMap():
            _draw_grid(axes, mark, zorder)
            return Patch(**style) if isinstance(mark, Heatmap) else None
        case Text():
            x, y = _broadcast(mark.x, mark.y)
            texts = [mark.text] * len(x) if isinstance(mark.text, str) else mark.text
            style |= {"ha": mark.align, "va": "center", "weight": "bold" if mark.bold else "normal"}
            style["path_effects"] = [withStroke(linewidth=2, foreground="white")]
            for anchor_x, anchor_y, text in zip(x, y, texts, strict=True):
                axes.text(anchor_x, anchor_y, _escape_math(text), clip_on=True, **style)
    return None


def _draw_grid(axes: Axes, mark: Heatmap | HeightMap, zorder: float) -> None:
    values = np.ma.masked_invalid(np.asarray(mark.values, dtype=float))
    stops: list[Any] = list(HEIGHT_SCALES[0])
    normalize = Normalize()
    if isinstance(mark, Heatmap):
        high = colour(mark.colour)
        low = [colour(mark.low_colour), to_rgba(colour(mark.low_colour), 0)] * bool(mark.low_colour)
        positions = [0, 0.5, 0.5, 1] if low else [0, 1]
        stops = list(zip(positions, [*low, to_rgba(high, 0), high], strict=True))
        values = (values - mark.low) / (mark.high - mark.low)
        normalize = Normalize(0, 1)
    colormap = LinearSegmentedColormap.from_list("scale", stops)
    pixels = colormap(normalize(values))
    pixels[..., 3] *= mark.opacity
    # The outermost values lie on the panel's edges, so half of their pixels is outside it.
    half_y, half_x = (0.5 / max(count - 1, 1) for count in values.shape)
    axes.imshow(
        pixels,
        extent=(-half_x, 1 + half_x, -half_y, 1 + half_y),
        transform=axes.transAxes,
        origin="lower",
        interpolation="bilinear",
        zorder=zorder,
    )


def _broadcast(*arrays: ArrayLike) -> list[np.ndarray]:
    flat = [np.ravel(array).astype(float) for array in np.broadcast_arrays(*arrays)]
    return [array.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE) for array in flat]


def _escape_math(text: str) -> str:
    return text.replace("$", r"\$")
