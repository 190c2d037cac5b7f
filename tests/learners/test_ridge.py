"""Tests P2 against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, StandardScaler

import algorithms as algs
import dataloader
from script_ridge_p2 import ridge_risks


def make_regression_data(n, d):
    rng = np.random.RandomState(n + d)
    X = rng.randn(n, d) * rng.uniform(1, 5, d) + 3
    return X, X @ rng.randn(d) + rng.randn(n) + 10


@pytest.mark.parametrize("shape", [(200, 10), (20, 50), (5000, 3), (3000, 40)])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("lambda_", [0, 0.5, 1000])
def test_weights_match_scikit_learn(shape, intercept, lambda_):
    X, y = make_regression_data(*shape)
    learner = algs.RidgeRegression({"lambda": lambda_, "intercept": intercept})
    learner.learn(X, y)
    if lambda_:
        expected = Ridge(lambda_, fit_intercept=intercept, solver="svd").fit(X, y).coef_
    else:  # the solution of minimum norm
        expected = np.linalg.pinv(X - intercept * X.mean(axis=0), 1e-12) @ y
    assert learner.weights == pytest.approx(expected, rel=1e-8)
    assert learner.predict([X.mean(axis=0)]) == pytest.approx(
        y.mean() if intercept else X.mean(axis=0) @ expected
    )


def test_zero_lambda_splits_weight_of_duplicate_columns_and_keeps_small_scale_column():
    X, _ = make_regression_data(5000, 2)
    y, lambdas = X @ [2, 3], np.zeros(1)
    assert algs.ridge_path(X[:, [0, 0, 1]], y, lambdas, False)[0][:, 0] == pytest.approx([1, 1, 3])
    assert algs.ridge_path(X * [1e9, 1e-5], y, lambdas, False)[0][:, 0] == pytest.approx(
        [2e-9, 3e5]
    )


@pytest.mark.parametrize(
    ("scaling", "scaler_class", "intercept"),
    [
        ("none", FunctionTransformer, False),
        ("none", FunctionTransformer, True),
        ("maxabs", MaxAbsScaler, False),
        ("minmax", MinMaxScaler, True),
        ("standard", StandardScaler, True),
    ],
)
@pytest.mark.parametrize("shape", [(100, 5), (30, 40)])
def test_validation_risks_match_scikit_learn(scaling, scaler_class, intercept, shape):
    X, y = make_regression_data(*shape)
    lambdas = np.array([1.0, 37, 900])
    risks = ridge_risks(X, y, dataloader.KFold(len(y), 3, 7), lambdas, scaling, intercept)
    for lambda_, actual_risk in zip(lambdas, risks[1], strict=True):
        model = make_pipeline(scaler_class(), Ridge(lambda_, fit_intercept=intercept))
        folds = KFold(3, shuffle=True, random_state=7)
        scores = cross_val_score(model, X, y, cv=folds, scoring="neg_mean_squared_error")
        assert actual_risk == pytest.approx(-scores.mean() / 2, rel=1e-9)


def test_printed_risks_match_normal_equations(run_script, save_table):
    X, y = make_regression_data(50, 4)
    result = run_script("p2", "--data", save_table(X, y), "--folds", 5, "--max_lambda", 30)
    fold_risks = []
    for train, validation in KFold(5, shuffle=True, random_state=44).split(X):
        w = np.linalg.solve(X[train].T @ X[train] + 30 * np.eye(4), X[train].T @ y[train])
        losses = (X @ w - y) ** 2 / 2
        penalty = 30 * (w @ w) / (2 * len(validation))
        fold_risks.append(
            [losses[train].mean(), losses[validation].mean(), losses[validation].mean() + penalty]
        )
    expected = "train risk {:.6g}, validation risk {:.6g}, with penalty {:.6g}"
    assert result.get_line_after("Lambda 30: ") == expected.format(*np.mean(fold_risks, axis=0))


def test_standard_scaling_enables_intercept_and_ignores_constant_column(run_script, save_table):
    X, y = make_regression_data(1000, 3)
    expected = run_script("p2", "--data", save_table(X, y), "--scaling", "standard", "--intercept")
    actual = run_script(
        "p2", "--data", save_table(X, np.full(1000, 14.62), y), "--scaling", "standard"
    )
    assert "adds --intercept" in actual.stderr
    assert actual.stdout.splitlines()[1:] == expected.stdout.splitlines()[1:]


def test_small_scale_features_select_fractional_lambda(run_script, save_table):
    rng = np.random.RandomState(0)
    X = rng.randn(60, 20)
    y = X @ rng.randn(20) + 4 * rng.randn(60)
    result = run_script("p2", "--data", save_table(X, y))
    expected = float(result.get_line_after("Best lambda: ")) / 1e4
    result = run_script("p2", "--data", save_table(X / 100, y), plots=True)
    assert float(result.get_line_after("Best lambda: ")) == pytest.approx(expected, rel=0.35)
    assert "constant" not in result.stderr
    assert "Add --intercept" in run_script("p2", "--data", save_table(X, y + 50)).stderr


def test_equal_risks_select_the_largest_lambda(run_script, save_table):
    result = run_script(
        "p2", "--data", save_table(np.zeros(10), np.arange(10)), "--max_lambda", 4, plots=True
    )
    assert result.get_line_after("Best lambda: ") == "4"
    assert result.stdout.count("Lambda ") == 5


def test_best_lambda_on_real_data_exceeds_default_max_lambda(run_script, find_real_file):
    assert "top of the range" in run_script("p2", "--data", find_real_file("problem2.mat")).stdout
    result = run_script("p2", "--data", find_real_file("problem2.mat"), "--max_lambda", 20_000)
    assert result.get_line_after("Best lambda: ") == "7526"
    assert "top of the range" not in result.stdout
