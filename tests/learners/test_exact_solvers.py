"""Tests --exact against scikit-learn and Newton's method."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from MLCourse.solution import exact
from tests.helpers.processes import ADMISSIONS


def make_regression_data(seed, n=300):
    rng = np.random.RandomState(seed)
    X = np.column_stack([rng.randn(n, 3), np.ones(n)])
    return X, X @ rng.randn(4) + rng.randn(n)


@pytest.mark.parametrize("seed", range(4))
def test_solvers_match_references_with_badly_scaled_and_duplicate_columns(seed):
    X, z = make_regression_data(seed)
    X_degenerate = np.column_stack(
        [X * [1e9, 1, 1e-9, 1], X[:, 1]]
    )  # the last column is a duplicate
    assert X_degenerate @ exact.solve_least_squares(X_degenerate, z) == pytest.approx(
        LinearRegression().fit(X, z).predict(X)
    )
    newton_weights = np.zeros(4)
    for _ in range(30):
        p = 1 / (1 + np.exp(-X @ newton_weights))
        newton_weights -= np.linalg.solve(X.T * p * (1 - p) @ X, X.T @ (p - (z > 0)))
    assert X_degenerate @ exact.minimise_logistic_loss(
        X_degenerate, (z > 0) * 1.0
    ) == pytest.approx(X @ newton_weights, abs=1e-6)


def test_complete_and_quasi_complete_separation_raise_separable_classes_error():
    X, z = make_regression_data(0)
    with pytest.raises(exact.SeparableClassesError):
        exact.minimise_logistic_loss(X, (X[:, 0] > 0.2) * 1.0)
    # Quasi-complete separation: this column separates some rows, and is 0 on all the others.
    separating_column = (z > 0) & (np.arange(300) < 10)
    with pytest.raises(exact.SeparableClassesError):
        exact.minimise_logistic_loss(np.column_stack([X, separating_column]), (z > 0) * 1.0)


def test_logistic_solver_converges_with_one_overlapping_pair():
    x = np.append(np.linspace(-1, 1, 200), [-1e-4, 1e-4])
    X, y = np.column_stack([x, np.ones(202)]), np.append(x[:200] > 0, [1, 0])
    w = exact.minimise_logistic_loss(X, y * 1.0)
    assert X.T @ ((1 + np.tanh(X @ w / 2)) / 2 - y) == pytest.approx([0, 0], abs=1e-7)


def test_q3_reports_separable_classes_instead_of_a_test_error(run_script, save_table):
    X, _ = make_regression_data(0)
    path = save_table(X[:, :3], X[:, 0] > 0)
    errors = run_script("q3", "--data", path, "--exact", plots=True).errors
    assert "separable" in errors["Logistic Regression Exact"]
    assert "separable" in errors["Polynomial Logistic Regression Exact"]


def test_q1_prints_zero_error_for_noise_free_data(run_script, save_table):
    X, _ = make_regression_data(0)
    errors = run_script("q1", "--data", save_table(X[:, :3], X @ [1, 2, 3, 4]), "--exact").errors
    assert errors["Linear Regression Exact"] == errors["Polynomial Regression Exact"] == "0"


def test_q2_on_real_data_is_not_significant_with_exact_solvers_or_minmax_scaling(
    run_script, find_real_file
):
    path = find_real_file(ADMISSIONS)
    result = run_script("q2", "--data", path, "--exact")
    assert list(result.errors.values()) == ["0.951752", "0.700531", "0.563702", "0.573665"]
    assert result.get_line_after("The p-value for Polynomial Regression Exact: ") == "0.677139"
    assert "is rejected" not in run_script("q2", "--data", path, "--scaling", "minmax").stdout
