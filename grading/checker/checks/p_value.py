"""Calls a student's p-value function on pairs of error vectors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from utilities import Array

from ..process import EvaluationError, StudentCodeError, SubmissionProcess
from . import findings
from .findings import Findings, Mistake, NoAttemptError, format_distinct_numbers
from .training_cases import COURSE_SIZES


def collect_p_values(
    process: SubmissionProcess, error_pairs: Sequence[Sequence[Array]], result: Findings
) -> tuple[list[int], Array]:
    """Call the function on each of `error_pairs`, and append any findings to `result`.

    Return the indices of the pairs on which it ran, and a matrix with a column for each of them
    and a row for each candidate p-value. If the function returns a number, that is the only
    candidate. Otherwise every number that it prints or keeps in a local variable is one.
    """
    outputs_by_index, errors_by_index = {}, {}
    for index, pair in enumerate(error_pairs):
        try:
            [outputs_by_index[index]] = process.send_requests(("compute_p_value", *pair))
        except StudentCodeError as error:
            errors_by_index[index] = str(error)
    course_row_count = COURSE_SIZES[False].test_row_count
    course_size_indices = {
        index for index, pair in enumerate(error_pairs) if len(pair[0]) == course_row_count
    }
    for index in course_size_indices & errors_by_index.keys():
        raise EvaluationError(errors_by_index[index])
    if outputs_by_index.keys() == course_size_indices:
        result.mistakes.append(attach_p_value_location(findings.HARD_CODED_TEST_ROW_COUNT))
    elif errors_by_index:
        result.allowed_variants.append("it needs more than a few pairs of errors")
    outputs = outputs_by_index.values()
    candidate_names = set.intersection(*map(set, outputs))
    if not candidate_names:
        raise EvaluationError("getPValue returns no number")
    if "returned" not in candidate_names:
        result.mistakes.append(attach_p_value_location(findings.P_VALUE_NOT_RETURNED))
    candidates = np.array(
        [[output[name] for output in outputs] for name in sorted(candidate_names)]
    )
    if not np.ptp(candidates, axis=1).any():
        raise NoAttemptError("getPValue gives the same number whatever the errors are")
    return list(outputs_by_index), candidates


def attach_p_value_location(mistake: Mistake) -> Mistake:
    """Return a copy of `mistake` whose feedback points to getPValue."""
    return replace(mistake, functions=("getPValue",))


def describe_incorrect_p_value(
    error_pairs: Sequence[Sequence[Array]], actual: Array, bounds: Array
) -> Mistake:
    """Return a mistake that shows the first, and so shortest, pair with an incorrect p-value.

    `actual` has a p-value for each pair. The rows of `bounds` are the lower and upper limits.
    """
    index = int(np.argmax((actual < bounds[0]) | (actual > bounds[1])))
    learner_text, baseline_text = (_format_error_vector(errors) for errors in error_pairs[index])
    actual_text, expected_text = format_distinct_numbers(actual[index], bounds[:, index].mean())
    return attach_p_value_location(
        findings.OTHER_P_VALUE.format_message(
            learner_text, baseline_text, actual_text, expected_text
        )
    )


def _format_error_vector(errors: Array) -> str:
    return str(errors.tolist()) if len(errors) < 10 else f"of {len(errors)} rows"
