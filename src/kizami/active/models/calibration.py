"""Temperature scaling, which converts a decision function to class probabilities."""

import numpy as np

from kizami.active.arrays import FloatArray, IndexArray

INVERSE_TEMPERATURES = np.geomspace(0.2, 20, 61)
# Log-normal prior on the inverse temperature, which decides it while there are few labels.
PRIOR_MEDIAN, PRIOR_LOG_DEVIATION = 2.0, 0.5


def expand_decision(decision: FloatArray) -> FloatArray:
    """Return one score for each class. A one-dimensional `decision` f gives −f and f."""
    return np.column_stack([-decision, decision]) if decision.ndim == 1 else decision


def compute_softmax(decision: FloatArray, inverse_temperature: float) -> FloatArray:
    """Convert each sample's decision, or row of scores, to a probability distribution."""
    scores = expand_decision(decision)
    weights = np.exp(inverse_temperature * (scores - scores.max(axis=1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def fit_inverse_temperature(decision: FloatArray, class_indices: IndexArray) -> float:
    """Return the most probable inverse temperature, given held-out decisions and their classes."""

    def compute_log_posterior(value: float) -> float:
        likelihoods = compute_softmax(decision, value)[np.arange(len(decision)), class_indices]
        log_prior = -0.5 * (np.log(value / PRIOR_MEDIAN) / PRIOR_LOG_DEVIATION) ** 2
        # The floor bounds the influence of a wrong label, or of a class's only sample.
        return float(np.log(likelihoods + 0.001).sum() + log_prior)

    return float(max(INVERSE_TEMPERATURES, key=compute_log_posterior))
