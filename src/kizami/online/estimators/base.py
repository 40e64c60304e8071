"""Parameters, training entry points and linear scores shared by the two estimators."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import wraps
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from kizami.online.estimators.config import DefaultAdaGrad, build_config
from kizami.online.estimators.fitting import fit_state
from kizami.online.estimators.layout import Array, Samples
from kizami.online.estimators.state import TrainingState
from kizami.online.estimators.streaming import compute_current_weights
from kizami.online.estimators.validation import check_features, check_finite
from kizami.online.optimizers import Optimizer
from kizami.online.schedules import Schedule

MethodT = TypeVar("MethodT", bound=Callable[..., Any])

# Docstring sections that `OnlineModel.__init_subclass__` inserts at "{name}".
DOCSTRING_SECTIONS = {
    "optimizer": """optimizer : Optimizer, default=None
        Update rule, which can be your own subclass. None selects AdaGrad on standardized features
        with drift detection, which needs no tuning. ``set_params(optimizer__lr=...)`` works with
        either.""",
    "parameters": """schedule : Schedule, default=None
        Multiplier of the optimizer's `lr` at each step. None keeps `lr` constant.
    standardize : bool or "auto", default="auto"
        Whether to train on standardized features and regression target, with `lr` divided by the
        typical norm of a sample. `coef_` is in the original units regardless. "auto" is True if
        `optimizer` is None, except that `fit` leaves samples of unit norm unscaled.
    penalty : {"l2", "l1", "elasticnet", None}, default="l2"
        Regularization term. "l1" and "elasticnet" require a numeric `alpha`.
    alpha : float or "auto", default="auto"
        Strength of the penalty, at least 0. The intercept is not penalized. "auto" is 0, except
        in `fit` with ``optimizer=None``. There the classifier's starts at
        ``min(n_features / 10, 1)**2 / n_samples``, or ``0.01 / n_samples`` for unit-norm samples.
        With many features, both estimators raise it if that reduces the loss on held-out samples.
        `alpha_` has the result.
    l1_ratio : float, default=0.15
        Fraction of L1 in "elasticnet", in [0, 1].
    epsilon : float, default=None
        Error at which "huber" becomes linear, in the target's units. Must be positive. None is
        0.1, or with `standardize` a tenth of the target's standard deviation.
    fit_intercept : bool, default=True
        Whether to learn an intercept. If False, `standardize` does not center.
    batch_size : int or "auto", default="auto"
        Number of samples per step, at least 1. "auto" is 1, except that with ``optimizer=None``
        `fit` uses the full batch for up to 50 samples.
    average : bool or int, default=False
        Whether to report the mean of the weights over all steps, or the step at which to start.
    lazy : bool, default=False
        Whether to update only the columns in which a sample is non-zero, even if that changes the
        algorithm. It makes any optimizer fast on sparse input.
    max_iter : int, default=1000
        Maximum number of epochs in `fit`, at least 1.
    tol : float or None, default=1e-3
        Smallest decrease of the mean loss that counts as an improvement, at least 0. With None,
        `fit` runs `max_iter` epochs unless `early_stopping` is True.
    n_iter_no_change : int, default=5
        Number of consecutive epochs without improvement after which `fit` stops, at least 1.
    early_stopping : bool, default=False
        Whether `fit` monitors the loss on a validation set and keeps the best epoch's weights.
    validation_fraction : float, default=0.1
        Fraction of the samples in the validation set of `early_stopping`, in (0, 1).
    shuffle : bool, default=True
        Whether `fit` shuffles before each epoch. `partial_fit` never shuffles.
    warm_start : bool, default=False
        Whether `fit` starts from `coef_`. The optimizer's state and the schedule restart.
    verbose : int, default=0
        If positive, `fit` shows a progress bar.
    random_state : int, RandomState or None, default=None
        Seed of the shuffling and of the validation split.""",
    "attributes": """loss_curve_ : list of float
        Mean loss in each epoch of `fit`, without the penalty.
    validation_loss_curve_ : list of float
        Mean validation loss after each epoch, with `early_stopping`.
    n_iter_ : int
        Number of epochs in the last call.
    n_features_in_ : int
        Number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        Column names of X, if it had any.""",
}


def rollback_on_error(method: MethodT) -> MethodT:
    """Make a method restore the estimator's attributes if it raises or is interrupted."""

    @wraps(method)
    def call_with_rollback(self: Any, *args: Any, **kwargs: Any) -> Any:
        attributes = vars(self).copy()
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = attributes
            raise

    return cast(MethodT, call_with_rollback)


class OnlineModel(BaseEstimator):  # type: ignore[misc]
    """Base class of the linear models that are trained by an `Optimizer`."""

    _LOSSES: ClassVar[tuple[str, ...]]
    _TARGET_DTYPE: ClassVar[Any]
    _state: TrainingState

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name, text in DOCSTRING_SECTIONS.items():
            cls.__doc__ = cls.__doc__ and cls.__doc__.replace(f"{{{name}}}", text)
        cls._get_parameter_values = attrgetter(*cls._get_param_names())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include those of the optimizer and schedule, such as ``optimizer__lr``.

        Returns
        -------
        dict
            Parameter values by name.
        """
        params: dict[str, Any] = super().get_params(deep)
        for owner in ("optimizer", "schedule"):
            if deep and isinstance(component := params[owner], Optimizer | Schedule):
                params |= {
                    f"{owner}__{f.name}": getattr(component, f.name) for f in fields(component)
                }
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params : dict
            Values by name. A name such as ``optimizer__lr`` replaces the optimizer by a copy.

        Returns
        -------
        self
            The estimator.
        """
        for owner, default in (("optimizer", DefaultAdaGrad()), ("schedule", None)):
            keys = [key for key in params if key.startswith(f"{owner}__")]
            changes = {key.removeprefix(f"{owner}__"): params.pop(key) for key in keys}
            if not changes:
                continue
            component: Any = params.get(owner, getattr(self, owner)) or default
            valid_names = [field.name for field in fields(component)] if component else []
            if invalid_names := [name for name in changes if name not in valid_names]:
                raise ValueError(
                    f"Invalid parameter {invalid_names[0]!r} for {owner}={component}. "
                    f"Valid parameters are {valid_names}."
                )
            params[owner] = replace(component, **changes)
        super().set_params(**params)
        return self

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` unchanged, as scikit-learn requires."""
        for name, value in arguments.items():
            if value is not self:
                setattr(self, name, value)

    def _fit(self, samples: Samples, output_count: int, initial_weights: Array | None) -> None:
        result = fit_state(self, build_config(self), samples, output_count, initial_weights)
        self._state, self.loss_curve_, self.validation_loss_curve_ = result
        self.n_iter_ = len(self.loss_curve_)

    def _get_warm_start_weights(self) -> Array | None:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        coef, intercept = self._get_coefficients()
        return np.column_stack([intercept, coef])

    def _prepare_stream(self, output_count: int, *, is_regression: bool) -> None:
        """Create the training state, or update it if a parameter has changed."""
        parameters = (self._get_parameter_values(self), getattr(type(self.optimizer), "step", None))
        is_fitted = self.__sklearn_is_fitted__()
        if is_fitted and parameters == self._state.parameters:
            return
        config = build_config(self)
        if self.early_stopping:
            raise ValueError("partial_fit would ignore early_stopping=True. Set it to False.")
        if is_fitted:
            self._state = self._state.copy_with_config(config)
        else:
            self._state = TrainingState(config, self.n_features_in_, output_count, is_regression)
        self._state.parameters, self.n_iter_ = parameters, 1

    def _select_outputs(self, weights: Array) -> Array:
        return weights

    def _get_state(self) -> TrainingState:
        if not self.__sklearn_is_fitted__():  # check_is_fitted is slow
            check_is_fitted(self)
        return self._state

    def _get_coefficients(self) -> tuple[Array, Array]:
        state = self._get_state()
        if state.cached_coefficients is None:
            weights = self._select_outputs(compute_current_weights(state))
            coef, intercept = np.asfortranarray(weights[:, 1:]), weights[:, 0].copy()
            coef.flags.writeable = intercept.flags.writeable = False
            state.cached_coefficients = coef, intercept
        return state.cached_coefficients

    def _compute_scores(self, X: Any) -> Array:
        """Return one column of scores for each row of `coef_`."""
        state = self._get_state()
        X = features = check_features(self, X, reset=False)
        has_few_columns = not isinstance(X, np.ndarray) and 0 < 100 * X.nnz < X.shape[1] - 10_000
        if has_few_columns and not (state.cached_coefficients or state.pending_samples):
            # Between calls of partial_fit, compute only the weights that X needs.
            columns = np.unique(state.list_affected_columns(X))
            weights = self._select_outputs(state.compute_weights(columns))
            coef, intercept = weights[:, 1:], weights[:, 0]
            indices = np.searchsorted(columns, X.indices + 1) - 1
            features = sparse.csr_array((X.data, indices, X.indptr), (X.shape[0], coef.shape[1]))
        else:
            coef, intercept = self._get_coefficients()
        with np.errstate(all="ignore"):
            product = features @ coef.T.astype(X.dtype, copy=False)
            if not np.isfinite(product).all():
                check_finite(X)
        scores: Array = product + intercept
        return scores

    @property
    def intercept_(self) -> Array:
        """Constant term of each score. Read-only."""
        return self._get_coefficients()[1]

    @property
    def alpha_(self) -> float:
        """Strength of the penalty in the last call, with "auto" resolved."""
        scalars = self._get_state().scalars
        return float(scalars.l1 + scalars.l2)

    @property
    def t_(self) -> float:
        """Number of the next step, counting from 1."""
        return float(self._get_state().scalars.step_count + 1)
