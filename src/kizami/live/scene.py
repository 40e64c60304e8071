"""The return value of a figure function: panels with axes and marks, and a readout."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kizami.live.marks import Mark

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Axis:
    """Labelled range of one coordinate.

    Parameters
    ----------
    label : str
        Axis label.
    low, high : float
        Values at the start and the end of the axis.
    log : bool, default=False
        Whether the scale is logarithmic. `low` and `high` must then be positive.
    ticks : tuple of (float, str), default=None
        Tick positions and labels. None selects numeric ticks.
    grow : bool or tuple of (float, float), default=True
        How the range grows to include the panel's marks. A tuple gives the widest range, and False
        fixes the range. True grows a vertical axis that has no `ticks` and is not part of a map, by
        up to 10 times its span either way, or by 4 decades upwards if `log`.
    """

    label: str
    low: float
    high: float
    log: bool = False
    ticks: tuple[tuple[float, str], ...] | None = None
    grow: bool | tuple[float, float] = True

    def __post_init__(self) -> None:
        if self.log and min(self.low, self.high) <= 0:
            raise ValueError(
                f"Axis {self.label!r} has log=True, so low and high must be positive; "
                f"got low={self.low}, high={self.high}."
            )
        if self.ticks is not None:
            ticks = tuple((position, str(text)) for position, text in self.ticks)
            object.__setattr__(self, "ticks", ticks)

    @classmethod
    def from_data(cls, label: str, *arrays: ArrayLike, log: bool = False) -> "Axis":
        """Make an axis that spans the data, with a 5% margin.

        Parameters
        ----------
        label : str
            Axis label.
        *arrays : array-like
            Values to include. Those that the scale cannot show are ignored.
        log : bool, default=False
            Whether the scale is logarithmic.

        Returns
        -------
        Axis
            The axis.

        Raises
        ------
        ValueError
            If no value can be shown.

        Examples
        --------
        >>> axis = Axis.from_data("loss", [0, 10], 20)
        >>> axis.low, axis.high
        (-1.0, 21.0)
        """
        values = np.concatenate([np.ravel(array) for array in arrays]).astype(float)
        values = np.log10(values[values > 0]) if log else values
        values = values[np.isfinite(values)]
        if not values.size:
            raise ValueError(f"Axis {label!r} has no finite{' positive' * log} value to show.")
        margin = 0.05 * float(np.ptp(values)) or 0.5
        low, high = float(values.min()) - margin, float(values.max()) + margin
        return cls(label, 10**low, 10**high, log=True) if log else cls(label, low, high)

    def grid(self, count: int) -> NDArray[np.float64]:
        """Return values that are evenly spaced on the axis's scale, including both ends.

        Parameters
        ----------
        count : int
            Number of values. Must be non-negative.

        Returns
        -------
        ndarray of shape (count,)
            Values from `low` to `high`.
        """
        make_space = np.geomspace if self.log else np.linspace
        return np.asarray(make_space(self.low, self.high, count), dtype=float)


@dataclass(frozen=True)
class Panel:
    """Pair of axes and the marks drawn on them.

    Parameters
    ----------
    x, y : Axis
        Horizontal and vertical axes.
    marks : sequence of Mark
        Marks in drawing order.
    title : str, default=""
        Title above the panel.
    aspect : float or "equal", default=0.8
        Height divided by width. "equal" gives both axes the same scale.
    wide : bool, default=False
        Whether the panel takes a whole row. Other panels are laid out two to a row.
    drag : str or tuple of (str, str), default=None
        Name of the `Drag` knob, or of the two sliders, that a handle on this panel sets.
    rotatable : bool, default=False
        Whether to offer a rotatable 3-D view of the panel's `HeightMap`.
    """

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    _: KW_ONLY
    title: str = ""
    aspect: float | Literal["equal"] = 0.8
    wide: bool = False
    drag: str | tuple[str, str] | None = None
    rotatable: bool = False


@dataclass(frozen=True)
class Scene:
    """One picture. As the last expression of a notebook cell, it is drawn by matplotlib.

    Parameters
    ----------
    panels : sequence of Panel
        Panels in reading order.
    readout : str
        Summary of what the panels show, in words and numbers.
    caption : str, default=""
        Caption of a scene that is displayed by itself. A live figure's caption is passed to `show`.
    """

    panels: Sequence[Panel]
    readout: str
    _: KW_ONLY
    caption: str = ""

    def to_matplotlib(
        self, figure: "matplotlib.figure.Figure | None" = None
    ) -> "matplotlib.figure.Figure":
        """Draw the panels with matplotlib.

        Parameters
        ----------
        figure : matplotlib.figure.Figure, default=None
            Empty figure to resize and draw on. None creates one with pyplot.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, with one Axes for each panel, in order.

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> from kizami.live import Line
        >>> panel = Panel(Axis("step", 0, 1), Axis("loss", 0, 1), [Line([0, 1], [1, 0])])
        >>> Scene([panel], "The loss falls.").to_matplotlib(Figure()).axes[0].get_ylabel()
        'loss'
        """
        from kizami.live.matplotlib_renderer import draw_scene

        return draw_scene(self, figure)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from kizami.live.static_output import make_scene_bundle

        return make_scene_bundle(self)
