"""Compiled: one pass over the samples, specialized for the storage format, loss and update rule.

`compile_epoch` binds the names declared below in copies of the functions that use them, so each
combination compiles to its own machine code, with the rule inlined.
"""

from functools import cache
from typing import Any

import numpy as np

from kizami.online import losses
from kizami.online.estimators import rows, scaling, updates
from kizami.online.estimators.compilation import bind_constants, compile_function, inline
from kizami.online.estimators.layout import (
    EVALUATE,
    FAILED,
    FINISHED,
    NEEDS_TABLE_UPDATE,
    STREAM,
    Array,
    Model,
    Samples,
    Scalars,
    Scaler,
    Workspace,
)
from kizami.online.estimators.rules import define_rule

read_row: Any = None  # `rows.read_dense_row` or `rows.read_sparse_row`
compute_loss: Any = None  # a result of `_define_loss`
apply_rule: Any = None  # a result of `rules.define_rule`
SKIPS_ZEROS = False  # whether a step updates only the columns that its samples have entries in
HAS_STEP_OPTIONS = True  # False omits the code for minibatches, penalties and averaging

DEFAULT_EPSILON = 0.1
# With the squared error, a score this many times the largest target indicates divergence.
# Early steps can overshoot and recover, so the limit is stricter at the end of a call.
MAX_SCORE_RATIO_PER_STEP, MAX_SCORE_RATIO_AT_END = 1e6, 1e3
# CUSUM test on the ratio of each loss to the mean loss since the last drift (Page, 1954).
MAX_LOSS_RATIO, TOLERATED_LOSS_RATIO, DRIFT_THRESHOLD = 5.0, 1.25, 100.0
SIGNAL_WINDOW, MIN_SIGNAL_FACTOR = 1000, 0.2
# While `fit` measures the columns, their scales only set the clipping limits. After the first
# samples, the reliable ones are therefore updated at intervals.
SCALE_WARMUP_COUNT, SCALE_INTERVAL = 2000, 17

_compute_outlier_weight = inline(scaling.compute_outlier_weight)


@inline
def _compute_softmax_loss(scalars: Scalars, scores: Array, target: float, epsilon: float) -> Any:
    """Replace each score by the derivative of the loss with respect to it.

    Return the loss, and the part of it that belongs to the target's output: here, all of it.
    """
    max_score, total, target_score = -np.inf, 0.0, scores[int(target)]
    for output in range(scalars.output_count):
        max_score = max(max_score, scores[output])
    for output in range(scalars.output_count):
        scores[output] = np.exp(scores[output] - max_score)
        total += scores[output]
    for output in range(scalars.output_count):
        scores[output] = scores[output] / total - (output == target)
    loss = np.log(total) + max_score - target_score
    return loss, loss


@cache
def _define_loss(name: str) -> Any:
    """Return a function like `_compute_softmax_loss` for the loss `name`."""
    if name == "softmax":
        return _compute_softmax_loss
    loss, derivative = (inline(getattr(losses, name + suffix)) for suffix in ("", "_derivative"))
    takes_epsilon = name == "huber"

    def compute_loss(scalars: Scalars, scores: Array, target: float, epsilon: float) -> Any:
        total, target_loss = 0.0, 0.0
        is_single = scalars.output_count == 1  # the output then represents class 1 of 2
        for output in range(scalars.output_count):
            score, sign = scores[output], 1.0 if target == output + is_single else -1.0
            y = target if scalars.is_regression else sign
            if takes_epsilon:
                scores[output], value = derivative(score, y, epsilon), loss(score, y, epsilon)
            else:
                scores[output], value = derivative(score, y), loss(score, y)
            total += value
            target_loss = value if is_single or sign > 0 else target_loss
        return total, target_loss

    return inline(compute_loss)


@inline
def _compute_scores(scalars: Scalars, table: Array, row: tuple[Array, Any, int], out: Array) -> Any:
    """Write each output's score to `out`. Return the sum of their absolute values."""
    values, columns, count = row
    magnitude = 0.0
    for output in range(scalars.output_count):
        theta = table[0, output]
        total = theta[0] * values[0]
        for i in range(count - 1):
            total += theta[rows.get_column(columns, i + 1)] * values[i + 1]
        out[output] = total * scalars.scale
        magnitude += abs(out[output])
    return magnitude


@inline
def _transform_sample(
    scalars: Scalars,
    scaler: Scaler,
    workspace: Workspace,
    task: int,
    next_features: Any,
    count: int,
    target: float,
    weight: float,
) -> tuple[int, float, float, float, float]:
    """Standardize the sample in the workspace, and set its L2 coefficients.

    Return its entry count, target, relative weight and outlier weight, and the factor of `lr`.
    """
    count = scaling.add_centered_columns(scalars, scaler, workspace, workspace.columns, count)
    row = (workspace.sample[1], workspace.columns, count)
    if task == STREAM:
        scaling.observe_sample(
            scalars, scaler, row, next_features, target, weight, scaling.ALL_SCALES
        )
    weight *= scalars.sample_count / scalars.total_weight
    nonzero_count = scalars.total_nonzeros / scalars.total_weight
    l2 = scalars.l2 * weight * scalars.is_default_optimizer
    squared_norm = scaling.standardize_features(
        scalars, scaler.statistics, row, next_features, l2, workspace.sample[0]
    )
    if scalars.standardize and scalars.is_regression:
        target = scaling.standardize_target(scalars, scaler.statistics, target)
        squared_norm += target**2
    outlier_weight = _compute_outlier_weight(squared_norm, nonzero_count)
    if len(scaler.whitening):
        count = scaling.whiten_sample(scaler.whitening, workspace, workspace.columns, count, l2)
        nonzero_count = float(count)
    lr_factor = 1 / np.sqrt(nonzero_count) if scalars.scales_features else 1.0
    return count, target, weight, outlier_weight, lr_factor


@inline
def _update_drift_score(scalars: Scalars, loss: float, outlier_weight: float) -> None:
    baseline = scalars.baseline_loss
    ratio = loss / baseline if loss < MAX_LOSS_RATIO * baseline else MAX_LOSS_RATIO * (loss > 0)
    scalars.drift_score = max(scalars.drift_score + ratio - TOLERATED_LOSS_RATIO, 0.0)
    scalars.baseline_weight += outlier_weight
    if outlier_weight:
        scalars.baseline_loss += (loss - baseline) * outlier_weight / scalars.baseline_weight


@inline
def _update_signal_factor(scalars: Scalars, score_magnitude: float) -> Any:
    """Return a factor of `lr` that is small while the scores are, as it is on noisy labels."""
    window = min(scalars.step_count + 1, SIGNAL_WINDOW)
    change = min(score_magnitude, 2.0) - scalars.mean_score_magnitude
    scalars.mean_score_magnitude += change / window
    return min(max(scalars.mean_score_magnitude, MIN_SIGNAL_FACTOR), 1.0)


def _take_step(
    model: Model, workspace: Workspace, is_accumulated: bool, count: int, lr: float
) -> None:
    """Update each output, from the accumulated minibatch or directly from the sample."""
    scalars, table, previous = model.scalars[0], model.table, workspace.previous_weights
    source = workspace.batch if is_accumulated else workspace.sample
    columns = updates.select_step_columns(
        workspace.columns, workspace.batch_columns, is_accumulated
    )
    scalars.step_count += 1
    if HAS_STEP_OPTIONS:
        updates.accrue_penalties(scalars, table, lr)
    for output in range(scalars.output_count):
        row = (source[1 + output * is_accumulated], columns, count)
        multiplier = (1.0 if is_accumulated else workspace.slopes[output]) * (1 / scalars.scale)
        if HAS_STEP_OPTIONS and not scalars.is_plain_sgd and scalars.l1 + scalars.l2:
            gradient = workspace.gradient
            updates.add_penalty_gradient(
                scalars, table, output, row, multiplier, source[0], gradient
            )
            row, multiplier = (gradient, columns, count), 1.0
        if HAS_STEP_OPTIONS and (scalars.average_start or scalars.l1):
            updates.copy_weights(table[0, output], columns, count, previous)
        if multiplier or not scalars.is_noop_on_zero_gradient:  # often zero for the hinge loss
            t = float(scalars.step_count)
            apply_rule(table, output, row, multiplier, model.hyperparameters, lr, t)
        if HAS_STEP_OPTIONS:
            updates.finish_output(scalars, table, output, row, previous)
    if HAS_STEP_OPTIONS:
        updates.update_average(scalars)
        updates.clear_entries(workspace.batch, count * is_accumulated)


def _run_epoch(
    task: int,
    samples: Samples,
    order: Array,
    lr_factors: Array,
    model: Model,
    scaler: Scaler | None,
    workspace: Workspace,
) -> tuple[int, int]:
    """Run `task` on the samples in `order`. Return the number processed, and the outcome.

    The pass also returns early, between steps, when `TrainingState` has to rewrite the whole
    table. `lr_factors` has the schedule's factor for each step, or is empty.
    """
    scalars, X, slopes = model.scalars[0], samples.X, workspace.slopes
    values, columns = workspace.sample[1], workspace.columns
    is_densified = columns is not None and not SKIPS_ZEROS
    is_accumulated = HAS_STEP_OPTIONS and (scalars.batch_size > 1 or is_densified)
    values[0] = scalars.fit_intercept
    first_step, batch_start, batch_count = scalars.step_count, 0, 0
    for position in range(len(order)):
        index = order[position]
        target, weight = samples.y[index], samples.weights[index] if len(samples.weights) else 1.0
        count = read_row(X, index, values, columns)
        if not count:
            return position, FAILED
        next_features = rows.get_next_features(X, order, position, workspace.batch_columns)
        outlier_weight, lr, epsilon = 1.0, scalars.lr, scalars.epsilon
        if scaler is not None:
            count, target, weight, outlier_weight, lr_factor = _transform_sample(
                scalars, scaler, workspace, task, next_features, count, target, weight
            )
            weight, lr = weight * outlier_weight, lr * lr_factor
            epsilon *= scalars.target_factor if scalars.standardize & scalars.is_regression else 1

        # NaN or infinity in a row makes its score non-finite, so X needs no separate scan.
        row = (values, columns, count)
        scalars.max_target = max(scalars.max_target, outlier_weight * abs(target))
        if HAS_STEP_OPTIONS and scalars.l1 and scalars.is_plain_sgd:
            for output in range(scalars.output_count):
                updates.apply_cumulative_l1(scalars, model.table, output, columns, count)
        magnitude = outlier_weight * _compute_scores(scalars, model.table, row, slopes)
        if not magnitude < MAX_SCORE_RATIO_PER_STEP * scalars.max_target:
            return position, FAILED
        if SKIPS_ZEROS:
            for entry in range(len(next_features)):
                rows.prefetch_column(model.table, next_features, entry, 0)
        target_score = slopes[int(target) if scalars.output_count > 1 else 0]
        loss, target_loss = compute_loss(
            scalars, slopes, target, DEFAULT_EPSILON if np.isnan(epsilon) else epsilon
        )
        scalars.loss_sum += weight * loss
        scalars.weight_sum += weight
        rows.prefetch_sample(samples, X.indptr, order, position, len(values))
        if task == EVALUATE:
            continue
        if task == STREAM and scalars.is_default_optimizer:
            # Only the target's output is monitored, so other classes do not affect the rate.
            _update_drift_score(scalars, target_loss, outlier_weight)
            lr *= _update_signal_factor(scalars, outlier_weight * abs(target_score))
        for output in range(scalars.output_count):
            slopes[output] *= weight

        if HAS_STEP_OPTIONS and is_accumulated:
            batch_size = min(scalars.batch_size, len(order) - batch_start)
            entries, batch_count = updates.assign_batch_entries(
                workspace, workspace.batch_columns, count, batch_count
            )
            updates.accumulate_gradients(
                workspace, entries, count, scalars.output_count, batch_size
            )
            if position + 1 < batch_start + batch_size:
                continue
            count, batch_start, batch_count = batch_count, position + 1, 0
        if len(lr_factors):
            lr *= lr_factors[scalars.step_count - first_step]
        _take_step(model, workspace, is_accumulated, count, lr)

        if position == len(order) - 1:
            magnitude = outlier_weight * _compute_scores(scalars, model.table, row, slopes)
            if not magnitude < MAX_SCORE_RATIO_AT_END * scalars.max_target:
                return position, FAILED
        is_stale = scalars.is_target_factor_stale or scalars.drift_score > DRIFT_THRESHOLD
        if is_stale or scalars.scale < scalars.min_scale:
            return position + 1, NEEDS_TABLE_UPDATE
    return len(order), FINISHED


def _measure_samples(
    samples: Samples,
    order: Array,
    model: Model,
    scaler: Scaler,
    workspace: Workspace,
    is_adaptive: bool,
) -> bool:
    """Add the samples in `order` to the statistics. Return False at a malformed row."""
    scalars, values, columns = model.scalars[0], workspace.sample[1], workspace.columns
    for position in range(len(order)):
        index = order[position]
        target, weight = samples.y[index], samples.weights[index] if len(samples.weights) else 1.0
        count = read_row(samples.X, index, values, columns)
        if not count:
            return False
        rows.prefetch_sample(samples, samples.X.indptr, order, position, len(values))
        next_features = rows.get_next_features(samples.X, order, position, workspace.batch_columns)
        count = scaling.add_centered_columns(scalars, scaler, workspace, columns, count)
        row = (values, columns, count)
        updates_all = position < SCALE_WARMUP_COUNT or position % SCALE_INTERVAL == 0
        selection = scaling.ALL_SCALES if updates_all else scaling.UNRELIABLE_SCALES
        selection = selection if is_adaptive else scaling.NO_SCALES
        scaling.observe_sample(scalars, scaler, row, next_features, target, weight, selection)
    values[:] = 1.0  # a row with a non-zero in every column
    scaling.update_frequent_scales(scalars, scaler.statistics, None, len(values))
    scaling.update_rare_scales(scalars, scaler.statistics, (values, None, len(values)), np.inf)
    return True


def _get_storage_constants(workspace: Workspace) -> dict[str, Any]:
    return {
        "read_row": rows.read_dense_row if workspace.columns is None else rows.read_sparse_row,
        "SKIPS_ZEROS": workspace.batch_columns is not None,
    }


@cache
def _define_step(rule_source: str, has_step_options: bool) -> Any:
    rule = inline(define_rule(rule_source))
    return inline(bind_constants(_take_step, apply_rule=rule, HAS_STEP_OPTIONS=has_step_options))


def compile_epoch(arguments: tuple[Any, ...], loss: str, rule_source: str) -> Any:
    """Return `_run_epoch` compiled for its `arguments`, a loss and an update rule."""
    *_, model, _, workspace = arguments
    scalars = model.scalars[0]
    is_densified = workspace.columns is not None and workspace.batch_columns is None
    has_step_options = any(
        [is_densified, scalars.batch_size > 1, scalars.l1, scalars.l2, scalars.average_start]
    )
    function = bind_constants(
        _run_epoch,
        compute_loss=_define_loss(loss),
        _take_step=_define_step(rule_source, has_step_options),
        HAS_STEP_OPTIONS=has_step_options,
        **_get_storage_constants(workspace),
    )
    return compile_function(function, arguments, key=f"{loss}{has_step_options}{rule_source}")


def measure_samples(*arguments: Any) -> Any:
    """Run `_measure_samples`, compiled for the types of `arguments`."""
    function = bind_constants(_measure_samples, **_get_storage_constants(arguments[-2]))
    return compile_function(function, arguments)(*arguments)
