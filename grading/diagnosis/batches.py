"""Diagnoses the batching and the shuffle of a learner whose update rule is already fitted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from grading.checker.checks import findings, invariants
from grading.checker.checks.findings import Mistake
from grading.checker.checks.learner_proxy import LearnerProxy, Observation
from grading.checker.checks.training_cases import COURSE_SIZES, TrainingCase
from grading.checker.process import StudentCodeError
from grading.diagnosis import mutations, reference_sgd
from grading.diagnosis.hypothesis import (
    Hypothesis,
    has_identical_rows,
    is_enumerable,
    list_row_orders,
    match_outcomes,
    reproduces_observation,
    simulate_outcomes,
)
from grading.diagnosis.mutations import BatchingCandidate
from grading.diagnosis.reference_sgd import Batching, EpochPlan, FormulaContext

RunSize = tuple[int, int, int]  # (row count, batch size, epoch count)
CandidatesByScale = dict[float | None, list[BatchingCandidate]]

# Identical rows reveal the number of updates in an epoch, and the scale of each gradient.
IDENTICAL_ROWS_SIZES = [(11, 3, 2), (12, 4, 2), (140, 60, 1), (260, 130, 1)]
# These are small enough to enumerate every shuffle.
FEW_ROWS_SIZES = [(6, 3, 1), (4, 2, 1), (6, 3, 2), (5, 3, 1), (7, 3, 1)]
# Random batches match a fixed pattern on a few runs by chance, so a pattern must also match these.
CONFIRMATION_SIZES = [(6, 2, 1), (6, 3, 1), (4, 2, 2), (6, 2, 1), (4, 2, 1)]
CONTROL_SIZE = (4, 4, 2)
SHUFFLE_CHECK_EPOCHS = 8
SHUFFLE_CHECK_SIZES = [(6, 3, SHUFFLE_CHECK_EPOCHS)] * 2
MAX_SEARCH_COST = 4000


@dataclass
class SearchBudget:
    """Limits the work of a search. It counts work and not time, so the result is reproducible."""

    cost: int = 0  # the number of (epoch plan, run) pairs that were tested

    @property
    def is_exhausted(self) -> bool:
        return self.cost > MAX_SEARCH_COST


class DiagnosticRuns(NamedTuple):
    """The observations on one type of diagnostic case."""

    controls: list[Observation]  # a case of the same type, trained as a single batch
    observations: list[Observation]


def observe_cases(
    learner: LearnerProxy,
    make_case: Callable[[int, int, int], TrainingCase],
    run_sizes: Sequence[RunSize],
) -> list[Observation]:
    """Train `learner` on a case from `make_case` for each of `run_sizes` that it accepts.

    An exception on a diagnostic case is not evidence of a mistake, so that case is skipped.
    """
    observations = []
    for index, (row_count, batch_size, epoch_count) in enumerate(run_sizes):
        if learner.constraints.allows_shape(row_count, batch_size):
            with suppress(StudentCodeError):
                case = make_case(row_count, batch_size, index % 2)
                observations.append(learner.observe_training(case, epoch_count))
    return observations


def collect_diagnostic_runs(learner: LearnerProxy) -> tuple[DiagnosticRuns, DiagnosticRuns]:
    """Return the runs on identical rows, and the runs on a few distinct rows."""

    def observe_with_control(
        make_case: Callable[[int, int, int], TrainingCase], run_sizes: Sequence[RunSize]
    ) -> DiagnosticRuns:
        controls = observe_cases(learner, make_case, [CONTROL_SIZE])
        return DiagnosticRuns(controls, observe_cases(learner, make_case, run_sizes))

    identical_rows_sizes = IDENTICAL_ROWS_SIZES
    if learner.constraints.row_count or learner.constraints.batch_size:
        b = COURSE_SIZES[learner.part.is_classifier].batch_size
        n = learner.constraints.row_count or 3 * b
        identical_rows_sizes = [(n, b, 2), (n + 9, b, 1), (n, n // 5, 2), (n, n // 3 + 1, 1)]
    return (
        observe_with_control(learner.case_factory.make_identical_rows_case, identical_rows_sizes),
        observe_with_control(learner.case_factory.make_few_rows_case, FEW_ROWS_SIZES),
    )


def get_single_update_scale(plan: EpochPlan, case: TrainingCase) -> float | None:
    """Return the gradient scale if an epoch is one update, independent of row order, else None."""
    if len(plan.gradient_scales) != 1:
        return None
    if plan.sampling == "without replacement":  # such a sample of every row is the full batch too
        plan = plan._replace(sampling="")
    is_full_batch = plan == EpochPlan((range(len(case.y)),), plan.gradient_scales)
    return plan.gradient_scales[0] if is_full_batch or has_identical_rows(case) else None


def group_batchings_by_scale(
    known_ids: frozenset[str], new_count: int, case: TrainingCase, context: FormulaContext
) -> CandidatesByScale:
    """Group the batchings with `new_count` new mistakes by their single-update scale on `case`."""
    known_batch_ids = known_ids & mutations.BATCH_QUALIFIED_IDS
    return _group_batchings_cached(known_batch_ids, new_count, case, context)


@lru_cache(1024)
def _group_batchings_cached(
    known_ids: frozenset[str], new_count: int, case: TrainingCase, context: FormulaContext
) -> CandidatesByScale:
    groups: CandidatesByScale = {}
    for candidate in mutations.list_batching_candidates(known_ids, new_count):
        plan = reference_sgd.plan_epoch(candidate.batching, context)
        groups.setdefault(get_single_update_scale(plan, case), []).append(candidate)
    return groups


def match_batchings(
    fitted_update: Hypothesis,
    candidates: Sequence[BatchingCandidate],
    observations: Sequence[Observation],
    known_ids: frozenset[str],
    budget: SearchBudget,
) -> list[Hypothesis]:
    """Combine `fitted_update` with each candidate. Return those that reproduce `observations`.

    `observations` must have the slowest one to simulate last. Return none if `budget` runs out.
    """
    hypotheses = [
        fitted_update._replace(
            mistakes=fitted_update.mistakes + candidate.mistakes, batching=candidate.batching
        )
        for candidate in candidates
    ]
    required_runs = [run for run in observations if not is_tie_breaker(run)]
    tie_breakers = [run for run in observations if is_tie_breaker(run)]
    *fast_runs, slowest_run = required_runs
    for run in fast_runs:
        budget.cost += len({hypothesis.plan_epoch(run.case) for hypothesis in hypotheses})
        if budget.is_exhausted:
            return []
        hypotheses = _filter_reproducing(hypotheses, [run])
    correctly_batched = [
        hypothesis for hypothesis in hypotheses if hypothesis.mistakes == fitted_update.mistakes
    ]
    supported = [
        hypothesis
        for hypothesis in hypotheses
        if _has_exact_evidence(hypothesis, required_runs, known_ids)
    ]
    # Independent sampling can produce almost any batches, so it has the lowest priority.
    without_sampling = [hypothesis for hypothesis in supported if not hypothesis.batching.sampling]
    for priority_groups in [correctly_batched], [without_sampling, supported]:
        for runs, group in product([[*tie_breakers, slowest_run], [slowest_run]], priority_groups):
            if matches := _filter_reproducing(group, runs):
                return matches
    return []


def is_tie_breaker(observation: Observation) -> bool:
    """Return True for a small case whose batch size does not divide its row count.

    The handout does not specify the batch of the remainder rows, so such a case only breaks ties.
    """
    row_count, batch_size = len(observation.case.y), observation.case.batch_size
    return row_count <= reference_sgd.MAX_ENUMERATED_ROWS and row_count % batch_size > 0


def _filter_reproducing(
    hypotheses: list[Hypothesis], observations: Sequence[Observation]
) -> list[Hypothesis]:
    """Return the `hypotheses` that reproduce all `observations`. They differ only in batching."""
    for observation in observations:
        plans = [hypothesis.plan_epoch(observation.case) for hypothesis in hypotheses]
        # Many batchings evaluate to the same plan, so each plan is tested once.
        hypothesis_by_plan = dict(zip(plans, hypotheses, strict=True))
        matching_plans = {
            plan
            for plan, hypothesis in hypothesis_by_plan.items()
            if reproduces_observation(hypothesis, observation)
        }
        hypotheses = [
            hypothesis
            for hypothesis, plan in zip(hypotheses, plans, strict=True)
            if plan in matching_plans
        ]
    return hypotheses


def _has_exact_evidence(
    hypothesis: Hypothesis, observations: Sequence[Observation], known_ids: frozenset[str]
) -> bool:
    """Return True if an enumerable mini-batch run supports the batching of `hypothesis`.

    The outcomes of an incorrect batching scatter so widely that only an exact match identifies it.
    """
    exact_runs = [
        run
        for run in observations
        if run.case.batch_size < len(run.case.y) and is_enumerable(hypothesis, run)
    ]
    batching = hypothesis.batching
    loop_mistake_ids = {
        mistake.qualified_id for mistake in hypothesis.mistakes if mistake.component == "loop"
    }
    if known_ids >= loop_mistake_ids:
        return bool(exact_runs)
    # A new mistake counts only if some run refutes every simpler batching.
    simpler_batchings = [
        Batching(partition=partition) for partition in mutations.ALLOWED_PARTITION_DESCRIPTIONS
    ]
    if batching.sampling or batching.label_indices:
        simpler_batchings.append(batching._replace(sampling="", label_indices=None))
    alternatives = [hypothesis._replace(batching=simpler) for simpler in simpler_batchings]
    return not _filter_reproducing(alternatives, exact_runs)


def diagnose_shuffle(
    learner: LearnerProxy, hypotheses: Sequence[Hypothesis], few_rows_runs: Sequence[Observation]
) -> list[Mistake]:
    """Return the mistake of a learner that never shuffles or shuffles only once, if it has one.

    Over `SHUFFLE_CHECK_EPOCHS` epochs, a fixed row order reproduces the weights only if the learner
    used it. All `hypotheses` match with shuffled rows, but only some may match without a shuffle.
    """
    best_hypothesis = hypotheses[0]
    if best_hypothesis.batching.sampling:
        return []
    long_runs = []
    if few_rows_runs:
        make_case = learner.case_factory.make_few_rows_case
        long_runs = observe_cases(learner, make_case, SHUFFLE_CHECK_SIZES)
    fixed_order_results = [_detect_fixed_order(best_hypothesis, run) for run in long_runs]
    if False in fixed_order_results:
        return []
    if True not in fixed_order_results:
        return [findings.NO_SHUFFLE] if invariants.is_never_shuffled(learner) else []
    runs = [run for run in [*long_runs, *few_rows_runs] if not is_tie_breaker(run)]
    if any(all(_matches_unshuffled(hypothesis, run) for run in runs) for hypothesis in hypotheses):
        return [findings.NO_SHUFFLE]
    return [findings.SHUFFLED_ONCE]


def _detect_fixed_order(hypothesis: Hypothesis, observation: Observation) -> bool | None:
    """Return whether every epoch of `observation` used the same row order.

    Return None if the run is inconclusive, as when reshuffling can produce the same weights.
    """
    row_orders = list_row_orders(hypothesis, observation.case)
    if row_orders is None or len(row_orders) == 1 or observation.epoch_count < SHUFFLE_CHECK_EPOCHS:
        return None
    fixed_order_outcomes = simulate_outcomes(hypothesis, observation, "fixed order")
    if not match_outcomes(hypothesis, observation, fixed_order_outcomes).any():
        return False
    for final_weights in simulate_outcomes(hypothesis, observation, "random"):
        reshuffled_run = observation._replace(final_weights=final_weights)
        if match_outcomes(hypothesis, reshuffled_run, fixed_order_outcomes).any():
            return None
    return True


def _matches_unshuffled(hypothesis: Hypothesis, observation: Observation) -> bool:
    """Return True if the original row order reproduces `observation`, or cannot be tested."""
    if list_row_orders(hypothesis, observation.case) is None:
        return True
    outcomes = simulate_outcomes(hypothesis, observation, "fixed order")
    return bool(match_outcomes(hypothesis, observation, outcomes)[0])
