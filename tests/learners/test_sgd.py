"""Tests Q1 and Q3 against a literal implementation of their formulas."""

from dataclasses import replace

import numpy as np
import pytest
lazy from scipy.special import expit

import algorithms as algs
import dataloader
import utilities as utils
from tests.helpers import literal_formulas
from tests.helpers.processes import ADMISSIONS, ROOT

# (seed, trainsize, testsize, batch_size)
SETTINGS = [(7, 60, 30, 1), (0, 101, 40, 16), (99, 45, 25, 400)]


def build_flags(seed, trainsize, testsize, batch_size):
    sizes = ["--trainsize", trainsize, "--testsize", testsize]
    return ["--seednumber", seed, *sizes, "--batch_size", batch_size, "--num_epochs", 4]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("source", ["synthetic", "real"])
def test_q1_and_q2_errors_match_literal_sgd(run_script, find_real_file, source, settings):
    path = (
        find_real_file(ADMISSIONS)
        if source == "real"
        else ROOT / "datasets/synthetic_admissions.csv"
    )
    seed, trainsize, testsize, batch_size = settings
    table = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    (X, y), (Xtest, ytest) = literal_formulas.split_table(table, trainsize, testsize, seed)
    predictions = {
        "Mean Predictor": y.mean(),
        "Random Predictor": Xtest @ np.random.RandomState(seed).rand(8),
    }
    for model_name, expand in (
        ("Linear", np.array),
        ("Polynomial", literal_formulas.expand_monomials),
    ):
        for rule in "Heuristic", "AdaGrad":
            w = literal_formulas.run_sgd(expand(X), y, seed, 4, batch_size, rule.lower())
            predictions[f"{model_name} Regression {rule}"] = expand(Xtest) @ w
    expected = {name: f"{sum((p - ytest) ** 2):.6g}" for name, p in predictions.items()}
    assert run_script("q1", "--data", path, *build_flags(*settings)).errors == expected
    q2_errors = run_script("q2", "--data", path, *build_flags(*settings)).errors
    assert q2_errors == {name: error for name, error in expected.items() if "AdaGrad" in name}


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("source", ["synthetic", "real"])
def test_q3_errors_match_literal_sgd(run_script, find_real_file, source, settings):
    path = (
        find_real_file("susy_sample.csv")
        if source == "real"
        else ROOT / "datasets/synthetic_susy.csv.gz"
    )
    seed, trainsize, _, batch_size = settings
    table = np.loadtxt(path, delimiter=",", skiprows=int(source == "synthetic"))
    (X, y), (Xtest, ytest) = literal_formulas.split_table(table, trainsize, 900, seed)
    predictions = {"Random": np.random.RandomState(seed).rand(900) >= 0.5}
    for model_name, expand in ("", np.array), ("Polynomial ", literal_formulas.expand_monomials):
        w = literal_formulas.run_sgd(
            expand(X), y, seed, 4, batch_size, "adagrad", literal_formulas.sigmoid
        )
        predictions[f"{model_name}Logistic Regression"] = expand(Xtest) @ w >= 0
    expected = {name: f"{100 * np.mean(p != ytest):.6g}" for name, p in predictions.items()}
    assert (
        run_script("q3", "--data", path, *build_flags(seed, trainsize, 900, batch_size)).errors
        == expected
    )


@pytest.mark.parametrize("batch_size", [1, 7, 10, 33, 103, 5000])
def test_weights_match_literal_sgd_for_any_batch_size(batch_size):
    rng = np.random.RandomState(batch_size)
    X, y = rng.randn(103, 3), (rng.rand(103) < 0.5) * 1.0
    learner = algs.LogisticRegression({"epochs": 3, "batch_size": batch_size, "seed": 0})
    learner.learn(X, y)
    expected = literal_formulas.run_sgd(X, y, 0, 3, batch_size, "adagrad", literal_formulas.sigmoid)
    assert learner.weights == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("feature_count", "degree"), [(1, 1), (1, 5), (3, 3), (7, 2), (8, 2)])
def test_polynomial_terms_contain_each_monomial_once(feature_count, degree):
    primes = np.array([[*[2, 3, 5, 7, 11, 13, 17, 19][:feature_count], 1]])
    expected = sorted(literal_formulas.expand_monomials(primes, degree)[0])
    assert sorted(algs.polynomial_terms(primes, degree)[0]) == expected


def test_polynomial_terms_do_not_overflow_integer_input():
    assert algs.polynomial_terms(np.array([[200, 1]], dtype=np.uint8), 2).max() == 40_000


def test_adagrad_does_not_update_weight_of_zero_column():
    X = np.column_stack([np.zeros(20), np.linspace(0, 1, 20), np.ones(20)])
    learner = algs.LinearRegression({"stepsize_approach": "adagrad", "seed": 1})
    learner.learn(X, X[:, 1])
    assert learner.weights[0] == 0
    assert learner.weights == pytest.approx(
        literal_formulas.run_sgd(X, X[:, 1], 1, 100, 50, "adagrad")
    )


def test_seeded_learner_does_not_advance_global_random_state():
    np.random.seed(3)
    algs.LinearRegression({"seed": 0}).learn([[1.0], [2.0]], [0, 1])
    assert np.random.rand() == np.random.RandomState(3).rand()


def test_sigmoid_and_loss_are_accurate_without_warnings_for_extreme_scores():
    z = np.array([-1000, -700, -40, -1, 0, 1, 40, 700, 1000.0])
    with np.errstate(all="raise", under="ignore"):
        results = utils.sigmoid(z), utils.dsigmoid(z), utils.logistic_loss(z, np.ones(9))
    expected = expit(z), expit(z) * expit(-z), np.logaddexp(0, -z)
    np.testing.assert_allclose(results, expected, rtol=1e-14)
    assert utils.sigmoid(0) == 0.5
    assert utils.threshold_probs([0.49, 0.5]).tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("n", "requested_sizes", "classify", "expected"),
    [
        (500, (None, None), False, (350, 150)),
        (500, (100, None), False, (100, 150)),
        (500, (450, None), False, (450, 50)),
        (500, (None, 300), False, (200, 300)),
        (100_000, (None, None), True, (5000, 5000)),
        (569, (None, None), True, (284, 285)),
    ],
)
def test_omitted_split_sizes_use_defaults_limited_to_remaining_rows(
    n, requested_sizes, classify, expected
):
    assert dataloader.resolve_split_sizes(n, *requested_sizes, classify) == expected


def test_load_grad_admission_and_splitdataset_match_literal_split():
    path = ROOT / "datasets/synthetic_admissions.csv"
    table = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    expected = literal_formulas.split_table(table, 350, 150, 1234550)
    for split in dataloader.load_grad_admission(path=path), dataloader.splitdataset(table):
        for actual_part, expected_part in zip(split, expected, strict=True):
            np.testing.assert_array_equal(
                np.column_stack(actual_part), np.column_stack(expected_part)
            )


def test_load_susy_warns_on_fallback_to_synthetic_data(monkeypatch, capsys):
    monkeypatch.setattr(dataloader, "SUSY", replace(dataloader.SUSY, real_file_name="absent.csv"))
    with pytest.warns(UserWarning, match="synthetic stand-in.*download"):
        assert [X.shape for X, _ in dataloader.load_susy()] == [(5000, 9), (5000, 9)]
    assert capsys.readouterr() == ("", "")
