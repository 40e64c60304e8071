"""Choose the L2 penalty for ``alpha="auto"``.

No fixed penalty suits both clean and noisy labels when features are many, so the first epochs of
`fit` hold out some samples and adjust the penalty to their loss. A trial needs no training: adding
Δ to the penalty divides a weight of posterior variance v by about 1 + Δv. Penalties and curvatures
refer to the sum of the losses, so a penalty is ``alpha * n_samples``.
"""

from collections.abc import Callable
from zlib import crc32

import numpy as np

from kizami.online.estimators.layout import EVALUATE, Array, Samples
from kizami.online.estimators.state import TrainingState

# A classifier starts from LogisticRegression's C=1 for samples of at least this squared norm.
# Smaller ones need larger weights for confident probabilities: C=100 at unit norm.
FULL_PENALTY_SQUARED_NORM = 10
MAX_SEARCH_EPOCHS = 5
HELD_OUT_FRACTION = 0.2
MIN_HELD_OUT_SAMPLES, MAX_HELD_OUT_SAMPLES = 10, 3000  # effective sample sizes
LOSS_TOLERANCE = 2.0  # a smaller decrease of the summed held-out loss, in mean losses, is noise
INCREASE_RATIOS = 3.0 ** np.arange(-1, 12)  # relative to the current penalty
DECREASE_FRACTIONS = np.array([0.5, 0.75, 1.0])  # of the penalty's excess over its initial value
# Fraction of an increase that lasts. The rest removed noise that later epochs average out anyway.
INCREASE_DAMPING = 0.5


def compute_initial_alpha(squared_norm: float, total_weight: float) -> float:
    """Return a classifier's `alpha` for samples of the typical `squared_norm`."""
    return min(squared_norm / FULL_PENALTY_SQUARED_NORM, 1) ** 2 / total_weight


def compute_effective_sample_size(samples: Samples, order: Array, is_regression: bool) -> float:
    """Return the size of an unweighted, balanced sample that is about as informative."""
    y = samples.y[order]
    weights = samples.weights[order] if len(samples.weights) else np.ones(len(y))
    groups = [weights]
    if not is_regression:
        groups.append(np.repeat(weights[y != np.bincount(y.astype(np.intp)).argmax()], 2))
    return min(float(w.sum() ** 2 / (w @ w)) if len(w) else 0.0 for w in groups)


class PenaltySearch:
    """Adjusts the penalty of `state` after each of the first `epoch_count` epochs.

    The end of `order`, which must be shuffled, is held out.
    """

    def __init__(
        self, state: TrainingState, samples: Samples, order: Array, epoch_count: int
    ) -> None:
        self.state, self.samples, self.epoch_count = state, samples, epoch_count
        X, is_regression = samples.X, state.scalars.is_regression
        effective_count = compute_effective_sample_size(samples, order, is_regression)
        fraction = min(HELD_OUT_FRACTION, MAX_HELD_OUT_SAMPLES / max(effective_count, 1))
        self.training_order, self.held_out_order = np.split(
            order, [int((1 - fraction) * len(order))]
        )
        self._effective_held_out_count = compute_effective_sample_size(
            samples, self.held_out_order, is_regression
        )
        smaller_count = min(self._effective_held_out_count, fraction * effective_count)
        self.has_enough_samples = smaller_count >= MIN_HELD_OUT_SAMPLES
        self.target_checksum = crc32(samples.weights.data, crc32(samples.y.data))
        self._sample_count = len(order)
        self._initial_penalty, self._added_squares = self._get_penalty(), 0.0
        self._eps: float = vars(state.config.optimizer)["eps"]
        self._columns: Array | slice = slice(None)
        if state.skips_zeros(X) and X.nnz * fraction < X.shape[1]:
            # A trial then changes only the weights that it reads.
            self._columns = state.list_affected_columns(X[self.held_out_order])

    def adjust_penalty(self, epoch: int) -> None:
        """Apply the change of the penalty that reduces the held-out loss most, if any does."""
        table, columns, penalty = self.state.table, self._columns, self._get_penalty()
        weights, variances = table[0][:, columns].copy(), self._estimate_variances(columns, epoch)

        def compute_loss(change: float) -> float:
            table[0][:, columns] = weights / (1 + change * variances)
            return self.state.run_checked_pass(EVALUATE, self.samples, self.held_out_order, epoch)

        # A limited number of steps keeps the weights small, as a penalty would.
        implicit_penalty = self._eps / self._get_step_size() / epoch
        increases = (penalty + implicit_penalty) * INCREASE_RATIOS
        decreases = (self._initial_penalty - penalty) * DECREASE_FRACTIONS
        loss = compute_loss(0.0)
        tolerance = loss * LOSS_TOLERANCE / self._effective_held_out_count
        change = _select_change(compute_loss, increases, loss, tolerance)
        change = change or _select_change(compute_loss, decreases[decreases < 0], loss, 0.0)
        table[0][:, columns] = weights
        if change:
            divisors = 1 + change * self._estimate_variances(slice(None), epoch)
            for plane in {0, self.state.scalars.mean_plane}:
                table[plane] /= divisors
        # An increase also replaces the implicit penalty, which later epochs would remove.
        penalty += INCREASE_DAMPING * change + implicit_penalty if change > 0 else change
        self.set_alpha(max(penalty, self._initial_penalty) / self._sample_count)

    def set_alpha(self, alpha: float) -> None:
        """Set the penalty, and raise AdaGrad's accumulators so that no rate exceeds its inverse."""
        self.state.set_l2_penalty(alpha, self.target_checksum)
        added_squares = max(self._get_step_size() * self._get_penalty() - self._eps, 0.0) ** 2
        if added_squares != self._added_squares:
            squares = self.state.table[1, :, 1:]
            np.maximum(squares + (added_squares - self._added_squares), 0, out=squares)
            self._added_squares = added_squares

    def _get_penalty(self) -> float:
        return float(self.state.scalars.l2 * self._sample_count)

    def _get_step_size(self) -> float:
        """Return the learning rate that multiplies one sample's gradient."""
        scalars = self.state.scalars
        nonzero_count = scalars.total_nonzeros / scalars.total_weight
        lr = scalars.lr / np.sqrt(nonzero_count) if scalars.scales_features else scalars.lr
        return float(lr / scalars.batch_size)

    def _estimate_variances(self, columns: Array | slice, epoch: int) -> Array:
        """Return each weight's 1 / (curvature + implicit penalty + penalty).

        AdaGrad's sum of squared gradients estimates the curvature, as the Fisher information does.
        """
        squares = np.maximum(self.state.table[1][:, columns] - self._added_squares, 0)
        precisions = (np.sqrt(squares) + self._eps) / (self._get_step_size() * epoch)
        precisions += squares * (self.state.scalars.batch_size**2 / epoch) + self._get_penalty()
        precisions[:, 0] = np.inf  # the intercept is not penalized
        variances: Array = np.reciprocal(precisions, out=precisions)
        return variances


def _select_change(
    compute_loss: Callable[[float], float], changes: Array, loss_at_zero: float, tolerance: float
) -> float:
    """Try `changes` while the loss decreases. Return the first within `tolerance` of the best."""
    losses = {0.0: loss_at_zero}
    for change in changes.tolist():
        if not (loss := compute_loss(change)) < min(losses.values()):
            break
        losses[change] = loss
    max_loss = min(losses.values()) + tolerance
    return next(change for change, loss in losses.items() if loss <= max_loss)
