"""Diagnoses a learner's training, by searching for a hypothesis that reproduces all of its runs.

A hypothesis is an update rule and a batching, each either correct or mutated. If none reproduces
the runs, the mistake is unclassified, and the feedback reports only what was measured.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from grading.checker.checks import findings, invariants
from grading.checker.checks.findings import Findings, Mistake, format_distinct_numbers
from grading.checker.checks.learner_proxy import LearnerProxy, Observation
from grading.checker.checks.terms import TermHypothesis
from grading.checker.checks.training_cases import is_close
from grading.checker.parts import STEP_RULE_CLASSES
from grading.checker.process import InternalError, NotWrittenError, StudentCodeError
from grading.diagnosis import batches, mutations, reference_sgd
from grading.diagnosis.hypothesis import (
    Hypothesis,
    is_enumerable,
    reproduces_observation,
    simulate_outcomes,
)
from grading.diagnosis.mutations import RankKey
from grading.diagnosis.observations import ObservationSet, collect_observations
from grading.diagnosis.search import UNFITTED_TOLERANCE, UpdateFit, search_hypotheses
from grading.diagnosis.update_fitting import MAX_ALLOWED_EPSILON, MIN_TOLERANCE

FITTED_MISTAKE_IDS = mutations.STEP_FACTOR.mistake_id, mutations.LARGE_EPSILON.mistake_id
MASKED_BATCHES_TEXT = "the batches are not correct, but the mistake in the update hides the cause"
CUSTOM_REMAINDER_DESCRIPTION = "it deals with the rows of a short batch in a way of its own"


def diagnose_training(
    learner: LearnerProxy,
    term_hypotheses: Sequence[TermHypothesis],
    known_ids: frozenset[str],
    rank_key: RankKey,
) -> Findings:
    """Return the findings on the update rule, the batching and the shuffle of `learner`.

    `known_ids` holds the qualified IDs of the mistakes in earlier parts. Of the hypotheses that
    match, the one whose mistakes have the lowest `rank_key` is reported.
    """
    hypotheses, confirmed_updates, update_fits, observations = search_hypotheses(
        learner, collect_observations(learner), term_hypotheses, known_ids
    )
    if hypotheses:
        hypotheses.sort(key=lambda hypothesis: rank_key(hypothesis.mistakes))
        few_rows_runs = observations.few_rows.observations
        shuffle_mistakes = batches.diagnose_shuffle(learner, hypotheses, few_rows_runs)
        mistakes = _describe_best_hypothesis(hypotheses, rank_key) + shuffle_mistakes
        if doubtful_mistakes := _list_doubtful_loop_mistakes(mistakes, known_ids):
            mistakes = [mistake for mistake in mistakes if mistake not in doubtful_mistakes]
            return Findings([*mistakes, findings.OTHER_BATCHES.format_message(MASKED_BATCHES_TEXT)])
        return Findings(
            mistakes,
            allowed_variants=_list_allowed_variants(
                learner, observations, hypotheses[0], known_ids
            ),
        )

    if confirmed_updates:  # the update rule is identified, but the batching is not
        confirmed_updates.sort(key=lambda hypothesis: rank_key(hypothesis.mistakes))
        mistakes = _describe_best_hypothesis(confirmed_updates, rank_key)
        if invariants.describe_batch_size_dependence(learner, len(learner.default_case.y)):
            # The gradient has an unknown scale, which the fitted constants may have absorbed.
            mistakes = [item for item in mistakes if item.mistake_id not in FITTED_MISTAKE_IDS]
        mistakes.append(
            _describe_unclassified_batching(learner, observations, confirmed_updates[0])
        )
    else:
        best_terms = min(term_hypotheses, key=lambda terms: rank_key(terms.mistakes))
        mistakes = _describe_unclassified_training(
            learner, observations, update_fits, best_terms, known_ids
        )
    if invariants.is_never_shuffled(learner):
        mistakes.append(findings.NO_SHUFFLE)
    return Findings(mistakes)


def _list_doubtful_loop_mistakes(
    mistakes: list[Mistake], known_ids: frozenset[str]
) -> list[Mistake]:
    """Return the new loop mistakes, if an incorrect update may have disguised an earlier one.

    Steps that show only signs, or only predicted classes, match many batchings by chance.
    """
    has_update_mistake = any(mistake.component in ("step", "link") for mistake in mistakes)
    if not (has_update_mistake and known_ids & mutations.BATCH_MISTAKE_IDS):
        return []
    shuffle_ids = {findings.NO_SHUFFLE.mistake_id, findings.SHUFFLED_ONCE.mistake_id}
    loop_ids = mutations.BATCH_MISTAKE_IDS | shuffle_ids
    return [
        mistake
        for mistake in mistakes
        if mistake.mistake_id in loop_ids and not mistake.possible_ids & known_ids
    ]


def _describe_best_hypothesis(hypotheses: Sequence[Hypothesis], rank_key: RankKey) -> list[Mistake]:
    """Return the mistakes of `hypotheses[0]`.

    If an equally simple hypothesis has a different mistake instead, the message lists both causes.
    """

    def measure_complexity(hypothesis: Hypothesis) -> tuple[int, int]:
        """Return the number of new mistakes, and the number of all mistakes."""
        return rank_key(hypothesis.mistakes)[0], len(hypothesis.mistakes)

    best_hypothesis = hypotheses[0]
    best_complexity = measure_complexity(best_hypothesis)
    best_messages = [mistake.message for mistake in best_hypothesis.mistakes]
    tied_mistake_sets = [
        hypothesis.mistakes
        for hypothesis in hypotheses
        if measure_complexity(hypothesis) == best_complexity
    ]
    reported_mistakes = []
    for mistake in best_hypothesis.mistakes:
        alternatives: dict[str, Mistake] = {}  # by message
        for tied_mistakes in tied_mistake_sets:
            if all(other.message != mistake.message for other in tied_mistakes):
                others = [other for other in tied_mistakes if other.message not in best_messages]
                # A variant of the same mistake is its counterpart, if the hypothesis has one.
                variants = [other for other in others if other.mistake_id == mistake.mistake_id]
                alternatives |= {other.message: other for other in variants or others}
        if alternatives:
            causes = "; or ".join([mistake.message, *alternatives])
            mistake = replace(
                mistake,
                message=f"your results fit more than one cause: either {causes}",
                alternatives=tuple(alternatives.values()),
            )
        reported_mistakes.append(mistake)
    return reported_mistakes


def _list_allowed_variants(
    learner: LearnerProxy,
    observations: ObservationSet,
    hypothesis: Hypothesis,
    known_ids: frozenset[str],
) -> list[str]:
    """Describe each difference between `hypothesis` and the reference that costs no points."""
    variants = []
    if learner.part.is_polynomial and max(hypothesis.terms.copy_counts) > 1:
        variants.append("some polynomial terms are repeated")
    partition_variant = mutations.ALLOWED_PARTITION_DESCRIPTIONS.get(hypothesis.batching.partition)
    relaxed = hypothesis._replace(tolerance=UNFITTED_TOLERANCE)
    if not all(reproduces_observation(relaxed, run) for run in observations.few_rows.observations):
        # An earlier part's batching mistake may be the cause too, and that is not allowed.
        is_batching_suspect = known_ids & mutations.BATCH_QUALIFIED_IDS
        partition_variant = "" if is_batching_suspect else CUSTOM_REMAINDER_DESCRIPTION
    if partition_variant and not (
        learner.constraints.needs_full_batches or hypothesis.batching.sampling
    ):
        variants.append(partition_variant)
    is_exact_fit = hypothesis.tolerance == MIN_TOLERANCE
    if is_exact_fit and 1e-12 < hypothesis.update.epsilon <= MAX_ALLOWED_EPSILON:
        variants.append("AdaGrad's divisor has a small epsilon")
    return variants


def _describe_unclassified_batching(
    learner: LearnerProxy, observations: ObservationSet, hypothesis: Hypothesis
) -> Mistake:
    """Report a violated batch invariant, or else the first run that `hypothesis` does not match."""
    if description := invariants.describe_batch_error(learner):
        return findings.OTHER_BATCHES.format_message(description)
    mismatched_runs = [
        run
        for run in observations.all_runs
        if not batches.is_tie_breaker(run) and not reproduces_observation(hypothesis, run)
    ]
    case = (mismatched_runs or [observations.mini_batch_run])[0].case
    return findings.OTHER_BATCHES.format_message(findings.NO_MATCHING_SHUFFLE_TEMPLATE.format(case))


def _describe_unclassified_training(
    learner: LearnerProxy,
    observations: ObservationSet,
    update_fits: Sequence[UpdateFit],
    terms: TermHypothesis,
    known_ids: frozenset[str],
) -> list[Mistake]:
    """Report only measurements, for a learner whose single-batch run no hypothesis reproduces."""
    reference_update = reference_sgd.get_reference_update(learner.part)
    reference = Hypothesis((), terms, reference_update, UNFITTED_TOLERANCE)
    term_mistakes = [
        mistake
        for mistake in terms.mistakes
        if mistake.mistake_id != findings.DUPLICATE_BIAS.mistake_id
    ]
    if not observations.has_default_trajectory and any(
        fit.hypothesis.mistakes == terms.mistakes for fit in update_fits if fit.gradient_scale
    ):
        return [*term_mistakes, _describe_unclassified_batching(learner, observations, reference)]

    mismatch = _describe_first_mismatch(learner, observations, reference)
    case, weights = observations.trajectory
    # Results are cached by the identity of the case, so a copy makes the learner run again.
    repeated_weights = learner.get_weights_after(replace(case), len(weights) - 1)
    if not is_close(weights[-1], repeated_weights):
        return [
            findings.OTHER_UPDATE.format_message(findings.NOT_REPRODUCIBLE_TEMPLATE.format(case))
        ]
    run = observations.mini_batch_run
    weight_changes = run.final_weights - run.initial_weights
    score_changes = reference_sgd.build_design_matrix(run.case, terms) @ weight_changes
    if not np.corrcoef(score_changes, run.case.y)[0, 1] > 0.3:
        mistake = findings.OTHER_NO_LEARNING.format_message(mismatch[0].upper() + mismatch[1:])
    elif learner.part.is_polynomial and findings.OTHER_UPDATE.mistake_id not in known_ids:
        # The linear learner trains correctly, so the mistake is in the polynomial terms.
        mistake = findings.OTHER_TERMS.format_message(mismatch)
    else:
        mistake = findings.OTHER_UPDATE.format_message(mismatch)
    if description := invariants.describe_batch_error(learner):
        return [*term_mistakes, mistake, findings.OTHER_BATCHES.format_message(description)]
    return [*term_mistakes, mistake]


def _describe_first_mismatch(
    learner: LearnerProxy, observations: ObservationSet, reference: Hypothesis
) -> str:
    """Describe the first epoch whose weights differ from `reference` more than an epsilon can."""
    with_epsilon = reference._replace(update=reference.update.add_largest_epsilons())
    case, weights = observations.trajectory
    trajectory_runs = [
        Observation(case, epoch_count, weights[0], weights[epoch_count])
        for epoch_count in range(1, len(weights))
    ]
    for run in trajectory_runs + observations.single_batch_runs:
        if not is_enumerable(reference, run):
            continue
        [expected] = simulate_outcomes(reference, run, "exhaustive")[:1]
        actual = run.final_weights
        epsilon_effects = np.abs(simulate_outcomes(with_epsilon, run, "exhaustive")[0] - expected)
        unexplained_errors = np.abs(actual - expected) - 2 * epsilon_effects
        if unexplained_errors.max() > 1e-4 * np.abs(expected).max():
            term_index = int(unexplained_errors.argmax())
            term_name = learner.basis.get_term_name(term_index)
            actual_text, expected_text = format_distinct_numbers(
                actual[term_index], expected[term_index]
            )
            epochs_text = "one epoch" if run.epoch_count == 1 else f"{run.epoch_count} epochs"
            return (
                f"after {epochs_text} on {run.case}, your weight of {term_name} "
                f"is {actual_text}, where the handout's formulas give {expected_text}"
            )
    return f"on {learner.default_case}, your weights are not those of the handout's formulas"


def find_incorrect_step_rule(learner: LearnerProxy) -> str:
    """Return the name of the part's step-rule class if its steps are incorrect in isolation.

    Otherwise return an empty string.
    """
    class_name = STEP_RULE_CLASSES.get(learner.part.step_rule, "")
    gradients = np.random.RandomState(learner.seed).uniform(0.5, 3, (6, 4))
    reference_update = reference_sgd.get_reference_update(learner.part)
    expected_steps = reference_sgd.compute_steps(reference_update, gradients)
    with suppress(StudentCodeError, NotWrittenError, InternalError):
        [actual_steps] = learner.process.send_requests(("compute_steps", class_name, gradients))
        return "" if is_close(expected_steps, actual_steps, UNFITTED_TOLERANCE) else class_name
    return ""
