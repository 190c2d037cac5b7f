"""Q2: a paired t-test of whether polynomial regression has a lower error than linear regression."""

import contextlib
from argparse import Namespace
from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy
from numpy.typing import ArrayLike

import algorithms as algs
import dataloader
import utilities as utils
from MLCourse import checks, console, diagnostics, figures, flags, plotfcns, shapes
from MLCourse.comparison import Comparison, Learners
from MLCourse.console import number, say
from MLCourse.datatypes import Dataset
from MLCourse.monitoring import LearnerResults, MonitoredLearner
from MLCourse.solution import exact, normality, weights
from utilities import Array

BASELINE_NAME = "Linear Regression AdaGrad"
LEARNER_NAME = "Polynomial Regression AdaGrad"
# On a smaller sample, a normality test has too little power for a pass to be informative.
MIN_SAMPLE_SIZE = 30


def state_hypotheses() -> None:
    # Part 2a: print the null and the alternative hypothesis.
    say("mu1 is the expected squared error of linear regression, mu2 of polynomial regression")
    say("H0: mu1 = mu2")
    say("H1: mu1 > mu2")


def checkforPrerequisites(
    errorLearner: ArrayLike, errorBaseLine: ArrayLike, learnerName: str, baseLearnerName: str
) -> None:
    # Part 2b: print whether the errors meet the conditions of the t-test. The script draws their
    # histograms for you.
    learner, baseline = checks.error_pairs(errorLearner, errorBaseLine)
    d = diagnostics.differences(learner, baseline)
    samples = [(baseLearnerName, baseline), (learnerName, learner), ("the paired differences", d)]
    for name, values in samples:
        say(f"Summary for {name}: {normality.format_moments(values)}")

    baseline_variance = normality.compute_variance(baseline)
    learner_variance = normality.compute_variance(learner)
    ratio = number(baseline_variance / learner_variance) if learner_variance else "undefined"
    say(f"Variance ratio, {baseLearnerName} to {learnerName}: {ratio}")
    has_similar_variances = max(baseline_variance, learner_variance) <= 2 * min(
        baseline_variance, learner_variance
    )

    normality_results = []
    for name, values in samples:
        is_normal, description = normality.run_shapiro_wilk(values)
        say(f"Shapiro-Wilk for {name}: {description}")
        normality_results.append(is_normal)

    conclusion = _describe_handout_conditions(normality_results[:2], has_similar_variances, len(d))
    say(f"The handout asks for two normal distributions: {conclusion}")
    conclusion = _describe_paired_test_condition(d, normality_results[2])
    say(f"The paired test needs only a near-normal mean difference: {conclusion}")


def _describe_handout_conditions(
    normality_results: list[bool | None], has_similar_variances: bool, m: int
) -> str:
    """Describe whether two samples of m errors are normal and have similar variances.

    `normality_results` has the Shapiro-Wilk result of each sample, or None if it is not testable.
    """
    if None in normality_results:
        conclusion = "that cannot be tested here"
    elif not any(normality_results):
        conclusion = "neither is normal"
    elif not all(normality_results):
        conclusion = "one is not normal"
    elif m < MIN_SAMPLE_SIZE:
        conclusion = f"{m} values are too few to tell"
    else:
        conclusion = "neither departs clearly from normal"
    similarity = "similar" if has_similar_variances else "not similar"
    return f"{conclusion}, and their variances are {similarity}"


def _describe_paired_test_condition(d: Array, is_normal: bool | None) -> str:
    """Describe whether the mean of the differences d is approximately normal.

    `is_normal` is the Shapiro-Wilk result of d, or None if d is not testable.
    """
    m, skew = len(d), normality.compute_skewness(d)
    if is_normal is None or skew is None:
        return "that cannot be tested here"
    if is_normal and m < MIN_SAMPLE_SIZE:
        return f"{m} differences are too few to tell, so the p-value rests on that assumption"
    if is_normal:
        return "the differences do not depart clearly from normal, so the test is reasonable"
    # By the central limit theorem a mean is approximately normal; skewed values need a larger m.
    required_size = max(MIN_SAMPLE_SIZE, int(np.ceil(25 * skew**2)))
    rule = f"the {required_size} that Cochran's rule of thumb asks for at their skewness"
    if m >= required_size:
        return f"the differences are not normal, but {m} reach {rule}, so it probably holds"
    return f"the differences are not normal, and {m} are fewer than {rule}, so the p-value is rough"


def compute_t_statistic(d: Array, overlap: float = 0.0) -> float:
    """Return mean(d) / (s / sqrt(m)) for m differences d. See standard_error for `overlap`."""
    diagnostics.require_spread(d)
    return float(d.mean() / utils.standard_error(d, overlap))


def compute_upper_tail(t: float, pair_count: int) -> float:
    """Return P(T >= t) with `pair_count` - 1 degrees of freedom."""
    # P(T >= t) = P(T <= -t). Computed as 1 - cdf(t), a small p would be lost to cancellation.
    return float(utils.cdfTStudent(-t, pair_count - 1))


def getPValue(errorLearner: ArrayLike, errorBaseLine: ArrayLike) -> float:
    """Return the p-value. Raise ValueError if the errors are identical or differ by a constant."""
    # Part 2c: the p-value of the one-tailed paired t-test that the learner beats the baseline.
    learner, baseline = checks.error_pairs(errorLearner, errorBaseLine)
    d = diagnostics.differences(learner, baseline)  # baseline - learner, for each test row
    return compute_upper_tail(compute_t_statistic(d), len(d))


tDistPValue = getPValue  # the handout uses one name, and the course's starter code the other


def skewCorrectedPValue(d: Array) -> float:  # noqa: N802  # named to match getPValue
    """Return the p-value of the same test after Hall's (1992) skewness correction of t."""
    m, u, gamma = len(d), d.mean() / d.std(ddof=1), normality.compute_skewness(d) or 0.0
    corrected_u = u + gamma * u**2 / 3 + gamma**2 * u**3 / 27 + gamma / (6 * m)
    return compute_upper_tail(np.sqrt(m) * corrected_u, m)


def report_statistics(learner: Array, baseline: Array, overlap: float) -> None:
    """Print t, the 95% confidence interval and Hall's p-value for the two arrays of errors."""
    d = diagnostics.differences(learner, baseline)
    test_name = "Corrected resampled t-test (Nadeau and Bengio)" if overlap else "Paired t-test"
    t = compute_t_statistic(d, overlap)
    say(f"{test_name}: t = {number(t)}, {len(d) - 1} degrees of freedom")
    margin = scipy.stats.t.ppf(0.975, len(d) - 1) * utils.standard_error(d, overlap)
    low, high = number(d.mean() - margin), number(d.mean() + margin)
    say(f"95% interval of the mean difference: {low} to {high}")
    if not overlap:  # Hall's correction is for independent differences
        p = number(skewCorrectedPValue(d), ".3g")
        say(f"Skewness-corrected p-value (Hall), one-tailed: {p}")


def report_p_value(learner_name: str, baseline_name: str, comparison: Comparison) -> float | None:
    """Report and return the p-value for two learners of `comparison`, or None if undefined."""
    results, label = comparison.results, f"The p-value for {learner_name}"
    learner, baseline = results.paired_errors[learner_name], results.paired_errors[baseline_name]
    try:
        [p] = shapes.vector(getPValue(learner, baseline), "getPValue", 1)
        # With --runs the pairs are runs that share rows, so t needs a larger standard error.
        if comparison.overlap:
            t = compute_t_statistic(baseline - learner, comparison.overlap)
            p = compute_upper_tail(t, len(learner))
    except checks.InputError:
        raise
    except ValueError as error:
        results.report(label, f"undefined ({error})")
        diagnostics.report_unexpected_error(error, learner, baseline)
        return None
    checks.check_result("getPValue", p)
    results.report(label, p)
    return p


def define_learners(args: Namespace) -> Learners:
    """Return the class and the parameters of each learner, by name."""
    sgd_params = {"num_epochs": args.num_epochs, "batch_size": args.batch_size}
    adagrad = {"stepsize_approach": "adagrad", **sgd_params}
    return {
        BASELINE_NAME: (algs.LinearRegression, adagrad),
        LEARNER_NAME: (algs.PolynomialRegression, flags.add_degree_parameter(adagrad, args)),
    }


def run_experiment(data: Dataset, learners: Learners, args: Namespace) -> LearnerResults:
    """Split the data, and then train each learner and measure its error on each test row."""
    split = dataloader.split_dataset_from_flags(data, args)
    (Xtrain, ytrain), (Xtest, ytest) = split  # X is scaled, and ends with the ones column
    results = LearnerResults()
    for name, (learner_class, params) in learners.items():
        say(f"Running learner = {name} on parameters {params}")
        np.random.seed(args.seednumber)
        # MonitoredLearner scales the target for the learner, and records its loss curve.
        learner = MonitoredLearner(name, learner_class(dict(params)), split, args)
        learner.learn(Xtrain, ytrain)
        row_errors = utils.squared_errors(learner.predict(Xtest), ytest)
        results.report_error(learner, row_errors.sum(), row_errors)  # prints "Error for ..."
    return results


def main(argv: Sequence[str] = ()) -> LearnerResults:
    parser = flags.SGDArgumentParser(
        __doc__, "q2", seed=123455, epochs=200, batch_size=50, min_testsize=2
    )
    level_type = flags.make_argument_type(float, ("between 0 and 1", lambda p: 0 < p < 1))
    parser.add_number_flag("--pvalueThreshold", level_type, 0.05, "the first significance level")
    args = parser.parse_flags(argv)
    data = dataloader.load_dataset_from_flags(dataloader.ADMISSIONS, args)
    comparison = Comparison(data, args)

    # In the starter, each of these blocks is skipped until its part is written.
    with console.skip_if_not_written():
        state_hypotheses()

    # This calls run_experiment once or, if flags ask for it, with several seeds.
    results = comparison.run(run_experiment, define_learners)
    if len(results.paired_errors) < 2:
        say("Parts 2b and 2c need the errors of both learners")
        return results
    baseline, learner = results.paired_errors[BASELINE_NAME], results.paired_errors[LEARNER_NAME]

    with console.skip_if_not_written():
        checkforPrerequisites(learner, baseline, LEARNER_NAME, BASELINE_NAME)

    # If the test is undefined, report_p_value prints the reason.
    with contextlib.suppress(diagnostics.Undefined):
        report_statistics(learner, baseline, comparison.overlap)
    with console.skip_if_not_written():
        p = report_p_value(LEARNER_NAME, BASELINE_NAME, comparison)
        for level in dict.fromkeys([args.pvalueThreshold, 0.01]):  # each level once
            outcome = "rejected" if p is not None and p < level else "not rejected"
            say(f"The null hypothesis is {outcome} at threshold {number(level)}")

    # This adds two more learners to the same results.
    if args.exact:
        comparison.run(run_experiment, partial(exact.build_exact_learners, algs.polynomial_terms))
        report_p_value("Polynomial Regression Exact", "Linear Regression Exact", comparison)
    if args.weights:
        weights.print_all_weights(comparison)
    if args.results:
        results.save(args.results)
    if not args.no_plots:
        with figures.open_gallery(args, data) as gallery:
            comparison.plot_losses(gallery)
            # The histograms of part 2b
            unit = "Mean squared error of a run" if args.runs > 1 else "Squared error on a test row"
            bin_count = min(40, max(5, len(learner) // 2))
            names = [BASELINE_NAME, LEARNER_NAME]
            plotfcns.plotTwoHistograms(baseline, learner, bin_count, names, gallery, unit)
            plotfcns.plotQQ(baseline - learner, BASELINE_NAME, LEARNER_NAME, gallery)
    return results


if __name__ == "__main__":
    console.run_main(main)
