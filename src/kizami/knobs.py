"""Annotations that define a parameter's control in a figure, and its valid range."""

from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, TypeVar, get_type_hints

from kizami._validation import BELOW_ONE as BELOW_ONE
from kizami._validation import NOT_NEGATIVE as NOT_NEGATIVE
from kizami._validation import POSITIVE as POSITIVE
from kizami._validation import ZERO_TO_ONE as ZERO_TO_ONE
from kizami._validation import Allowed as Allowed
from kizami._validation import check_scalar

T = TypeVar("T")


@dataclass(frozen=True)
class Knob:
    """Base class of the annotations that give a parameter a control in a figure.

    Parameters
    ----------
    label : str, default=""
        Text shown beside the control. By default, the book's symbol for the parameter's name.
    """

    _: KW_ONLY
    label: str = ""


@dataclass(frozen=True)
class Slider(Knob):
    """Slider with a linear scale, for a numeric parameter.

    Parameters
    ----------
    low : float
        Minimum value of the control.
    high : float
        Maximum value of the control. Code may pass values outside [low, high].
    step : float, default=None
        Increment between values. Must be positive. None selects one from the range.
    label : str, default=""
        Text shown beside the control. By default, the book's symbol for the parameter's name.
    """

    low: float
    high: float
    step: float | None = None


@dataclass(frozen=True)
class LogSlider(Slider):
    """Slider with a logarithmic scale, for a positive numeric parameter.

    Parameters
    ----------
    low : float
        Minimum value of the control.
    high : float
        Maximum value of the control. Code may pass values outside [low, high].
    step : float, default=None
        Increment between values. Must be positive. None selects one from the range.
    label : str, default=""
        Text shown beside the control. By default, the book's symbol for the parameter's name.
    """


@dataclass(frozen=True)
class Play(Slider):
    """Integer slider with buttons to step, play and rewind.

    Parameters
    ----------
    low : float
        Minimum value of the control.
    high : float
        Maximum value of the control. Code may pass values outside [low, high].
    step : float, default=None
        Increment between values. Must be positive. None selects one from the range.
    label : str, default=""
        Text shown beside the control. By default, the book's symbol for the parameter's name.
    per_second : float, default=5
        Steps per second during playback. Must be positive.
    """

    _: KW_ONLY
    per_second: float = 5


@dataclass(frozen=True)
class Choice(Knob):
    """Selection among named options, or a checkbox if the parameter is a `bool`.

    Parameters
    ----------
    options : tuple of str, default=()
        The values to choose from.
    label : str, default=""
        Text shown beside the control. By default, the book's symbol for the parameter's name.
    """

    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Drag(Knob):
    """Point `(x, y)`, or tuple of points, dragged on the panel whose `drag` names it.

    Parameters
    ----------
    label : str, default=""
        Text shown beside the control. By default, the book's symbol for the parameter's name.
    """


@dataclass(frozen=True)
class Rows(Knob):
    """Indices of the clicked points, in the order of the clicks.

    Parameters
    ----------
    single : bool, default=False
        Whether each click replaces the previous selection.
    label : str, default=""
        Text shown beside the control. By default, the book's symbol for the parameter's name.
    limit : int, default=None
        Maximum number of selected points. Must be positive. None sets no limit.
    reset_on : tuple of str, default=()
        Names of the controls that clear the selection when the reader changes them.
    """

    single: bool = False
    _: KW_ONLY
    limit: int | None = None
    reset_on: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fields(Knob):
    """Optimizer, surface or strategy, or a list of them, with a control per annotated field.

    Parameters
    ----------
    label : str, default=""
        Text that precedes the class name and the field's symbol in the label of each control.
    """


def annotated(owner: Any, kind: type[T]) -> dict[str, tuple[Any, T]]:
    """Collect the annotations of one type from a class or a function.

    Parameters
    ----------
    owner : type or callable
        The class or function whose type hints are read.
    kind : type
        The type of annotation to collect, such as `Slider`.

    Returns
    -------
    dict of str to tuple
        For each field or parameter with such an annotation, its type and that annotation.

    Examples
    --------
    >>> from kizami.online import Momentum
    >>> list(annotated(Momentum, Slider))
    ['lr', 'mu']
    """
    return {
        name: (hint.__origin__, annotation)
        for name, hint in _get_type_hints(owner).items()
        for annotation in getattr(hint, "__metadata__", ())
        if isinstance(annotation, kind)
    }


@cache
def _get_type_hints(owner: Any) -> dict[str, Any]:
    return get_type_hints(owner, include_extras=True)


@dataclass(frozen=True)
class Settings:
    """Frozen dataclass that validates its numeric fields against their annotations.

    A field is validated if it has a `Slider` or an `Allowed` annotation.

    Raises
    ------
    ValueError
        If such a field is not a finite number of its declared type, or violates its `Allowed`.
    """

    def __post_init__(self) -> None:
        for name, dtype, allowed in _list_constraints(type(self)):  # type: ignore[arg-type]
            check_scalar(getattr(self, name), name, dtype, allowed, owner=type(self).__name__)


@cache
def _list_constraints(owner: type) -> list[tuple[str, type, Allowed | None]]:
    constraints = {name: allowed for name, (_, allowed) in annotated(owner, Allowed).items()}
    numeric_fields = annotated(owner, Slider) | annotated(owner, Allowed)
    return [(name, dtype, constraints.get(name)) for name, (dtype, _) in numeric_fields.items()]
