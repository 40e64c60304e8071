"""A live figure that compares any optimizers on any surface."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Any

import numpy as np

from kizami._validation import Allowed, check_hashable, check_scalar
from kizami.knobs import Drag, Fields
from kizami.live import Axis, Panel, Preset, Scene, show
from kizami.live.controls import get_display_names
from kizami.live.palette import assign_distinct_colours
from kizami.live.races.convergence import (
    find_convergence_step,
    find_divergence_step,
    format_steps,
    iterate_paths,
    truncate_at_divergence,
)
from kizami.live.races.landscape import (
    clear_surface_cache,
    draw_step_curve,
    draw_trajectory,
    make_surface_panel,
)
from kizami.online import Optimizer, Path, Surface
from kizami.online.surfaces import Point

ALLOWED_STEPS = Allowed("between 1 and 10,000", lambda value: 1 <= value <= 10_000)


def race(
    optimizers: Sequence[Optimizer],
    surface: Surface,
    steps: int = 200,
    *,
    caption: str = "",
    presets: Sequence[Preset] = (),
) -> Any:
    """Compare optimizers on a loss surface, in a live figure.

    The figure has a draggable initial point, step-by-step playback, a 3-D view, and a slider for
    each field of an optimizer or of the surface that is annotated with a `Slider`. If the surface
    lists its `minima`, the readout gives the step from which each optimizer stays within 0.01 of
    one until the end of the run. Otherwise it gives the final losses.

    Parameters
    ----------
    optimizers : list of Optimizer
        At least one optimizer. Each receives the exact gradient.
    surface : Surface
        The loss function.
    steps : int, default=200
        Number of steps, from 1 to 10,000.
    caption : str, default=""
        Text shown below the figure.
    presets : sequence of Preset, default=()
        Directions shown below the figure. Controls have names such as ``momentum_mu``.

    Returns
    -------
    object
        The figure, as `kizami.live.show` returns it.

    Raises
    ------
    ValueError
        If `optimizers`, `surface` or `steps` is invalid.

    Examples
    --------
    >>> from kizami.online import SGD, Momentum, Valley
    >>> race([SGD(lr=0.1), Momentum(lr=0.02, mu=0.7)], Valley())
    Momentum converges after 69 steps. Diverged: SGD.
    """
    is_sequence = isinstance(optimizers, list | tuple) and len(optimizers) > 0
    if not is_sequence or not all(isinstance(optimizer, Optimizer) for optimizer in optimizers):
        raise ValueError(
            f"optimizers must be a list such as [SGD(), Adam()]; got optimizers={optimizers!r}."
        )
    if not isinstance(surface, Surface):
        raise ValueError(f"surface must be an instance such as Valley(); got surface={surface!r}.")
    check_hashable(surface)
    steps = check_scalar(steps, "steps", int, ALLOWED_STEPS)
    clear_surface_cache()  # An unchanged surface may call a function that has been redefined.
    _make_loss_axis.cache_clear()
    arguments = {"optimizers": optimizers, "surface": surface, "start": surface.start}
    return show(plot_optimizer_race, caption, *presets, **arguments, steps=steps)


def plot_optimizer_race(
    optimizers: Annotated[Sequence[Optimizer], Fields()],
    surface: Annotated[Surface, Fields()],
    start: Annotated[Point, Drag()],
    steps: int,
) -> Iterator[Scene]:
    """Each optimizer's trajectory on a shaded loss surface, beside its loss at each step."""
    names = get_display_names(optimizers)
    runs = [(optimizer, surface.gradient) for optimizer in optimizers]
    for paths in iterate_paths(runs, start, steps):
        yield _make_scene(dict(zip(names, paths, strict=True)), surface, steps)


@np.errstate(all="ignore")  # A surface may be undefined within its bounds.
def _make_scene(paths: dict[str, Path], surface: Surface, steps: int) -> Scene:
    loss_axis, loss_offset = _make_loss_axis(surface)
    trajectories, curves = [], []
    colours = assign_distinct_colours(path.optimizer for path in paths.values())
    for index, ((name, path), colour) in enumerate(zip(paths.items(), colours, strict=True)):
        # Each line is thinner than the one below it, so that coinciding paths are all visible.
        fraction = (index + 1) / (len(paths) + 1)
        style: dict[str, Any] = {"colour": colour, "width": 3.2 - 2 * fraction}
        trajectories.append(draw_trajectory(path, bounds=surface.bounds, key=name, **style))
        points = truncate_at_divergence(path, surface.bounds)
        losses = np.maximum(surface.loss(points) - loss_offset, loss_axis.low)
        curves.append(draw_step_curve(losses, label=name, label_at=fraction, **style))
    panels = [
        make_surface_panel(surface, trajectories, drag="start", aspect=1, rotatable=True),
        Panel(Axis("step", 0, steps), loss_axis, curves, aspect=1),
    ]
    return Scene(panels, _describe_results(paths, surface))


@lru_cache(maxsize=16)
def _make_loss_axis(surface: Surface) -> tuple[Axis, float]:
    """Return a loss axis that is independent of the paths, and the offset of its values."""
    grid = np.meshgrid(*(np.linspace(*limits, 41) for limits in surface.bounds))
    losses = surface.loss(np.stack(grid, axis=-1))
    losses = losses[np.isfinite(losses)]
    if len(surface.minima):
        minimum = float(surface.loss(surface.minima).min())
        high = 10 ** np.ceil(np.log10(losses.max() - minimum or 1))
        return Axis("excess loss", high * 1e-8, high, log=True), minimum
    low = float(losses.min())
    span = max(float(np.median(losses)), float(surface.loss(surface.start))) - low or 1
    return Axis("loss", low - 0.05 * span, low + 1.1 * span), 0.0


def _describe_results(paths: dict[str, Path], surface: Surface) -> str:
    duration = format_steps(max(len(path.points) for path in paths.values()) - 1)
    diverged = [name for name, path in paths.items() if find_divergence_step(path, surface.bounds)]
    bounded = {name: path for name, path in paths.items() if name not in diverged}
    if len(surface.minima):
        sentences = _describe_convergence(bounded, surface, duration)
    else:
        losses = [f"{name} {_format_final_loss(path, surface)}" for name, path in bounded.items()]
        sentences = [_format_list(f"Loss after {duration}", losses)]
    return " ".join(filter(None, [*sentences, _format_list("Diverged", diverged)]))


def _describe_convergence(paths: dict[str, Path], surface: Surface, duration: str) -> list[str]:
    steps = {
        name: step
        for name, path in paths.items()
        if (step := find_convergence_step(path, surface)) is not None
    }
    clauses: list[str] = []
    for name in sorted(steps, key=steps.__getitem__):
        offsets = paths[name].points[-1] - np.array(surface.minima)
        x, y = surface.minima[np.hypot(*offsets.T).argmin()]
        location = f" to ({x:.3g}, {y:.3g})" if len(surface.minima) > 1 else ""
        if clauses:
            clauses.append(f"{name}{location} after {steps[name]:,}")
        else:
            clauses.append(f"{name} converges{location} after {format_steps(steps[name])}")
    unconverged = [name for name in paths if name not in steps]
    return [
        ", ".join(clauses) + "." * bool(clauses),
        _format_list(f"Not converged after {duration}", unconverged),
    ]


def _format_final_loss(path: Path, surface: Surface) -> str:
    loss = float(surface.loss(path.points[-1]))
    return f"{loss:.3g}" if np.isfinite(loss) else "undefined"


def _format_list(heading: str, items: list[str]) -> str:
    return f"{heading}: {', '.join(items)}." if items else ""
