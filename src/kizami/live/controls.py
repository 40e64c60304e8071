"""Describes a function's knobs to the renderer, and converts the values that it sends back."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kizami.knobs import Choice, Drag, Knob, LogSlider, Play, Rows, Slider, annotated

SYMBOLS = {
    "lr": "η",
    "mu": "μ",
    "beta": "β",
    "beta1": "β₁",
    "beta2": "β₂",
    "rho": "ρ",
    "eps": "ε",
    "gamma": "γ",
    "lam": "λ",
}


@dataclass(frozen=True)
class Control:
    """One control of a figure: its parameter's name, type and knob, and its initial value."""

    name: str
    dtype: Any
    knob: Knob
    value: Any

    def convert_value(self, value: Any) -> Any:
        """Convert `value`, which may come from JSON, to the parameter's declared type."""
        knob = self.knob
        if isinstance(knob, Slider):
            return round(value) if self.dtype is int else float(value)
        if isinstance(knob, Rows):
            return tuple(int(index) for index in value)
        if isinstance(knob, Drag):
            return _to_float_tuples(value)
        if self.dtype is bool:
            return bool(value)
        if isinstance(knob, Choice) and value not in knob.options:
            raise ValueError(f"{self.name} must be one of {knob.options}; got {value!r}.")
        return value

    def check_range(self, value: Any) -> None:
        """Raise ValueError if `value` is outside a slider's range or a selection's limit."""
        knob = self.knob
        if isinstance(knob, Slider) and not knob.low <= value <= knob.high:
            raise ValueError(f"{self.name} must be in [{knob.low}, {knob.high}]; got {value!r}.")
        if isinstance(knob, Rows) and knob.limit is not None and len(value) > knob.limit:
            raise ValueError(f"{self.name} must have at most {knob.limit} indices; got {value!r}.")

    def describe(self) -> dict[str, Any]:
        """Return the plain data from which the renderer builds the input element."""
        knob = self.knob
        description = vars(knob) | {
            "kind": "Toggle" if self.dtype is bool else type(knob).__name__,
            "name": self.name,
            "label": knob.label or _get_default_label(self.name),
            "value": self.convert_value(self.value),
        }
        if isinstance(knob, Slider):
            description["integer"] = self.dtype is int or isinstance(knob, Play)
            if knob.step is None and not isinstance(knob, LogSlider):
                default_step = 10.0 ** math.floor(math.log10((knob.high - knob.low) / 100))
                description["step"] = 1 if description["integer"] else default_step
        return description


def list_field_controls(item: Any, title: str, prefix: str) -> Iterator[tuple[str, Control]]:
    """Yield (field name, control) for each slider field. Each label starts with `prefix`."""
    for field, (dtype, slider) in annotated(type(item), Slider).items():
        value = getattr(item, field)
        low = min(slider.low, value) if value > 0 or type(slider) is Slider else slider.low
        symbol = slider.label or SYMBOLS.get(field) or _get_default_label(field)
        label = f"{prefix} {title} {symbol}".lstrip()
        knob = replace(slider, low=low, high=max(slider.high, value), label=label)
        yield field, Control(f"{title}_{field}".lower().replace(" ", "_"), dtype, knob, value)


def get_display_names(items: Sequence[Any]) -> list[str]:
    """Return each item's class name, numbered where several items share it."""
    names = [type(item).__name__ for item in items]
    return [
        name if names.count(name) == 1 else f"{name} {names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]


def _get_default_label(name: str) -> str:
    return f"{SYMBOLS[name]} ({name})" if name in SYMBOLS else name.replace("_", " ")


def _to_float_tuples(value: Any) -> Any:
    return tuple(map(_to_float_tuples, value)) if hasattr(value, "__len__") else float(value)
