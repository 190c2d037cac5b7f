"""Searches for the hypotheses that reproduce all of a learner's runs with the fewest new mistakes.

Throughout, `known_ids` holds the qualified IDs of the mistakes found in earlier parts. A mistake
is new if its ID is not among them.
"""

from collections.abc import Iterator, Sequence
from itertools import product, starmap
from typing import NamedTuple

from grading.checker.checks import findings
from grading.checker.checks.learner_proxy import LearnerProxy
from grading.checker.checks.terms import TermHypothesis
from grading.diagnosis import batches, mutations, reference_sgd
from grading.diagnosis.batches import DiagnosticRuns, SearchBudget
from grading.diagnosis.hypothesis import Hypothesis, reproduces_observation
from grading.diagnosis.observations import ObservationSet, record_identical_rows_trajectory
from grading.diagnosis.update_fitting import WeightTrajectory, fit_update

MAX_NEW_MISTAKES = 3
UNFITTED_TOLERANCE = 5e-3  # allows for an epsilon that could not be fitted
# An epsilon that is fitted on one case can be off by this much on another.
EPSILON_TOLERANCE = 5e-4


class UpdateFit(NamedTuple):
    """An update that matches the trajectory if g is `gradient_scale` times the mean gradient."""

    hypothesis: Hypothesis
    gradient_scale: float | None  # None if an epoch is not a single update, so nothing was fitted


class SearchResult(NamedTuple):
    hypotheses: list[Hypothesis]  # these reproduce every run
    confirmed_updates: list[Hypothesis]  # these reproduce the default case as a single batch
    update_fits: list[UpdateFit]  # these reproduce the trajectory
    observations: ObservationSet  # without the diagnostic runs that were rejected as unreliable


def search_hypotheses(
    learner: LearnerProxy,
    observations: ObservationSet,
    term_hypotheses: Sequence[TermHypothesis],
    known_ids: frozenset[str],
) -> SearchResult:
    """Search the catalogue for hypotheses that reproduce `observations`.

    A batching mistake is confirmed on further runs. If they refute it, the search is repeated.
    """
    result = _search_with_retries(learner, observations, term_hypotheses, known_ids)
    controls, few_rows_runs = result.observations.few_rows
    if not (few_rows_runs and any(map(_get_batching_ids, result.hypotheses))):
        return result
    make_case = learner.case_factory.make_few_rows_case
    further_runs = batches.observe_cases(learner, make_case, batches.CONFIRMATION_SIZES)
    if all(starmap(reproduces_observation, product(result.hypotheses, further_runs))):
        return result
    few_rows = DiagnosticRuns(controls, few_rows_runs + further_runs)
    observations = observations._replace(few_rows=few_rows)
    return _search_with_retries(learner, observations, term_hypotheses, known_ids)


def _get_mistake_ids(hypothesis: Hypothesis) -> set[str]:
    return {mistake.qualified_id for mistake in hypothesis.mistakes}


def _get_batching_ids(hypothesis: Hypothesis) -> set[str]:
    return _get_mistake_ids(hypothesis) & mutations.BATCH_QUALIFIED_IDS


def _search_with_retries(
    learner: LearnerProxy,
    observations: ObservationSet,
    term_hypotheses: Sequence[TermHypothesis],
    known_ids: frozenset[str],
) -> SearchResult:
    """Return the simplest hypotheses that reproduce `observations`.

    If none does, retry without unreliable diagnostic runs, then with an identical-rows trajectory.
    """
    fits, hypotheses = _search_by_mistake_count(learner, observations, term_hypotheses, known_ids)
    confirmed_updates = _confirm_on_single_batch(fits, observations)
    all_observations = observations
    if confirmed_updates and not hypotheses:
        observations = _drop_unreliable_runs(observations, confirmed_updates)
        new_counts = range(MAX_NEW_MISTAKES + 1)
        hypotheses = _search_batchings(fits, observations, known_ids, new_counts, SearchBudget())
    # A step that depends only on the gradient's signs can mask incorrect batching in a trajectory.
    may_mask_batching = observations.has_default_trajectory and (
        fits or known_ids & mutations.BATCH_QUALIFIED_IDS
    )
    if may_mask_batching and (not hypotheses or _contradicts_earlier_parts(hypotheses, known_ids)):
        retry_set = all_observations._replace(trajectory=record_identical_rows_trajectory(learner))
        hypotheses += _search_by_mistake_count(learner, retry_set, term_hypotheses, known_ids)[1]
    if all(hypothesis.mistakes for hypothesis in hypotheses):
        hypotheses += _find_simpler_hypotheses(hypotheses, fits, observations, known_ids)
    return SearchResult(hypotheses, confirmed_updates, fits, observations)


def _find_simpler_hypotheses(
    hypotheses: Sequence[Hypothesis],
    fits: Sequence[UpdateFit],
    observations: ObservationSet,
    known_ids: frozenset[str],
) -> list[Hypothesis]:
    """Return the hypotheses that omit a mistake of `hypotheses`, yet fit within EPSILON_TOLERANCE.

    Under AdaGrad a rescaled gradient only rescales the epsilon, so it can absorb the error of the
    epsilon's fit. That is no evidence of a mistake. Without `hypotheses`, only a correct update and
    batching are tried.
    """
    mistake_sets = [set(_list_messages(hypothesis)) for hypothesis in hypotheses]

    def is_simpler(messages: set[str]) -> bool:
        return not messages or any(messages < mistake_set for mistake_set in mistake_sets)

    simpler_hypotheses = []
    case = observations.trajectory.case
    for hypothesis, gradient_scale in fits:
        update_messages = set(_list_messages(hypothesis))
        if not hypothesis.update.epsilon or not is_simpler(update_messages):
            continue
        relaxed = hypothesis._replace(tolerance=max(hypothesis.tolerance, EPSILON_TOLERANCE))
        context = reference_sgd.build_context(case, hypothesis.terms)
        for new_count in range(MAX_NEW_MISTAKES - 1):
            groups = batches.group_batchings_by_scale(known_ids, new_count, case, context)
            candidates = [
                candidate
                for candidate in groups.get(gradient_scale, [])
                if is_simpler(update_messages | set(_list_messages(candidate)))
            ]
            simpler_hypotheses += batches.match_batchings(
                relaxed, candidates, observations.all_runs, known_ids, SearchBudget()
            )
    return simpler_hypotheses


def _list_messages(model: Hypothesis | mutations.BatchingCandidate) -> list[str]:
    return [mistake.message for mistake in model.mistakes]


def _contradicts_earlier_parts(hypotheses: Sequence[Hypothesis], known_ids: frozenset[str]) -> bool:
    """Return True if an earlier part has a batching mistake that all `hypotheses` replace.

    A hypothesis does so with a new batching mistake, or with correct batches and any new mistake.
    """

    def replaces_mistake(hypothesis: Hypothesis) -> bool:
        return bool((_get_batching_ids(hypothesis) or _get_mistake_ids(hypothesis)) - known_ids)

    return bool(known_ids & mutations.BATCH_QUALIFIED_IDS) and all(
        map(replaces_mistake, hypotheses)
    )


def _search_by_mistake_count(
    learner: LearnerProxy,
    observations: ObservationSet,
    term_hypotheses: Sequence[TermHypothesis],
    known_ids: frozenset[str],
) -> tuple[list[UpdateFit], list[Hypothesis]]:
    """Try increasing numbers of new mistakes, up to the fewest that reproduce every run.

    Mistakes in the update, in its fitted constants and in the batching all count alike.
    Return the updates that fit the trajectory, and the hypotheses that reproduce every run.
    """
    # An update that matched no mutation in an earlier part is probably this part's update too.
    max_update_mistakes = 1 if findings.OTHER_UPDATE.mistake_id in known_ids else MAX_NEW_MISTAKES
    max_mistakes = 2 * MAX_NEW_MISTAKES
    budget = SearchBudget()
    all_fits: list[UpdateFit] = []
    hypotheses: list[Hypothesis] = []
    for update_mistake_count in range(max_update_mistakes + 1):
        fits: list[UpdateFit] = []
        for batch_mistake_count in range(MAX_NEW_MISTAKES + 1):
            if update_mistake_count + batch_mistake_count > max_mistakes or budget.is_exhausted:
                break
            already_fitted = {(fit.hypothesis.terms, fit.gradient_scale) for fit in fits}
            fits += _iter_update_fits(
                learner,
                observations.trajectory,
                term_hypotheses,
                known_ids,
                update_mistake_count,
                batch_mistake_count,
                already_fitted,
            )
            hypotheses += _search_batchings(
                fits, observations, known_ids, [batch_mistake_count], budget
            )
            for hypothesis in hypotheses:
                max_mistakes = min(max_mistakes, _count_training_mistakes(hypothesis, known_ids))
        all_fits += fits
        if not hypotheses and any(
            fit.gradient_scale == 1
            and _count_training_mistakes(fit.hypothesis, known_ids) <= update_mistake_count
            for fit in all_fits
        ):
            break
    return all_fits, hypotheses


def _count_training_mistakes(hypothesis: Hypothesis, known_ids: frozenset[str]) -> int:
    """Return the number of new mistakes in the update and the batching of `hypothesis`."""
    term_mistake_count = mutations.count_new_mistakes(hypothesis.terms.mistakes, known_ids)
    return mutations.count_new_mistakes(hypothesis.mistakes, known_ids) - term_mistake_count


def _iter_update_fits(
    learner: LearnerProxy,
    trajectory: WeightTrajectory,
    term_hypotheses: Sequence[TermHypothesis],
    known_ids: frozenset[str],
    update_mistake_count: int,
    batch_mistake_count: int,
    already_fitted: set[tuple[TermHypothesis, float | None]],
) -> Iterator[UpdateFit]:
    """Yield the updates with `update_mistake_count` new mistakes that fit `trajectory`.

    Try each gradient scale that `batch_mistake_count` new batching mistakes can produce, except
    for the (terms, scale) pairs in `already_fitted`.
    """
    part, case = learner.part, trajectory.case
    reference_update = reference_sgd.get_reference_update(part)
    if update_mistake_count + batch_mistake_count > MAX_NEW_MISTAKES:
        return
    if batch_mistake_count and update_mistake_count > 1:
        return
    mutation_sets = mutations.list_update_mutation_sets(part, known_ids, update_mistake_count)
    for terms in term_hypotheses:
        context = reference_sgd.build_context(case, terms)
        scales = batches.group_batchings_by_scale(known_ids, batch_mistake_count, case, context)
        for scale in scales:
            learner.process.launcher.raise_if_stopped()
            if (terms, scale) in already_fitted:
                continue
            for mutation_set in mutation_sets:
                if scale is not None:
                    fits = fit_update(reference_update, mutation_set, terms, scale, trajectory)
                    yield from (UpdateFit(hypothesis, scale) for hypothesis in fits)
                elif len(mutation_set) < 2 and not _has_one_update_per_epoch(trajectory):
                    update = reference_update._replace(**mutations.merge_overrides(mutation_set))
                    mistakes = terms.mistakes + mutation_set
                    yield UpdateFit(Hypothesis(mistakes, terms, update, UNFITTED_TOLERANCE), None)


def _has_one_update_per_epoch(trajectory: WeightTrajectory) -> bool:
    """Return False if the learner needs several batches, so that no single update is observable."""
    row_count, batch_size = len(trajectory.case.y), trajectory.case.batch_size
    return row_count <= batch_size or (row_count, batch_size) == (2, 1)


def _search_batchings(
    fits: Sequence[UpdateFit],
    observations: ObservationSet,
    known_ids: frozenset[str],
    new_mistake_counts: Sequence[int],
    budget: SearchBudget,
) -> list[Hypothesis]:
    """Return the combinations of `fits` and batchings that reproduce all `observations`.

    Use the first number of new batching mistakes in `new_mistake_counts` that has any match.
    Return none if `budget` runs out, because an untested combination may be the simpler one.
    """
    case = observations.trajectory.case
    for new_count in new_mistake_counts:
        hypotheses = []
        for fit in fits:
            context = reference_sgd.build_context(case, fit.hypothesis.terms)
            groups = batches.group_batchings_by_scale(known_ids, new_count, case, context)
            hypotheses += batches.match_batchings(
                fit.hypothesis,
                groups.get(fit.gradient_scale, []),
                observations.all_runs,
                known_ids,
                budget,
            )
            if budget.is_exhausted:
                return []
        if hypotheses:
            return hypotheses
    return []


def _confirm_on_single_batch(
    fits: Sequence[UpdateFit], observations: ObservationSet
) -> list[Hypothesis]:
    """Return the fitted updates that also reproduce the full single-batch run."""
    if not observations.has_default_trajectory:
        return []
    return [
        hypothesis
        for hypothesis, gradient_scale in fits
        if gradient_scale == 1
        and all(reproduces_observation(hypothesis, run) for run in observations.single_batch_runs)
    ]


def _drop_unreliable_runs(
    observations: ObservationSet, confirmed_updates: Sequence[Hypothesis]
) -> ObservationSet:
    """Remove each type of diagnostic run whose control no confirmed update reproduces.

    Such a control shows that the learner treats that type of case specially.
    """

    def keep_if_reliable(runs: DiagnosticRuns) -> DiagnosticRuns:
        for hypothesis in confirmed_updates:
            if all(reproduces_observation(hypothesis, control) for control in runs.controls):
                return runs
        return DiagnosticRuns([], [])

    return observations._replace(
        identical_rows=keep_if_reliable(observations.identical_rows),
        few_rows=keep_if_reliable(observations.few_rows),
    )
