"""Live comparison of query strategies on two-dimensional data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Annotated, Any

import numpy as np

from kizami._validation import Allowed, check_hashable, check_scalar
from kizami.active import Run, Strategy
from kizami.active.arrays import FloatArray
from kizami.datasets import PLANE_SETS
from kizami.knobs import Choice, Fields, Play, Slider, annotated
from kizami.live import Mark, Panel, Preset, Scene, show
from kizami.live.controls import get_display_names
from kizami.live.pacing import paced
from kizami.live.palette import assign_distinct_colours
from kizami.live.races.plane import (
    GRID,
    draw_boundary,
    draw_learning_curve,
    draw_pool,
    draw_rings,
    draw_score_map,
    make_learning_curve_panel,
    make_plane_panel,
)
from kizami.live.races.replay import Replay, ReplayCache, Snapshot, advance_replays, make_task
from kizami.live.races.score_maps import iter_score_maps

MAX_ROUND, MAX_SEED = 60, 9
_ROUND_RANGE = Allowed(f"between 0 and {MAX_ROUND}", lambda value: 0 <= value <= MAX_ROUND)
_SEED_RANGE = Allowed(f"between 0 and {MAX_SEED}", lambda value: 0 <= value <= MAX_SEED)

# One cache per index in `strategies`: instances that differ only outside their fields are equal.
_replay_caches: defaultdict[int, ReplayCache] = defaultdict(ReplayCache)


def race_strategies(
    strategies: Sequence[Strategy],
    data: str = "moons",
    step: int = 40,
    seed: int = 0,
    *,
    caption: str = "",
    presets: Sequence[Preset] = (),
) -> Any:
    """Compare query strategies on one pool, in a live figure that plays round by round.

    One panel shows the first strategy's labels, decision boundary and query scores. The other
    shows the test accuracy of every strategy. The model is `SVM(C=10, gamma=0.5)`.

    Parameters
    ----------
    strategies : list or tuple of Strategy
        At least one hashable strategy that does not need class probabilities. Each field
        annotated with a `Slider` gets a control.
    data : str, default="moons"
        Initial data set: a key of `kizami.datasets.PLANE_SETS`.
    step : int, default=40
        Initial round, in [0, 60].
    seed : int, default=0
        Initial seed of the data and of the first two labels, in [0, 9].
    caption : str, default=""
        Text shown under the figure.
    presets : sequence of kizami.live.Preset, default=()
        Numbered directions, each with a button that sets the controls.

    Returns
    -------
    widget
        The live figure, as returned by `kizami.live.show`.

    Raises
    ------
    ValueError
        If an argument is invalid, or a strategy has an unhashable field.

    See Also
    --------
    kizami.compare : Compare strategies on any data, over many seeds.

    Examples
    --------
    >>> from kizami.active import Margin, Random
    >>> race_strategies([Margin(), Random()], "circles", step=10)
    Test accuracy with 12 labels: Margin 96%, Random 78%.
    """
    _check_strategies(strategies)
    if not isinstance(data, str) or data not in PLANE_SETS:
        raise ValueError(
            f"data must be one of {list(PLANE_SETS)}; got data={data!r}. "
            "For other data, use kizami.compare."
        )
    step = check_scalar(step, "step", int, _ROUND_RANGE)
    seed = check_scalar(seed, "seed", int, _SEED_RANGE)
    _replay_caches.clear()  # An unchanged class may call a function that has been redefined.
    arguments = {"strategies": strategies, "data": data, "step": step, "seed": seed}
    return show(plot_strategy_race, caption, *presets, **arguments)


def plot_strategy_race(
    step: Annotated[int, Play(0, MAX_ROUND, label="round")],
    data: Annotated[str, Choice(tuple(PLANE_SETS))],
    seed: Annotated[int, Slider(0, MAX_SEED)],
    strategies: Annotated[Sequence[Strategy], Fields()],
) -> Iterator[Scene]:
    """The first strategy's labels, decision boundary and query scores in the plane, beside the
    learning curve of every strategy.
    """
    task = make_task(data, seed)
    names, colours = get_display_names(strategies), assign_distinct_colours(strategies)
    replays = [
        _replay_caches[index].get_replay(task, strategy)
        for index, strategy in enumerate(strategies)
    ]
    initial_count = len(task.initial_indices)
    for snapshots, scores in paced(iter_progress(replays, step)):
        runs = {name: snapshot.run for name, snapshot in zip(names, snapshots, strict=True)}
        panels = [
            make_query_panel(snapshots[0], scores, title=names[0]),
            _make_accuracy_panel(runs, colours, initial_count + MAX_ROUND),
        ]
        yield Scene(panels, format_accuracies(runs, initial_count + step))


def iter_progress(
    replays: Sequence[Replay], round_index: int
) -> Iterator[tuple[list[Snapshot], FloatArray | None]]:
    """Yield the snapshots as the replays advance, and then with the first one's score maps."""
    for snapshots in advance_replays(replays, round_index):
        yield snapshots, None
    try:
        for scores in iter_score_maps(snapshots[0]):
            yield snapshots, scores
    except LookupError:  # The strategy indexes a per-sample table, which lacks the grid points.
        yield snapshots, np.zeros(len(GRID))


def make_query_panel(snapshot: Snapshot, scores: FloatArray | None, title: str = "") -> Panel:
    """Draw the pool and the boundary and, once `scores` exist, their map and the next query."""
    marks: list[Mark] = [draw_score_map(scores)] if scores is not None and scores.any() else []
    marks += draw_boundary(snapshot.grid.decision_function(), fill=False)
    marks += draw_pool(snapshot.task.X, snapshot.session.labels)
    if scores is not None:
        marks.append(draw_rings(snapshot.task.X, snapshot.session.ask(), key="next query"))
    return make_plane_panel(marks, title=title)


def format_accuracies(runs: dict[str, Run], label_count: int) -> str:
    """List each run's accuracy at `label_count`, or an ellipsis if it is still being computed."""
    results = [
        f"{name} {run.scores[-1]:.0%}" if run.labels[-1] == label_count else f"{name} …"
        for name, run in runs.items()
    ]
    return f"Test accuracy with {label_count} labels: {', '.join(results)}."


def _make_accuracy_panel(runs: dict[str, Run], colours: list[str], max_label_count: int) -> Panel:
    # The first curve is wider, so that it stays visible under an identical one.
    curves = [
        draw_learning_curve(run, name, colour=colours[index], width=1.6 if index else 3.2)
        for index, (name, run) in enumerate(runs.items())
    ]
    return make_learning_curve_panel(curves, max_label_count)


def _check_strategies(strategies: Any) -> None:
    is_sequence = isinstance(strategies, list | tuple) and len(strategies) > 0
    if not is_sequence or not all(isinstance(strategy, Strategy) for strategy in strategies):
        raise ValueError(
            "strategies must be a list such as [Margin(), Random()], with each item an instance "
            f"of a Strategy subclass; got strategies={strategies!r}."
        )
    for strategy in strategies:
        name = type(strategy).__name__
        field_names = {field.name for field in fields(strategy)}
        if missing := set(annotated(type(strategy), Slider)) - field_names:
            raise ValueError(
                f"{name}.{min(missing)} has a Slider but is not a dataclass field. "
                f"Write @dataclass(frozen=True) above class {name}."
            )
        check_hashable(strategy)
