"""Recipes: JSON that names a figure's function and arguments, for another process to rebuild."""

import dataclasses
import pkgutil
from typing import Any

import numpy as np

from kizami.live.figure import Figure, Preset


def make_recipe(figure: Figure) -> dict[str, Any]:
    """Return the recipe of `figure`. Raise TypeError if an argument cannot be encoded."""
    return {
        "function": _get_import_path(figure.function),
        "arguments": _encode_value(figure.arguments),
        "caption": figure.caption,
        "presets": [vars(p) | {"values": _encode_value(p.values)} for p in figure.presets],
    }


def build_figure(recipe: dict[str, Any]) -> Figure:
    """Rebuild a figure. This imports and calls what the recipe names, so it must be trusted."""
    presets = [
        Preset(
            preset["text"],
            expect=preset["expect"],
            playback_step=preset["playback_step"],
            **_decode_value(preset["values"]),
        )
        for preset in recipe.get("presets", ())
    ]
    function = pkgutil.resolve_name(recipe["function"])
    arguments = _decode_value(recipe["arguments"])
    return Figure(function, recipe.get("caption", ""), *presets, **arguments)


def _get_import_path(definition: Any) -> str:
    return f"{definition.__module__}:{definition.__qualname__}"


def _encode_value(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, list | tuple):
        items = [_encode_value(item) for item in value]
        return {"list": items} if isinstance(value, list) else items
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode_value(item) for key, item in value.items()}}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return {"class": _get_import_path(type(value)), "fields": _encode_value(fields)}
    raise TypeError(f"An argument of type {type(value).__name__} cannot be embedded in a page.")


def _decode_value(value: Any) -> Any:
    match value:
        case list():
            return tuple(_decode_value(item) for item in value)
        case {"list": items}:
            return [_decode_value(item) for item in items]
        case {"array": items}:
            return np.array(items)
        case {"dict": items}:
            return {key: _decode_value(item) for key, item in items.items()}
        case {"class": import_path, "fields": fields}:
            return pkgutil.resolve_name(import_path)(**_decode_value(fields))
    return value
