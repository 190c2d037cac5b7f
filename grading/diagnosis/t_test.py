"""Diagnoses the p-value of part 2c against the grader's reference t-test."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy

from grading.checker.checks import findings, p_value
from grading.checker.checks.findings import Findings
from grading.checker.checks.training_cases import COURSE_SIZES
from grading.checker.process import EvaluationError, SubmissionProcess
from grading.diagnosis.mutations import (
    MutationSet,
    RankKey,
    build_mutations,
    combine_mutations,
    merge_overrides,
)
from utilities import Array


class TTest(NamedTuple):
    """The parameters of a one-tailed paired t-test. The defaults are correct.

    In the formulas, a holds the learner's errors, b holds the baseline's, and m is their length.
    """

    ddof: int = 1
    variance: Callable[[Array, Array, int], Any] = lambda a, b, ddof: np.var(b - a, ddof=ddof)
    standard_deviation: Callable[[float], Any] = np.sqrt  # as a function of the variance
    sample_size_factor: Callable[[int], Any] = np.sqrt  # as a function of m
    degrees_of_freedom: Callable[[Array, Array], Any] = lambda a, b: len(a) - 1
    tail_to_p_value: Callable[[float], float] = lambda upper_tail: upper_tail

    def compute_p_value(self, a: Array, b: Array) -> float:
        s = self.standard_deviation(self.variance(a, b, self.ddof))
        t = np.mean(b - a) / s * self.sample_size_factor(len(a))
        upper_tail = float(scipy.special.stdtr(self.degrees_of_freedom(a, b), -t))
        return self.tail_to_p_value(upper_tail)


def _compute_unpaired_variance(a: Array, b: Array, ddof: int) -> float:
    return float(a.var(ddof=ddof) + b.var(ddof=ddof))


def _compute_welch_degrees_of_freedom(a: Array, b: Array) -> float:
    return float((len(a) - 1) * (a.var() + b.var()) ** 2 / (a.var() ** 2 + b.var() ** 2))


STANDARD_ERROR_MESSAGE = (
    "your t is the mean difference over {}, but should be over its standard error, s / sqrt(m)"
)
T_TEST_MUTATIONS = [
    *build_mutations(
        "wrong_tail",
        "your p-value is 1 minus the right one, so it is from the other tail",
        "tail_to_p_value",
        lambda p: 1 - p,
    ),
    *build_mutations(
        "two_tails",
        "the p-value counts two tails, but the test is one-tailed",
        "tail_to_p_value",
        lambda p: 2 * min(p, 1 - p),
        lambda p: 2 * p,
    ),
    *build_mutations(
        "sign_ignored",
        "the sign of t is ignored, so a worse learner also gets a small p-value",
        "tail_to_p_value",
        lambda p: min(p, 1 - p),
    ),
    *build_mutations(
        "ddof_zero",
        "your t is what a variance divided by m gives, as with ddof=0. It should be m - 1",
        "ddof",
        0,
    ),
    *build_mutations(
        "unpaired_test",
        "the test is unpaired: work with the difference on each test row",
        "",
        {"variance": _compute_unpaired_variance},
        {"variance": _compute_unpaired_variance, "degrees_of_freedom": lambda a, b: 2 * len(a) - 2},
        {
            "variance": _compute_unpaired_variance,
            "degrees_of_freedom": _compute_welch_degrees_of_freedom,
        },
    ),
    *build_mutations(
        "degrees_of_freedom",
        "your degrees of freedom are not m - 1, which a paired test on m rows has",
        "degrees_of_freedom",
        lambda a, b: len(a),
        lambda a, b: len(a) - 2,
        lambda a, b: 2 * len(a) - 2,
    ),
    *build_mutations(
        "normal_tail",
        "the tail is the normal's, not Student's",
        "degrees_of_freedom",
        lambda a, b: 1e9,
    ),
    *build_mutations(
        "standard_error", STANDARD_ERROR_MESSAGE.format("s"), "sample_size_factor", lambda m: 1
    ),
    *build_mutations(
        "standard_error", STANDARD_ERROR_MESSAGE.format("s / m"), "sample_size_factor", lambda m: m
    ),
    *build_mutations(
        "standard_error",
        STANDARD_ERROR_MESSAGE.format("s^2 / sqrt(m)"),
        "standard_deviation",
        lambda variance: variance,
    ),
    *build_mutations(
        findings.HARD_CODED_TEST_ROW_COUNT.mistake_id,
        findings.HARD_CODED_TEST_ROW_COUNT.message,
        "",
        {"degrees_of_freedom": lambda a, b: 149},
        {"sample_size_factor": lambda m: 150**0.5},
        {"sample_size_factor": lambda m: 150**0.5, "degrees_of_freedom": lambda a, b: 149},
    ),
]


@cache
def generate_error_pairs(seed: int) -> list[tuple[Array, Array]]:
    """Return (learner errors, baseline errors) pairs of several lengths. t alternates in sign."""
    rng, pairs = np.random.RandomState([seed, 3]), []
    for index, m in enumerate([5, 6, 9, 14, 23, 40, *[COURSE_SIZES[False].test_row_count] * 4]):
        shared_noise, learner_noise, baseline_noise = rng.rand(3, m) ** 2
        learner_errors = 2 + shared_noise + learner_noise
        baseline_errors = 2 + shared_noise + 1.5 * baseline_noise
        d = baseline_errors - learner_errors
        t = rng.uniform(0.6, 2.2) * (-1) ** index  # so that no p-value is close to 0, 1/2 or 1
        baseline_errors += t * d.std(ddof=1) / np.sqrt(m) - d.mean()
        pairs.append((learner_errors.round(2), baseline_errors.round(2)))
    return pairs


@cache
def compute_p_value_bounds(seed: int, mutation_set: MutationSet = ()) -> Array:
    """Return the lower and upper bound of each error pair's p-value, shaped (2, pair).

    The tolerance allows for numerical integration, and for rounding to four decimal places.
    """
    t_test = TTest(**merge_overrides(mutation_set))
    p = np.array([t_test.compute_p_value(*pair) for pair in generate_error_pairs(seed)])
    tolerance = 5e-4 * np.minimum(p, np.abs(1 - p)) + 5e-5
    return np.array([p - tolerance, p + tolerance])


def diagnose_p_value(process: SubmissionProcess, seed: int, rank_key: RankKey) -> Findings:
    """Return the findings for the smallest set of mutations that reproduces the p-values.

    `rank_key` breaks ties. If no set of up to three matches, report an unclassified mistake.
    """
    result, error_pairs = Findings(), generate_error_pairs(seed)
    answered_indices, candidate_values = p_value.collect_p_values(process, error_pairs, result)

    def matches_any_candidate(mutation_set: MutationSet) -> bool:
        lower, upper = compute_p_value_bounds(seed, mutation_set)[:, answered_indices]
        is_within_bounds = (lower <= candidate_values) & (candidate_values <= upper)
        return bool(is_within_bounds.all(axis=1).any())

    for mutation_count in range(4):
        mutation_sets = combine_mutations(T_TEST_MUTATIONS, mutation_count)
        if matching_sets := list(filter(matches_any_candidate, mutation_sets)):
            best_set = min(matching_sets, key=rank_key)
            result.mistakes += map(p_value.attach_p_value_location, best_set)
            return result
    if findings.P_VALUE_NOT_RETURNED.mistake_id in [
        mistake.mistake_id for mistake in result.mistakes
    ]:
        raise EvaluationError("getPValue returns no number, and holds none that is a known p-value")
    answered_pairs = [error_pairs[index] for index in answered_indices]
    expected_bounds = compute_p_value_bounds(seed)[:, answered_indices]
    result.mistakes.append(
        p_value.describe_incorrect_p_value(answered_pairs, candidate_values[0], expected_bounds)
    )
    return result
