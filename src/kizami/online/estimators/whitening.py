"""Precondition `fit` on correlated features."""

import numpy as np
from scipy import sparse

from kizami.online.estimators.layout import Array, Samples
from kizami.online.estimators.scaling import FACTOR, compute_outlier_weight
from kizami.online.estimators.state import TrainingState

MAX_SAMPLES = 5000  # for the covariance
MIN_CONDITION_NUMBER = 20
NULL_EIGENVALUE = 1e-10


def add_whitening(state: TrainingState, samples: Samples, order: Array, *, rescales: bool) -> None:
    """Train in the whitened principal components of the standardized features, if worthwhile.

    The matrix maps a sample with its intercept entry. Its extra last row holds each component's
    L2 coefficient, which keeps the penalty equal to that on the standardized features. With
    `rescales`, it is the penalty on features of unit variance, which differs for sparse columns.
    """
    scalars, feature_count = state.scalars, samples.X.shape[1]
    indices = order[:: -(-len(order) // MAX_SAMPLES)]
    X = samples.X[indices]
    center, factor = state.scaler.statistics[: FACTOR + 1, 1:]
    Z = ((X.toarray() if sparse.issparse(X) else X) - center) * factor
    nonzero_count = scalars.total_nonzeros / scalars.total_weight
    weights = compute_outlier_weight(np.einsum("ij,ij->i", Z, Z), nonzero_count)
    weights *= samples.weights[indices] if len(samples.weights) else 1
    weights /= weights.sum()
    mean = weights @ Z * scalars.fit_intercept
    Z = (Z - mean) * np.sqrt(weights)[:, None]
    covariance = Z.T @ Z
    column_variances = covariance.diagonal()
    std = np.sqrt(np.where(rescales & (column_variances > NULL_EIGENVALUE), column_variances, 1))
    eigenvalues, components = np.linalg.eigh(covariance / np.outer(std, std))
    eigenvalues[eigenvalues < NULL_EIGENVALUE] = 1
    # Along a component with little variance, the penalty supplies most of the curvature.
    variances = eigenvalues + min(10 * scalars.l2, 1)
    if variances.max() < MIN_CONDITION_NUMBER * variances.min() * std.min() ** 2:
        return
    matrix = np.zeros((feature_count + 2, feature_count + 1))
    matrix[1:-1, 1:] = components / np.outer(std, np.sqrt(variances))
    matrix[0] = [1, *(-mean @ matrix[1:-1, 1:])]
    matrix[-1, 1:] = 1 / variances
    state.scaler = state.scaler._replace(whitening=matrix)


def remove_whitening(state: TrainingState) -> None:
    """Convert the state back to the standardized features, on which `partial_fit` continues."""
    if len(matrix := state.scaler.whitening):
        for plane in {0, state.scalars.mean_plane}:
            state.table[plane] = state.table[plane] @ matrix[:-1].T
        # AdaGrad's accumulators have no exact equivalent, so each output keeps their mean.
        state.table[1, :, 1:] = state.table[1, :, 1:].mean(axis=1, keepdims=True)
        state.scaler = state.scaler._replace(whitening=np.zeros((0, 0)))
        state.discard_workspace()
