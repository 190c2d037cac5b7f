"""Identifies a learner's epoch loop, and checks that it runs the requested number of epochs."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..process import EvaluationError, StudentCodeError
from . import findings
from .findings import Findings, Mistake
from .learner_proxy import LARGE_EPOCH_COUNT, MINI_BATCH_EPOCHS, EpochLoop, LearnerProxy
from .training_cases import is_close


def check_epoch_count(
    learner: LearnerProxy, earlier_mistake_ids: Collection[str]
) -> tuple[LearnerProxy, Findings]:
    """Return `learner` with its `epoch_loop` set, and any mistake in the number of epochs.

    The iterations of every loop are counted in a short run and a long run on the default case.
    """
    case = learner.default_case
    short_requested = learner.constraints.min_epochs
    long_requested = MINI_BATCH_EPOCHS
    if short_requested >= MINI_BATCH_EPOCHS:
        long_requested += short_requested
    if findings.EARLY_STOP.mistake_id in earlier_mistake_ids:
        long_requested += 2 * LARGE_EPOCH_COUNT  # this part may reach the same early stop later
    short_coefficients, short_counts = learner.run_training(case, short_requested)
    long_coefficients, long_counts = learner.run_training(case, long_requested)

    candidate_ids = [
        loop_id
        for loop_id in long_counts
        if loop_id in short_counts
        and _could_be_epoch_loop(learner, loop_id, short_counts[loop_id], long_counts[loop_id])
    ]
    candidate_ids.sort(
        key=lambda loop_id: (long_counts[loop_id] == short_counts[loop_id], -long_counts[loop_id])
    )
    # A loop that only prints the losses has the same count, but limiting it changes no weight.
    effective_ids = (
        loop_id
        for loop_id in candidate_ids
        if _loop_affects_weights(learner, loop_id, short_counts[loop_id])
    )
    epoch_loop_id = next(effective_ids, "")
    if not epoch_loop_id:
        if not is_close(short_coefficients, long_coefficients, 1e-12):
            # No counted loop runs the epochs. The run on the default case checks their number.
            return learner, Findings()
        # A loop that contains `return` cannot be stopped before its only iteration.
        epoch_loop_id = next(
            (loop_id for loop_id in candidate_ids if long_counts[loop_id] == 1), ""
        )
    if not epoch_loop_id:
        raise EvaluationError("it gives the same weights whatever number of epochs is asked for")

    no_op_iterations = _count_no_op_iterations(learner, epoch_loop_id, short_counts[epoch_loop_id])
    short_actual = short_counts[epoch_loop_id] - no_op_iterations
    long_actual = long_counts[epoch_loop_id] - no_op_iterations
    mistake = _classify_epoch_counts(short_requested, short_actual, long_requested, long_actual)
    if (
        mistake
        and long_actual < long_requested
        and _epoch_count_depends_on_data(learner, epoch_loop_id, long_requested)
    ):
        mistake = findings.EARLY_STOP.format_message(long_requested, long_actual)
    honors_epoch_parameter = mistake is None or mistake.mistake_id == findings.EARLY_STOP.mistake_id
    epoch_loop = EpochLoop(epoch_loop_id, no_op_iterations, honors_epoch_parameter)
    return replace(learner, epoch_loop=epoch_loop), Findings([mistake] if mistake else [])


def _could_be_epoch_loop(
    learner: LearnerProxy, loop_id: str, short_count: int, long_count: int
) -> bool:
    """Return False if the loop iterates over all updates, or the rows, columns, terms or batches.

    `short_count` and `long_count` are its iteration counts in the short and in the long run.
    """
    constraints = learner.constraints
    if long_count != short_count:
        return short_count < 2.5 * constraints.min_epochs
    d = constraints.feature_count
    if long_count in (d, d + 1, d + 2, len(learner.basis.factors)):
        return False
    n, batch_size = constraints.get_default_shape()
    if constraints.row_count:
        return long_count not in (n, n // batch_size, -(-n // batch_size))
    smaller_case = learner.case_factory.make_default_case(
        n % batch_size + 2 * batch_size, batch_size
    )
    smaller_run = learner.run_training(smaller_case, constraints.min_epochs)
    return smaller_run.iteration_counts.get(loop_id) == short_count


def _loop_affects_weights(learner: LearnerProxy, loop_id: str, iteration_count: int) -> bool:
    """Return True if stopping the loop before `iteration_count` changes the coefficients."""
    case, epoch_count = learner.default_case, learner.constraints.min_epochs
    # Two limits are tried, because the weights may cycle with a period of one epoch.
    for max_iterations in min(1, iteration_count - 1), 0:
        with suppress(StudentCodeError):
            limited_run = learner.run_training(case, epoch_count, (loop_id, max_iterations))
            full_run = learner.run_training(case, epoch_count)
            if not is_close(full_run.coefficients, limited_run.coefficients, 1e-12):
                return True
    return False


def _count_no_op_iterations(learner: LearnerProxy, loop_id: str, iteration_count: int) -> int:
    """Return 1 if the loop has one extra iteration that changes no weight, or else 0."""
    case, epoch_count = learner.default_case, learner.constraints.min_epochs
    if iteration_count == epoch_count + 1:
        with suppress(StudentCodeError):
            limited_run = learner.run_training(case, epoch_count, (loop_id, epoch_count))
            full_run = learner.run_training(case, epoch_count)
            return int(is_close(full_run.coefficients, limited_run.coefficients, 1e-12))
    return 0


def _epoch_count_depends_on_data(
    learner: LearnerProxy, loop_id: str, requested_epochs: int
) -> bool:
    """Return True if other targets or other batches change the loop's iteration count."""
    case = learner.default_case
    baseline_count = learner.run_training(case, requested_epochs).iteration_counts[loop_id]
    if baseline_count in (1, requested_epochs - 1):
        return False
    other_cases = [replace(case, y=case.y[::-1]), replace(case, X=case.X[::-1], seed=1)]
    with suppress(StudentCodeError):
        if single_batch_case := learner.find_single_batch_case():
            other_cases.append(single_batch_case)
        runs = (learner.run_training(other_case, requested_epochs) for other_case in other_cases)
        return any(run.iteration_counts.get(loop_id) != baseline_count for run in runs)
    return False


def _classify_epoch_counts(
    short_requested: int, short_actual: int, long_requested: int, long_actual: int
) -> Mistake | None:
    """Return the mistake that explains the epoch counts of both runs, or None if they match."""
    if (short_actual, long_actual) == (short_requested, long_requested):
        return None
    if short_actual == long_actual:
        if short_actual == 1:
            return findings.ONLY_ONE_EPOCH
        return findings.HARD_CODED_EPOCH_COUNT.format_message(short_actual)
    offset = long_actual - long_requested
    if offset in (-1, 1) and short_actual - short_requested == offset:
        return findings.EPOCH_COUNT_OFF_BY_ONE.format_message(long_requested, long_actual)
    if offset == -1 and short_actual == short_requested:
        return findings.EARLY_STOP.format_message(long_requested, long_actual)
    return findings.OTHER_EPOCHS.format_message(long_requested, long_actual)
