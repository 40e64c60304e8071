"""Validation of scalar parameters, with one error message format."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

NumberT = TypeVar("NumberT", int, float)


@dataclass(frozen=True)
class Allowed:
    """Constraint on the value of a numeric parameter.

    Parameters
    ----------
    wording : str
        The constraint as an error message states it, such as ``"greater than 0"``.
    holds : callable
        Predicate that returns True for a valid value.

    Examples
    --------
    >>> Allowed("at most 10", lambda value: value <= 10).holds(11)
    False
    """

    wording: str
    holds: Callable[[float], bool]


POSITIVE = Allowed("greater than 0", lambda value: value > 0)
NOT_NEGATIVE = Allowed("at least 0", lambda value: value >= 0)
BELOW_ONE = Allowed("at least 0 and less than 1", lambda value: 0 <= value < 1)
OPEN_UNIT_INTERVAL = Allowed("greater than 0 and less than 1", lambda value: 0 < value < 1)
ZERO_TO_ONE = Allowed("between 0 and 1", lambda value: 0 <= value <= 1)


def check_scalar(
    value: Any,
    name: str,
    dtype: type[NumberT],
    allowed: Allowed | None = None,
    *,
    owner: str | None = None,
) -> NumberT:
    """Validate a numeric parameter and convert it to `dtype`.

    Parameters
    ----------
    value : object
        Value to validate. Booleans, NaN and infinity are invalid.
    name : str
        Parameter name, for the error message.
    dtype : {int, float}
        Required type. An integer is a valid float.
    allowed : Allowed, default=None
        Further constraint on the value.
    owner : str, default=None
        Name of the class that has the parameter, for the error message.

    Returns
    -------
    int or float
        The converted value.

    Raises
    ------
    ValueError
        If `value` has another type or violates the constraint.
    """
    has_valid_type = isinstance(value, Integral if dtype is int else Real)
    if isinstance(value, bool) or not has_valid_type:
        requirement = "an integer" if dtype is int else "a number"
    elif dtype is not int and not math.isfinite(value):
        requirement = "finite"
    elif allowed and not allowed.holds(dtype(value)):
        requirement = allowed.wording
    else:
        return dtype(value)
    prefix = f"{owner}: " if owner else ""
    raise ValueError(f"{prefix}{name} must be {requirement}; got {name}={value!r}.")


def check_hashable(value: object) -> None:
    """Raise a ValueError if the dataclass instance `value` cannot be the key of a cache."""
    try:
        hash(value)
    except TypeError as error:
        raise ValueError(
            f"{type(value).__name__} must be hashable, because results are cached; got {error}. "
            "Use a tuple in place of a list or an array."
        ) from None
