"""Checks a learner's initial weights, batches and shuffle by comparing its own runs.

These checks need no reference formula, so check.py runs them too.
"""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import islice, permutations

import numpy as np

from utilities import Array, Rows

from ..process import StudentCodeError
from . import findings
from .findings import Findings
from .learner_proxy import LearnerProxy
from .training_cases import COURSE_SIZES, TrainingCase, is_close

SMALL_BATCH_SIZE = 7  # odd, so that the two classes cannot cancel


def check_initial_weights(learner: LearnerProxy) -> Findings:
    """Check that a regressor starts from zero weights. A classifier may start from any."""
    initial_weights = learner.get_initial_weights(learner.default_case)
    if not initial_weights.any():
        return Findings()
    if learner.part.is_classifier:
        return Findings(
            allowed_variants=["the weights do not start at zero, which only Q1 asks for"]
        )
    reseeded_case = replace(learner.default_case, seed=learner.seed ^ 1)
    if not is_close(initial_weights, learner.get_initial_weights(reseeded_case)):
        description = "they are random"
    else:
        term_index = int(np.abs(initial_weights).round(6).argmax())
        term_name = learner.basis.get_term_name(term_index)
        description = f"{term_name} has the weight {initial_weights[term_index]:.3g}"
    return Findings([findings.NONZERO_INITIAL_WEIGHTS.format_message(description)])


def check_zero_gradient(learner: LearnerProxy) -> Findings:
    """Check that AdaGrad leaves the weight of an all-zero column unchanged.

    A failure is only an advisory: the starter requires this, but the handout's formula is 0 / 0.
    """
    part = learner.part
    if part.step_rule != "adagrad" or part.is_polynomial or part.is_classifier:
        return Findings()
    X = learner.default_case.X.copy()
    X[:, 1] = 0
    try:
        observation = learner.observe_training(replace(learner.default_case, X=X), 1)
    except StudentCodeError as error:
        description = f"your code fails with {error}"
        return Findings(advisories=[findings.ZERO_GRADIENT_MISHANDLED.format_message(description)])
    weight_change = abs(observation.final_weights[1] - observation.initial_weights[1])
    if weight_change > 1e-2 * np.abs(observation.final_weights).max():
        return Findings(advisories=[findings.ZERO_GRADIENT_MISHANDLED.format_message("yours does")])
    return Findings()


def is_order_invariant(learner: LearnerProxy, case: TrainingCase) -> bool:
    """Return True if training on `case` changes the weights, independently of the row order."""
    epoch_count = 3  # AdaGrad's first step shows only the signs of the gradient
    with suppress(StudentCodeError):
        observation = learner.observe_training(case, epoch_count)
        weight_changes = observation.final_weights - observation.initial_weights
        if not weight_changes.any():
            return False
        rotated_case = case.select_rows(np.roll(range(len(case.y)), 5))
        rotated_weights = learner.get_weights_after(rotated_case, epoch_count)
        return is_close(weight_changes, rotated_weights - observation.initial_weights, 1e-4)
    return False


def is_never_shuffled(learner: LearnerProxy) -> bool:
    """Return True if reordering the rows changes the weights only when rows change batch."""
    batch_size = COURSE_SIZES[learner.part.is_classifier].batch_size
    case = learner.case_factory.make_default_case(
        learner.constraints.row_count or 3 * batch_size, batch_size
    )
    row_indices = np.arange(len(case.y))
    batches = np.split(row_indices, row_indices[batch_size::batch_size])

    def train_in_order(row_order: Rows) -> Array:
        # Two epochs are needed, because the learner may shuffle at the end of an epoch.
        return learner.get_weights_after(case.select_rows(row_order), 2)

    with suppress(StudentCodeError):
        baseline_weights = train_in_order(row_indices)
        for shift in range(1, 13):  # a coarse step rule often produces equal weights by chance
            rotated_within_batches = np.concatenate([np.roll(batch, shift) for batch in batches])
            if not is_close(baseline_weights, train_in_order(rotated_within_batches), 1e-11):
                return False
        rotated_across_batches = np.roll(row_indices, batch_size // 2)
        return not is_close(baseline_weights, train_in_order(rotated_across_batches), 1e-9)
    return False


def is_shuffled_once(learner: LearnerProxy) -> bool:
    """Return True if the learner uses the same batches in every epoch.

    Six rows form two batches in 20 ways. So fixed batches give at most 20 results over 36 orders
    of the input, whereas a new shuffle in each epoch gives one result for each order.
    """
    case, epoch_count = learner.case_factory.make_few_rows_case(6, 3), 8
    distinct_results: list[Array] = []
    with suppress(StudentCodeError):
        for row_order in islice(permutations(range(6)), 0, None, 20):
            run = learner.observe_training(case.select_rows(list(row_order)), epoch_count)
            if not any(is_close(result, run.final_weights, 1e-6) for result in distinct_results):
                distinct_results.append(run.final_weights)
            if len(distinct_results) > 20 or run.epoch_count < epoch_count:
                return False
        return len(distinct_results) > 1
    return False


def find_case_with_incorrect_updates(learner: LearnerProxy) -> TrainingCase | None:
    """Return a case on which an epoch is not one update for each batch, from its mean gradient.

    On identical rows every batch has the same mean gradient. So an epoch of k batches must equal
    k epochs of one batch, where k may or may not count the remainder rows as a batch. Both runs
    have the same rows, because code that drops constant columns may depend on their rounding.
    """
    make_case = learner.case_factory.make_identical_rows_case
    for n, batch_size in (11, 3), (12, 4), (140, 60):
        with suppress(StudentCodeError):
            case = make_case(n, batch_size)
            run = learner.observe_training(case, 2)
            allowed_runs = {
                update_count: learner.observe_training(make_case(n, n), update_count)
                for update_count in (2 * (n // batch_size), 2 * math.ceil(n / batch_size))
            }
            is_comparable = run.epoch_count == 2 and all(
                other.epoch_count == update_count for update_count, other in allowed_runs.items()
            )
            if is_comparable and not any(
                is_close(other.final_weights, run.final_weights, 1e-4)
                for other in allowed_runs.values()
            ):
                return case
    return None


def describe_batch_error(learner: LearnerProxy) -> str:
    """Describe a batching error that is detectable under any update rule, or return ""."""
    return (
        _describe_unused_rows(learner)
        or describe_batch_size_dependence(learner, len(learner.default_case.y))
        or describe_batch_size_dependence(learner, SMALL_BATCH_SIZE)
    )


def _describe_unused_rows(learner: LearnerProxy) -> str:
    """Perturb each row in turn. Return a message if some, but not all, have no effect."""
    n, batch_size = 20, 5
    if not learner.constraints.allows_shape(n, batch_size):
        return ""
    case = learner.case_factory.make_default_case(n, batch_size)
    unused_row_count = 0
    with suppress(StudentCodeError):
        baseline_weights = learner.get_weights_after(case, 1)
        for row_index in range(n):
            X = case.X.copy()
            X[row_index, :-1] *= -20
            perturbed_weights = learner.get_weights_after(replace(case, X=X), 1)
            unused_row_count += is_close(baseline_weights, perturbed_weights, 1e-12)
        if 0 < unused_row_count < n:
            return (
                f"in an epoch on {case}, {unused_row_count} of the rows had no effect on your "
                "weights. Each epoch should use every row once"
            )
    return ""


def describe_batch_size_dependence(learner: LearnerProxy, n: int) -> str:
    """Duplicate each row of one batch of `n` rows. Return a message if the weights change.

    The duplication leaves a mean gradient unchanged.
    """
    case = learner.case_factory.make_default_case(n, n)
    duplicated_case = replace(case.select_rows(np.tile(range(n), 2)), batch_size=2 * n)
    if learner.constraints.allows_shape(n, n) and learner.constraints.allows_shape(2 * n, 2 * n):
        with suppress(StudentCodeError):
            if is_order_invariant(learner, case) and not is_close(
                learner.get_weights_after(case, 2),
                learner.get_weights_after(duplicated_case, 2),
                1e-4,
            ):
                return (
                    "your update depends on the size of the batch. With each row of a batch "
                    "given twice, it should stay the same"
                )
    return ""
