"""Solvers for the SVM dual problem that need only numpy.

Both functions work with c = α·y, so that f(x) = Σ cᵢ k(xᵢ, x) + b. They maximize the dual objective
y·c − ½ cᵀKc subject to Σ c = 0 and 0 ≤ α ≤ C. C is a scalar or has one entry per sample.
"""

import numpy as np

from kizami.active.arrays import FloatArray


def solve_smo(
    K: FloatArray,
    y: FloatArray,
    C: float | FloatArray,
    start: FloatArray | None = None,
    steps: int = 10**6,
    tol: float = 1e-3,
) -> tuple[FloatArray, float]:
    """Return c = α·y and b by SMO (Platt, 1998), optimizing the maximal violating pair."""
    low, high = np.minimum(0, C * y), np.maximum(0, C * y)
    c = np.zeros(len(y)) if start is None else start.copy()
    error, i, j = y - K @ c, np.intp(0), np.intp(0)
    for _ in range(steps):
        i = np.where(c < high, error, -np.inf).argmax()  # Largest error where c can increase.
        j = np.where(c > low, error, np.inf).argmin()  # Smallest error where c can decrease.
        if error[i] - error[j] < tol:
            break
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        step = min((error[i] - error[j]) / curvature, high[i] - c[i], c[j] - low[j])
        c[i] += step
        c[j] -= step
        error -= step * (K[i] - K[j])
    return c, (error[i] + error[j]) / 2


def solve_exactly(
    K: FloatArray, y: FloatArray, C: float | FloatArray, start: FloatArray
) -> tuple[FloatArray, float]:
    """Return the limit of `solve_smo`, which is the same from any feasible `start`.

    SMO identifies the free support vectors early and then converges slowly on their values, so it
    alternates with a linear solve for those values.
    """
    scale, bounds = K.diagonal().max() or 1.0, np.full(len(y), C)
    c, steps = start, 1 if start.any() else len(y)
    for _ in range(1000 + 100 * len(y)):
        rounding_error = 1e-15 * scale * np.abs(c).sum()
        updated, b = solve_smo(K, y, C, c, steps, tol=1e-9 + rounding_error)
        if (updated == c).all():
            return c, b
        c, steps = _solve_free_multipliers(K, y, bounds, updated, damping=1e-13 * scale), 2
    raise ArithmeticError("SMO did not converge. Scale the features, or reduce C.")


def _solve_free_multipliers(
    K: FloatArray, y: FloatArray, C: FloatArray, c: FloatArray, damping: float
) -> FloatArray:
    """Jointly optimize the multipliers with 0 < α < C."""
    alpha = c * y
    while True:
        # A multiplier within rounding error of a bound would wrongly determine b.
        alpha[alpha < 1e-12 * alpha.max()] = 0
        np.copyto(alpha, C, where=alpha > (1 - 1e-12) * C)
        (free,) = ((alpha > 0) & (alpha < C)).nonzero()
        c, n = alpha * y, len(free)
        if n < 2:
            return c
        K_free, signs, current = K[free], y[free], alpha[free]
        system, target = np.ones((n + 1, n + 1)), np.zeros(n + 1)
        system[:n, :n], target[:n] = K_free[:, free], signs - K_free @ c
        system.flat[:: n + 2] += damping
        system[n, n] = 0
        change = np.linalg.solve(system, target)[:n] * signs
        overshoot = (np.abs(change) / np.where(change > 0, C[free] - current, current)).max()
        alpha[free] = current + change / max(overshoot, 1)
        if overshoot < 1:
            return alpha * y
