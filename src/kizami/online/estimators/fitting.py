"""The training loop of `fit`: shuffled epochs until the loss stops decreasing."""

import warnings
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.extmath import row_norms

from kizami.online.estimators import validation
from kizami.online.estimators.compilation import compile_function
from kizami.online.estimators.config import TrainingConfig
from kizami.online.estimators.epoch import MAX_SCORE_RATIO_AT_END
from kizami.online.estimators.layout import EVALUATE, TRAIN, Array, Samples
from kizami.online.estimators.penalty import MAX_SEARCH_EPOCHS, PenaltySearch, compute_initial_alpha
from kizami.online.estimators.state import TrainingState
from kizami.online.estimators.whitening import add_whitening, remove_whitening
from kizami.online.stopping import EarlyStopping, LossMonitor

MAX_FULL_BATCH_SAMPLES = 50  # one step on so few samples is cheap, and independent of their order
TYPICAL_EPOCH_COUNT = 20  # for the cost estimate when `tol` ends training
NORM_SAMPLE_COUNT = 100
MAX_LR_FACTOR = 4.0
# With more features than either limit allows, the penalty is searched. Otherwise it matters little,
# and whitening, which costs n_features² for each sample, is affordable.
MAX_NARROW_FEATURES, MIN_NARROW_SAMPLES_PER_FEATURE = 128, 5


def fit_state(
    estimator: Any,
    config: TrainingConfig,
    samples: Samples,
    output_count: int,
    initial_weights: Array | None,
) -> tuple[TrainingState, list[float], list[float]]:
    """Train a new state. Return it with each epoch's training loss and validation loss."""
    samples = validation.convert_storage(samples, config)
    seed = estimator.random_state
    if not isinstance(seed, int | np.integer):
        seed = check_random_state(seed).randint(2**31 - 1)
    rng = np.random.default_rng(seed)
    order, validation_order = _split_samples(estimator, samples, rng)
    can_stop = estimator.tol is not None or estimator.early_stopping
    epoch_count = min(estimator.max_iter, TYPICAL_EPOCH_COUNT) if can_stop else estimator.max_iter
    validation.warn_if_slow(config, samples.X, len(order) * epoch_count, output_count)
    state = _initialize_state(estimator, config, samples, order, output_count, rng)
    if initial_weights is not None:
        state.set_weights(initial_weights)
    search = _prepare_penalty(estimator, state, samples, order, rng)
    adapts_lr = state.scalars.is_default_optimizer and config.loss == "log_loss"
    adapts_lr &= not _is_wide(samples.X.shape[1], len(order))
    entropy = _compute_label_entropy(samples) if adapts_lr else 0.0
    shuffle_rng = rng if estimator.shuffle else None

    monitor = LossMonitor(EarlyStopping(estimator.n_iter_no_change, estimator.tol or 0.0))
    losses, validation_losses, best_state = list[float](), list[float](), state
    for epoch in _iterate_epochs(estimator.max_iter, estimator.verbose):
        losses.append(_train_epoch(state, samples, order, search, shuffle_rng, epoch))
        if entropy:
            # The curvature falls with the loss, but AdaGrad's first gradients limit its steps.
            loss_fraction = np.clip(losses[-1] / entropy, MAX_LR_FACTOR**-2, 1)
            state.scalars.lr = config.optimizer.lr / np.sqrt(loss_fraction)
        if estimator.early_stopping:
            frozen = _freeze_weights(state)
            loss = frozen.run_checked_pass(EVALUATE, samples, validation_order, epoch)
            validation_losses.append(loss)
        if search and epoch < search.epoch_count:  # the objective is not final yet
            continue
        should_stop = monitor.update((validation_losses or losses)[-1])
        if estimator.early_stopping and monitor.best_index == monitor.index:
            best_state = deepcopy(state)
        if can_stop and should_stop:
            break
    else:
        if estimator.tol is not None:
            warnings.warn(
                f"The loss was still decreasing after max_iter={estimator.max_iter} epochs. "
                "Increase max_iter, or pass tol=None to run exactly that many.",
                ConvergenceWarning,
                stacklevel=5,
            )
    max_loss = MAX_SCORE_RATIO_AT_END * state.scalars.max_target**2
    if losses[-1] > max_loss or not np.isfinite(state.table).all():
        validation.raise_training_error(config, samples.X, f"after epoch={len(losses)}")
    remove_whitening(best_state)
    if output_count == 1 or config.uses_softmax:  # the loss is the one that drift detection uses
        best_state.record[["baseline_loss", "baseline_weight"]] = (losses[-1], len(order))
    return best_state, losses, validation_losses


def _initialize_state(
    estimator: Any,
    config: TrainingConfig,
    samples: Samples,
    order: Array,
    output_count: int,
    rng: np.random.Generator,
) -> TrainingState:
    """Resolve the "auto" parameters that depend on the samples, and fit the scaler."""
    is_default, overrides = config.scalars["is_default_optimizer"], dict[str, Any]()
    has_unit_norm = is_default and estimator.standardize == "auto" and _has_unit_norm(samples.X)
    is_full_batch = (
        is_default and estimator.batch_size == "auto" and len(samples.y) <= MAX_FULL_BATCH_SAMPLES
    )
    if is_full_batch:
        overrides["batch_size"] = len(order)
    if _has_auto_penalty(estimator, config) and is_classifier(estimator):
        total_weight = max(len(order), samples.weights.sum())
        squared_norm = 1 if has_unit_norm else samples.X.shape[1]
        overrides["l2"] = compute_initial_alpha(squared_norm, total_weight)
    config = replace(config, scalars=config.scalars | overrides)
    state = TrainingState(config, samples.X.shape[1], output_count, not is_classifier(estimator))
    state.scalars.scales_features &= not has_unit_norm
    if config.uses_scaler:
        scaler_order = order.copy()
        if estimator.shuffle:
            _shuffle_indices(scaler_order, rng)
        if not state.measure_columns(samples, scaler_order, is_exact=is_full_batch):
            validation.raise_training_error(config, samples.X, "during standardization")
    can_whiten = is_default and state.scalars.scales_features and not state.scalars.l1
    if can_whiten and not _is_wide(samples.X.shape[1], len(order)):
        add_whitening(state, samples, order, rescales=estimator.alpha == "auto")
    return state


def _has_auto_penalty(estimator: Any, config: TrainingConfig) -> bool:
    is_default = config.scalars["is_default_optimizer"]
    return bool(is_default and estimator.alpha == "auto" and estimator.penalty)


def _is_wide(feature_count: int, sample_count: int) -> bool:
    return feature_count > min(MAX_NARROW_FEATURES, sample_count / MIN_NARROW_SAMPLES_PER_FEATURE)


def _prepare_penalty(
    estimator: Any, state: TrainingState, samples: Samples, order: Array, rng: Any
) -> PenaltySearch | None:
    """Return the search for ``alpha="auto"``, or None if the penalty is final.

    A warm start on the same samples takes the previous result, because it has seen them all.
    """
    is_auto = _has_auto_penalty(estimator, state.config)
    is_wide = _is_wide(samples.X.shape[1], len(order))
    if not (is_auto and is_wide and len(order) > MAX_FULL_BATCH_SAMPLES and state.scalars.lr):
        return None
    if estimator.shuffle:
        _shuffle_indices(order, rng)
    search = PenaltySearch(
        state, samples, order, min(MAX_SEARCH_EPOCHS, (estimator.max_iter + 1) // 2)
    )
    previous = getattr(estimator, "_state", None) if estimator.warm_start else None
    if previous and previous.scalars.target_checksum == search.target_checksum:
        search.set_alpha(previous.scalars.l2)
        return None
    return search if estimator.shuffle and search.has_enough_samples else None


def _has_unit_norm(X: Any) -> bool:
    """Return whether evenly spaced rows all have norm 1, apart from empty ones."""
    norms = row_norms(X[np.arange(0, X.shape[0], -(-X.shape[0] // NORM_SAMPLE_COUNT))])
    return bool(X.shape[1] > 1 and norms.any() and (abs(norms[norms > 0] - 1) < 1e-3).all())


def _train_epoch(
    state: TrainingState,
    samples: Samples,
    order: Array,
    search: PenaltySearch | None,
    rng: np.random.Generator | None,
    epoch: int,
) -> float:
    """Shuffle unless `rng` is None, run one epoch, and return its mean loss."""
    search = search if search and epoch <= search.epoch_count else None
    order = search.training_order if search else order
    if rng:
        _shuffle_indices(order, rng)
    loss = state.run_checked_pass(TRAIN, samples, order, epoch)
    if search:
        search.adjust_penalty(epoch)
        if epoch == search.epoch_count:
            state.run_checked_pass(TRAIN, samples, search.held_out_order, epoch)
    return loss


def _compute_label_entropy(samples: Samples) -> float:
    """Return the log loss of the best constant prediction."""
    weights = samples.weights if len(samples.weights) else None
    totals = np.bincount(samples.y.astype(np.intp), weights)
    return float(entr(totals / totals.sum()).sum())


def _freeze_weights(state: TrainingState) -> TrainingState:
    """Return a copy whose scores are those of the reported, possibly averaged, weights."""
    frozen = deepcopy(state)
    frozen.table[0] = state.compute_standardized_weights()
    frozen.record[["scale", "l1"]] = (1, 0)
    return frozen


def _split_samples(estimator: Any, samples: Samples, rng: Any) -> tuple[Array, Array]:
    """Return the training and validation indices, without the samples of zero weight."""
    order = validation.get_nonzero_weight_indices(samples)
    if not len(order):
        raise ValueError("Fitting requires a positive sample weight; all weights are zero.")
    if len(order) < len(samples.y):
        validation.check_finite(samples.X)  # the epoch checks only the rows that it reads
    if not estimator.early_stopping:
        return order, order[:0]
    from sklearn.model_selection import train_test_split  # slow to import

    training_order, validation_order = train_test_split(
        order,
        test_size=estimator.validation_fraction,
        stratify=samples.y[order] if is_classifier(estimator) else None,
        random_state=rng.integers(2**31),
    )
    return np.sort(training_order), np.sort(validation_order)


def _shuffle_indices(order: Array, rng: np.random.Generator) -> None:
    """Shuffle in place. `rng.shuffle` would take a sixth of a dense epoch."""
    arguments = (order, rng.random(len(order)))
    compile_function(_run_fisher_yates, arguments)(*arguments)


def _run_fisher_yates(order: Array, uniform: Array) -> None:
    for i in range(len(order)):
        j = np.uintp(uniform[i] * (i + 1))
        order[i], order[j] = order[j], order[i]


def _iterate_epochs(max_iter: int, verbose: int) -> Iterable[int]:
    epochs: Iterable[int] = range(1, max_iter + 1)
    if verbose:
        from tqdm.auto import tqdm

        epochs = tqdm(epochs, unit="epoch")
    return epochs
