"""Determines which products of the features a model has, and how many copies of each."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..process import StudentCodeError
from . import findings
from .findings import Findings, Mistake
from .learner_proxy import MINI_BATCH_EPOCHS, LearnerProxy
from .training_cases import BooleanMask, TrainingCase, is_close

MAX_TERM_COPIES = 3
MISSING_COLUMN_MISTAKE_IDS = {
    findings.BIAS_DROPPED.mistake_id,
    findings.FIRST_COLUMN_DROPPED.mistake_id,
    findings.WEIGHT_SKIPPED.mistake_id,
}


class TermHypothesis(NamedTuple):
    """A hypothesis about a model's columns. Both tuples of counts have an entry for each term."""

    copy_counts: tuple[int, ...]  # the columns whose weight is trained
    # The columns whose weight never changes, but which the heuristic step rule still counts
    frozen_counts: tuple[int, ...] = ()
    includes_frozen_gradients: int = 0  # 1 if the step rule also includes the frozen gradients
    mistakes: tuple[Mistake, ...] = ()  # implied by this hypothesis


def check_terms(
    learner: LearnerProxy, earlier_mistake_ids: Collection[str]
) -> tuple[list[TermHypothesis], Findings]:
    """Return the hypotheses that may explain the terms, and the findings common to all of them."""
    is_missing = _find_untrained_terms(learner)
    result, is_unexplained = _check_missing_term_groups(learner, is_missing, earlier_mistake_ids)
    copy_counts = _count_term_copies(learner, is_missing)
    hypotheses = [TermHypothesis(copy_counts)]
    if is_unexplained.sum() > 2:
        names = _get_term_names(learner, is_unexplained)
        description = (
            f"{len(names)} of the {len(is_unexplained)} terms are missing, such as {names[0]}"
        )
        result.mistakes.append(findings.OTHER_TERMS.format_message(description))
        return hypotheses, result

    has_duplicates = max(copy_counts) > 1
    if is_unexplained.any():
        hypotheses = _build_missing_term_hypotheses(
            learner, copy_counts, is_unexplained, earlier_mistake_ids
        )
    elif has_duplicates and MISSING_COLUMN_MISTAKE_IDS & set(earlier_mistake_ids):
        # The skipped weight may belong to one of two copies of a term.
        for frozen_counts in np.eye(len(copy_counts), dtype=int).tolist():
            hypotheses += [
                TermHypothesis(copy_counts, tuple(frozen_counts), includes_frozen_gradients)
                for includes_frozen_gradients in (0, 1)
            ]
    if has_duplicates and not learner.part.is_polynomial:
        hypotheses = [
            hypothesis._replace(mistakes=(*hypothesis.mistakes, findings.DUPLICATE_BIAS))
            for hypothesis in hypotheses
        ]
    return hypotheses, result


def _get_term_names(learner: LearnerProxy, term_mask: BooleanMask) -> list[str]:
    return [learner.basis.get_term_name(index) for index in np.flatnonzero(term_mask).tolist()]


def _find_untrained_terms(learner: LearnerProxy) -> BooleanMask:
    """Return a mask of the terms whose coefficient changes in none of several runs.

    In a single run, steps may cancel by chance, or another weight may grow enough to hide them.
    """

    def find_unchanged_terms(case: TrainingCase, epoch_count: int) -> BooleanMask:
        observation = learner.observe_training(case, epoch_count)
        weight_changes = np.abs(observation.final_weights - observation.initial_weights)
        return weight_changes <= 1e-6 * weight_changes.max()

    is_untrained = find_unchanged_terms(learner.default_case, MINI_BATCH_EPOCHS)
    if is_untrained.any():
        is_untrained &= find_unchanged_terms(learner.default_case, 1)
        default_shape = learner.constraints.get_default_shape()
        identical_rows_case = learner.case_factory.make_identical_rows_case(*default_shape)
        with suppress(StudentCodeError):
            is_untrained &= find_unchanged_terms(identical_rows_case, 1)
    return is_untrained


def _count_term_copies(learner: LearnerProxy, is_missing: BooleanMask) -> tuple[int, ...]:
    """Return the number of copies of each term, by training on features that are all near -1.

    Every weight then changes by the same amount, so a term with two copies changes twice as much.
    If the ratios are not integers, each term that is not missing is assumed to have one copy.
    """
    default_counts = np.where(is_missing, 0, 1)
    is_constant = learner.basis.factors[:, 0] == learner.constraints.feature_count
    max_counts = np.where(is_constant | learner.part.is_polynomial, MAX_TERM_COPIES, 1)
    for n, batch_size in (16, 16), learner.constraints.get_default_shape():
        if not learner.constraints.allows_shape(n, batch_size):
            continue
        case = learner.case_factory.make_near_minus_one_case(n, batch_size)
        with suppress(StudentCodeError):
            observation = learner.observe_training(case, 1)
            weight_changes = np.abs(observation.final_weights - observation.initial_weights)
            weight_changes = weight_changes * default_counts
            ratios = weight_changes / weight_changes[~is_missing].min(initial=np.inf)
            are_integers = np.allclose(ratios, ratios.round(), atol=0.1)
            if are_integers and ratios.any() and (ratios < max_counts + 0.5).all():
                return tuple(ratios.round().astype(int).tolist())
    return tuple(default_counts.tolist())


def _check_missing_term_groups(
    learner: LearnerProxy, is_missing: BooleanMask, earlier_mistake_ids: Collection[str]
) -> tuple[Findings, BooleanMask]:
    """Report each group of polynomial terms, such as the squares, that is entirely missing.

    Return the findings, and a mask of the missing terms that they do not explain.
    """
    first_factor, second_factor = learner.basis.factors.T
    ones_index = learner.constraints.feature_count
    is_quadratic = second_factor != ones_index
    no_linear_or_constant = replace(
        findings.BIAS_DROPPED,
        message=findings.MISSING_TERMS_TEMPLATE.format("linear or constant term"),
    )
    group_masks = {
        findings.NO_EXPANSION: is_quadratic,
        findings.NO_CROSS_TERMS: is_quadratic & (first_factor != second_factor),
        findings.NO_SQUARES_OR_CONSTANT: first_factor == second_factor,
        findings.NO_SQUARES: is_quadratic & (first_factor == second_factor),
        no_linear_or_constant: ~is_quadratic,
        findings.NO_LINEAR_TERMS: ~is_quadratic & (first_factor != ones_index),
        findings.FIRST_COLUMN_DROPPED: first_factor == 0,
    }
    if MISSING_COLUMN_MISTAKE_IDS & set(earlier_mistake_ids):
        del group_masks[findings.NO_SQUARES_OR_CONSTANT]  # that mistake explains the constant
    result, is_unexplained = Findings(), is_missing.copy()
    for mistake, mask in group_masks.items():
        if learner.part.is_polynomial and is_missing[mask].all() and is_unexplained[mask].any():
            result.mistakes.append(mistake)
            is_unexplained &= ~mask
    return result, is_unexplained


def _build_missing_term_hypotheses(
    learner: LearnerProxy,
    copy_counts: tuple[int, ...],
    is_missing: BooleanMask,
    earlier_mistake_ids: Collection[str],
) -> list[TermHypothesis]:
    """Return the hypotheses that the missing columns were dropped, or that a loop skips them.

    Only the heuristic step rule distinguishes the two.
    """
    names = _get_term_names(learner, is_missing)
    skip_mistake = drop_mistake = findings.WEIGHT_SKIPPED.format_message(" or of ".join(names))
    if names == ["the ones column"]:
        skip_mistake = drop_mistake = (
            findings.NO_CONSTANT if learner.part.is_polynomial else findings.BIAS_DROPPED
        )
    elif names == ["x1"]:
        drop_mistake = replace(
            skip_mistake, mistake_id=findings.FIRST_COLUMN_DROPPED.mistake_id, component="terms"
        )
    # It is the same mistake as in an earlier part, where another term may have had that index.
    if repeated_ids := MISSING_COLUMN_MISTAKE_IDS & set(earlier_mistake_ids):
        skip_mistake = replace(skip_mistake, mistake_id=min(repeated_ids))
        drop_mistake = replace(drop_mistake, mistake_id=min(repeated_ids))

    hypotheses = [TermHypothesis(copy_counts, mistakes=(drop_mistake,))]
    reads_weights = learner.extractor.source == "get_weights"
    if not reads_weights or np.abs(learner.extractor.coefficient_matrix[is_missing]).max() > 0.5:
        frozen_counts = tuple(is_missing.astype(int).tolist())
        hypotheses += [
            TermHypothesis(copy_counts, frozen_counts, includes_frozen_gradients, (skip_mistake,))
            for includes_frozen_gradients in (0, 1)
        ]
    return hypotheses


def check_degree_parameter(learner: LearnerProxy) -> Findings:
    """Check that a polynomial learner with a `degree` parameter uses it.

    A failure is only an advisory: the starter has the parameter, but the handout needs degree 2.
    """
    if not learner.part.is_polynomial:
        return Findings()
    [has_degree_parameter] = learner.process.send_requests(("has_parameter", "degree"))
    if not has_degree_parameter:
        return Findings()
    quadratic_request = learner.make_short_learn_request(learner.default_case)
    cubic_request = learner.make_short_learn_request(learner.default_case, degree=3)
    read_request = learner.make_read_request(
        "predict_scores" if learner.part.is_classifier else "predict"
    )
    try:
        _, quadratic_scores, _, cubic_scores = learner.process.send_requests(
            quadratic_request, read_request, cubic_request, read_request
        )
    except StudentCodeError as error:
        return Findings(
            advisories=[findings.DEGREE_IGNORED.format_message(f"it fails with {error}")]
        )
    if is_close(quadratic_scores, cubic_scores, 1e-9):
        return Findings(
            advisories=[findings.DEGREE_IGNORED.format_message("it still fits degree 2")]
        )
    return Findings()
