"""Strategies that explore regions without labels."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kizami.active.arrays import FloatArray, IndexArray
from kizami.active.models.calibration import compute_softmax
from kizami.active.pool import Pool
from kizami.active.strategies.base import Strategy, check_strategy
from kizami.active.strategies.uncertainty import Margin
from kizami.knobs import NOT_NEGATIVE, POSITIVE, Allowed, LogSlider, Slider

ZERO_TO_HALF = Allowed("between 0 and 0.5", lambda value: 0 <= value <= 0.5)
POSITIVE_FRACTION = Allowed("greater than 0 and at most 1", lambda value: 0 < value <= 1)


@dataclass(frozen=True)
class FarthestFirst(Strategy):
    """Farthest-first traversal in kernel space (Baram, El-Yaniv and Luz, 2004)."""

    def scores(self, pool: Pool, rows: IndexArray) -> FloatArray:
        return pool.distance(rows, pool.chosen)


@dataclass(frozen=True)
class Osugi(Strategy):
    """Exploration with a probability p that grows while it changes f (Osugi et al., 2005).

    Parameters
    ----------
    lam : float, default=1.0
        Factor λ in the update of p. Must be positive.
    eps : float, default=0.01
        Bound ε, in [0, 0.5], that keeps p in [ε, 1 − ε].
    """

    lam: Annotated[float, LogSlider(0.1, 10), POSITIVE] = 1.0
    eps: Annotated[float, Slider(0, 0.5), ZERO_TO_HALF] = 0.01

    def initial_state(self) -> dict[str, float]:
        return {"p": 1 - self.eps}

    def explores(self, pool: Pool) -> bool:
        """Draw whether this query explores.

        Parameters
        ----------
        pool : Pool
            The pool at this query.

        Returns
        -------
        bool
            True with probability p.
        """
        return bool(pool.rng.random() < pool.state["p"])

    def select(self, pool: Pool) -> int:
        return (FarthestFirst() if self.explores(pool) else Margin()).select(pool)

    def update(self, state: dict[str, float], before: Pool, after: Pool) -> dict[str, float]:
        if not any(self.explores(pool) for pool, _ in self.answered(before, after)):
            return state
        s = compute_cosine(before.decision(before.rows), after.decision(after.rows))
        p = state["p"] * self.lam * np.exp(3 - 4 * s)
        return {"p": min(max(p, self.eps), 1 - self.eps)}


def compute_cosine(f: FloatArray, g: FloatArray) -> float:
    """Return the cosine between two decision functions, or 0 if their class counts differ."""
    norms = np.linalg.norm(f) * np.linalg.norm(g)
    return float((f * g).sum() / norms) if f.shape == g.shape and norms else 0.0


@dataclass(frozen=True)
class COMB(Strategy):
    """A bandit over expert strategies (Baram, El-Yaniv and Luz, 2004).

    Parameters
    ----------
    experts : tuple of Strategy, default=(Margin(), FarthestFirst())
        Strategies that define `scores`.
    beta : float, default=100.0
        Inverse temperature β of the softmax over scores. Must be non-negative.
    alpha : float, default=0.05
        Minimum probability α, in (0, 1], that some expert must give a candidate.
    horizon : int, default=100
        Expected number of queries, which sets the exploration rate γ. Must be positive.
    """

    experts: tuple[Strategy, ...] = (Margin(), FarthestFirst())
    beta: Annotated[float, LogSlider(1, 500), NOT_NEGATIVE] = 100.0
    alpha: Annotated[float, POSITIVE_FRACTION] = 0.05
    horizon: Annotated[int, POSITIVE] = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.experts or not all(check_strategy(expert).ranks for expert in self.experts):
            raise ValueError("COMB needs experts that define scores(pool, rows), as Margin does.")

    @property
    def needs_probabilities(self) -> bool:
        return any(expert.needs_probabilities for expert in self.experts)

    def initial_state(self) -> dict[str, list[float]]:
        return {"weights": [1 / len(self.experts)] * len(self.experts)}

    def odds(self, pool: Pool) -> tuple[IndexArray, FloatArray, FloatArray, float]:
        """Compute the distribution from which the query is drawn.

        Parameters
        ----------
        pool : Pool
            The pool at this query.

        Returns
        -------
        rows : ndarray of shape (n_candidates,)
            The candidates.
        p : ndarray of shape (n_candidates,)
            The probability of each.
        b : ndarray of shape (n_experts, n_candidates)
            Each expert's advice, renormalized over the candidates.
        gamma : float
            The exploration rate γ.
        """
        rows, k = pool.unlabelled, len(self.experts)
        scores = np.array([min_max_scale(expert.scores(pool, rows)) for expert in self.experts])
        max_advice, alpha = compute_softmax(scores, self.beta).max(axis=0), self.alpha
        while max_advice.max() < alpha:
            alpha /= 2
        mask = max_advice >= alpha
        b, n = compute_softmax(scores[:, mask], self.beta), mask.sum()
        gamma = min(1, np.sqrt(n * np.log(k) / ((np.e - 1) * self.horizon)))
        return rows[mask], (1 - gamma) * (pool.state["weights"] @ b) + gamma / n, b, gamma

    def select(self, pool: Pool) -> int:
        rows, p, _, _ = self.odds(pool)
        return int(pool.rng.choice(rows, p=p))

    def update(
        self, state: dict[str, list[float]], before: Pool, after: Pool
    ) -> dict[str, list[float]]:
        gain = np.exp(compute_entropy(after)) - np.exp(compute_entropy(before))
        reward = (gain + np.e - 1) / (2 * np.e - 2)
        weights = np.array(state["weights"])
        for pool, row in self.answered(before, after):
            rows, p, b, gamma = self.odds(pool)
            i = rows.searchsorted(row)
            weights *= np.exp(gamma * b[:, i] * reward / (p[i] * len(rows)))
        return {"weights": (weights / weights.sum()).tolist()}


def min_max_scale(scores: FloatArray) -> FloatArray:
    """Scale scores to [0, 1]. Scores that are tied within rounding error all become 1."""
    low, high = scores.min(), scores.max()
    tied = high - low <= 1e-9 * max(abs(low), abs(high))
    return np.ones(len(scores)) if tied else (scores - low) / (high - low)


def compute_entropy(pool: Pool) -> float:
    """Return the entropy of the pool's predicted classes, normalized to [0, 1]."""
    counts = np.bincount(pool.predicted(pool.rows))
    p = counts[counts > 0] / counts.sum()
    return float(-p @ np.log(p) / np.log(len(pool.model.classes)))
