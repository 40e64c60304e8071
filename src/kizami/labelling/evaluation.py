"""When to audit, the learning curve, the stopping advice and the detection of label errors."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from kizami.active import AccuracyEstimate, Advice, Session
from kizami.active.arrays import Label
from kizami.active.models.calibration import expand_decision

WARMUP_ANSWER_COUNT = 10
AUDIT_INTERVAL = 5  # After the warm-up, one answer in this many is an audit sample.
MAX_INTERVAL_WIDTH = 0.2  # Widest 95% confidence interval at which the advice is to stop.
FOLD_COUNT = 5
FIRST_CURVE_SIZE = 5  # Training set size of the curve's first point; each next one doubles it.


class HeldOutPrediction(NamedTuple):
    """The prediction for a labelled row by a model that was not trained on it."""

    error_score: float  # Greater if the label is more likely to be wrong.
    predicted_label: str


def estimate_accuracy(session: Session, confidence: float = 0.95) -> AccuracyEstimate | None:
    """Estimate a session's accuracy from its audit samples.

    Parameters
    ----------
    session : Session
        The session.
    confidence : float, default=0.95
        Confidence level of the interval, in (0, 1).

    Returns
    -------
    AccuracyEstimate or None
        The estimate, or None without a model or a labelled audit sample.
    """
    if session.labels.keys().isdisjoint(session.audit_indices) or not session.pool.trained:
        return None
    return session.estimate_accuracy(confidence)


def needs_audit_sample(session: Session, answer_count: int, audit_count: int) -> bool:
    """Decide whether the next query is an audit sample.

    Parameters
    ----------
    session : Session
        The session.
    answer_count : int
        Number of rows that the user has answered.
    audit_count : int
        Number of those that were queried as audit samples.

    Returns
    -------
    bool
        True at every `AUDIT_INTERVAL`-th query, and at every query while the model is stable
        but its accuracy is imprecise.
    """
    if answer_count < WARMUP_ANSWER_COUNT or not (session.pool.remaining and session.pool.trained):
        return False
    if audit_count * AUDIT_INTERVAL <= answer_count - WARMUP_ANSWER_COUNT:
        return True
    return session.advice().stop and not _is_precise(estimate_accuracy(session))


def get_advice(
    session: Session, estimate: AccuracyEstimate | None, quote_estimate: bool = True
) -> Advice:
    """Combine the session's stability criterion with the accuracy estimate.

    Parameters
    ----------
    session : Session
        The session.
    estimate : AccuracyEstimate or None
        Its accuracy estimate.
    quote_estimate : bool, default=True
        Whether the sentence ends with the estimate.

    Returns
    -------
    Advice
        Advice to stop if no row is left, or if the model is stable and the estimate is precise.
    """
    advice = session.advice()
    if advice.stop and session.pool.remaining and not _is_precise(estimate):
        sentence = "Keep going: the model is stable, and the next rows measure its accuracy."
        advice = replace(advice, stop=False, sentence=sentence)
    if estimate is None or not quote_estimate:
        return advice
    return replace(
        advice,
        sentence=f"{advice.sentence} Estimated accuracy: {estimate.value:.0%} "
        f"(95% interval {estimate.low:.0%} to {estimate.high:.0%}).",
    )


class LearningCurve:
    """Accuracy on the audit samples of models trained on the first 5, 10, 20, ... labels.

    Parameters
    ----------
    empty_session : Session
        A session without labels, which is copied for each model.
    """

    def __init__(self, empty_session: Session) -> None:
        self._empty_session = empty_session
        # Each model and its predictions by row, keyed by its training set.
        self._cache: dict[tuple[tuple[int, Label], ...], tuple[Session, dict[int, object]]] = {}

    def compute_points(
        self, session: Session, estimate: AccuracyEstimate
    ) -> list[tuple[int, float]]:
        """Compute the curve.

        Parameters
        ----------
        session : Session
            The session.
        estimate : AccuracyEstimate
            Its accuracy estimate, which is the last point.

        Returns
        -------
        list of (int, float)
            Training set sizes and accuracies.
        """
        labels, audit = session.labels, set(session.audit_indices)
        test_labels = {row: labels[row] for row in audit if row in labels}
        training_labels = {row: label for row, label in labels.items() if row not in audit}
        points, cache, size = [], {}, FIRST_CURVE_SIZE
        while size < len(training_labels):
            prefix = dict(islice(training_labels.items(), size))
            key = tuple(prefix.items())
            past, predictions = cache[key] = self._cache.get(key) or (
                _copy_with_labels(self._empty_session, prefix),
                {},
            )
            if (pool := past.pool).trained:
                if rows := [row for row in test_labels if row not in predictions]:
                    predicted = pool.model.classes[pool.predicted(np.array(rows))]
                    predictions.update(zip(rows, predicted.tolist(), strict=True))
                correct_count = sum(predictions[row] == test_labels[row] for row in test_labels)
                points.append((size, correct_count / len(test_labels)))
            size *= 2
        self._cache = cache
        return [*points, (len(session.pool.labels), estimate.value)]


def cross_validate_labels(
    empty_session: Session, labels: Mapping[int, str]
) -> dict[int, HeldOutPrediction]:
    """Score each label by stratified cross-validation, since a model fits its own labels.

    Parameters
    ----------
    empty_session : Session
        A session without labels, which is copied for each fold.
    labels : mapping of int to str
        Labels by row.

    Returns
    -------
    dict of int to HeldOutPrediction
        For each row, the highest score of another class minus that of its label. The score is 0
        if the other folds cannot train a model or lack the class.
    """
    predictions = {row: HeldOutPrediction(0.0, label) for row, label in labels.items()}
    rows = sorted(labels, key=labels.__getitem__)
    for fold in range(min(FOLD_COUNT, len(rows))):
        test_rows = rows[fold::FOLD_COUNT]
        training_labels = {row: labels[row] for row in labels.keys() - test_rows}
        pool = _copy_with_labels(empty_session, training_labels).pool
        if not pool.trained:
            continue
        classes, decision = pool.model.classes.tolist(), pool.decision(np.array(test_rows))
        scores = expand_decision(decision)
        for row, row_scores in zip(test_rows, scores.tolist(), strict=True):
            if labels[row] in classes:
                predicted_label = classes[int(np.argmax(row_scores))]
                label_score = row_scores.pop(classes.index(labels[row]))
                predictions[row] = HeldOutPrediction(max(row_scores) - label_score, predicted_label)
    return predictions


def _is_precise(estimate: AccuracyEstimate | None) -> bool:
    return estimate is not None and estimate.high - estimate.low <= MAX_INTERVAL_WIDTH


def _copy_with_labels(empty_session: Session, labels: Mapping[int, Label]) -> Session:
    session = empty_session.copy()
    session.tell(list(labels), list(labels.values()))
    return session
