"""Compiled: standardize samples with running statistics, in time proportional to their non-zeros.

A column without zeros becomes (x - mean) / std. A column that is zero in at least half of the
samples is only divided by the root mean square of its non-zeros, so sparse rows stay sparse. In
between, the center is interpolated. The result does not depend on the storage format.

A rare column has too few non-zeros for a reliable scale: a single value of 0.01 would multiply the
next one by 100. It therefore takes the common scale of the rare columns where that is plausible.

The statistics have one column for the target, followed by one for each feature.
"""

from typing import Any

import numpy as np

from kizami.online.estimators.compilation import inline
from kizami.online.estimators.layout import Array, Scalars, Scaler, Workspace
from kizami.online.estimators.rows import find_or_append, get_column, prefetch_column

# A value is standardized as (x - CENTER) * FACTOR. The other statistics describe the non-zero
# values: their total weight, mean and sum of squared deviations, and the latest value.
STATISTICS = CENTER, FACTOR, WEIGHT, MEAN, SQUARES, PREVIOUS = range(6)
# Which scales `observe_sample` updates. An unreliable one is that of a rare column with few values.
NO_SCALES, UNRELIABLE_SCALES, ALL_SCALES = range(3)

CONSTANT_TOLERANCE = 1e-13  # relative std below which a column is constant
MAX_Z_SCORE = 10.0  # values are clipped to it before they enter the statistics
WARMUP_COUNT, WARMUP_TOLERANCE = 6, 1e-3  # see `_observe_value`
OUTLIER_NORM = 20.0  # see `compute_outlier_weight`
MAX_TARGET_FACTOR_RATIO = 1.25
RARE_FRACTION = 0.02  # a rare column is non-zero in a smaller fraction of the samples
MIN_RELIABLE_VALUE_COUNT = 7.5  # for a scale; fractional, so that rounding errors cannot matter


@inline
def _observe_value(statistics: Array, j: Any, value: float, weight: float, warmup: float) -> None:
    """Add a winsorized value to the moments of column j, by Welford's weighted update."""
    center, factor, previous = statistics[CENTER, j], statistics[FACTOR, j], statistics[PREVIOUS, j]
    total, mean, squares = statistics[WEIGHT, j], statistics[MEAN, j], statistics[SQUARES, j]
    z_score, z_change = (value - center) * factor, abs(value - previous) * factor
    is_observed = weight > 0
    statistics[PREVIOUS, j] = value if is_observed else previous
    # An extreme value near its predecessor is a level shift. An exact repeat can be a sentinel.
    if (abs(z_score) > MAX_Z_SCORE) & ((z_change == 0) | (z_change > MAX_Z_SCORE)):
        value = center + np.copysign(MAX_Z_SCORE, z_score) / factor
    # The first values have no scale to be clipped by. If consecutive values then differ by a tiny
    # fraction of the std, one of the first was an outlier, and the moments restart.
    # One comparison of the minimum replaces four branches, which would often be mispredicted.
    if min(weight, warmup - total, z_change, WARMUP_TOLERANCE - z_change) > 0:
        mean, squares = previous, 0.0
    fraction = weight / (total + weight) if is_observed else 0.0
    statistics[WEIGHT, j] = total + weight
    statistics[MEAN, j] = mean + (value - mean) * fraction
    statistics[SQUARES, j] = squares + (value - mean) * fraction * (value - mean) * total


@inline
def _observe_rare_values(scalars: Scalars, statistics: Array, row: tuple[Array, Any, int]) -> None:
    """Update the common scale: a geometric mean of the samples' root mean square rare values.

    Only the first few values of a column count, so that no single column dominates.
    """
    (values, columns, count), sum_of_squares, rare_count = row, 0.0, 0
    max_frequency = min(MIN_RELIABLE_VALUE_COUNT / scalars.sample_count, RARE_FRACTION)
    max_weight = max_frequency * scalars.total_weight
    for i in range(count - 1):
        value = values[i + 1] * (statistics[WEIGHT, get_column(columns, i + 1)] < max_weight)
        sum_of_squares += value**2
        rare_count += value != 0
    if 0 < sum_of_squares < np.inf:
        scalars.rare_sample_count += 1
        change = np.log(sum_of_squares / rare_count) / 2 - scalars.log_common_scale
        scalars.log_common_scale += change / scalars.rare_sample_count


@inline
def _is_sampling_error(factor_ratio: float, value_count: float) -> Any:
    """Return whether `value_count` values of the common scale can give that ratio to its factor.

    The standard error of a scale is about 1 / √count. A few values can also all be near zero: the
    ratio is then at most 90 for two values and 7 for five, and has no limit for one.
    """
    max_ratio, tail = 1 + 2 / np.sqrt(value_count), 9 / value_count
    is_below_limit = (value_count < 1.5) | (factor_ratio < max_ratio + tail * tail * tail)
    return is_below_limit & (factor_ratio * max_ratio > 1)


@inline
def _compute_scale(scalars: Scalars, statistics: Array, j: Any) -> tuple[Any, Any]:
    """Return CENTER and FACTOR from the moments of column j. FACTOR is 0 for a constant column."""
    weight, mean, total_weight = statistics[WEIGHT, j], statistics[MEAN, j], scalars.total_weight
    zero_weight = total_weight - weight
    center = mean * max(2 * weight - total_weight, 0.0) / total_weight * scalars.fit_intercept
    squares = statistics[SQUARES, j] + weight * (mean - center) ** 2 + zero_weight * center**2
    is_constant = squares <= weight * (CONSTANT_TOLERANCE * mean) ** 2
    return center, 0.0 if is_constant else np.sqrt(weight / squares)


@inline
def update_frequent_scales(scalars: Scalars, statistics: Array, columns: Any, count: int) -> int:
    """Update the scales of the columns that are not rare. Return the number of the others."""
    rare_weight, rare_count = RARE_FRACTION * scalars.total_weight, 0
    for i in range(count):
        j = get_column(columns, i)
        center, factor = _compute_scale(scalars, statistics, j)
        is_rare = statistics[WEIGHT, j] < rare_weight
        # A conditional store would be much slower.
        statistics[FACTOR, j] = statistics[FACTOR, j] * is_rare + factor * (1 - is_rare)
        statistics[CENTER, j] = center
        rare_count += is_rare
    return rare_count


@inline
def update_rare_scales(
    scalars: Scalars, statistics: Array, row: tuple[Array, Any, int], max_value_count: float
) -> None:
    """Update the scales of the row's non-zero rare columns of under `max_value_count` values.

    A column takes the common scale, unless its values show that it has another unit.
    """
    (values, columns, count), common_factor = row, np.exp(-scalars.log_common_scale)
    mean_weight = scalars.total_weight / scalars.sample_count
    max_weight = min(RARE_FRACTION * scalars.total_weight, max_value_count * mean_weight)
    for i in range(count):
        j = get_column(columns, i)
        if values[i] and 0 < statistics[WEIGHT, j] < max_weight:
            _, factor = _compute_scale(scalars, statistics, j)
            is_indicator = (statistics[SQUARES, j] == 0) & (statistics[MEAN, j] == 1)
            value_count = statistics[WEIGHT, j] / mean_weight
            is_pooled = _is_sampling_error(factor / common_factor, value_count) & (not is_indicator)
            statistics[FACTOR, j] = common_factor if is_pooled else factor


@inline
def add_centered_columns(
    scalars: Scalars, scaler: Scaler, workspace: Workspace, columns: Any, count: int
) -> int:
    """Append a zero to a sparse row for each centered column it lacks. Return the entry count."""
    if columns is not None:
        for i in range(count if scalars.centered_count else 0):
            workspace.entry_by_column[columns[i]] = i
        for column in scaler.centered_columns[: scalars.centered_count]:
            if find_or_append(column, columns, count, workspace.entry_by_column) == count:
                workspace.sample[1, count] = 0.0
                count += 1
    return count


@inline
def observe_sample(
    scalars: Scalars,
    scaler: Scaler,
    row: tuple[Array, Any, int],
    next_features: Any,
    target: float,
    weight: float,
    scale_updates: int,
) -> None:
    """Add a sample to the moments and update those scales that `scale_updates` selects."""
    (values, columns, count), statistics = row, scaler.statistics
    scalars.sample_count += 1
    scalars.total_weight += weight
    total_weight = scalars.total_weight
    warmup = WARMUP_COUNT * (scale_updates != NO_SCALES) * total_weight / scalars.sample_count
    values[0], nonzero_count, centered_count = target, 1, 0
    for i in range(count):
        is_observed = (values[i] != 0) | (i == 0)
        _observe_value(statistics, get_column(columns, i), values[i], weight * is_observed, warmup)
        prefetch_column(statistics, next_features, i, CENTER)
        prefetch_column(statistics, next_features, i, PREVIOUS)
    if scale_updates == UNRELIABLE_SCALES:
        update_rare_scales(scalars, statistics, row, MIN_RELIABLE_VALUE_COUNT)
    elif scale_updates == ALL_SCALES and update_frequent_scales(
        scalars, statistics, columns, count
    ):
        _observe_rare_values(scalars, statistics, row)
        update_rare_scales(scalars, statistics, row, np.inf)
    for i in range(1, count):
        j = get_column(columns, i)
        nonzero_count += values[i] != 0
        scaler.centered_columns[np.uintp(centered_count)] = j
        centered_count += statistics[WEIGHT, j] > total_weight / 2
    values[0], scalars.centered_count = scalars.fit_intercept, centered_count
    scalars.total_nonzeros += weight * nonzero_count


@inline
def standardize_target(scalars: Scalars, statistics: Array, target: float) -> Any:
    """Return the standardized target, and flag a `target_factor` far from the measured one."""
    used, measured = scalars.target_factor, statistics[FACTOR, 0]
    ratio_limit = MAX_TARGET_FACTOR_RATIO * min(used, measured)
    scalars.is_target_factor_stale = max(used, measured) > ratio_limit
    return (target - statistics[CENTER, 0]) * used


@inline
def standardize_features(
    scalars: Scalars,
    statistics: Array,
    row: tuple[Array, Any, int],
    next_features: Any,
    l2: float,
    l2_coefficients: Array,
) -> float:
    """Standardize a row in place, and set its L2 coefficients. Return its squared norm.

    The penalty of a column is concentrated on the samples in which it is non-zero. Dividing by the
    column's frequency keeps the stochastic gradient unbiased.
    """
    (values, columns, count), squared_norm = row, 0.0
    total_weight, scales_features = scalars.total_weight, scalars.scales_features
    for i in range(count - 1):
        j = get_column(columns, i + 1)
        center = statistics[CENTER, j] * scales_features
        value = (values[i + 1] - center) * (statistics[FACTOR, j] if scales_features else 1.0)
        values[i + 1] = value
        squared_norm += value**2
        if l2:
            nonzero_weight = total_weight if center else statistics[WEIGHT, j]
            l2_coefficients[i + 1] = l2 * total_weight / nonzero_weight if value else 0.0
        prefetch_column(statistics, next_features, i, CENTER)
        prefetch_column(statistics, next_features, i, WEIGHT)
    return squared_norm if scales_features else 0.0


def compute_outlier_weight(squared_norm: Any, mean_nonzero_count: float) -> Any:
    """Return a sample weight that is 1 up to a limit on the norm, and then falls as norm⁻⁴.

    The gradient of the squared error grows as norm², so an extreme sample has no influence.
    """
    limit = OUTLIER_NORM**2 + 4 * mean_nonzero_count
    return (limit / np.maximum(squared_norm, limit)) ** 2


@inline
def whiten_sample(matrix: Array, workspace: Workspace, columns: Any, count: int, l2: float) -> int:
    """Multiply the sample by the whitening matrix, and set its L2 coefficients.

    Return the entry count, which is the number of columns.
    """
    values, product, width = workspace.sample[1], workspace.gradient, matrix.shape[1]
    product[:] = 0.0
    for i in range(count):
        value, matrix_row = values[i], matrix[get_column(columns, i)]
        for j in range(width):
            product[j] += value * matrix_row[j]
    for j in range(width):
        workspace.sample[0, j], values[j] = l2 * matrix[width, j], product[j]
        if columns is not None:
            columns[j] = j
    return int(width)
