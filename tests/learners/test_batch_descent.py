"""Tests P4 against a literal implementation of batch gradient descent."""

import math
import re

import numpy as np
import pytest

import algorithms as algs
from MLCourse.solution import history
from tests.helpers import literal_formulas


def make_classification_data(n=60):
    rng = np.random.RandomState(n)
    X = np.column_stack([np.ones(n), rng.randn(n, 2)])
    return X, (X @ [0.3, 2, -1] + rng.randn(n) > 0) * 1.0


@pytest.mark.parametrize("block_size", [1, 2, 7, 1000])
@pytest.mark.parametrize("tolerance", [0, 1, 1e-2, 3e-3, 1e-4, 1e-5])
def test_weights_costs_and_errors_match_literal_descent_for_any_block_size(
    monkeypatch, block_size, tolerance
):
    X, y = make_classification_data()
    monkeypatch.setattr(history, "MAX_BLOCK_SIZE", block_size)
    for initial_weights in np.zeros(3), np.array([0.5, -1, 0.2]):
        params = {"alpha": 0.3, "iterations": 300, "tolerance": tolerance}
        learner = algs.BatchLogisticRegression({**params, "initial_weights": initial_weights})
        learner.learn(X, y)
        w, costs, errors = literal_formulas.run_batch_descent(
            X, y, initial_weights, *params.values()
        )
        assert learner.weights == pytest.approx(w, rel=1e-11)
        assert learner.costs == pytest.approx(costs, rel=1e-11)
        assert list(learner.errors) == errors


@pytest.mark.parametrize("n", [1, 31, 1500])
@pytest.mark.parametrize("scale", [0, 1, 6, 50, 2000])
@pytest.mark.parametrize("is_separable", [False, True])
def test_cost_is_accurate_where_probabilities_round_to_zero_or_one(n, scale, is_separable):
    X, y = make_classification_data(n)
    w = scale * np.array([0.3, 2, -1])
    if is_separable:
        y = (X @ w >= 0) * 1.0
    learner = algs.BatchLogisticRegression({"iterations": 1, "initial_weights": w})
    learner.learn(X, y)
    expected_cost = math.fsum(np.logaddexp(0, (1 - 2 * y) * (X @ w))) / n
    assert learner.costs[0] == pytest.approx(expected_cost, rel=1e-13, abs=0)
    assert learner.errors[0] == np.mean((X @ w >= 0) != y)


def test_cost_does_not_overflow_for_large_scores():
    learner = algs.BatchLogisticRegression({"iterations": 1, "initial_weights": [1000]})
    learner.learn([[1], [1]], [0, 1])
    assert list(learner.costs) == [500]


def test_script_prints_every_tenth_of_the_iteration_limit_and_omits_a_converged_iteration(
    run_script,
):
    def get_printed_iterations(*flags):
        return [int(i) for i in re.findall(r"Iteration +(\d+)", run_script("p4", *flags).stdout)]

    assert get_printed_iterations("--iterations", 25) == [0, 3, 6, 9, 12, 15, 18, 21, 24]
    assert get_printed_iterations("--iterations", 12) == [0, 2, 4, 6, 8, 10, 11]
    assert get_printed_iterations("--iterations", 2, "--tolerance", 1) == [0]


def test_ones_column_in_data_file_is_not_duplicated(run_script, save_table):
    X, y = make_classification_data()
    paths = (
        save_table(X[:, 1:], y, name="a.csv"),
        save_table(X[:, ::-1][:, [1, 0, 2]], y, name="b.csv"),
    )
    without_ones, with_ones = (
        run_script("p4", "--data", path, "--iterations", 50) for path in paths
    )
    assert with_ones.stdout == without_ones.stdout
    weights = [float(value) for value in without_ones.get_line_after("Weights: ").split()]
    assert weights == pytest.approx(
        literal_formulas.run_batch_descent(X, y, np.zeros(3), 0.01, 50, 1e-8)[0]
    )


@pytest.mark.parametrize(("scale", "shift"), [(1000, 5000), (1e-4, 0), (1, 2000)])
def test_badly_scaled_features_are_standardised_and_weights_are_printed_unscaled(
    run_script, save_table, scale, shift
):
    X, y = make_classification_data()
    X_unscaled = scale * X[:, 1:] + shift
    result = run_script(
        "p4", "--data", save_table(X_unscaled, y), "--alpha", 1, "--tolerance", 1e-15
    )
    assert "standardised" in result.stderr
    w = np.array(result.get_line_after("Weights: ").split(), dtype=float)
    expected_weights, costs, errors = literal_formulas.run_batch_descent(
        X, y, np.zeros(3), 2, 20_000, 0
    )
    assert w[0] + X_unscaled @ w[1:] == pytest.approx(X @ expected_weights, abs=1e-3)
    cost, error = costs[-1], errors[-1]
    assert (
        result.get_line_after("Final cost ")
        == f"{cost:.6g}, final classification error {error:.6f}"
    )


def test_cost_increase_with_explicit_alpha_prints_a_note_and_continues(run_script):
    result = run_script("p4", "--alpha", 200, "--iterations", 300)
    assert "the cost rose" in result.stderr
    assert "Stopped after 300 updates" in result.stdout


def test_cost_increase_with_default_alpha_fails_and_suggests_a_safe_alpha(run_script, save_table):
    X, y = make_classification_data()
    path = save_table(1000 * X[:, 1:] + 5000, y)
    flags = ["--data", path, "--iterations", 2000, "--scaling", "none"]
    message = run_script("p4", *flags, status=2).stderr
    assert "--scaling" in message
    safe_alpha = re.search(r"--alpha (\S+) is safe", message)[1]
    assert "rose" not in run_script("p4", *flags, "--alpha", safe_alpha).stderr
