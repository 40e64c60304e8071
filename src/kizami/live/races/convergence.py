"""Run optimizers incrementally for a live figure, and report whether they converge."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kizami.live.pacing import paced
from kizami.online import Optimizer, Path, Surface, descend
from kizami.online.optimizers import Vector
from kizami.online.stepping import Gradient

CONVERGENCE_TOLERANCE = 0.01  # Distance from a minimum.
DIVERGENCE_RATIO = 1e3  # Largest absolute parameter, relative to the initial one (at least 1).
BOUNDS_RATIO = 10  # The same, relative to the largest coordinate of the bounds.
STEPS_PER_CHUNK = 80  # Summed over all runs. The deadline is checked between chunks.
MAX_CHUNK_COUNT = 120  # Resuming a path takes time proportional to its length.


def iterate_paths(
    runs: Sequence[tuple[Optimizer, Gradient]], start: ArrayLike, steps: int
) -> Iterator[list[Path]]:
    """Yield the partial path of every run whenever a frame is due, ending with the full paths."""
    chunk_size = max(STEPS_PER_CHUNK // len(runs), steps // MAX_CHUNK_COUNT, 1)

    def extend_paths() -> Iterator[list[Path]]:
        paths: list[Any] = [start] * len(runs)
        for step in range(0, steps, chunk_size):
            paths = [
                descend(optimizer, gradient, path, min(chunk_size, steps - step))
                for (optimizer, gradient), path in zip(runs, paths, strict=True)
            ]
            yield paths

    return paced(extend_paths())


def compute_distances(path: Path, surface: Surface) -> Vector:
    """Return the distance from each iterate to the nearest minimum of `surface`."""
    offsets = path.points[:, None] - np.array(surface.minima)
    with np.errstate(over="ignore"):
        return np.asarray(np.hypot(offsets[..., 0], offsets[..., 1]).min(axis=1))


def find_divergence_step(path: Path, bounds: ArrayLike = 0) -> int | None:
    """Return the first step whose iterate is far beyond both the start and `bounds`, or None."""
    sizes = np.abs(path.points)
    limit = max(DIVERGENCE_RATIO * max(1, sizes[0].max()), BOUNDS_RATIO * np.abs(bounds).max())
    is_bounded = (sizes < limit).all(axis=1)
    return None if is_bounded.all() else int(is_bounded.argmin())


def truncate_at_divergence(path: Path, bounds: ArrayLike = 0) -> Vector:
    """Return the iterates up to and including the one at `find_divergence_step`."""
    step = find_divergence_step(path, bounds)
    return path.points if step is None else path.points[: step + 1]


def find_convergence_step(path: Path, surface: Surface) -> int | None:
    """Return the step from which all iterates are within tolerance of a minimum, or None."""
    (outside,) = np.nonzero(~(compute_distances(path, surface) <= CONVERGENCE_TOLERANCE))
    step = int(outside[-1]) + 1 if len(outside) else 0
    return step if step < len(path.points) else None


def describe_convergence(path: Path, surface: Surface) -> str:
    """Return a predicate for a readout, such as "converges after 5 steps"."""
    if find_divergence_step(path, surface.bounds):
        return "diverges"
    if (step := find_convergence_step(path, surface)) is not None:
        return f"converges after {format_steps(step)}"
    return f"has not converged after {format_steps(len(path.points) - 1)}"


def format_steps(count: int) -> str:
    """Return "1 step", "2 steps" and so on."""
    return f"{count:,} step{'' if count == 1 else 's'}"
