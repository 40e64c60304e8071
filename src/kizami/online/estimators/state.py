"""The state that training accumulates, and the operations on its whole table."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from kizami.online.estimators import scaling
from kizami.online.estimators.config import TrainingConfig
from kizami.online.estimators.epoch import DRIFT_THRESHOLD, compile_epoch, measure_samples
from kizami.online.estimators.layout import (
    FAILED,
    NEEDS_TABLE_UPDATE,
    SCALARS,
    Array,
    Model,
    Samples,
    Scaler,
    Workspace,
)
from kizami.online.estimators.scaling import CENTER, FACTOR
from kizami.online.estimators.updates import truncate_weight
from kizami.online.estimators.validation import EMPTY, flatten_matrix, raise_training_error

MAX_UPDATES_PER_CALL = 2**28  # KeyboardInterrupt is handled only between compiled calls
SAMPLES_KEPT_AFTER_DRIFT = 100  # effective sample count of the scaler's statistics


class TrainingState:
    """Weights, optimizer state and scaler statistics, in the layout of `layout.Model`.

    A method that rewrites the whole table during a stream replaces the array, so a rollback only
    has to restore the columns that the compiled epoch changed.
    """

    def __init__(
        self, config: TrainingConfig, feature_count: int, output_count: int, is_regression: bool
    ) -> None:
        self.record = np.zeros(1, SCALARS)
        self.record[["scale", "mean_coefficient", "max_target", "mean_score_magnitude"]] = 1
        self.record[["output_count", "is_regression"]] = (output_count, is_regression)
        self.record["scales_features"] = config.scalars["standardize"]
        self.table = create_table(config, np.broadcast_to(0.0, (output_count, 1 + feature_count)))
        self.scaler = Scaler(np.zeros((0, 0)), np.zeros(0, np.uint32), np.zeros((0, 0)))
        self.pending_samples: Samples | None = None  # samples that do not yet fill a minibatch
        self.apply_config(config)

    def apply_config(self, config: TrainingConfig) -> None:
        """Copy the settings of `config`, and discard everything derived from the previous one."""
        self.config, self.scalars = config, self.record[0]
        self.record[list(config.scalars)] = tuple(config.scalars.values())
        if config.loss != "squared_error":
            self.scalars["max_target"] = np.inf
        elif np.isinf(self.scalars["max_target"]):
            self.scalars["max_target"] = 1
        if config.uses_scaler and not self.scaler.statistics.size:
            width = self.table.shape[2]
            statistics = np.zeros((len(scaling.STATISTICS), width), order=_get_order(config))
            self.scaler = Scaler(statistics, np.zeros(width, np.uint32), self.scaler.whitening)
        self.hyperparameters = np.array(config.trace.hyperparameters)
        self.parameters: tuple[Any, ...] | None = None  # of the estimator, if `config` matches
        self.cached_coefficients: tuple[Array, Array] | None = None
        self._input_key: tuple[Any, ...] | None = None

    def set_l2_penalty(self, l2: float, target_checksum: int) -> None:
        """Continue with a penalty that was selected for the targets with `target_checksum`."""
        changes = {"l2": l2, "target_checksum": target_checksum}
        self.config = replace(self.config, scalars=self.config.scalars | changes)
        self.record[list(changes)] = tuple(changes.values())
        self._run_epoch: Any = None

    def __getstate__(self) -> dict[str, Any]:
        names = ("record", "table", "scaler", "pending_samples", "config")
        return {name: getattr(self, name) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # joblib can return read-only memory maps.
        arrays = [
            np.require(array, requirements=["W", "E"]) for array in (self.table, *self.scaler)
        ]
        self.record, self.table = np.array(self.record, SCALARS), arrays[0]
        self.scaler = Scaler(*arrays[1:])
        self.apply_config(self.config)

    def skips_zeros(self, X: Any) -> bool:
        """Return whether training on X changes only the columns that it has entries in."""
        return self.config.skips_zeros and not isinstance(X, np.ndarray)

    def discard_workspace(self) -> None:
        """Make the next pass allocate its workspace and select its compiled function again."""
        self._input_key = None

    def _prepare_input(self, samples: Samples) -> Samples:
        """Return `samples` with X flattened, and adapt the memory order and workspace to X."""
        X = flatten_matrix(samples.X)
        key = (X.values.itemsize, X.indices is not None and X.indices.itemsize)
        if key != self._input_key:
            order: Any = "F" if self.skips_zeros(samples.X) else "C"
            self.table = np.asarray(self.table, order=order)
            statistics = np.asarray(self.scaler.statistics, order=order)
            self.scaler = self.scaler._replace(statistics=statistics)
            self._workspace = _create_workspace(self, X.indices is not None, order == "F")
            self._run_epoch = None
            self._input_key = key
        return Samples(X, samples.y, samples.weights)

    def run_pass(self, task: int, samples: Samples, order: Array) -> int | None:
        """Run `task` on the samples in `order`. Return the index at which it failed, or None."""
        self.cached_coefficients = None
        flat_samples, config = self._prepare_input(samples), self.config
        batch_size, (_, output_count, width) = config.scalars["batch_size"], self.table.shape
        entry_count = samples.X.nnz // len(samples.y) + 1 if self.skips_zeros(samples.X) else width
        max_steps = 1 + MAX_UPDATES_PER_CALL // (entry_count * output_count * batch_size)
        for start in range(0, len(order), max_steps * batch_size):
            chunk, lr_factors = order[start : start + max_steps * batch_size], EMPTY
            if config.schedule:
                t = self.scalars["step_count"] + 1 + np.arange(-(-len(chunk) // batch_size))
                lr_factors = np.full(len(t), config.schedule.factor(t), dtype=np.float64)
            while len(chunk):
                model = Model(self.record, self.table, self.hyperparameters)
                scaler = self.scaler if config.uses_scaler else None
                arguments = (task, flat_samples, chunk, lr_factors, model, scaler, self._workspace)
                if self._run_epoch is None:
                    is_multinomial = config.uses_softmax and self.scalars.output_count > 1
                    loss = "softmax" if is_multinomial else config.loss
                    self._run_epoch = compile_epoch(arguments, loss, config.rule_source)
                count, status = self._run_epoch(*arguments)
                if status == FAILED:
                    return int(chunk[count])
                if status == NEEDS_TABLE_UPDATE:
                    self._update_table()
                chunk, lr_factors = chunk[count:], lr_factors[count // batch_size :]
        return None

    def run_checked_pass(self, task: int, samples: Samples, order: Array, epoch: int) -> float:
        """Run a pass or raise its error. Return the mean of the losses before each step."""
        self.record[["loss_sum", "weight_sum"]] = 0
        if (index := self.run_pass(task, samples, order)) is not None:
            raise_training_error(self.config, samples.X, f"at epoch={epoch}, sample_index={index}")
        return float(self.scalars.loss_sum / self.scalars.weight_sum)

    def measure_columns(self, samples: Samples, order: Array, *, is_exact: bool) -> bool:
        """Fit the scaler, and return whether its statistics are finite.

        With `is_exact`, a last pass clips at fixed scales, so that the result does
        not depend on `order` unless there are outliers.
        """
        flat_samples = self._prepare_input(samples)
        model = Model(self.record, self.table, self.hyperparameters)
        arguments = (flat_samples, order, model, self.scaler, self._workspace)
        is_valid = measure_samples(*arguments, True)
        if is_exact:
            measure_samples(*arguments, True)  # few samples can leave a scale far too small
            self.scaler.statistics[scaling.WEIGHT :] = 0
            self.record[["sample_count", "total_weight", "total_nonzeros", "centered_count"]] = 0
            measure_samples(*arguments, False)
        self.scalars["target_factor"] = self.scaler.statistics[FACTOR, 0]
        return bool(is_valid and np.isfinite(self.scaler.statistics).all())

    def _update_table(self) -> None:
        """Apply the changes to all columns that the compiled epoch has requested."""
        scalars, self.table = self.scalars, self.table.copy("K")
        if scalars.scale < scalars.min_scale:  # fold `scale` into the table before it underflows
            if scalars.average_start:
                self.table[scalars.mean_plane] = self._compute_mean_weights(self.table)
            self.table[0] *= scalars.scale
            self.record[["scale", "mean_coefficient", "weight_coefficient"]] = (1, 1, 0)
        if scalars.is_target_factor_stale:  # change the target's unit, keeping the predictions
            factor = self.scaler.statistics[FACTOR, 0]
            ratio = factor / scalars.target_factor if scalars.target_factor else 1.0
            self._scale_weights(ratio)
            scalars.baseline_loss *= ratio**2
            scalars.target_factor, scalars.is_target_factor_stale = factor, False
        if scalars.drift_score > DRIFT_THRESHOLD:  # restart AdaGrad, and discount the statistics
            self.table[1] = 0
            self.record[["drift_score", "baseline_loss", "baseline_weight"]] = 0
            discount = min(SAMPLES_KEPT_AFTER_DRIFT / scalars.sample_count, 1)
            self.scaler = self.scaler._replace(statistics=self.scaler.statistics.copy("K"))
            self.scaler.statistics[[scaling.WEIGHT, scaling.SQUARES]] *= discount
            for name in ("sample_count", "total_weight", "total_nonzeros"):
                scalars[name] *= discount

    def _scale_weights(self, ratio: float) -> None:
        scalars = self.scalars
        if scalars.l1 and scalars.is_plain_sgd:  # sparse input defers part of the penalty
            weights = self._compute_last_weights(self.table)
            self.table[scalars.l1_plane] += weights - self.table[0] * scalars.scale
            self.table[0] = weights / scalars.scale
        self.table[list({0, self.scalars.mean_plane})] *= ratio

    def _compute_last_weights(self, table: Array) -> Array:
        scalars = self.scalars
        weights: Array = table[0] * scalars["scale"]
        if scalars["l1"] and scalars["is_plain_sgd"]:
            applied = table[scalars.l1_plane, :, 1:]
            weights[:, 1:] = truncate_weight(weights[:, 1:], applied, scalars.cumulative_penalty)
        return weights

    def _compute_mean_weights(self, table: Array) -> Array:
        mean: Array = self.scalars.mean_coefficient * table[self.scalars.mean_plane]
        mean += self.scalars.weight_coefficient * table[0]
        return mean

    def compute_standardized_weights(self, columns: Array | slice = slice(None)) -> Array:
        """Return each output's weights, averaged if requested, in standardized units."""
        if 0 < self.scalars["average_start"] <= self.scalars["step_count"]:
            return self._compute_mean_weights(self.table[..., columns])
        return self._compute_last_weights(self.table[..., columns])

    def compute_weights(self, columns: Array | slice = slice(None)) -> Array:
        """Return each output's intercept and coefficients in the units of X and y."""
        weights, scalars = self.compute_standardized_weights(columns), self.scalars
        if scalars["scales_features"]:
            center, factor = self.scaler.statistics[: FACTOR + 1, columns][:, 1:]
            weights[:, 1:] *= factor
            weights[:, 0] -= weights[:, 1:] @ center
        if scalars["standardize"] and scalars["is_regression"]:
            weights *= 1 / scalars.target_factor if scalars.target_factor else 0
            weights[:, 0] += self.scaler.statistics[CENTER, 0]
        return weights

    def set_weights(self, weights: Array) -> None:
        """Restart from `weights`, which are in the units of X and y. Inverts `compute_weights`."""
        scalars, weights = self.scalars, weights.copy()
        if scalars.standardize and scalars.is_regression:
            weights[:, 0] -= self.scaler.statistics[CENTER, 0]
            weights *= scalars.target_factor
        if scalars.scales_features:
            center, factor = self.scaler.statistics[: FACTOR + 1, 1:]
            weights[:, 0] += weights[:, 1:] @ center
            weights[:, 1:] /= np.where(factor > 0, factor, np.inf)
        weights[:, 0] *= scalars.fit_intercept
        if len(self.scaler.whitening):
            weights = np.linalg.solve(self.scaler.whitening[:-1], weights.T).T
        self.table = create_table(self.config, weights)
        self.discard_workspace()

    def list_affected_columns(self, X: Any) -> Array:
        """Return the table columns that the sparse rows X involve, possibly with repeats."""
        centered_columns = self.scaler.centered_columns[: self.scalars["centered_count"]]
        return np.concatenate([[0], X.indices + 1, centered_columns])

    def copy_with_config(self, config: TrainingConfig) -> "TrainingState":
        """Return a copy that follows `config`. Another optimizer type starts with a fresh state."""
        old, new = self.config.scalars, config.scalars
        for name in ("standardize", "fit_intercept", "average_start"):
            if old[name] != new[name]:
                raise ValueError(
                    f"{name.removesuffix('_start')} has changed since training began, which "
                    "partial_fit does not support. Restore it, or call fit to start again."
                )
        if self.table.shape[1] > 1:  # trained outputs keep their multiclass strategy
            uses_softmax = config.uses_softmax and self.config.uses_softmax
            config = replace(config, uses_softmax=uses_softmax)
        state, trace, old_trace = deepcopy(self), config.trace, self.config.trace
        if (trace.body, new["l1"], new["l2"]) != (old_trace.body, old["l1"], old["l2"]):
            state.table = create_table(config, self._compute_last_weights(self.table))
            is_same_type = type(config.optimizer) is type(self.config.optimizer)
            if is_same_type and trace.slot_count == old_trace.slot_count:
                state.table[1 : 1 + trace.slot_count] = self.table[1 : 1 + trace.slot_count]
            else:
                state.scalars.step_count = 0
            if 0 < new["average_start"] <= state.scalars.step_count:
                state.table[new["mean_plane"]] = self._compute_mean_weights(self.table)
            state.record[["scale", "mean_coefficient"]] = 1
            state.record[["weight_coefficient", "cumulative_penalty"]] = 0
        state.apply_config(config)
        return state

    def copy_with_outputs(self, output_count: int, *, copies_last: bool) -> "TrainingState":
        """Return a copy with more outputs: active copies of the last, or inactive and zero."""
        state, last = deepcopy(self), self.table[:, -1:]
        new = last if copies_last else create_table(self.config, np.zeros_like(last[0]))
        state.table = np.hstack([self.table, *[new] * (output_count - self.table.shape[1])])
        if copies_last:
            state.scalars.output_count = output_count
        return state

    def activate_classes(self, class_count: int) -> None:
        """Start training the outputs of the first `class_count` classes."""
        if class_count <= max(self.scalars.output_count, 2):
            return
        if self.scalars.output_count == 1:  # split the binary output into one for each class
            self.table = self.table.copy("K")
            self.table[:, 1] = self.table[:, 0]
            self.table[:, 0] *= _get_label_flip_signs(self.config)[:, None]
            self._scale_weights(0.5 if self.config.uses_softmax else 1)
            self.discard_workspace()
        self.scalars.output_count = class_count


def _get_order(config: TrainingConfig) -> Literal["C", "F"]:
    return "F" if config.skips_zeros else "C"


def create_table(config: TrainingConfig, weights: Array) -> Array:
    """Return a table with `weights` and the optimizer's initial state."""
    table = np.zeros((config.plane_count, *weights.shape), order=_get_order(config))
    table[0] = weights
    for plane, slot in enumerate(config.optimizer.initial_state(table[0]), start=1):
        table[plane] = slot
    return table


def _create_workspace(state: TrainingState, is_sparse: bool, skips_zeros: bool) -> Workspace:
    _, output_count, width = state.table.shape
    is_accumulated = state.scalars.batch_size > 1 or (is_sparse and not skips_zeros)
    return Workspace(
        sample=np.zeros((2, width)),
        columns=np.zeros(width, np.uint32) if is_sparse else None,
        batch=np.zeros((1 + output_count, width if is_accumulated else 0)),
        batch_columns=np.empty(width, np.uint32) if skips_zeros else None,
        slopes=np.empty(output_count),
        gradient=np.empty(width),
        previous_weights=np.empty(width),
        entry_by_column=np.empty(width, np.uint32),
        batch_entry_by_column=np.empty(width, np.uint32),
        batch_entries=np.empty(width, np.uint32),
    )


def _get_label_flip_signs(config: TrainingConfig) -> Array:
    """Return -1 for each plane that changes sign with the labels, as Adam's m does but not v."""
    theta, grad = np.zeros(2), np.array([1.0, -1.0])
    _, slots = config.optimizer.step(theta, grad, config.optimizer.initial_state(theta), 1.0)
    signs = np.full(config.plane_count, -1.0)
    signs[1 : 1 + len(slots)] = [1 if np.ptp(slot) == 0 else -1 for slot in slots]
    return signs
