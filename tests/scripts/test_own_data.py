"""The scripts on user-supplied data, and their input validation and size limits."""

import numpy as np
import pytest

import algorithms as algs
import dataloader
from tests.helpers.processes import ROOT, SCRIPTS


@pytest.mark.parametrize("name", ["winequality-red.csv", "ex1data2.txt", "Advertising.csv"])
def test_regressors_outperform_mean_predictor_on_sample_datasets(run_script, find_real_file, name):
    errors = run_script("q1", "--data", find_real_file(name)).errors
    mean_predictor_error, _, *learner_errors = map(float, errors.values())
    assert len(learner_errors) == 4
    assert max(learner_errors) < mean_predictor_error
    assert "Warning" not in run_script("q2", "--data", find_real_file(name)).stderr
    assert "Best lambda" in run_script("p2", "--data", find_real_file(name)).stdout


def test_classifiers_have_under_ten_percent_error_on_sample_dataset(run_script, find_real_file):
    result = run_script("q3", "--data", find_real_file("wisc_bc_data.csv"), "--target", "diagnosis")
    assert max(list(map(float, result.errors.values()))[1:]) < 10
    assert "label M is class 1" in result.stderr


def make_regression_data(row_count=100):
    """Return two uniform features and a noisy linear target."""
    rng = np.random.RandomState(0)
    X = rng.rand(row_count, 2)
    return X, X @ [1, 2] + 0.1 * rng.randn(row_count)


@pytest.mark.parametrize(("scale", "shift"), [(1e5, 3e5), (1e-4, 0.5), (2, -1e6)])
def test_errors_scale_with_square_of_target_scale(run_script, save_table, scale, shift):
    X, y = make_regression_data()
    original_errors = run_script("q1", "--data", save_table(X, y)).errors
    scaled_errors = run_script("q1", "--data", save_table(X, scale * y + shift)).errors
    for name, error in original_errors.items():
        assert float(scaled_errors[name]) == pytest.approx(scale**2 * float(error), rel=2e-5)


@pytest.mark.parametrize(
    ("y", "is_unchanged"),
    [([0.2, 0.3], True), ([0, 1], True), ([0.5, 0.59], False), ([0, 1.1], False)],
)
def test_target_scaler_skips_only_well_spread_targets_in_unit_interval(y, is_unchanged):
    transformed = dataloader.fit_target_scaler(np.array(y)).transform(np.array(y))
    assert list(transformed) == (y if is_unchanged else [0, 1])


@pytest.mark.parametrize("scaling", dataloader.SCALINGS)
def test_feature_scaler_ignores_test_rows_and_keeps_constant_column_constant(scaling):
    X, y = make_regression_data(1500)
    X[:, 1] = 14.62
    (Xtrain, _), _ = dataloader.splitdataset((X, y), 1000, 500, 3, scaling)
    assert set(Xtrain[:, 1]) == {{"maxabs": 1, "none": 14.62}.get(scaling, 0)}
    X[np.random.RandomState(3).permutation(1500)[1000:]] *= 50
    np.testing.assert_array_equal(
        dataloader.splitdataset((X, y), 1000, 500, 3, scaling)[0][0], Xtrain
    )


def test_target_scaler_ignores_test_rows():
    X, y = make_regression_data()
    train, test = np.split(np.random.RandomState(3).permutation(100), [70])
    y[test] *= 50
    scaled = dataloader.splitdataset((X, y), seed=3).target_scaler.transform(y[train])
    assert (scaled.min(), scaled.max()) == (0, 1)


def test_slow_convergence_note_appears_only_for_user_data(run_script, save_table):
    X, y = make_regression_data(300)
    assert "the limit here" not in run_script("q1", "--data", save_table(X, y)).stderr
    assert "the limit here" not in run_script("q1", "--num_epochs", 1).stderr
    collinear_features = np.column_stack([X[:, 0], X[:, 0] + 0.01 * X[:, 1]])
    result = run_script("q1", "--data", save_table(collinear_features, y), "--exact")
    exact_error = result.errors["Linear Regression Exact"]
    assert (
        result.stderr.count(f"least squares on the same rows is {exact_error}. So the limit here")
        == 2
    )


def test_p4_reports_missing_minimum_only_for_separable_classes(run_script, save_table):
    X, y = make_regression_data(200)
    separable_feature = np.sign(X[:, 0] - 0.5) + X[:, 1] / 9
    flags = "--alpha", 1, "--iterations", 300
    assert (
        "no minimum"
        in run_script(
            "p4", "--data", save_table(separable_feature, separable_feature > 0), *flags
        ).stderr
    )
    assert (
        "no minimum" not in run_script("p4", "--data", save_table(X[:, 0], y > 1.5), *flags).stderr
    )


def test_p2_prints_risk_of_best_lambda_once(run_script, save_table):
    rng = np.random.RandomState(0)
    X = rng.randn(60, 20)
    for noise in 0, 3:
        result = run_script("p2", "--data", save_table(X, X.sum(axis=1) + noise * rng.randn(60)))
        best = result.get_line_after("Best lambda: ")
        assert (float(best) % 100 > 0, result.stdout.count(f"Lambda {best}: ")) == (noise > 0, 1)


def test_sgd_converges_on_feature_with_small_relative_range(run_script, save_table):
    X, y = make_regression_data(300)
    errors = run_script(
        "q1", "--data", save_table(2000 + 20 * X[:, 0], X[:, 1], y), "--exact"
    ).errors
    exact_error = float(errors["Linear Regression Exact"])
    assert all(float(error) < 2 * exact_error for error in list(errors.values())[2:])


@pytest.mark.parametrize(
    ("feature_count", "max_mean_squared_norm"), [(1, None), (8, 2), (40, (300 / 861) ** 0.5)]
)
def test_auto_scaling_matches_literal_formula(feature_count, max_mean_squared_norm):
    table = np.random.RandomState(0).uniform(70, 80, (400, feature_count + 1))
    X = table[np.random.RandomState(3).permutation(400)[:300], :-1]
    expected = (X - X.mean(axis=0)) / np.abs(X - X.mean(axis=0)).max(axis=0)
    if max_mean_squared_norm:
        expected *= np.sqrt(max_mean_squared_norm / np.mean([row @ row for row in expected]))
    assert dataloader.splitdataset(table, 300, seed=3)[0][0][:, :-1] == pytest.approx(expected)


def test_sgd_approaches_exact_error_on_feature_with_large_offset(run_script, save_table):
    rng = np.random.RandomState(0)
    x = rng.uniform(70, 80, 500)
    result = run_script("q1", "--data", save_table(x, x - 70 + 0.1 * rng.randn(500)), "--exact")
    exact_error = float(result.errors["Linear Regression Exact"])
    assert all(float(error) < 1.1 * exact_error for error in list(result.errors.values())[2:])
    assert "Scaling: centred" in result.stderr


def test_course_dataset_is_detected_by_values_and_uses_maxabs(run_script, save_table):
    rows = np.loadtxt(ROOT / "datasets/synthetic_admissions.csv", delimiter=",", skiprows=1)[:, 1:]
    resaved = rows[::-1, [2, 0, 1, 4, 5, 7]].astype(np.float32)
    assert dataloader.splitdataset(resaved)[0][0].min() >= 0
    assert dataloader.splitdataset(rows[1:])[0][0].min() >= 0
    assert (
        "maxabs, as in the course"
        in run_script("q1", "--data", save_table(resaved), "--num_epochs", 1).stderr
    )
    X, y = make_regression_data(260)
    result_by_file_name = run_script(
        "q3", "--data", save_table(X, y > 1.5, name="susysubset.csv"), "--num_epochs", 1
    )
    assert "Scaling: centred" in result_by_file_name.stderr


def test_resampled_susy_rows_are_detected_as_course_dataset(find_real_file):
    sample = np.loadtxt(find_real_file("susy_sample.csv"), delimiter=",")
    rows = sample[np.random.RandomState(0).randint(5000, size=100_000)]
    assert not dataloader.splitdataset(rows).scaler.shift.any()
    assert dataloader.splitdataset(np.random.RandomState(0).randn(100_000, 9)).scaler.shift.any()


@pytest.mark.parametrize(
    ("flags", "expected_batch_size"),
    [([51], 34), ([100], 50), ([125], 50), ([103], 41), ([103, "--batch_size", 50], 50)],
)
def test_default_batch_size_leaves_last_batch_at_least_half_full(
    run_script, save_table, flags, expected_batch_size
):
    result = run_script(
        "q1",
        "--data",
        save_table(*make_regression_data(200)),
        "--num_epochs",
        1,
        "--trainsize",
        *flags,
    )
    assert f"'batch_size': {expected_batch_size}}}" in result.stdout


def test_classifier_equal_to_majority_baseline_prints_warning(run_script, save_table):
    labels = np.arange(200) % 10 == 0
    assert (
        "only equals always" in run_script("q3", "--data", save_table(np.ones(200), labels)).stderr
    )


@pytest.mark.parametrize("outlier", [1e6, 1e40])
def test_p1_reports_outlier_location_and_completes(run_script, save_table, outlier):
    X, y = make_regression_data(300)
    row = np.random.RandomState(44).permutation(300)[0]  # a test row
    X[row, 0] = outlier
    result = run_script("p1", "--data", save_table(X[:, 0], y, header="x,y"), plots=True)
    assert f"line {row + 2}, column 1 (x): {outlier:.15g} is over" in result.stderr
    assert result.get_line_after("Hold-out degree 30: ").endswith("too large to compute")
    assert "Best degree" in result.stdout
    assert "--scaling" not in result.stderr


@pytest.mark.parametrize("scaling", dataloader.SCALINGS)
@pytest.mark.parametrize("degree", [2, 4])
def test_exact_solver_matches_numpy_polynomial_fit_on_timestamps(
    run_script, save_table, scaling, degree
):
    seconds = np.random.RandomState(0).randint(3600, size=200)
    y = np.sin(seconds / 500)
    flags = ["--scaling", scaling, "--degree", degree, "--exact", "--num_epochs", 1]
    flags += ["--seednumber", 1, "--data", save_table(1.7e9 + seconds, y)]
    train, test = np.split(np.random.RandomState(1).permutation(200), [140])
    residuals = (
        np.polynomial.Polynomial.fit(seconds[train], y[train], degree)(seconds[test]) - y[test]
    )
    assert (
        run_script("q1", *flags).errors["Polynomial Regression Exact"]
        == f"{residuals @ residuals:.6g}"
    )


def test_adagrad_step_is_negligible_for_rounding_error_gradient():
    assert abs(algs.AdaGrad(1).step(np.array([1e-18]))) < 1e-5


def test_sgd_on_categorical_features_approaches_one_hot_least_squares_error(
    run_script, find_real_file
):
    errors = run_script("q1", "--data", find_real_file("insurance.csv")).errors
    assert float(errors["Linear Regression Heuristic"]) < 0.27 * float(errors["Mean Predictor"])
    assert float(errors["Linear Regression AdaGrad"]) < 0.3 * float(errors["Mean Predictor"])


def test_single_class_training_set_is_rejected(run_script, save_table):
    result = run_script(
        "q3", "--data", save_table(np.arange(50), np.arange(50) == 7), "--trainsize", 2, status=2
    )
    assert "hold only one class" in result.stderr


def test_printed_weights_and_scaling_reproduce_target(run_script, save_table):
    X, _ = make_regression_data()
    X += [0, 100]
    path = save_table(X, 7 + 3 * X[:, 0] * X[:, 1] - X[:, 0] ** 3, header="a,b,y")
    result = run_script(
        "q1", "--data", path, "--exact", "--weights", "--degree", 3, "--num_epochs", 1
    )
    assert "'batch_size': 46, 'degree': 3}" in result.stdout
    scaled = {
        name: eval(result.get_line_after(f"  {label}: "), {"x": x})
        for name, label, x in [("a", "a", 0.3), ("b", "b", 100.6), ("y", "the target, y", 97.513)]
    }
    lines = result.stdout.split("Weights for Polynomial Regression Exact:\n")[1].splitlines()
    formula = "+".join(line.replace(":", "*").replace("^", "**") for line in lines)
    assert len(lines) == 10
    assert eval(formula, {"constant": 1, **scaled}) == pytest.approx(scaled["y"], abs=1e-4)


def test_split_prepare_reproduces_scaled_training_rows():
    X, y = make_regression_data()
    split = dataloader.splitdataset((np.add(X, [0, 2000]), y > 1.5), seed=3)
    (Xtrain, ytrain), _ = split
    rows = np.random.RandomState(3).permutation(100)[:70]
    assert split.prepare((np.add(X, [0, 2000]))[rows]).tolist() == Xtrain.tolist()
    for learner in algs.LogisticRegression(), algs.BatchLogisticRegression():
        learner.learn(Xtrain, ytrain)
        expected = 1 / (1 + np.exp(-Xtrain @ learner.weights))
        assert learner.predict_proba(Xtrain) == pytest.approx(expected)


def test_fingerprint_depends_on_values_and_not_on_file_format(run_script, save_table, tmp_path):
    X, y = make_regression_data()
    path = save_table(X, y)
    expected_output = run_script("q1", "--data", path).stdout
    european_csv = "\ufeffa;b;é\r\n" + path.read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "other.csv").write_bytes(european_csv.encode())
    assert run_script("q1", "--data", "other.csv").stdout == expected_output
    y[50] += 1e-12
    assert (
        run_script("q1", "--data", save_table(X, y)).stdout.splitlines()[0]
        != expected_output.splitlines()[0]
    )


def test_learner_worse_than_constant_baseline_prints_warning(run_script, save_table):
    X, y = make_regression_data()
    path = save_table(1000 * X, y)
    assert "Warning" not in run_script("q1", "--data", path).stderr
    stderr = run_script("q1", "--data", path, "--scaling", "none", "--num_epochs", 1).stderr
    assert "loses to always predicting the training mean" in stderr
    assert "Try" not in stderr
    assert "majority class" in run_script("p4", "--init", "random", "--iterations", 1).stderr


@pytest.mark.parametrize("question", ["q1", "q2", "p1", "p2"])
def test_overflow_exits_with_error_and_prints_no_nan_or_inf(run_script, save_table, question):
    X, y = make_regression_data()
    result = run_script(question, "--data", save_table(X[:, 0], 1e200 * y), status=2)
    assert "overflowed" in result.stderr
    assert "nan" not in result.stdout
    assert "inf" not in result.stdout


@pytest.mark.parametrize(
    ("question", "flags", "message"),
    [
        ("q1", ["--trainsize", 400, "--testsize", 200], "need 600 rows, but the data has 500"),
        ("q1", ["--trainsize", 500], "the data has 500"),
        ("q1", ["--batch_size", 0], "at least 1"),
        ("q1", ["--seednumber", 2**32 - 1, "--runs", 2], "last seed"),
        ("q1", ["--data", "absent.csv"], "cannot read absent.csv"),
        ("q2", ["--testsize", 1], "testsize must be"),
        ("q2", ["--pvalueThreshold", 5], "between 0 and 1"),
        ("p1", ["--folds", 501], "501 folds cannot work on 500 rows"),
        ("p1", ["--data", ROOT / "datasets/synthetic_admissions.csv"], "--drop"),
        ("p2", ["--max_lambda", 10**9], "limit is 4 GiB"),
        ("p4", ["--iterations", 10**9], "limit is 4 GiB"),
        ("p4", ["--alpha", "nan"], "above 0"),
    ],
)
def test_invalid_flags_are_rejected_before_any_output(run_script, question, flags, message):
    result = run_script(question, *flags, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_oversized_polynomial_expansion_is_rejected_before_any_output(run_script, save_table):
    result = run_script("q1", "--data", save_table(np.full((200, 3001), 7)), status=2)
    assert "4,504,501 terms" in result.stderr
    assert result.stdout == ""


def test_oversized_basis_or_exact_solve_is_rejected_before_any_output(run_script, save_table):
    long_table = save_table(np.arange(30_000), np.arange(30_000), name="long.csv")
    wide_table = save_table(np.full((2000, 501), 7), name="wide.csv")
    for question, flags in (
        ("p1", [long_table, "--degrees", 15_000]),
        ("q1", [wide_table, "--exact"]),
    ):
        result = run_script(question, "--data", *flags, status=2)
        assert "limit is 4 GiB" in result.stderr
        assert result.stdout == ""


def test_real_file_takes_precedence_over_synthetic_dataset(run_script, save_table):
    fallback_result = run_script("q1")
    assert fallback_result.stdout.startswith("Data: synthetic stand-in, 500 rows")
    assert "download" in fallback_result.stderr
    save_table(*make_regression_data(), name=dataloader.ADMISSIONS.real_file_name)
    assert run_script("q1").stdout.startswith("Data: 100 rows")
    assert run_script("q1", "--standin").stdout == fallback_result.stdout


@pytest.mark.parametrize("question", SCRIPTS)
def test_unwritable_plot_directory_exits_with_error_after_complete_output(
    run_script, tmp_path, question
):
    (tmp_path / "file").touch()
    flags = {"p4": ["--iterations", 20], "q3": ["--num_epochs", 2]}.get(question, [])
    result = run_script(question, *flags, "--plot_dir", "file/plots", plots=True, status=2)
    assert "--plot_dir" in result.stderr
    assert result.stdout == run_script(question, *flags).stdout
