"""Marks and panels for optimizer trajectories on a loss surface."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kizami.active.arrays import sort_stable
from kizami.live import Axis, HeightMap, Line, Mark, Panel, Points, Trajectory
from kizami.live.races.contours import make_mesh, trace_contours
from kizami.live.races.convergence import find_divergence_step, truncate_at_divergence
from kizami.online import Path, Surface
from kizami.online.surfaces import Bounds

# Fraction of the panel's area below each contour. Quantiles suit a surface of any steepness.
CONTOUR_QUANTILES = np.linspace(0.11, 0.96, 10) ** 1.7
ZOOM_FACTORS = (1, 1.5, 2, 3)  # Few, so that the shaded backgrounds stay in the cache.


def make_surface_panel(
    surface: Surface, marks: Sequence[Mark], bounds: Bounds | None = None, **panel_options: Any
) -> Panel:
    """Return a panel with `marks` over the shaded surface, and a star at each minimum."""
    bounds = bounds or surface.bounds
    x, y = (Axis(name, *limits) for name, limits in zip(surface.axes, bounds, strict=True))
    height_map, contours, minima = _draw_surface(surface, x, y)
    return Panel(x, y, [height_map, contours, *marks, minima], **panel_options)


def expand_bounds(bounds: Bounds, paths: Iterable[Path]) -> Bounds:
    """Scale `bounds` about its centre to contain the paths that do not diverge, if possible."""
    low, high = np.transpose(bounds)
    centre, radius = (low + high) / 2, (high - low) / 2
    extents = [abs(p.points - centre) for p in paths if not find_divergence_step(p, bounds)]
    required = max([(extent / radius).max() for extent in extents], default=1)
    factor = next((factor for factor in ZOOM_FACTORS if factor >= required), ZOOM_FACTORS[-1])
    (left, bottom), (right, top) = (centre + np.outer([-factor, factor], radius)).tolist()
    return (left, right), (bottom, top)


def draw_trajectory(
    path: Path, max_step: int = sys.maxsize, bounds: ArrayLike = 0, **style: Any
) -> Trajectory:
    """Draw a playable path up to `max_step`, by default in its optimizer's colour."""
    points = truncate_at_divergence(path, bounds)[: max_step + 1]
    gradients = np.full_like(points, np.nan)
    gradients[:-1] = path.gradients[: len(points) - 1]
    defaults: dict[str, Any] = {"colour": type(path.optimizer).__name__, "width": 1.8}
    return Trajectory(*points.T, *gradients.T, **defaults | style)


def draw_step_curve(values: ArrayLike, colour: str, **style: Any) -> Line:
    """Draw one value per step, as a line that follows the playback of the trajectories."""
    values = np.asarray(values)
    return Line(np.arange(len(values)), values, colour=colour, follows_playback=True, **style)


def clear_surface_cache() -> None:
    """Discard the shaded backgrounds."""
    _draw_surface.cache_clear()


@lru_cache(maxsize=32)
def _draw_surface(surface: Surface, x: Axis, y: Axis) -> tuple[HeightMap, Line, Points]:
    loss = surface.loss(make_mesh(x, y, 101))
    # The square root of a quadratic is nearly linear across a valley, so it interpolates well.
    root = np.sqrt(loss - np.nanmin(loss))
    sample = sort_stable(root[::3, ::3][np.isfinite(root[::3, ::3])])
    levels = sample[(CONTOUR_QUANTILES * len(sample)).astype(int)]
    separator = np.full((1, 2), np.nan)
    lines = trace_contours(x, y, root, levels)
    vertices = np.concatenate([part for line in lines for part in (line, separator)])
    return (
        # The logarithm keeps steep corners from using up the colour scale.
        HeightMap(np.log1p(root[::2, ::2] / (levels[3] or 1))),
        Line(*vertices.T, colour="contour", width=0.7, opacity=0.5),
        Points(*np.reshape(surface.minima, (-1, 2)).T, shape="star", size=5),
    )
