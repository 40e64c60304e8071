import base64
import io
import json
from dataclasses import dataclass
from typing import Annotated

import ipywidgets
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from kizami.knobs import Choice, Drag, Fields, LogSlider, Play, Rows, Slider
from kizami.live import Axis, Figure, Line, Panel, Points, Preset, Scene, recipe, show, source
from kizami.live.serialization import dump_json
from kizami.live.widget import WIDGET_MIME_TYPE
from kizami.online import SGD, Momentum

AXIS = Axis("x", 0, 1)


def make_scene(*values):
    return Scene([Panel(AXIS, AXIS, [Line([0, 1], [0, 1])])], " ".join(map(repr, values)))


def plot_all_knobs(
    lr: Annotated[float, LogSlider(0.001, 1)] = 0.1,
    mu: Annotated[float, Slider(0, 1)] = 0.5,
    step: Annotated[int, Play(0, 9)] = 3,
    kind: Annotated[str, Choice(("a", "b"))] = "a",
    noisy: Annotated[bool, Choice()] = False,
    start: Annotated[tuple[float, float], Drag()] = (0, 1),
    clicked: Annotated[tuple[int, ...], Rows()] = (),
):
    """Prints its <arguments>
    in the readout.

    This paragraph is not part of the text alternative.
    """
    return make_scene(lr, mu, step, kind, noisy, start, clicked)


def plot_count(to: Annotated[int, Slider(0, 9)] = 3):
    for count in range(1, to + 1):
        yield make_scene(count, to)
    if not to:
        raise ValueError("nothing to count")


def plot_optimizers(optimizers: Annotated[list, Fields()]):
    return make_scene(*optimizers)


def plot_data(data=None):
    return make_scene(data)


@pytest.fixture
def get_outputs(monkeypatch):
    """Return a function that displays a widget and returns the MIME bundle of each output."""

    def display_widget(widget):
        bundles = []
        monkeypatch.setattr("kizami.live.widget.display", lambda data, raw: bundles.append(data))
        widget._ipython_display_()
        return bundles

    return display_widget


def list_readouts(figure, **values):
    reply = figure.answer({"values": values, "have": []})
    while reply["frame"]:
        yield reply["frame"]["readout"]
        reply = figure.answer({"have": []})


def test_description_has_one_control_per_knob_and_docstring_as_alt_text():
    description = Figure(plot_all_knobs, mu=0.8).describe()
    assert description["alt"] == "Prints its <arguments> in the readout."
    controls = {control["name"]: control for control in description["controls"]}
    kinds = ["LogSlider", "Slider", "Play", "Choice", "Toggle", "Drag", "Rows"]
    assert [control["kind"] for control in controls.values()] == kinds
    assert [controls["mu"][key] for key in ("label", "value", "step")] == ["μ (mu)", 0.8, 0.01]
    assert controls["step"]["step"] == 1


def test_json_values_are_converted_to_declared_types():
    values = json.loads('{"mu": 1, "step": 4.0, "noisy": true, "start": [1, 2], "clicked": [7, 2]}')
    assert Figure(plot_all_knobs).scene(**values).readout == "0.1 1.0 4 'a' True (1.0, 2.0) (7, 2)"


def test_invalid_choice_raises_error_that_names_it():
    with pytest.raises(ValueError, match=r"kind must be one of \('a', 'b'\); got 'c'"):
        Figure(plot_all_knobs).scene(kind="c")


def test_fields_give_each_optimizer_its_own_sliders():
    figure = Figure(plot_optimizers, optimizers=[SGD(0.1), Momentum(0.1, 0.5), Momentum(0.1, 0.9)])
    assert list(figure.controls)[:3] == ["sgd_lr", "momentum_1_lr", "momentum_1_mu"]
    changed = make_scene(SGD(0.1), Momentum(0.1, 0.5), Momentum(0.1, 0.2))
    assert figure.scene(momentum_2_mu=0.2).readout == changed.readout
    assert figure.scene().readout.endswith("mu=0.9)")


@given(st.floats(1e-9, 1e6))
def test_field_slider_range_includes_initial_value(lr):
    knob = Figure(plot_optimizers, optimizers=[SGD(lr)]).controls["sgd_lr"].knob
    assert knob.low <= lr <= knob.high


def test_generator_yields_one_scene_per_request_and_restarts_on_new_values():
    figure = Figure(plot_count)
    assert next(list_readouts(figure, to=9)) == "1 9"
    assert list(list_readouts(figure, to=2)) == ["1 2", "2 2"]
    assert figure.describe()["frame"]["readout"] == "3 3"


def test_exception_becomes_error_reply_and_figure_recovers():
    figure = Figure(plot_count)
    reply = figure.answer({"values": {"to": 0}, "have": []})
    assert reply == {"error": "ValueError: nothing to count"}
    assert list(list_readouts(figure, to=1)) == ["1 1"]


ARGUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e9, 1e9),
    lambda children: st.lists(children).map(tuple) | st.dictionaries(st.text(), children),
    max_leaves=8,
)


def round_trip(data):
    encoded = json.loads(dump_json(recipe.make_recipe(Figure(plot_data, data=data))))
    return recipe.build_figure(encoded).arguments["data"]


@given(ARGUMENTS)
def test_recipe_round_trips_plain_arguments(data):
    assert repr(round_trip(data)) == repr(data)


def test_recipe_round_trips_arrays_and_dataclasses():
    table, optimizer, number = round_trip(
        (np.eye(2, dtype=int), Momentum(0.1, 0.5), np.float32(0.5))
    )
    np.testing.assert_array_equal(table, np.eye(2, dtype=int), strict=True)
    assert (optimizer, number) == (Momentum(0.1, 0.5), 0.5)


@pytest.mark.parametrize("data", [print, {1: "one"}, Momentum, {1, 2}])
def test_unencodable_argument_has_no_recipe_but_displays_in_notebook(data, get_outputs):
    with pytest.raises(TypeError, match="cannot be embedded"):
        round_trip(data)
    _, bundle = get_outputs(show(plot_data, data=data))
    assert 'data-recipe=""' in bundle["text/html"]


def test_controls_are_traits_and_plain_text_is_readout(get_outputs):
    widget, slider = show(plot_all_knobs), ipywidgets.FloatSlider()
    ipywidgets.link((widget, "mu"), (slider, "value"))
    assert slider.value == 0.5
    slider.value = 0.25
    _, bundle = get_outputs(widget)
    assert bundle["text/plain"] == Figure(plot_all_knobs).scene(mu=0.25, start=(0, 1)).readout
    assert "&lt;arguments&gt;" in bundle["text/html"]


def test_widget_replies_to_request_and_ignores_empty_message():
    widget = show(plot_all_knobs)
    widget.send = (sent := []).append
    for message in {}, {"id": 7, "values": {}, "have": []}, {}:
        widget._handle_custom_msg(message, [])
    assert [answer["id"] for answer in sent] == [7]


def test_parameter_named_like_widget_attribute_is_rejected():
    def plot_layout(layout: Annotated[float, Slider(0, 1)] = 0):
        return make_scene(layout)

    with pytest.raises(ValueError, match="'layout' is a widget attribute"):
        show(plot_layout)


@dataclass
class Tiny:
    size: int


def test_source_returns_the_definition():
    assert repr(source(Tiny)) == "@dataclass\nclass Tiny:\n    size: int"


@dataclass
class Documented:
    """Summary on
    two lines.

    Details.
    """

    def get_size(self):
        """Return 1.

        Details.
        """
        return 1


def test_source_keeps_only_the_summary_of_each_docstring():
    assert repr(source(Documented)).split("\n")[2:] == [
        '    """Summary on',
        '    two lines."""',
        "",
        "    def get_size(self):",
        '        """Return 1."""',
        "        return 1",
    ]


def test_two_views_have_independent_generators():
    figure = Figure(plot_count)
    for view_id, to in [(1, 5), (2, 9)]:
        figure.answer({"id": view_id, "values": {"to": to}, "have": []})
    replies = [figure.answer({"id": view_id, "have": []}) for view_id in (1, 2, 1)]
    assert [reply["frame"]["readout"] for reply in replies] == ["2 5", "2 9", "3 5"]


def test_preset_sets_every_control_and_survives_a_recipe():
    preset = Preset("Text", start=(2, 3), clicked=[4], playback_step=2)
    figure = Figure(plot_all_knobs, "Caption", preset, mu=0.8)
    description = recipe.build_figure(json.loads(dump_json(recipe.make_recipe(figure)))).describe()
    initial = {"lr": 0.1, "mu": 0.8, "step": 3, "kind": "a", "noisy": False}
    values = initial | {"start": (2, 3), "clicked": (4,)}
    assert description["presets"] == [{"text": "Text", "values": values, "playback_step": 2}]
    assert description["caption"] == "Caption"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"nu": 0}, "Preset sets 'nu'"),
        ({"mu": 2}, r"mu must be in \[0, 1\]"),
        ({"kind": "c"}, "kind"),
    ],
)
def test_invalid_preset_is_rejected(values, message):
    with pytest.raises(ValueError, match=message):
        Figure(plot_all_knobs, "", Preset("Text", **values))


def test_preset_in_place_of_caption_is_rejected():
    with pytest.raises(TypeError, match="caption must be a string"):
        Figure(plot_all_knobs, Preset("Text"))


def test_static_output_has_picture_caption_and_preset_readouts(get_outputs):
    view, bundle = get_outputs(show(plot_count, "a < b", Preset("Set <to>.", to=5)))
    assert list(view) == [WIDGET_MIME_TYPE]
    assert bundle["text/plain"] == "3 3\n1. 5 5"
    assert "a &lt; b</p><ol><li>Set &lt;to&gt;.<br><i>5 5</i>" in bundle["text/html"]
    assert bundle["image/png"] in bundle["text/html"]
    assert len(Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))).getcolors()) > 2


def test_recipe_keeps_lists_and_tuples_distinct():
    figure = Figure(plot_data, data=[(0, 2), [0, 2]])
    rebuilt = recipe.build_figure(json.loads(json.dumps(recipe.make_recipe(figure))))
    assert rebuilt.scene().readout == "[(0, 2), [0, 2]]"


def test_parameters_of_one_class_have_separate_field_controls():
    def plot(a: Annotated[SGD, Fields(label="first")], b: Annotated[SGD, Fields()]):
        return make_scene(a.lr, b.lr)

    figure = Figure(plot, a=SGD(0.1), b=SGD(0.2))
    assert [c.knob.label for c in figure.controls.values()] == ["first SGD 1 η", "SGD 2 η"]
    assert figure.scene(sgd_1_lr=0.5).readout == "0.5 0.2"


def test_function_receives_keyword_arguments_and_converted_initial_values():
    def plot(size: Annotated[float, Slider(1, 10)] = 3, **style):
        return make_scene(size, style)

    assert Figure(plot, colour="red").scene().readout == "3.0 {'colour': 'red'}"


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "must return a Scene or yield scenes; got NoneType"),
        (Scene([Panel(AXIS, AXIS, [[Line(0, 0)]])], ""), "must hold marks; got list"),
        (Scene([Panel(AXIS, AXIS, [], drag="start")], ""), "Panel.drag sets 'start'"),
        (Scene([Panel(AXIS, AXIS, [Points(0, 0, click="rows")])], ""), "Points.click sets 'rows'"),
    ],
)
def test_invalid_result_raises_error_with_reason(result, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Figure(lambda: result).describe()


@pytest.mark.parametrize(
    ("preset", "message"),
    [(Preset("", rows=(1, 2, 3)), "at most 2"), (Preset("", playback_step=-1), "playback_step")],
)
def test_preset_beyond_a_limit_raises_error(preset, message):
    def plot(rows: Annotated[tuple[int, ...], Rows(limit=2)] = ()):
        return make_scene(rows)

    with pytest.raises(ValueError, match=message):
        Figure(plot, "", preset)
