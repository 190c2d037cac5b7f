"""Q2's t-test and prerequisite checks, compared with scipy."""

import numpy as np
import pytest
from scipy import stats

import utilities as utils
from script_regress_q2 import checkforPrerequisites, getPValue, skewCorrectedPValue
from tests.helpers import literal_formulas


@pytest.mark.parametrize(
    ("m", "mean_difference"), [(2, 0), (10, -0.3), (150, 0.1), (150, 5), (5000, 0.2)]
)
def test_p_value_matches_scipy_including_extreme_tail(m, mean_difference):
    learner, baseline = np.random.RandomState(m).rand(2, m) + np.array([[0], [mean_difference]])
    p = getPValue(learner, baseline)
    expected = stats.ttest_rel(baseline, learner, alternative="greater").pvalue
    assert p > 0
    assert p == pytest.approx(expected, rel=1e-9, abs=0)
    assert getPValue(baseline[:, None], list(learner)) == pytest.approx(1 - p, abs=1e-14)


def test_t_distribution_with_one_degree_of_freedom_matches_cauchy():
    t = np.array([-3, 0, 0.5])
    assert utils.cdfTStudent(t, 1) == pytest.approx(0.5 + np.arctan(t) / np.pi)
    assert utils.pdfTStudent(t, 1) == pytest.approx(1 / (np.pi * (1 + t**2)))


@pytest.mark.parametrize(("shift", "reason"), [(0, "identical"), (0.1, "differ by a constant")])
def test_constant_differences_raise_undefined_error(shift, reason):
    errors = np.random.RandomState(0).rand(20)
    with pytest.raises(ValueError, match=f"undefined.*{reason}"):
        getPValue(errors, errors + shift)


def test_q2_reports_undefined_p_value_for_constant_target(run_script, save_table):
    result = run_script(
        "q2", "--data", save_table(np.arange(40), np.full(40, 14.62)), "--exact", plots=True
    )
    assert result.get_line_after("The p-value for Polynomial Regression AdaGrad: ").startswith(
        "undefined"
    )
    assert "is rejected" not in result.stdout
    assert "nan" not in result.stdout


def capture_prerequisites_output(capsys, learner, baseline):
    """Return what `checkforPrerequisites` prints for two vectors of errors."""
    checkforPrerequisites(learner, baseline, "A", "B")
    return capsys.readouterr().out


def test_prerequisites_output_matches_sample_statistics(capsys):
    rng = np.random.RandomState(0)
    a, b = rng.randn(2, 60)
    text = capture_prerequisites_output(capsys, a, b)
    assert (
        f"mean {a.mean():.6g}, variance {a.var(ddof=1):.6g}, skewness {stats.skew(a):.6g}" in text
    )
    assert (
        "differences: W = {:.3g}, p = {:.3g}, passes as normal".format(*stats.shapiro(b - a))
        in text
    )
    assert "neither departs clearly from normal, and their variances are similar" in text
    assert "the test is reasonable" in text
    text = capture_prerequisites_output(capsys, a, np.exp(2 * b))
    assert "one is not normal, and their variances are not similar" in text
    assert "is rough" in text


@pytest.mark.parametrize(
    ("ratio", "expected_phrase"), [(1.95, "are similar"), (2.05, "are not"), (1 / 2.05, "are not")]
)
def test_variances_are_reported_similar_within_factor_of_two(capsys, ratio, expected_phrase):
    a, b = stats.zscore(np.random.RandomState(0).randn(2, 60), axis=1)
    assert f"their variances {expected_phrase}" in capture_prerequisites_output(
        capsys, a, b * ratio**0.5
    )


@pytest.mark.parametrize(
    ("min_p_value", "max_p_value", "expected_phrase"),
    [(0.04, 0.05, "not normal"), (0.05, 0.06, "passes as normal")],
)
def test_normality_threshold_is_shapiro_wilk_p_of_five_percent(
    capsys, min_p_value, max_p_value, expected_phrase
):
    samples = np.random.RandomState(0).randn(1000, 30)
    a = next(
        sample for sample in samples if min_p_value < stats.shapiro(sample).pvalue < max_p_value
    )
    expected = "for A: W = {:.3g}, p = {:.3g}, {}\n".format(*stats.shapiro(a), expected_phrase)
    assert expected in capture_prerequisites_output(capsys, a, samples[0])


def test_confidence_interval_and_exact_learner_p_value_match_scipy(run_script):
    result = run_script("q2", "--num_epochs", 4, "--exact")
    scipy_result = stats.ttest_rel(*literal_formulas.compute_q2_errors(epochs=4).values())
    assert (
        result.get_line_after("Paired t-test: ")
        == f"t = {scipy_result.statistic:.6g}, 149 degrees of freedom"
    )
    interval = "{:.6g} to {:.6g}".format(*scipy_result.confidence_interval(0.95))
    assert result.get_line_after("95% interval of the mean difference: ") == interval
    p = stats.ttest_rel(
        *literal_formulas.compute_q2_errors().values(), alternative="greater"
    ).pvalue
    assert result.get_line_after("The p-value for Polynomial Regression Exact: ") == f"{p:.6g}"


def test_prerequisites_are_inconclusive_for_three_test_rows(run_script):
    result = run_script("q2", "--testsize", 3, "--num_epochs", 2)
    assert "too few to tell" in result.get_line_after("The paired test needs")


@pytest.mark.parametrize("sign", [1, -1])
def test_hall_correction_keeps_type_one_error_rate_on_skewed_samples(sign):
    rng = np.random.RandomState(0)
    samples = sign * (rng.chisquare(1, (2500, 60)) - 1)  # skewed, with a mean of 0
    uncorrected_rate = np.mean(
        stats.ttest_1samp(samples, 0, axis=1, alternative="greater").pvalue < 0.05
    )
    corrected_rate = np.mean([skewCorrectedPValue(d) < 0.05 for d in samples])
    assert abs(corrected_rate - 0.05) < 0.017 < abs(uncorrected_rate - 0.05)


def test_shapiro_wilk_reports_constant_too_small_and_too_large_samples(capsys):
    assert "not testable (constant" in capture_prerequisites_output(
        capsys, np.full(1000, 14.62), np.arange(1000)
    )
    assert "not testable (fewer than 3" in capture_prerequisites_output(capsys, [1, 2], [2, 5])
    text = capture_prerequisites_output(capsys, *np.random.RandomState(0).rand(2, 5001))
    assert "approximate above 5000" in text
    assert "rule of thumb" in text


def test_runs_flag_aggregates_single_runs_with_corrected_t_test(run_script):
    common_flags = ["--num_epochs", 5, "--trainsize", 200, "--testsize", 100]
    single_run_errors = [
        run_script("q2", *common_flags, "--seednumber", seed).errors for seed in range(8, 13)
    ]
    errors = np.array([[float(value) for value in run.values()] for run in single_run_errors])
    result = run_script("q2", *common_flags, "--seednumber", 8, "--runs", 5)
    for column, text in zip(errors.T, result.errors.values(), strict=True):
        expected_standard_error = np.sqrt((1 / 5 + 100 / 200) * column.var(ddof=1))
        mean, _, standard_error, range_text = text.split(maxsplit=3)
        assert [float(mean), float(standard_error)] == pytest.approx(
            [column.mean(), expected_standard_error], 1e-4
        )
        assert range_text == f"(min {column.min():.6g}, max {column.max():.6g}, 5 runs)"
    d = (errors[:, 0] - errors[:, 1]) / 100
    t = d.mean() / np.sqrt((1 / 5 + 100 / 200) * d.var(ddof=1))
    p = float(result.get_line_after("The p-value for Polynomial Regression AdaGrad: "))
    assert p == pytest.approx(stats.t.sf(t, 4), rel=1e-3)


def test_p_value_threshold_flag_sets_rejection_threshold(run_script):
    assert (
        "not rejected at threshold 1e-30\n" in run_script("q2", "--pvalueThreshold", 1e-30).stdout
    )
