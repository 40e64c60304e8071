"""Validate an estimator's parameters, and derive the settings of the compiled epoch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kizami._validation import NOT_NEGATIVE, OPEN_UNIT_INTERVAL, POSITIVE, ZERO_TO_ONE, check_scalar
from kizami.online.estimators.rules import generate_rule_source, verify_rule
from kizami.online.estimators.tracing import Trace, trace_step
from kizami.online.optimizers import AdaGrad, Epsilon, LearningRate, Optimizer
from kizami.online.schedules import Schedule

_BOOLEANS = (False, True)
# Each parameter's non-numeric values, followed by its numeric type and range if it has one.
_CONSTRAINTS: dict[str, tuple[Any, ...]] = {
    "standardize": (("auto", *_BOOLEANS),),
    "penalty": (("l2", "l1", "elasticnet", None),),
    "multi_class": (("auto", "ovr"),),
    "alpha": (("auto",), float, NOT_NEGATIVE),
    "l1_ratio": ((), float, ZERO_TO_ONE),
    "epsilon": ((None,), float, POSITIVE),
    "batch_size": (("auto",), int, POSITIVE),
    "average": (_BOOLEANS, int, NOT_NEGATIVE),
    "max_iter": ((), int, POSITIVE),
    "tol": ((None,), float, NOT_NEGATIVE),
    "n_iter_no_change": ((), int, POSITIVE),
    "validation_fraction": ((), float, OPEN_UNIT_INTERVAL),
    "verbose": (_BOOLEANS, int, NOT_NEGATIVE),
    **dict.fromkeys(
        ("fit_intercept", "lazy", "early_stopping", "shuffle", "warm_start"), (_BOOLEANS,)
    ),
}


@dataclass(frozen=True)
class DefaultAdaGrad(AdaGrad):
    """AdaGrad for standardized samples. Its type enables the other defaults of the estimators.

    The large `eps` keeps a tiny first gradient from causing a full-size step.
    """

    lr: LearningRate = 1.0
    eps: Epsilon = 0.3


@dataclass(frozen=True)
class TrainingConfig:
    """Settings derived from an estimator's parameters. `scalars` are fields of `layout.SCALARS`."""

    optimizer: Optimizer
    trace: Trace
    rule_source: str
    schedule: Schedule | None
    loss: str
    uses_softmax: bool
    skips_zeros: bool
    uses_scaler: bool
    plane_count: int
    scalars: dict[str, Any]


def _check_parameters(estimator: Any) -> None:
    owner = type(estimator).__name__
    for name, expected_type in (("optimizer", Optimizer), ("schedule", Schedule)):
        if not isinstance(value := getattr(estimator, name), expected_type | None):
            raise ValueError(
                f"{owner}: {name} must be an instance of kizami.online.{expected_type.__name__} "
                f"or None; got {name}={value!r}."
            )
    for name, (options, *numeric) in (_CONSTRAINTS | {"loss": (estimator._LOSSES,)}).items():
        value = getattr(estimator, name, "auto")  # the regressor has no multi_class
        if isinstance(value, str | bool | np.bool | None) and value in options:
            continue
        if not numeric:
            raise ValueError(f"{owner}: {name} must be one of {options}; got {name}={value!r}.")
        check_scalar(value, name, *numeric, owner=owner)
    if estimator.alpha == "auto" and estimator.penalty in ("l1", "elasticnet"):
        raise ValueError(
            f"{owner}: penalty={estimator.penalty!r} requires a numeric alpha, such as alpha=1e-4; "
            "got alpha='auto'."
        )


def build_config(estimator: Any) -> TrainingConfig:
    """Validate the parameters of `estimator`, and trace and verify its optimizer."""
    _check_parameters(estimator)
    optimizer = estimator.optimizer or DefaultAdaGrad()
    is_default = isinstance(optimizer, DefaultAdaGrad)
    trace = trace_step(optimizer)
    if estimator.schedule and not trace.uses_lr:
        raise ValueError(
            f"{type(optimizer).__name__}.step never uses self.lr, so it would ignore the schedule "
            f"{estimator.schedule}. Use self.lr in the rule, or pass schedule=None."
        )
    rule_source = generate_rule_source(trace)
    verify_rule(optimizer, trace, rule_source)

    alpha = estimator.alpha if estimator.penalty and estimator.alpha != "auto" else 0
    l1_ratio = {"l1": 1, "elasticnet": estimator.l1_ratio}.get(estimator.penalty, 0)
    l1, l2, is_averaged = alpha * l1_ratio, alpha * (1 - l1_ratio), bool(estimator.average)
    if trace.is_plain_sgd:
        is_skipping_exact = not (l1 and (l2 or is_averaged))
    else:
        is_skipping_exact = trace.is_noop_on_zero_gradient and not (l1 if is_default else alpha)
    standardize = is_default if estimator.standardize == "auto" else estimator.standardize
    plane_count = 1 + trace.slot_count + is_averaged + bool(l1)
    scalars = {
        "lr": optimizer.lr,
        "l1": l1,
        "l2": l2,
        "epsilon": np.nan if estimator.epsilon is None else estimator.epsilon,
        # The running mean loses one significant digit for each that `scale` falls.
        "min_scale": 1e-5 if is_averaged else 1e-60,
        "batch_size": 1 if estimator.batch_size == "auto" else estimator.batch_size,
        "average_start": int(estimator.average),
        "mean_plane": 1 + trace.slot_count if is_averaged else 0,
        "l1_plane": plane_count - 1 if l1 else 0,
        "target_checksum": -1,
        "fit_intercept": estimator.fit_intercept,
        "standardize": standardize,
        "lazy": estimator.lazy and not is_skipping_exact,
        "is_default_optimizer": is_default,
        "is_plain_sgd": trace.is_plain_sgd,
        "is_noop_on_zero_gradient": trace.is_noop_on_zero_gradient,
    }
    return TrainingConfig(
        optimizer,
        trace,
        rule_source,
        estimator.schedule,
        estimator.loss,
        uses_softmax=estimator.loss == "log_loss" and estimator.multi_class == "auto",
        skips_zeros=bool(is_skipping_exact or estimator.lazy),
        uses_scaler=bool(standardize or is_default),
        plane_count=plane_count,
        scalars=scalars,
    )
