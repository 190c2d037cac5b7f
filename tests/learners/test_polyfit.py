"""Tests P1 against certified values, high-precision arithmetic and scikit-learn."""

import re

import mpmath
import numpy as np
import pytest
from sklearn.model_selection import KFold, train_test_split

import dataloader
from script_polyfit_p1 import fit


def count_correct_digits(weights, certified):
    return -np.log10(np.abs(weights / certified - 1).max() + 1e-17)


@pytest.mark.parametrize(
    ("name", "min_digits"), [("Filip", 12), ("Norris", 8), ("Pontius", 8), ("Wampler1", 8)]
)
def test_weights_match_nist_certified_coefficients(find_real_file, name, min_digits):
    lines = find_real_file(f"{name}.dat").read_text().splitlines()
    certified = [float(line.split()[1]) for line in lines[30:60] if re.match(r"\s*B\d", line)]
    y, x = np.loadtxt(lines[60:]).T
    assert count_correct_digits(fit(x, y, len(certified) - 1).weights, certified) >= min_digits


def test_weights_have_seven_correct_digits_with_large_residuals():
    # A sixth difference is orthogonal to every quintic, so the true coefficients are all 1.
    x = np.arange(21.0)
    residuals = 1e6 * np.tile([1, -6, 15, -20, 15, -6, 1], 3)
    assert count_correct_digits(fit(x, np.polyval(np.ones(6), x) + residuals, 5).weights, 1) >= 7


@pytest.mark.parametrize("distribution", ["uniform", "lognormal", "standard_cauchy"])
def test_degree_20_predictions_match_300_digit_arithmetic(distribution):
    rng = np.random.RandomState(0)
    x, y = 1000 + getattr(rng, distribution)(size=60), rng.randn(60)
    with mpmath.workdps(300):
        A = mpmath.matrix([[mpmath.mpf(v) ** k for k in range(21)] for v in x])
        fitted = A * mpmath.lu_solve(A.T * A, A.T * mpmath.matrix(y))
    learner = fit(x, y, 20)
    assert learner.predict(x) == pytest.approx([float(v) for v in fitted], abs=1e-9)
    risks = [np.mean((fit(x, y, degree).predict(x) - y) ** 2) for degree in range(21)]
    assert (np.diff(risks) <= 1e-14).all()


@pytest.mark.parametrize("n", [7, 100, 101, 500])
@pytest.mark.parametrize(("seed", "fold_count"), [(44, 2), (0, 3), (9, 7)])
def test_holdout_split_and_folds_match_scikit_learn(n, seed, fold_count):
    expected = train_test_split(np.arange(n), test_size=0.33, random_state=seed)
    assert list(map(list, dataloader.holdout_split(n, seed))) == list(map(list, expected))
    expected = KFold(fold_count, shuffle=True, random_state=seed).split(np.arange(n))
    for actual_fold, expected_fold in zip(
        dataloader.KFold(n, fold_count, seed), expected, strict=True
    ):
        assert list(map(list, actual_fold)) == list(map(list, expected_fold))


def test_risks_and_selected_degrees_match_literal_cross_validation(run_script, save_table):
    rng = np.random.RandomState(5)
    x = rng.uniform(-1, 1, 80)
    y = np.sin(3 * x) + 0.2 * rng.randn(80)
    folds = list(KFold(3, shuffle=True, random_state=2).split(x))
    result = run_script(
        "p1", "--data", save_table(x, y), "--folds", 3, "--seednumber", 2, "--max_degree", 7
    )
    risks, standard_errors = [], []
    for degree in range(8):
        fold_risks, validation_losses = [], []
        for train, validation in folds:
            losses = (np.polyval(np.polyfit(x[train], y[train], degree), x) - y) ** 2 / 2
            fold_risks.append([losses[train].mean(), losses[validation].mean()])
            validation_losses.extend(losses[validation])
        train_risk, validation_risk = np.mean(fold_risks, axis=0)
        expected = f"train risk {train_risk:.6g}, validation risk {validation_risk:.6g}"
        assert result.get_line_after(f"Degree {degree}: ") == expected
        risks.append(validation_risk)
        standard_errors.append(np.std(validation_losses, ddof=1) / np.sqrt(80))
    best_degree = np.argmin(risks)
    simplest_degree = np.argmax(risks <= risks[best_degree] + standard_errors[best_degree])
    assert result.get_line_after("Best degree: ") == str(best_degree)
    assert result.get_line_after("Simplest degree within one standard error: ") == str(
        simplest_degree
    )


def test_cross_validation_selects_degree_three_for_noise_free_cubic(run_script, save_table):
    x = np.random.RandomState(0).uniform(-40, 90, 200)
    result = run_script("p1", "--data", save_table(x, 2 - x + 0.3 * x**3), plots=True)
    assert "Degree 9: train risk 0, validation risk 0\n" in result.stdout
    assert result.stdout.endswith("Best degree: 3\nSimplest degree within one standard error: 3\n")


@pytest.mark.parametrize("offset", [1.7e12, -3e9])
def test_risks_are_invariant_to_large_target_offset(run_script, save_table, offset):
    x = np.arange(300.0)
    y = np.round(1000 * x + x**2 + 50 * np.random.RandomState(0).randn(300))
    risks = [
        re.findall(r"risk ([\d.e+]+)", run_script("p1", "--data", save_table(x, target)).stdout)
        for target in (y, y + offset)
    ]
    assert list(map(float, risks[1])) == pytest.approx(list(map(float, risks[0])), rel=2e-5)
    result = run_script("p1", "--data", save_table(x, offset + x**3 / 7))
    assert result.get_line_after("Best degree: ") == "3"


def test_underdetermined_degree_is_rejected_if_explicit_and_lowered_if_default(
    run_script, save_table
):
    path = save_table(np.arange(100) % 6, np.arange(100))
    for flag in "--degrees", "--max_degree":
        result = run_script("p1", "--data", path, flag, 6, status=2)
        assert f"{flag}: degree 6 needs 7 distinct" in result.stderr
        assert result.stdout == ""
    result = run_script("p1", "--data", path)
    assert "--degrees is shortened to 4 5" in result.stderr
    assert "--max_degree is shortened to 5" in result.stderr
    assert "Degree 5" in result.stdout
