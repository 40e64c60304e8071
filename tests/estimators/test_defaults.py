"""The default optimizer is accurate, robust and independent of the units."""

import numpy as np
import pytest
from estimators.samples import make_data
from scipy import sparse
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from kizami.online import OnlineClassifier, OnlineRegressor

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer", "diabetes"])
def test_default_score_is_within_three_points_of_converged_model(name, scaled):
    if name == "diabetes":
        X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
        model, reference = OnlineRegressor(random_state=0), Ridge()
    else:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        model, reference = OnlineClassifier(random_state=0), LogisticRegression(max_iter=1000)
    score = cross_val_score(
        make_pipeline(StandardScaler(), model) if scaled else model, X, y
    ).mean()
    assert score > cross_val_score(make_pipeline(StandardScaler(), reference), X, y).mean() - 0.03


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_rescaling_input_only_rescales_coef(loss, convert, method):
    X, y = make_data(sample_count=200, classes=0)
    units = 10.0 ** np.array([-9, -3, 0, 1, 3, 6, 12])
    plain, rescaled = (OnlineRegressor(loss=loss, alpha=0.01, random_state=0) for _ in range(2))
    getattr(plain, method)(X, y)
    getattr(rescaled, method)(convert(X * units), 1e7 * y + 1e9)
    np.testing.assert_allclose(rescaled.coef_ * units, 1e7 * plain.coef_, rtol=1e-6)
    np.testing.assert_allclose(rescaled.intercept_, 1e7 * plain.intercept_ + 1e9)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_defaults_recover_weights_of_offset_sparse_and_constant_columns(method):
    rng = np.random.default_rng(0)
    timestamp, flag = 1.7e9 + rng.normal(size=5000), rng.random(5000) < 0.1
    year = rng.normal(2000, 10, 5000) * (rng.random(5000) < 0.99)
    X = np.column_stack([timestamp, flag, year, np.full(5000, 0.1), np.zeros(5000)])
    weights = [2, -5, 0.01, 0, 0]
    y = X @ weights + rng.normal(size=5000) / 10
    model = getattr(OnlineRegressor(random_state=0), method)(X, y)
    np.testing.assert_allclose(model.coef_, weights, rtol=0.05)
    assert model.score(X, y) > 0.99


def test_defaults_fit_many_correlated_columns():
    X, y = datasets.make_regression(1000, 300, effective_rank=5, random_state=0)
    X += X.std() * np.random.default_rng(0).normal(size=(1000, 1)) * 2
    model = OnlineRegressor(random_state=0).fit(X[:800], y[:800])
    assert model.score(X[800:], y[800:]) > 0.9


def test_constant_target_is_predicted_exactly():
    X, _ = make_data()
    np.testing.assert_allclose(OnlineRegressor().fit(X, np.full(60, 4.2)).predict(X), 4.2)


def test_features_are_not_centered_without_intercept():
    X = np.random.default_rng(0).normal(3, 1, size=(500, 2))
    model = OnlineRegressor(fit_intercept=False, tol=1e-6, random_state=0).fit(X, X @ [1, -2])
    assert model.intercept_ == 0
    np.testing.assert_allclose(model.coef_, [1, -2], rtol=0.02)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("estimator_class", [OnlineClassifier, OnlineRegressor])
@pytest.mark.parametrize("indices", [[0], [1], [100], list(range(50, 3000, 200))], ids=str)
def test_sentinel_values_do_not_degrade_model(indices, estimator_class, method):
    X = np.random.default_rng(0).normal(size=(3000, 5))
    target = X[:, 0] + X[:, 1]
    y = target > 0 if estimator_class is OnlineClassifier else target
    corrupted_X = X.copy()
    corrupted_X[indices, 0] = 999_999
    model = getattr(estimator_class(random_state=0), method)(corrupted_X, y)
    assert model.score(X, y) > 0.97


def test_stream_follows_level_shift_of_target():
    X = np.random.default_rng(0).normal(size=(52_000, 3))
    y = X @ [1, 2, 3] + 1000 * (np.arange(52_000) >= 50_000)
    model = OnlineRegressor().partial_fit(X, y)
    assert np.abs(model.predict(X[-500:]) - y[-500:]).mean() < 10


def test_whitening_keeps_l2_objective():
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    Z, target = StandardScaler().fit_transform(X), y / y.std()
    model = OnlineRegressor(alpha=0.01, max_iter=300, tol=None, average=True, random_state=0)
    expected = Ridge(alpha=0.01 * len(y)).fit(Z, target)
    np.testing.assert_allclose(model.fit(Z, target).coef_, expected.coef_, atol=0.01)


def test_sparse_l2_on_unit_norm_samples_matches_logistic_regression():
    X, y = make_data(sample_count=500, feature_count=200, density=0.05)
    X = sparse.csr_array(normalize(X))
    model = OnlineClassifier(alpha=0.002, max_iter=300, tol=None, random_state=0).fit(X, y)
    expected = LogisticRegression(C=1 / (0.002 * 500), tol=1e-8).fit(X, y)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=0.05)


def test_default_log_loss_is_near_optimum_on_almost_separable_classes():
    X, y = datasets.load_digits(return_X_y=True)
    X = StandardScaler().fit_transform(X[:, (X > 0).mean(axis=0) > 0.5])
    expected = LogisticRegression(max_iter=1000).fit(X, y)
    model = OnlineClassifier(random_state=0).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 1.2 * log_loss(y, expected.predict_proba(X))
