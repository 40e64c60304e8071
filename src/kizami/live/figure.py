"""A figure function with its controls, arguments and presets, independent of the host."""

import inspect
from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from kizami._validation import NOT_NEGATIVE, check_scalar
from kizami.knobs import Fields, Knob, annotated
from kizami.live.controls import Control, get_display_names, list_field_controls
from kizami.live.marks import Points
from kizami.live.scene import Scene
from kizami.live.serialization import encode_scene

FigureFunction = Callable[..., Scene | Iterator[Scene]]


class Preset:
    """Numbered direction under a figure, with a button that sets every control.

    Parameters
    ----------
    text : str
        The direction, as plain text.
    expect : str, default=""
        Text that the readout contains once the preset is applied. The book's build checks it.
    playback_step : int, default=None
        Step at which to pause playback. Must be non-negative. None shows whole trajectories.
    **values : dict
        Values by control name. The other controls return to their initial values.

    Examples
    --------
    >>> Preset("Set μ = 0.", mu=0).values
    {'mu': 0}
    """

    def __init__(
        self, text: str, /, *, expect: str = "", playback_step: int | None = None, **values: Any
    ) -> None:
        self.text = text
        self.expect = expect
        self.playback_step = playback_step
        self.values = values


class Figure:
    """Function from control values to a scene, or to a sequence of increasingly complete scenes.

    Parameters
    ----------
    function : callable
        Returns a `Scene` or yields several. Each parameter that is annotated with a knob gets a
        control. The first paragraph of its docstring is the figure's text alternative.
    caption : str, default=""
        Caption, as plain text.
    *presets : Preset
        Directions, in order.
    **arguments : dict
        Arguments of `function`. For a parameter with a knob, the control's initial value.

    Raises
    ------
    TypeError
        If `caption` is not a string, or `arguments` do not match the function's signature.
    ValueError
        If a preset names no control, or gives one a value outside its range.
    """

    def __init__(
        self, function: FigureFunction, caption: str = "", /, *presets: Preset, **arguments: Any
    ) -> None:
        if not isinstance(caption, str):
            raise TypeError(f"caption must be a string and precede the presets; got {caption!r}.")
        self.function = function
        self.caption = caption
        self.presets = presets
        self.arguments = arguments
        bound = inspect.signature(function).bind(**arguments)
        bound.apply_defaults()
        self.controls: dict[str, Control] = {}
        # For each control of a `Fields` knob: the parameter, the index in it, and the field.
        self._field_locations: dict[str, tuple[str, int, str]] = {}
        knobs = annotated(function, Knob)
        self._initial_arguments = {name: bound.arguments[name] for name in knobs} | arguments
        items = {name: _to_list(bound.arguments[name]) for name in annotated(function, Fields)}
        titles = iter(get_display_names([item for group in items.values() for item in group]))
        for name, (dtype, knob) in knobs.items():
            if name not in items:
                self.controls[name] = Control(name, dtype, knob, bound.arguments[name])
            for index, item in enumerate(items.get(name, ())):
                for field, control in list_field_controls(item, next(titles), knob.label):
                    self.controls[control.name] = control
                    self._field_locations[control.name] = (name, index, field)
        self._preset_values = [self._resolve_preset(preset) for preset in presets]
        self._scenes_by_view: dict[object, Iterator[Scene]] = {}

    @property
    def alt(self) -> str:
        """Text alternative of the figure."""
        return " ".join((inspect.getdoc(self.function) or "").split("\n\n")[0].split())

    def scenes(self, values: Mapping[str, Any]) -> Iterator[Scene]:
        """Call the function and iterate over its scenes.

        Parameters
        ----------
        values : mapping of str to object
            Values by control name. The other controls have their initial values.

        Returns
        -------
        iterator of Scene
            The scenes, of which the last is complete.
        """
        arguments = dict(self._initial_arguments)
        initial_values = {name: control.value for name, control in self.controls.items()}
        for name, value in {**initial_values, **values}.items():
            value = self.controls[name].convert_value(value)
            if name in self._field_locations:
                name, index, field = self._field_locations[name]
                items = _to_list(arguments[name])
                items[index] = replace(items[index], **{field: value})
                value = items if isinstance(arguments[name], Sequence) else items[0]
            arguments[name] = value
        result = self.function(**arguments)
        if not isinstance(result, Scene | Iterator):
            raise TypeError(
                f"{self.function.__name__} must return a Scene or yield scenes; "
                f"got {type(result).__name__}."
            )
        return iter([result]) if isinstance(result, Scene) else result

    def scene(self, **values: Any) -> Scene:
        """Compute the complete scene.

        Parameters
        ----------
        **values : dict
            Values by control name. The other controls have their initial values.

        Returns
        -------
        Scene
            The function's last scene.
        """
        return deque(self.scenes(values), maxlen=1)[0]

    def describe(self) -> dict[str, Any]:
        """Describe the figure for the renderer.

        Returns
        -------
        dict
            JSON-compatible name, text alternative, caption, controls, presets and initial frame.
        """
        return {
            "name": self.function.__name__,
            "alt": self.alt,
            "caption": self.caption,
            "controls": [control.describe() for control in self.controls.values()],
            "presets": [
                {"text": preset.text, "values": values, "playback_step": preset.playback_step}
                for preset, values in zip(self.presets, self._preset_values, strict=True)
            ],
            "frame": self._encode_frame(self.scene()),
        }

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Compute the frame that a view of the figure requests.

        Parameters
        ----------
        request : mapping
            "values" holds the control values; without it, the view's next frame is computed.
            "have" lists the digests of the view's cached marks. "id" optionally names the view.

        Returns
        -------
        dict
            "frame", which is None after the last one, and whether "more" may follow. If the
            function raises an exception, only its message, as "error".
        """
        view_id = request.get("id")
        try:
            if "values" in request:
                self._scenes_by_view[view_id] = self.scenes(request["values"])
            scenes = self._scenes_by_view.get(view_id, iter(()))
            scene = next(scenes, None)
            frame = None if scene is None else self._encode_frame(scene, set(request["have"]))
        except Exception as error:  # reported in this figure, so that the others keep working
            return {"error": f"{type(error).__name__}: {error}"}
        return {"frame": frame, "more": frame is not None and inspect.isgenerator(scenes)}

    def _encode_frame(self, scene: Scene, cached_digests: Container[str] = ()) -> dict[str, Any]:
        for panel in scene.panels:
            for name in _to_list(panel.drag or ()):
                self._get_control(name, "Panel.drag")
            for mark in panel.marks:
                if isinstance(mark, Points) and mark.click:
                    self._get_control(mark.click, "Points.click")
        return encode_scene(scene, cached_digests)

    def _get_control(self, name: str, owner: str) -> Control:
        if name not in self.controls:
            raise ValueError(f"{owner} sets {name!r}; the controls are {list(self.controls)}.")
        return self.controls[name]

    def _resolve_preset(self, preset: Preset) -> dict[str, Any]:
        """Validate a preset and return the value that it gives to each control."""
        if preset.playback_step is not None:
            check_scalar(preset.playback_step, "playback_step", int, NOT_NEGATIVE)
        for name, value in preset.values.items():
            self._get_control(name, "Preset").check_range(value)
        return {
            name: control.convert_value(preset.values.get(name, control.value))
            for name, control in self.controls.items()
        }


def _to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]
