"""Marks: the graphical elements of a panel, as plain data."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    """Base class of everything drawn on a panel.

    Coordinates are in data units, and a mark's arrays broadcast against one another.

    Parameters
    ----------
    colour : str, default="ink"
        Name of a hue or of an algorithm in the palette.
    opacity : float, default=1
        Opacity, in [0, 1].
    label : str, default=""
        Text drawn beside the mark, clear of other labels.
    key : str, default=""
        Legend entry, drawn above the panel.
    grows_axes : bool, default=True
        Whether the panel's axes may grow to include the mark. See `Axis`.
    """

    colour: str = "ink"
    opacity: float = 1
    label: str = ""
    key: str = ""
    grows_axes: bool = True


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """Polyline, interrupted wherever a coordinate is NaN.

    Parameters
    ----------
    x, y : array-like of shape (n_vertices,)
        Coordinates of the vertices.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    width : float, default=2
        Line width in pixels.
    dash : bool, default=False
        Whether the line is dashed.
    dots : bool, default=False
        Whether each vertex is drawn as a dot.
    label_at : float, default=1
        Position of the label along the line, from 0 (start) to 1 (end).
    follows_playback : bool, default=False
        Whether `x` is the step number, so that playback draws the line up to the current step.
    """

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    width: float = 2
    dash: bool = False
    dots: bool = False
    label_at: float = 1
    follows_playback: bool = False


@dataclass(frozen=True, eq=False)
class Trajectory(Line):
    """An optimizer's iterates, which give the figure playback controls.

    Playback draws the line up to the current step, with arrows for the negative gradient and the
    update at that step.

    Parameters
    ----------
    x, y : array-like of shape (n_steps + 1,)
        Coordinates of the iterates. Vertex i is step i.
    gradient_x, gradient_y : array-like of shape (n_steps + 1,)
        Gradient at each iterate. NaN draws no arrow.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    width, dash, dots, label_at, follows_playback : object
        See `Line`.
    """

    gradient_x: ArrayLike
    gradient_y: ArrayLike


@dataclass(frozen=True, eq=False)
class Points(Mark):
    """Point markers, optionally clickable.

    Parameters
    ----------
    x, y : array-like of shape (n_points,)
        Coordinates of the points.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    size : float or array-like of shape (n_points,), default=3.5
        Radius in pixels.
    shape : {"circle", "triangle", "square", "diamond", "cross", "star"}, default="circle"
        Marker shape.
    hollow : bool, default=False
        Whether only the outline is drawn.
    click : str, default=""
        Name of the `Rows` knob to which a click adds the point's index.
    rows : int or array-like of shape (n_points,), default=0
        Index that a click on each point reports.
    """

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    size: ArrayLike = 3.5
    shape: Literal["circle", "triangle", "square", "diamond", "cross", "star"] = "circle"
    hollow: bool = False
    click: str = ""
    rows: ArrayLike = 0


@dataclass(frozen=True, eq=False)
class Arrows(Mark):
    """Arrows from (x, y) to (x + dx, y + dy), labelled at the middle of the first.

    Parameters
    ----------
    x, y : array-like of shape (n_arrows,)
        Coordinates of the tails.
    dx, dy : array-like of shape (n_arrows,)
        Components of the arrows.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    width : float, default=2
        Line width in pixels.
    dash : bool, default=False
        Whether the shafts are dashed.
    """

    x: ArrayLike
    y: ArrayLike
    dx: ArrayLike
    dy: ArrayLike
    _: KW_ONLY
    width: float = 2
    dash: bool = False


@dataclass(frozen=True, eq=False)
class Band(Mark):
    """Filled area between two curves, with a default opacity of 0.18.

    Parameters
    ----------
    x : array-like of shape (n_vertices,)
        Horizontal coordinates.
    low, high : array-like of shape (n_vertices,)
        Lower and upper curves.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    """

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    _: KW_ONLY
    opacity: float = 0.18


@dataclass(frozen=True, eq=False)
class Rects(Mark):
    """Filled rectangles, for bars, table cells and shaded regions.

    Parameters
    ----------
    x0, x1 : array-like of shape (n_rectangles,)
        Left and right edges.
    y0, y1 : array-like of shape (n_rectangles,)
        Bottom and top edges.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    """

    x0: ArrayLike
    x1: ArrayLike
    y0: ArrayLike
    y1: ArrayLike


@dataclass(frozen=True, eq=False)
class Heatmap(Mark):
    """Grid of values over the whole panel, from transparent to `colour`.

    The default opacity is 0.55. `key` is the title of a colour bar.

    Parameters
    ----------
    values : array-like of shape (n_rows, n_columns)
        ``values[i, j]`` lies at ``x.grid(n_columns)[j]``, ``y.grid(n_rows)[i]``. NaN is
        transparent.
    low : float, default=0
        Value drawn as transparent, or as `low_colour`.
    high : float, default=1
        Value drawn as `colour`.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    low_colour : str, default=""
        Colour at `low` of a diverging scale, which is transparent at its midpoint.
    ends : tuple of (str, str), default=None
        Labels of the colour bar's ends. None shows `low` and `high`.
    """

    values: ArrayLike
    low: float = 0
    high: float = 1
    _: KW_ONLY
    opacity: float = 0.55
    low_colour: str = ""
    ends: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class HeightMap(Mark):
    """Surface over the whole panel, shaded by height on a perceptually uniform scale.

    The scale spans the finite values, and depends on the theme and not on `colour`. `key` is the
    title of a colour bar.

    Parameters
    ----------
    values : array-like of shape (n_rows, n_columns)
        Heights, laid out as for `Heatmap`. NaN is transparent.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    """

    values: ArrayLike


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """Text at fixed coordinates.

    Parameters
    ----------
    x, y : array-like of shape (n_texts,)
        Coordinates of the anchors.
    text : str or sequence of str
        One string for all anchors, or one for each.
    colour, opacity, label, key, grows_axes : object
        See `Mark`.
    align : {"left", "center", "right"}, default="center"
        Horizontal alignment relative to the anchor.
    bold : bool, default=False
        Whether the text is bold.
    """

    x: ArrayLike
    y: ArrayLike
    text: str | Sequence[str]
    _: KW_ONLY
    align: Literal["left", "center", "right"] = "center"
    bold: bool = False

    def __post_init__(self) -> None:
        if np.ndim(self.text) == 0:
            object.__setattr__(self, "text", str(self.text))
            return
        object.__setattr__(self, "text", tuple(map(str, self.text)))
        if len(self.text) != (anchor_count := np.broadcast(self.x, self.y).size):
            raise ValueError(f"Text has {anchor_count} anchors but {len(self.text)} strings.")


def make_error_bars(
    positions: ArrayLike,
    means: ArrayLike,
    half_widths: ArrayLike,
    *,
    horizontal: bool = False,
    **style: Any,
) -> list[Mark]:
    """Make the marks that show means with their intervals.

    Parameters
    ----------
    positions : array-like of shape (n_intervals,)
        Horizontal coordinates, or vertical ones if `horizontal`.
    means : array-like of shape (n_intervals,)
        Centres of the intervals.
    half_widths : array-like of shape (n_intervals,)
        Distance from each centre to the ends of its interval.
    horizontal : bool, default=False
        Whether the intervals run horizontally.
    **style : dict
        Passed to the `Points` of the means. The bars share their `colour` and `opacity`.

    Returns
    -------
    list of Mark
        A `Line` with the bars, and the `Points`.

    Examples
    --------
    >>> bars, means = make_error_bars([0], [5], [1])
    >>> bars.y.tolist()
    [4.0, 6.0, nan]
    """
    position, mean, half = map(np.ravel, np.broadcast_arrays(positions, means, half_widths))
    bar_ends = np.column_stack([mean - half, mean + half, np.full(len(mean), np.nan)]).ravel()
    order = -1 if horizontal else 1
    bar_style = {name: style[name] for name in ("colour", "opacity") if name in style}
    bar_x, bar_y = (np.repeat(position, 3), bar_ends)[::order]
    x, y = (position, mean)[::order]
    return [Line(bar_x, bar_y, **bar_style), Points(x, y, **style)]
