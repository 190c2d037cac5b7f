"""Trains a learner on every case that the diagnosis needs, and records the weights."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from grading.checker.checks import invariants
from grading.checker.checks.learner_proxy import (
    MINI_BATCH_EPOCHS,
    ONE_BATCH_EPOCHS,
    LearnerProxy,
    Observation,
)
from grading.checker.checks.training_cases import COURSE_SIZES, TrainingCase, is_close
from grading.checker.process import StudentCodeError
from grading.diagnosis.batches import DiagnosticRuns, collect_diagnostic_runs
from grading.diagnosis.hypothesis import has_identical_rows
from grading.diagnosis.update_fitting import WeightTrajectory

TRAJECTORY_EPOCHS = 3


class ObservationSet(NamedTuple):
    """All the training runs of one learner."""

    trajectory: WeightTrajectory  # the first few epochs, on a case where row order has no effect
    single_batch_runs: list[Observation]  # the default case as one batch; empty if that fails
    mini_batch_run: Observation  # the default case
    identical_rows: DiagnosticRuns
    few_rows: DiagnosticRuns

    @property
    def has_default_trajectory(self) -> bool:
        """Whether the trajectory is on the rows of the default case, not on identical rows."""
        return not has_identical_rows(self.trajectory.case)

    @property
    def all_runs(self) -> list[Observation]:
        """Every observation except the trajectory, with the fastest to simulate first."""
        return [
            *self.identical_rows.observations,
            *self.few_rows.observations,
            *self.identical_rows.controls,
            *self.few_rows.controls,
            *self.single_batch_runs,
            self.mini_batch_run,
        ]


def collect_observations(learner: LearnerProxy) -> ObservationSet:
    order_invariant_cases = (
        case
        for case in learner.iter_single_batch_cases()
        if invariants.is_order_invariant(learner, case)
    )
    invariant_case = next(order_invariant_cases, None)
    # If the batching is incorrect, only identical rows isolate the update rule from it.
    trajectory_case = invariant_case or _find_smallest_identical_rows_case(learner)
    single_batch_case = invariant_case or learner.find_single_batch_case()
    trajectory = _record_trajectory(learner, trajectory_case)
    single_batch_runs = []
    if single_batch_case:
        single_batch_runs.append(learner.observe_training(single_batch_case, ONE_BATCH_EPOCHS))
    mini_batch_run = learner.observe_training(learner.default_case, MINI_BATCH_EPOCHS)
    return ObservationSet(
        trajectory, single_batch_runs, mini_batch_run, *collect_diagnostic_runs(learner)
    )


def _record_trajectory(learner: LearnerProxy, case: TrainingCase) -> WeightTrajectory:
    full_run = learner.observe_training(case, TRAJECTORY_EPOCHS)
    weights_by_epoch = [
        learner.get_weights_after(case, epoch_count)
        for epoch_count in range(1, full_run.epoch_count + 1)
    ]
    return WeightTrajectory(case, np.array([full_run.initial_weights, *weights_by_epoch]))


def record_identical_rows_trajectory(learner: LearnerProxy) -> WeightTrajectory:
    return _record_trajectory(learner, _find_smallest_identical_rows_case(learner))


def _find_smallest_identical_rows_case(learner: LearnerProxy) -> TrainingCase:
    """Return the smallest identical-rows case whose data affects the learner's weights.

    On the smallest case an epoch is most likely one update. Fall back to the default case.
    """
    n, b = learner.constraints.row_count, COURSE_SIZES[learner.part.is_classifier].batch_size
    if n:  # each shape is (row count, batch size)
        shapes = [(n, n), (n, n // 2), (n, b)]
    else:
        shapes = [(1, 1), (2, 2), (2, 1), (3, 3), (1, 2), (20, 20), (b, b), (2 * b, b)]
    for shape in shapes:
        with suppress(StudentCodeError):
            case = learner.case_factory.make_identical_rows_case(*shape, 0)
            other_case = learner.case_factory.make_identical_rows_case(*shape, 1)
            if learner.constraints.allows_shape(*shape) and not is_close(
                learner.get_weights_after(case, TRAJECTORY_EPOCHS),
                learner.get_weights_after(other_case, TRAJECTORY_EPOCHS),
                1e-9,
            ):
                return case
    return learner.default_case
