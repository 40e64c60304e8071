"""Data structures that Python and the compiled epoch share."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Scalars: TypeAlias = Any  # a record of dtype SCALARS

# Tasks of a pass over the samples. STREAM also updates the scaler and the drift detector.
TRAIN, STREAM, EVALUATE = range(3)
# Outcomes of a pass.
FINISHED, FAILED, NEEDS_TABLE_UPDATE = range(3)

_SCALAR_FIELDS = {
    # Copied from `TrainingConfig`.
    **dict.fromkeys(("lr", "l1", "l2", "epsilon", "min_scale"), float),
    **dict.fromkeys(("batch_size", "average_start", "mean_plane", "l1_plane"), np.intp),
    **dict.fromkeys(("fit_intercept", "standardize", "lazy", "is_default_optimizer"), bool),
    **dict.fromkeys(("is_plain_sgd", "is_noop_on_zero_gradient"), bool),
    "target_checksum": np.int64,  # of the samples for which `l2` was searched, or else -1
    # Model.
    "is_regression": bool,
    "output_count": np.intp,  # outputs in use; the table can hold more, for pending classes
    "step_count": np.intp,
    "scale": float,  # weights = scale * plane 0, so that L2 decay is one multiplication
    "mean_coefficient": float,  # averaged weights = mean_coefficient * mean plane
    "weight_coefficient": float,  # + weight_coefficient * plane 0
    "cumulative_penalty": float,  # L1 penalty that each weight could have received so far
    "max_target": float,  # largest |target|, at least 1; infinite unless the loss is squared
    "loss_sum": float,
    "weight_sum": float,
    # Scaler.
    "scales_features": bool,
    "sample_count": float,
    "total_weight": float,
    "total_nonzeros": float,
    "centered_count": np.intp,
    "log_common_scale": float,  # of the rare columns
    "rare_sample_count": float,  # samples that it was estimated from
    "target_factor": float,  # factor in use, which follows the measured factor in discrete steps
    "is_target_factor_stale": bool,
    # Adaptation of the default optimizer to a stream.
    "mean_score_magnitude": float,
    "baseline_loss": float,
    "baseline_weight": float,
    "drift_score": float,
}
SCALARS = np.dtype((np.record, np.dtype(list(_SCALAR_FIELDS.items()), align=True)))


class Matrix(NamedTuple):
    """Flat storage of X: CSR arrays, or C-ordered values with `indices` and `indptr` None."""

    values: Array
    indices: Any
    indptr: Any


class Samples(NamedTuple):
    """Training samples. `y` holds targets or class indices; `weights` is empty if all are 1."""

    X: Any
    y: Array
    weights: Array


class Model(NamedTuple):
    """Trainable state.

    `table` has shape (planes, outputs, 1 + n_features), with the intercept in column 0. Plane 0
    holds the weights. The optimizer's slots follow, then the running mean and the applied L1
    penalty where needed. It is in C order if a step updates every column, and otherwise in
    Fortran order, which stores the values of one column together.
    """

    scalars: Array
    table: Array
    hyperparameters: Array


class Scaler(NamedTuple):
    """Column statistics (see `scaling`), centered column indices, and a matrix of `whitening`."""

    statistics: Array
    centered_columns: Array
    whitening: Array


class Workspace(NamedTuple):
    """Scratch arrays. Their last axis indexes the entries of a sample or of a minibatch."""

    sample: Array  # rows: L2 coefficients, feature values
    columns: Any  # column of each entry of `sample`; None for dense input
    batch: Array  # rows: L2 coefficients, the gradient of each output; zero between steps
    batch_columns: Any  # column of each entry of `batch`; None if a step updates every column
    slopes: Array  # per output: the score, then the derivative of the loss with respect to it
    gradient: Array
    previous_weights: Array
    entry_by_column: Array  # inverse of `columns`; see `rows.find_or_append`
    batch_entry_by_column: Array  # inverse of `batch_columns`
    batch_entries: Array  # entry of `batch` for each entry of `sample`
