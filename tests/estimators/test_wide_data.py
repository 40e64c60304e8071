"""With many features, the default tunes its penalty and pools the scales of rare columns."""

import pickle

import numpy as np
import pytest
from estimators.samples import assert_same_weights, mark_long
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.preprocessing import normalize

from kizami.online import OnlineClassifier, OnlineRegressor

pytestmark = pytest.mark.filterwarnings("error")

TRAINING_COUNT = 3000
TRAIN, TEST = slice(TRAINING_COUNT), slice(TRAINING_COUNT, None)


def make_wide_data(feature_count=4000, density=0.005, *, noise=1.0, is_regression=False):
    """Return sparse X, and a linear function of it with noise of relative size `noise`."""
    rng, shape = np.random.default_rng(0), (2 * TRAINING_COUNT, feature_count)
    X = sparse.random_array(shape, density=density, format="csr", random_state=rng)
    X.data = rng.normal(size=X.nnz)
    scores = X @ rng.normal(size=feature_count)
    y = scores + noise * scores.std() * rng.normal(size=len(scores))
    return X, y if is_regression else y > 0


def compute_test_loss(model, X, y):
    model.fit(X[TRAIN], y[TRAIN])
    if y.dtype == bool:
        return log_loss(y[TEST], model.predict_proba(X[TEST]))
    return 1 - model.score(X[TEST], y[TEST])


@pytest.mark.parametrize("is_regression", [False, True])
@pytest.mark.parametrize("kind", ["sparse", "unit norm", "dense"])
def test_default_is_near_best_penalty_on_noisy_targets(kind, is_regression):
    X, y = make_wide_data(*((1000, 1) if kind == "dense" else ()), is_regression=is_regression)
    X = {"sparse": X, "unit norm": normalize(X), "dense": X.toarray()}[kind]
    references = [
        Ridge(1 / C) if is_regression else LogisticRegression(C=C, max_iter=1000)
        for C in np.logspace(-3, 2, 6)
    ]
    losses = [compute_test_loss(reference, X, y) for reference in references]
    model = (OnlineRegressor if is_regression else OnlineClassifier)(random_state=0)
    assert compute_test_loss(model, X, y) < 1.02 * min(losses) < 0.95 * losses[-1]


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_iter": 1, "tol": None},
        {"average": True},
        {"batch_size": 16},
        {"early_stopping": True},
        {"class_weight": "balanced"},
    ],
    ids=str,
)
def test_search_works_with_other_parameters(parameters):
    X, y = make_wide_data(noise=3)
    model = OnlineClassifier(random_state=0, **parameters)
    assert compute_test_loss(model, X, y) < 1.01 * np.log(2)
    assert model.alpha_ > 3 / TRAINING_COUNT


def test_noiseless_target_keeps_negligible_penalty():
    X, y = make_wide_data(200, 0.2, noise=0, is_regression=True)
    assert compute_test_loss(OnlineRegressor(tol=1e-6, random_state=0), X, y) < 1e-4


def test_model_minimizes_objective_with_reported_alpha():
    X, y = make_wide_data()
    X = normalize(X)
    model = OnlineClassifier(max_iter=100, tol=None, random_state=0).fit(X, y)
    expected = LogisticRegression(C=1 / (model.alpha_ * len(y)), tol=1e-8).fit(X, y)
    assert np.linalg.norm(model.coef_ - expected.coef_) < 0.03 * np.linalg.norm(expected.coef_)
    assert pickle.loads(pickle.dumps(model)).alpha_ == model.alpha_


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [({"alpha": 1e-5}, 1e-5), ({"penalty": None}, 0), ({"shuffle": False}, 0.5 / TRAINING_COUNT)],
    ids=str,
)
def test_penalty_is_not_searched_if_fixed_or_unshuffled(parameters, expected):
    model = OnlineClassifier(max_iter=2, tol=None, **parameters).fit(*make_wide_data(noise=3))
    assert model.alpha_ == pytest.approx(expected)


def test_held_out_samples_are_trained_on_in_single_epoch():
    X = sparse.eye_array(200, format="csr")
    y = np.arange(200) % 2
    assert OnlineClassifier(max_iter=1, tol=None, random_state=0).fit(X, y).coef_.all()


def test_warm_start_keeps_selected_penalty():
    X, y = make_wide_data(noise=3)
    model = OnlineClassifier(max_iter=3, tol=None, warm_start=True, random_state=0)
    compute_test_loss(model, X, y)
    alpha = model.alpha_
    assert compute_test_loss(model, X, y) < 1.01 * np.log(2)
    assert model.alpha_ == alpha


def test_warm_start_on_other_targets_searches_again():
    X, y = make_wide_data(200, 0.2, noise=0, is_regression=True)
    model = OnlineRegressor(warm_start=True, random_state=0)
    compute_test_loss(model, X, np.random.default_rng(0).permutation(y))
    assert compute_test_loss(model, X, y) < 0.01


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("case", ["rare class", "skewed weights"])
def test_penalty_is_not_searched_on_few_effective_samples(case, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(1000) < (5 if case == "rare class" else 500)
    X = rng.normal(size=(1000, 200)) + 0.75 * y[:, None]
    weights = np.r_[1e4, np.ones(999)] if case == "skewed weights" else np.ones(1000)
    model = OnlineClassifier(random_state=seed).fit(X, y, sample_weight=weights)
    assert model.alpha_ == pytest.approx(1 / weights.sum())
    assert model.predict(X[y]).mean() > 0.75


def test_strong_penalty_does_not_slow_the_intercept():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 300)), rng.random(3000) < 0.1
    model = OnlineClassifier(random_state=0).fit(X, y)
    assert model.alpha_ > 30 / len(y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_early_stopping_keeps_an_epoch_that_includes_held_out_samples(seed):
    X, y = sparse.eye_array(1000, format="csr"), np.random.default_rng(seed).random(1000) < 0.5
    model = OnlineClassifier(early_stopping=True, random_state=seed).fit(X, y)
    assert np.count_nonzero(model.coef_) == 900


def test_rare_columns_in_large_unit_do_not_suppress_indicators():
    numbers, _ = make_wide_data(300, 0.005)
    rng, sample_count = np.random.default_rng(0), numbers.shape[0]
    levels = rng.integers(600, size=sample_count)
    X = sparse.hstack([sparse.eye_array(600, format="csr")[levels], 1000 * numbers], format="csr")
    y = rng.normal(size=600)[levels]
    assert compute_test_loss(OnlineRegressor(random_state=0), X, y) < 0.05


def test_sentinels_are_clipped_in_columns_that_first_occur_late():
    rng = np.random.default_rng(0)
    X = sparse.random_array((40_000, 1500), density=0.001, format="csr", random_state=rng)
    X.data += 1
    y, corrupted_X = X @ rng.normal(size=1500), X.copy()
    corrupted_X.data[rng.choice(X.nnz, 300, replace=False)] = 999_999
    assert OnlineRegressor(random_state=0).fit(corrupted_X, y).score(X, y) > 0.99


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_dense_and_sparse_storage_give_same_model(method):
    X, y = make_wide_data(500, 0.005)
    models = [getattr(OnlineClassifier(random_state=0), method)(Z, y) for Z in (X, X.toarray())]
    assert_same_weights(*models, atol=1e-6)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_single_small_value_does_not_amplify_its_column(method):
    X, y = make_wide_data(is_regression=True)
    column = sparse.csr_array(([1e-6], ([100], [0])), shape=(len(y), 1))
    model = getattr(OnlineRegressor(random_state=0), method)(sparse.hstack([X, column]), y)
    assert abs(model.coef_[-1]) < np.abs(model.coef_[:-1]).max() < 10


@pytest.mark.parametrize("method", ["fit", mark_long("partial_fit")])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_rare_column_in_another_unit_is_still_learned(unit, method):
    X, y = make_wide_data(300, 0.01, noise=0.1, is_regression=True)
    rng = np.random.default_rng(1)
    column = rng.uniform(1, 2, len(y)) * (rng.random(len(y)) < 0.015)

    def fit_coefficient(unit):
        features = sparse.hstack([X, sparse.csr_array(unit * column[:, None])])
        model = getattr(OnlineRegressor(random_state=0), method)(features, y + 2 * column)
        return model.coef_[-1] * unit

    expected = fit_coefficient(1)
    assert 1.5 < expected < 2.1  # One pass over about 90 values stops short of 2.
    assert fit_coefficient(unit) == pytest.approx(expected, rel=0.1)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 399), max_size=5), st.floats(-6, 6))
def test_stream_with_rare_columns_is_independent_of_splits_and_common_unit(boundaries, exponent):
    X, y = make_wide_data(300, 0.01)
    expected, model = OnlineClassifier().partial_fit(X[:400], y[:400]), OnlineClassifier()
    for indices in np.split(np.arange(400), sorted(boundaries)):
        model.partial_fit(X[indices] * 10**exponent, y[indices], classes=[False, True])
    np.testing.assert_allclose(model.coef_ * 10**exponent, expected.coef_, atol=1e-8)
