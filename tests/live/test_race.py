"""`race` with the built-in optimizers and surfaces, and with custom ones."""

import re
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

from kizami import race
from kizami.knobs import Slider
from kizami.live import HeightMap, Line, Trajectory
from kizami.live.figure import Figure
from kizami.live.palette import get_shades
from kizami.live.races.convergence import iterate_paths
from kizami.live.races.landscape import expand_bounds
from kizami.live.races.optimizer_race import plot_optimizer_race
from kizami.live.serialization import dump_json, encode_scene
from kizami.online import (
    FTRL,
    SGD,
    Adam,
    Basins,
    Beale,
    CoinBetting,
    LineFit,
    Lion,
    Momentum,
    Optimizer,
    Rosenbrock,
    Saddle,
    Surface,
    Valley,
    descend,
)
from kizami_book.figures import optimizer_comparison

OPTIMIZERS = optimizer_comparison.OPTIMIZERS | {
    type(each).__name__: each for each in (Lion(), FTRL(), CoinBetting())
}

pytestmark = pytest.mark.filterwarnings("error")


@dataclass(frozen=True)
class Bowl(Surface):
    """A custom surface with negative losses and no listed minima."""

    depth: Annotated[float, Slider(0, 5)] = 2.0

    def height(self, x, y):
        return (x**2 + y**2) / 2 - self.depth

    def partials(self, x, y):
        return x, y


class Unbounded(Surface):
    def height(self, x, y):
        return x**2 - y**2

    def partials(self, x, y):
        return 2 * x, -2 * y


class Flat(Surface):
    def height(self, x, y):
        return 0 * x

    def partials(self, x, y):
        return 0 * x, 0 * y


class HalfDefined(Surface):
    start = 3, 1

    def height(self, x, y):
        return x - np.log(x) + y**2

    def partials(self, x, y):
        return 1 - 1 / x, 2 * y


class ArrayAttributes(Bowl):
    bounds = np.array([[-4, 4], [-2, 2]]).tolist()
    start = np.array([-3, 1])
    minima = np.zeros((1, 2))


@dataclass(frozen=True)
class Sign(Optimizer):
    def step(self, theta, grad, state, t):
        return theta - self.lr * np.sign(grad), ()


SURFACES = [
    *(Valley(), Rosenbrock(), Beale(), Saddle(), Basins(), LineFit([0, 1, 2], [1, 2, 5])),
    *(Bowl(), Unbounded(), Flat(), HalfDefined(), ArrayAttributes()),
]


def make_figure(optimizers, surface, steps=200):
    return Figure(
        plot_optimizer_race,
        optimizers=optimizers,
        surface=surface,
        start=surface.start,
        steps=steps,
    )


def get_curves(scene):
    return {mark.label: mark for mark in scene.panels[1].marks if isinstance(mark, Line)}


@pytest.mark.parametrize("surface", SURFACES, ids=lambda surface: type(surface).__name__)
@pytest.mark.parametrize("lr", [1e-4, 0.05, 10])
def test_every_optimizer_is_drawn_and_named_on_any_surface(surface, lr):
    rates = {f"{name.lower()}_lr": lr for name in OPTIMIZERS}
    scene = make_figure(list(OPTIMIZERS.values()), surface, steps=60).scene(**rates)
    assert dump_json(encode_scene(scene))
    assert list(get_curves(scene)) == list(OPTIMIZERS)
    assert sorted(
        word for word in re.findall(r"\w+", scene.readout) if word in OPTIMIZERS
    ) == sorted(OPTIMIZERS)
    assert not re.search(r"\b(nan|inf|None)\b", scene.readout)
    loss = scene.panels[1].y
    assert loss.low < loss.high
    assert loss.low <= get_curves(scene)["SGD"].y[0] <= loss.high


def test_convergence_steps_match_closed_form():
    # With condition=1, each step multiplies the distance by 1 - lr.
    slow, fast = (np.ceil(np.log(0.01 / np.sqrt(10)) / np.log(1 - lr)) for lr in (0.1, 0.5))
    assert repr(race([SGD(0.1), SGD(0.5), SGD(0.001), SGD(3)], Valley(condition=1))) == (
        f"SGD 2 converges after {fast:.0f} steps, SGD 1 after {slow:.0f}. "
        "Not converged after 200 steps: SGD 3. Diverged: SGD 4."
    )


def test_readout_names_the_minimum_reached():
    figure = make_figure([SGD(0.1)], Saddle())
    assert figure.scene(start=(1, 0.5)).readout.startswith("SGD converges to (0, 1) after")
    assert figure.scene(start=(1, -0.5)).readout.startswith("SGD converges to (0, -1) after")


def test_loss_is_reported_when_surface_has_no_minima():
    scene = make_figure([SGD(0.5)], Bowl(), steps=2).scene()
    assert np.allclose(get_curves(scene)["SGD"].y, [3, 5 / 4 - 2, 5 / 16 - 2])
    assert scene.readout == "Loss after 2 steps: SGD -1.69."


def test_controls_come_from_optimizer_and_surface_fields():
    figure = make_figure([Momentum(), Sign()], Bowl())
    assert set(figure.controls) == {"momentum_lr", "momentum_mu", "sign_lr", "bowl_depth", "start"}
    assert "Momentum -5," in figure.scene(bowl_depth=5, momentum_lr=0.1, momentum_mu=0).readout


@pytest.mark.parametrize("steps", [1, 77, 3001])
def test_incremental_paths_equal_single_descent(steps):
    optimizers, surface = [Adam(0.1), Momentum(0.001)], Rosenbrock()
    *_, paths = iterate_paths(
        [(each, surface.gradient) for each in optimizers], surface.start, steps
    )
    for optimizer, path in zip(optimizers, paths, strict=True):
        assert np.array_equal(
            path.points, descend(optimizer, surface.gradient, surface.start, steps).points
        )


@pytest.mark.parametrize("surface", [Beale(), Bowl()], ids=repr)
def test_axes_are_independent_of_progress_and_controls(surface):
    figure = make_figure(list(OPTIMIZERS.values()), surface)
    scenes = [*figure.scenes({}), *figure.scenes({"start": (0.1, 0.1), "sgd_lr": 10})]
    assert len({(panel.x, panel.y) for scene in scenes for panel in scene.panels}) == 2


def test_duplicate_and_custom_optimizers_get_distinct_colours():
    scene = make_figure(
        [Adam(0.1), Adam(0.2), Adam(0.3), Sign(), Sign(0.1), SGD()], Valley()
    ).scene()
    colours = [get_shades(mark.colour) for mark in get_curves(scene).values()]
    assert len(set(colours)) == 6
    assert (colours[0], colours[-1]) == (get_shades("Adam"), get_shades("SGD"))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((SGD(), Valley()), "optimizers"),
        (([], Valley()), "optimizers"),
        (([SGD], Valley()), "optimizers"),
        (([SGD()], Valley), "surface"),
        (([SGD()], Valley(), 0), "steps"),
        (([SGD()], Valley(), 2.5), "steps"),
        (([SGD()], Valley(), 10**9), "steps"),
    ],
)
def test_invalid_argument_raises_value_error(arguments, name):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        race(*arguments)


def test_surface_is_shaded_and_rotatable_and_trajectories_carry_gradients():
    surface = Valley(angle=30)
    panel = make_figure([Momentum(0.02)], surface, steps=20).scene().panels[0]
    (trajectory,) = (mark for mark in panel.marks if isinstance(mark, Trajectory))
    points = np.column_stack([trajectory.x, trajectory.y])
    gradients = np.column_stack([trajectory.gradient_x, trajectory.gradient_y])
    assert panel.rotatable
    assert isinstance(panel.marks[0], HeightMap)
    assert np.allclose(gradients[:-1], surface.gradient(points[:-1]))


def test_expand_bounds_contains_overshoot_and_ignores_divergence():
    bounds, valley = ((-3.5, 1.0), (-1.5, 1.5)), Valley()
    overshooting, diverging = (
        descend(optimizer, valley.gradient, valley.start, 100)
        for optimizer in (Momentum(0.02, 0.95), SGD(1))
    )
    low, high = np.transpose(expand_bounds(bounds, [overshooting, diverging]))
    assert overshooting.points[:, 0].max() > 1
    assert ((low <= overshooting.points) & (overshooting.points <= high)).all()
    assert expand_bounds(bounds, [diverging]) == bounds


def test_distant_minimum_within_bounds_is_not_divergence():
    class Distant(Surface):
        bounds, start, minima = ((-500, 3000),) * 2, (0, 0), ((2000, 1500),)

        def height(self, x, y):
            return ((x - 2000) ** 2 + (y - 1500) ** 2) / 2

        def partials(self, x, y):
            return x - 2000, y - 1500

    assert race([SGD(lr=0.5)], Distant()).readout.startswith("SGD converges after")


def test_surface_is_shaded_again_after_its_function_changes():
    offset = 0

    class Shifted(Bowl):
        def height(self, x, y):
            return (x - offset) ** 2 + y**2

    def get_lowest_column():
        height_map = race([SGD()], Shifted())._compute_scene().panels[0].marks[0]
        return height_map.values.min(axis=0).argmin()

    first_column, offset = get_lowest_column(), 1
    assert get_lowest_column() > first_column
