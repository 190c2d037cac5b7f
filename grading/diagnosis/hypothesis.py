"""Tests whether a hypothesis about a student's training code reproduces the observed weights."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from grading.checker.checks.findings import Mistake
from grading.checker.checks.learner_proxy import Observation
from grading.checker.checks.terms import TermHypothesis
from grading.checker.checks.training_cases import TrainingCase, is_within_scatter
from grading.diagnosis import reference_sgd
from grading.diagnosis.reference_sgd import (
    MAX_ENUMERATED_OUTCOMES,
    MAX_ENUMERATED_ROWS,
    SAMPLED_OUTCOME_COUNT,
    Batching,
    EpochPlan,
    UpdateRule,
)
from utilities import Array, Rows

# Which schedules to simulate: every possible one, a random sample, or those that repeat one row
# order in every epoch.
ScheduleMode = Literal["exhaustive", "random", "fixed order"]


class Hypothesis(NamedTuple):
    """A model of a student's training code, and the mistakes that the model implies."""

    mistakes: tuple[Mistake, ...]
    terms: TermHypothesis
    update: UpdateRule
    tolerance: float  # relative to the largest change in a weight
    batching: Batching = Batching()

    def plan_epoch(self, case: TrainingCase) -> EpochPlan:
        context = reference_sgd.build_context(case, self.terms)
        plan = reference_sgd.plan_epoch(self.batching, context)
        return plan.collapse_identical_rows() if has_identical_rows(case) else plan


@lru_cache(1024)
def has_identical_rows(case: TrainingCase) -> bool:
    return not np.ptp(case.X, axis=0).any()


def _count_distinct_rows(case: TrainingCase) -> int:
    return 1 if has_identical_rows(case) else len(case.y)


def list_row_orders(hypothesis: Hypothesis, case: TrainingCase) -> Rows | None:
    """Return every distinct row order of one epoch on `case`, or None if there are too many."""
    plan = hypothesis.plan_epoch(case)
    return reference_sgd.enumerate_row_orders(plan, _count_distinct_rows(case))


def is_enumerable(hypothesis: Hypothesis, observation: Observation) -> bool:
    """Return True if every schedule can be simulated, so that a match is exact."""
    row_orders = list_row_orders(hypothesis, observation.case)
    if row_orders is None:
        return False
    return len(row_orders) ** observation.epoch_count <= MAX_ENUMERATED_OUTCOMES


def match_outcomes(hypothesis: Hypothesis, observation: Observation, outcomes: Array) -> Any:
    """Return a mask of the rows of `outcomes` that equal the observed weights within tolerance."""
    actual = observation.final_weights
    magnitude = np.abs(actual - observation.initial_weights).max() + 1e-6 * np.abs(actual).max()
    return np.abs(outcomes - actual).max(axis=1) <= hypothesis.tolerance * magnitude


def reproduces_observation(hypothesis: Hypothesis, observation: Observation) -> bool:
    """Return True if `hypothesis` can produce the final weights of `observation`.

    The match is exact if the schedules can be enumerated. Otherwise the weights must lie within
    the scatter of a sample of schedules.
    """
    actual = observation.final_weights
    if not is_enumerable(hypothesis, observation):
        if len(observation.case.y) <= MAX_ENUMERATED_ROWS:
            return True  # with so few rows, a sample of shuffles cannot reject the hypothesis
        rounding_tolerance = _compute_rounding_tolerance(hypothesis, observation)
        modes: tuple[ScheduleMode, ...] = ("random", "fixed order")
        samples = (simulate_outcomes(hypothesis, observation, mode) for mode in modes)
        return any(is_within_scatter(actual, sample, rounding_tolerance) for sample in samples)
    outcomes = simulate_outcomes(hypothesis, observation, "exhaustive")
    if match_outcomes(hypothesis, observation, outcomes).any():
        return True
    if len(outcomes) > 1 or observation.epoch_count <= 3:
        return False
    # A long run amplifies rounding errors. Estimate by how much, by perturbing every step's size.
    perturbed_factor = hypothesis.update.factor * (1 + hypothesis.tolerance)
    perturbed = hypothesis._replace(update=hypothesis.update._replace(factor=perturbed_factor))
    sensitivity = np.abs(simulate_outcomes(perturbed, observation, "exhaustive") - outcomes).max()
    tolerance = 30 * sensitivity + _compute_rounding_tolerance(hypothesis, observation)
    return bool(np.abs(outcomes - actual).max() <= tolerance)


def _compute_rounding_tolerance(hypothesis: Hypothesis, observation: Observation) -> float:
    return 30 * hypothesis.tolerance * float(np.abs(observation.final_weights).max())


def simulate_outcomes(
    hypothesis: Hypothesis, observation: Observation, mode: ScheduleMode
) -> Array:
    """Repeat the run in `observation` under `hypothesis`, once for each schedule of `mode`.

    Return the final weights, shaped (schedule, term).
    """
    return _simulate_outcomes_cached(
        hypothesis.update,
        hypothesis.terms._replace(mistakes=()),
        hypothesis.plan_epoch(observation.case),
        observation.case,
        tuple(observation.initial_weights.tolist()),
        observation.epoch_count,
        mode,
    )


@lru_cache(8192)  # most submissions of a class need the same simulations
def _simulate_outcomes_cached(
    update: UpdateRule,
    terms: TermHypothesis,
    plan: EpochPlan,
    case: TrainingCase,
    initial_weights: tuple[float, ...],
    epoch_count: int,
    mode: ScheduleMode,
) -> Array:
    n = _count_distinct_rows(case)
    if mode == "random":
        sample = reference_sgd.sample_row_orders(plan, n, SAMPLED_OUTCOME_COUNT * epoch_count)
        schedules = sample.reshape(SAMPLED_OUTCOME_COUNT, epoch_count, *sample.shape[1:])
    else:
        row_orders = reference_sgd.enumerate_row_orders(plan, n)
        if row_orders is None:
            row_orders = reference_sgd.sample_row_orders(plan, n, SAMPLED_OUTCOME_COUNT)
        if mode == "fixed order":
            schedules = reference_sgd.build_fixed_order_schedules(row_orders, epoch_count)
        else:
            schedules = reference_sgd.enumerate_schedules(row_orders, epoch_count)
    return reference_sgd.run_sgd(update, terms, plan, case, initial_weights, schedules)
