"""Encodes scenes as JSON for the browser's renderer, omitting the marks that it has cached."""

import base64
import hashlib
import json
from collections.abc import Container
from dataclasses import fields
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kizami.live.axis_growth import grow_axes
from kizami.live.marks import Heatmap, HeightMap, Mark
from kizami.live.palette import HEIGHT_SCALES, get_shades
from kizami.live.scene import Axis, Scene

# Within float32's range, so that a diverging line still leaves the panel in the right direction.
MAX_MAGNITUDE = 1e30
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=lambda x: x.item())


def encode_scene(scene: Scene, cached_digests: Container[str] = ()) -> dict[str, Any]:
    """Return `scene` as plain data, with the marks whose digests are not in `cached_digests`."""
    panels, marks = [], {}
    for panel in scene.panels:
        if invalid := [mark for mark in panel.marks if not isinstance(mark, Mark)]:
            raise TypeError(
                f"Panel.marks must hold marks; got {type(invalid[0]).__name__}. "
                "Unpack a list of marks with *."
            )
        encoded = [_encode_mark(mark) for mark in panel.marks]
        marks.update({digest: mark for digest, mark in encoded if digest not in cached_digests})
        x, y = map(_encode_axis, grow_axes(panel))
        panels.append(vars(panel) | {"x": x, "y": y, "marks": [digest for digest, _ in encoded]})
    _dump_attributes(panels, "A panel")
    return {"panels": panels, "marks": marks, "readout": str(scene.readout)}


def dump_json(message: Any) -> str:
    """Return compact JSON, with numpy scalars as plain numbers."""
    return _ENCODER.encode(message)


def _encode_axis(axis: Axis) -> dict[str, Any]:
    return {name: value for name, value in vars(axis).items() if name != "grow"}


@lru_cache(maxsize=128)  # marks hash by identity, so a cached background is encoded once
def _encode_mark(mark: Mark) -> tuple[str, dict[str, Any]]:
    """Return a mark's digest and its plain data."""
    data = {"kind": type(mark).__name__, **vars(mark), "colour": get_shades(mark.colour)}
    names = _list_array_fields(type(mark))  # type: ignore[arg-type]
    # The first two arrays set the length. Any other that is a scalar is sent once.
    data["constants"] = {name: data.pop(name) for name in names[2:] if _is_scalar(data[name])}
    names = [name for name in names if name in data]
    block = _stack_as_float32({name: data.pop(name) for name in names}, data["kind"])
    if isinstance(mark, Heatmap | HeightMap):
        if block.ndim != 3 or not block.size:
            raise ValueError(f"{data['kind']} values must be 2-D; got shape {block.shape[1:]}.")
        data["columns"] = block.shape[2]
    if isinstance(mark, Heatmap):
        data["low_colour"] = get_shades(mark.low_colour) if mark.low_colour else None
    if isinstance(mark, HeightMap):
        data["scales"] = HEIGHT_SCALES
    buffer = block.tobytes()
    attributes = _dump_attributes(data, f"A {data['kind']}").encode()
    data["arrays"], data["numbers"] = names, base64.b64encode(buffer).decode()
    return hashlib.blake2b(attributes + buffer, digest_size=8).hexdigest(), data


def _dump_attributes(attributes: object, owner: str) -> str:
    """Return `attributes` as JSON, or raise a ValueError that names their `owner`."""
    try:
        return dump_json(attributes)
    except (ValueError, AttributeError):
        raise ValueError(f"{owner} takes only text and finite numbers; got {attributes}.") from None


@cache
def _list_array_fields(mark_type: type[Mark]) -> list[str]:
    return [field.name for field in fields(mark_type) if field.type is ArrayLike]


def _is_scalar(value: ArrayLike) -> bool:
    return isinstance(value, int | float) and abs(value) < MAX_MAGNITUDE


def _stack_as_float32(arrays: dict[str, ArrayLike], owner: str) -> np.ndarray:
    """Broadcast the arrays and stack them along a new first axis."""
    float_arrays = [np.asarray(array, dtype=float) for array in arrays.values()]
    try:
        block = np.empty((len(arrays), *np.broadcast(*float_arrays).shape))
    except ValueError:
        shapes = {name: np.shape(array) for name, array in arrays.items()}
        raise ValueError(f"{owner} requires arrays of the same shape; got {shapes}.") from None
    for index, array in enumerate(float_arrays):
        block[index] = array
    np.minimum(block, MAX_MAGNITUDE, out=block)
    return np.maximum(block, -MAX_MAGNITUDE, out=block).astype("<f4")
