"""Time the estimators against `SGDClassifier`, and print Markdown tables.

Everything runs on one thread, through the public methods with their input validation. Each time is
the minimum of a few runs that alternate between the models. `--quick` is a smoke test.
"""

import argparse
import time
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from kizami.online import SGD, AdaGrad, OnlineClassifier

LR = 0.01
FIVE_EPOCHS = {"max_iter": 5, "tol": None, "random_state": 0}
NONZEROS_PER_ROW = 50
MAX_EPOCHS = 10
C_GRID = (0.015, 0.03, 0.06, 0.12, 0.25)
# Minimum speed-ups of `fit`, by input and optimizer.
GOALS = {
    ("dense", "SGD"): 4,
    ("dense", "AdaGrad"): 2.5,
    ("sparse, uniform columns", "SGD"): 2,
    ("sparse, Zipf columns", "SGD"): 2,
    ("ten classes", "SGD"): 5,
}
PARTIAL_FIT_GOAL = 10


def make_sparse_features(sample_count, feature_count, rng, *, is_zipf):
    """Return a CSR matrix whose column indices are uniform, or have probability 1 / rank."""
    uniform = rng.random(sample_count * NONZEROS_PER_ROW)
    indices = feature_count**uniform - 1 if is_zipf else feature_count * uniform
    indptr = np.arange(sample_count + 1, dtype=np.int32) * NONZEROS_PER_ROW
    arrays = (rng.normal(size=len(indices)), indices.astype(np.int32), indptr)
    X = sparse.csr_matrix(arrays, (sample_count, feature_count))
    X.sum_duplicates()
    return X


def make_problem(X, rng, class_count=2):
    """Return training and test sets, 10 to 1, with noisy labels from a linear model."""
    nonzero_count = NONZEROS_PER_ROW if sparse.issparse(X) else X.shape[1]
    weights = rng.normal(size=(X.shape[1], class_count)) * 2 / np.sqrt(nonzero_count)
    y = (X @ weights + rng.gumbel(size=(X.shape[0], class_count))).argmax(axis=1)
    split = X.shape[0] * 10 // 11
    return (X[:split], y[:split]), (X[split:], y[split:])


def generate_problems(sample_count):
    rng, row_count = np.random.default_rng(0), sample_count * 11 // 10
    yield "dense", *make_problem(rng.normal(size=(row_count, 100)), rng)
    for name in "uniform", "Zipf":
        X = make_sparse_features(row_count, 5 * sample_count, rng, is_zipf=name == "Zipf")
        yield f"sparse, {name} columns", *make_problem(X, rng)
    yield "ten classes", *make_problem(rng.normal(size=(row_count // 4, 100)), rng, class_count=10)


def make_reference():
    return SGDClassifier("log_loss", learning_rate="constant", eta0=LR, alpha=0, **FIVE_EPOCHS)


def measure_min_seconds(*actions, repeat_count=4):
    """Return each action's shortest time, which excludes its first run's compilation."""
    seconds = np.empty((repeat_count, len(actions)))
    for repeat, index in np.ndindex(seconds.shape):
        start = time.perf_counter()
        actions[index]()
        seconds[repeat, index] = time.perf_counter() - start
    return seconds.min(axis=0)


def compute_test_loss(model, test):
    return log_loss(test[1], model.predict_proba(test[0]))


def format_speedup(speedup, goal):
    verdict = "" if goal is None else f"{goal}x" if speedup >= goal else f"**{goal}x, missed**"
    return f"{speedup:.1f}x", verdict


def compare_fit(name, train, test):
    """Return a table row for each optimizer."""
    reference, rows = make_reference(), []
    optimizers = {"SGD": SGD(LR), "AdaGrad": AdaGrad(), "default": None}
    models = {label: OnlineClassifier(o, **FIVE_EPOCHS) for label, o in optimizers.items()}
    fits = [partial(model.fit, *train) for model in (reference, *models.values())]
    reference_ms, *times_ms = 1e3 * measure_min_seconds(*fits)
    reference_loss = compute_test_loss(reference, test)
    for (label, model), ms in zip(models.items(), times_ms, strict=True):
        speedup = format_speedup(reference_ms / ms, GOALS.get((name, label)))
        losses = compute_test_loss(model, test), reference_loss
        rows.append((name, label, round(ms), round(reference_ms), *speedup, *losses))
    return rows


def find_first_fit(model, train, test, target_loss):
    """Return `model` with the fewest epochs that reach `target_loss`, or None."""
    for epoch_count in range(1, MAX_EPOCHS + 1):
        model.set_params(max_iter=epoch_count).fit(*train)
        if compute_test_loss(model, test) <= target_loss:
            return model
    return None


def compare_time_to_loss(reference, train, test):
    """Time the default to the test loss of `reference`, against the fit of `reference`."""
    target_loss = compute_test_loss(reference.fit(*train), test)
    model = find_first_fit(OnlineClassifier(**FIVE_EPOCHS), train, test, target_loss)
    if model is None:
        tuned_models = (LogisticRegression(C=C).fit(*train) for C in C_GRID)
        best_loss = min(compute_test_loss(tuned_model, test) for tuned_model in tuned_models)
        verdict = f"**1x, missed**; LogisticRegression reaches {best_loss:.4f} at its best C"
        return target_loss, f"over {MAX_EPOCHS}", "", "", "", "", verdict
    fits = [partial(each.fit, *train) for each in (model, reference)]
    ms, reference_ms = 1e3 * measure_min_seconds(*fits, repeat_count=2)
    speedup = format_speedup(reference_ms / ms, 1)
    loss = compute_test_loss(model, test)
    return target_loss, model.max_iter, loss, round(ms), round(reference_ms), *speedup


def measure_default_fit(name, train, test):
    model = OnlineClassifier(random_state=0)
    (seconds,) = measure_min_seconds(partial(model.fit, *train), repeat_count=2)
    return name, model.n_iter_, round(1e3 * seconds), compute_test_loss(model, test)


def compare_partial_fit(name, X, y):
    samples = [(X[index : index + 1], y[index : index + 1]) for index in range(100)]

    def train_by_row(model):
        for sample in samples:
            model.partial_fit(*sample)

    models = make_reference(), OnlineClassifier(SGD(LR)), OnlineClassifier()
    actions = [partial(train_by_row, m.partial_fit(X[:500], y[:500], np.unique(y))) for m in models]
    reference_us, *times_us = 1e6 * measure_min_seconds(*actions) / len(samples)
    return [
        (name, label, round(us), round(reference_us), *format_speedup(reference_us / us, goal))
        for label, us, goal in zip(
            ("SGD", "default"), times_us, (PARTIAL_FIT_GOAL, None), strict=True
        )
    ]


def print_table(title, columns, rows):
    print(f"\n### {title}\n")
    for cells in columns, ["---"] * len(columns), *rows:
        print("|", " | ".join(f"{c:.4f}" if isinstance(c, float) else str(c) for c in cells), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use tiny data")
    sample_count = 2000 if parser.parse_args().quick else 200_000
    fit_rows, loss_rows, default_rows, partial_fit_rows = [], [], [], []
    references = {
        "five epochs": make_reference(),
        "its defaults": SGDClassifier("log_loss", random_state=0),
    }
    with threadpool_limits(1):
        for name, train, test in generate_problems(sample_count):
            fit_rows += compare_fit(name, train, test)
            for label, reference in references.items():
                loss_rows.append((name, label, *compare_time_to_loss(reference, train, test)))
            default_rows.append(measure_default_fit(name, train, test))
            partial_fit_rows += compare_partial_fit(name, *train)
    print("## Estimators")
    ratio_columns = ("SGDClassifier", "Speed-up", "Goal")
    print_table(
        f"Five shuffled epochs over {sample_count:,} samples (a quarter with ten classes)",
        ("Data", "Optimizer", "ms", *ratio_columns, "Test loss", "SGDClassifier"),
        fit_rows,
    )
    print_table(
        "Time for the default to reach the test loss of SGDClassifier",
        (
            "Data",
            "SGDClassifier with",
            "Its test loss",
            "Epochs",
            "Test loss",
            "ms",
            *ratio_columns,
        ),
        loss_rows,
    )
    print_table("`fit` without arguments", ("Data", "Epochs", "ms", "Test loss"), default_rows)
    columns = ("Data", "Optimizer", "µs", *ratio_columns)
    print_table("`partial_fit` on one sample", columns, partial_fit_rows)


if __name__ == "__main__":
    main()
