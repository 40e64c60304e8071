import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kizami.live import Axis, Heatmap, Line, Panel, Points, Scene, Text
from kizami.live.serialization import dump_json, encode_scene

AXIS = Axis("x", 0, 1)


def encode_marks(*marks, cached_digests=(), axis=AXIS):
    return json.loads(
        dump_json(encode_scene(Scene([Panel(axis, AXIS, marks)], "words"), cached_digests))
    )


def decode_arrays(mark):
    (packed,) = encode_marks(mark)["marks"].values()
    numbers = np.frombuffer(base64.b64decode(packed["numbers"]), "<f4")
    parts = np.split(numbers, len(packed["arrays"]))
    return dict(zip(packed["arrays"], parts, strict=True)) | packed["constants"]


@given(st.lists(st.floats(-(2.0**90), 2.0**90, width=32)))
def test_coordinates_round_trip_and_scalars_are_broadcast(x):
    received = decode_arrays(Line(x, 2))
    assert received["x"].tolist() == x
    assert received["y"].tolist() == [2] * len(x)


def test_scalar_size_is_sent_once():
    assert decode_arrays(Points([0, 1], 0, size=2))["size"] == 2
    assert decode_arrays(Points(0, 0, size=[2, 3]))["x"].tolist() == [0, 0]


def test_diverging_line_keeps_its_direction_and_gaps():
    x = decode_arrays(Line([np.inf, -1e300, np.nan], 0))["x"]
    np.testing.assert_allclose(x, [1e30, -1e30, np.nan], rtol=1e-6)


def test_only_changed_marks_are_sent_again():
    before = encode_marks(Line([0, 1], [0, 1]), Points([0], [0]))
    after = encode_marks(
        Line([0, 1], [0, 1]), Points([0], [0], colour="red"), cached_digests=before["marks"]
    )
    assert [mark["kind"] for mark in after["marks"].values()] == ["Points"]
    assert after["panels"][0]["marks"] == [next(iter(before["marks"])), *after["marks"]]


def test_heatmaps_with_equal_values_and_different_shapes_have_different_digests():
    marks = encode_marks(Heatmap(np.zeros((2, 3))), Heatmap(np.zeros((3, 2))))["marks"].values()
    assert [mark["columns"] for mark in marks] == [3, 2]


@pytest.mark.parametrize(
    ("mark", "axis", "message"),
    [
        (Line(0, 0), Axis("x", 0, np.inf), "A panel takes only text and finite numbers"),
        (Heatmap(np.eye(2), high=np.nan), AXIS, "A Heatmap takes only text and finite numbers"),
        (Text(0, 0, "a", label=object()), AXIS, "A Text takes only text"),
        (Line([0, 1], [0, 1, 2]), AXIS, r"Line requires .* got {'x': \(2,\), 'y': \(3,\)}"),
        (Heatmap([1, 2]), AXIS, r"values must be 2-D; got shape \(2,\)"),
    ],
)
def test_invalid_scene_raises_error_with_reason(mark, axis, message):
    with pytest.raises(ValueError, match=message):
        encode_marks(mark, axis=axis)


def test_numbers_and_arrays_become_text():
    assert Text([0, 1], 0, np.array([1, 2])).text == ("1", "2")
    assert Axis("x", 0, 1, ticks=((0, 0), (1, 1))).ticks == ((0, "0"), (1, "1"))


def test_inconsistent_text_or_log_axis_raises_error():
    with pytest.raises(ValueError, match="2 anchors but 1 strings"):
        Text([0, 1], 0, ["a"])
    with pytest.raises(ValueError, match=r"'loss' has log=True.*low=0"):
        Axis("loss", 0, 1, log=True)
