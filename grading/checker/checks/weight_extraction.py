"""Finds how to read a learner's coefficients, and checks that its predictions follow from them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

import utilities as utils
from utilities import Array

from ..parts import Part
from ..process import (
    EvaluationError,
    InternalError,
    NotWrittenError,
    StudentCodeError,
    WorkerRequest,
)
from . import findings
from .findings import Findings, Mistake, NoAttemptError, format_distinct_numbers
from .learner_proxy import MINI_BATCH_EPOCHS, LearnerProxy, WeightExtractor
from .training_cases import is_close


def require_attempt(learner: LearnerProxy) -> None:
    """Raise NoAttemptError if the learner runs, and learns the same from reversed targets."""
    epoch_count = learner.constraints.min_epochs
    # Both sizes are tried, because code may perform no update on fewer rows than the course has.
    has_evidence = False
    for case in learner.default_case, learner.make_course_size_case():
        with suppress(StudentCodeError):
            cases = case, replace(case, y=case.y[::-1])
            if not learner.trains_identically(
                [learner.make_learn_request(item, epoch_count) for item in cases]
            ):
                return
            has_evidence = True
    if has_evidence:
        raise NoAttemptError(
            "it does not learn from the rows: its predictions stay the same when the targets are "
            f"given to other rows. Look at {learner.part.entry_point}.learn"
        )


def find_weight_extractors(learner: LearnerProxy) -> Iterator[tuple[LearnerProxy, Findings]]:
    """Yield `learner` with each extractor that explains `predict`, and the findings on `predict`.

    If every working extractor leaves an unclassified mistake, yield only the first. If none works,
    raise EvaluationError.
    """
    candidates = []
    for candidate, prediction_findings in _iter_working_extractors(learner):
        candidates.append((candidate, prediction_findings))
        if not prediction_findings.has_unclassified:
            yield candidate, prediction_findings
    if not candidates:
        raise EvaluationError(
            f"the grader could not work out the weights of {learner.part.entry_point} from its "
            "predictions, or from the numbers that it holds"
        )
    if all(prediction_findings.has_unclassified for _, prediction_findings in candidates):
        yield candidates[0]


def _iter_working_extractors(learner: LearnerProxy) -> Iterator[tuple[LearnerProxy, Findings]]:
    """Yield `learner` with each extractor that works, and the findings on `predict` under it."""
    basis, part = learner.basis, learner.part
    case, epoch_count = learner.default_case, learner.constraints.min_epochs

    def use_extractor(source: str, coefficient_matrix: Any = None) -> LearnerProxy:
        return replace(learner, extractor=WeightExtractor(source, coefficient_matrix))

    scores_to_coefficients = np.linalg.pinv(basis.terms)
    # The default extractor has no matrix, so this run returns the predictions themselves.
    predictions, _ = learner.run_training(case, epoch_count)
    if not part.is_classifier and np.ptp(predictions) and _is_in_span(basis.terms, predictions):
        yield use_extractor("predict", scores_to_coefficients), Findings()
        return

    # A predicted class reveals little about the weights, so they are read from the attributes.
    with suppress(StudentCodeError, InternalError):
        _, term_signs = learner.process.send_requests(
            learner.make_learn_request(case, epoch_count),
            ("find_weights", basis.corners, learner.constraints.test_row_count),
        )
        if np.any(term_signs) and _is_in_span(basis.corner_terms, np.transpose(term_signs)):
            weights_to_coefficients = np.linalg.pinv(basis.corner_terms) @ np.transpose(term_signs)
            candidate = use_extractor("get_weights", weights_to_coefficients)
            # If larger weights lower the predictions, it stores -w, or `predict` swaps the classes.
            if weights_to_coefficients.sum() < 0 and not _scores_correlate_with_targets(candidate):
                candidate = use_extractor("get_weights", -weights_to_coefficients)
            yield candidate, _check_with_injected_weights(candidate)
        elif np.any(term_signs) and part.is_polynomial:
            yield learner, Findings([findings.NOT_QUADRATIC])

    with suppress(StudentCodeError, NotWrittenError):
        scores, _ = use_extractor("predict_scores").run_training(case, epoch_count)
        if part.is_classifier and np.ptp(scores) and _is_in_span(basis.terms, scores):
            candidate = use_extractor("predict_scores", scores_to_coefficients)
            yield candidate, _check_predictions(part, scores, predictions)


def _scores_correlate_with_targets(learner: LearnerProxy) -> bool:
    """Return True if the extracted coefficients give scores that correlate positively with y."""
    case = learner.default_case
    term_values = case.X[:, learner.basis.factors].prod(axis=2)
    scores = term_values @ learner.run_training(case, MINI_BATCH_EPOCHS).coefficients
    return bool(np.corrcoef(scores, case.y)[0, 1] > 0)


def _is_in_span(term_values: Array, values: Any) -> bool:
    """Return True if `values` is a linear combination of the columns of `term_values`."""
    return is_close(values, term_values @ np.linalg.lstsq(term_values, values)[0])


def _check_with_injected_weights(learner: LearnerProxy) -> Findings:
    """Check the predictions after setting weights of several scales, some near the boundary."""
    weights_to_scores = learner.basis.terms @ learner.extractor.coefficient_matrix
    w = np.random.RandomState(learner.seed).uniform(-1, 1, weights_to_scores.shape[1])
    scales = [-0.003, 0.05, -0.4, 1, -1, 3]
    weight_vectors = np.outer(scales, w / np.abs(weights_to_scores @ w).max())
    requests: list[WorkerRequest] = []
    for weights in weight_vectors:
        requests += [("set_weights", weights), learner.make_read_request("predict")]
    predictions = np.concatenate(learner.process.send_requests(*requests)[1::2])
    scores = weight_vectors @ weights_to_scores.T
    result = _check_predictions(learner.part, scores.ravel(), predictions)
    if learner.part.is_classifier and not result.mistakes:
        return _check_probabilities(learner, scores[-1])
    return result


def _check_predictions(part: Part, scores: Array, predictions: Array) -> Findings:
    """Check `predictions` against `scores`, which are the values of x.w for the same rows."""
    expected: Any = 1.0 * (scores >= 0) if part.is_classifier else scores
    is_incorrect = np.abs(predictions - expected) > 1e-4
    if not is_incorrect.any():
        return Findings()
    predictions_by_mistake: dict[Mistake, Any] = {
        findings.CLASSES_SWAPPED: scores < 0,
        findings.WRONG_THRESHOLD: scores >= 0.5,
        findings.PROBABILITIES_RETURNED: utils.sigmoid(scores),
        findings.SCORES_RETURNED: scores,
    }
    for mistake, mistaken_predictions in predictions_by_mistake.items():
        if part.is_classifier and np.allclose(predictions, mistaken_predictions, rtol=0, atol=1e-4):
            return Findings([mistake])
    if part.is_polynomial and (np.diff(predictions[scores.argsort()]) < 0).any():
        return Findings([findings.NOT_QUADRATIC])  # they are not monotonic in the expected scores
    index = np.argmax(np.where(is_incorrect, np.abs(scores), -1))
    value_texts = format_distinct_numbers(predictions[index], expected[index])
    return Findings([findings.OTHER_PREDICT.format_message(scores[index], *value_texts)])


def _check_probabilities(learner: LearnerProxy, scores: Array) -> Findings:
    """Check predict_proba against `scores`, which belong to the weights that were set last.

    A missing or failing method is only an advisory, as the course's interface does not have it.
    """
    try:
        [actual] = learner.process.send_requests(learner.make_read_request("predict_probabilities"))
    except NotWrittenError:
        return Findings(advisories=[findings.NO_PROBABILITIES.format_message("it is not written")])
    except StudentCodeError as error:
        return Findings(
            advisories=[findings.NO_PROBABILITIES.format_message(f"it fails with {error}")]
        )
    expected = utils.sigmoid(scores)
    if not actual or is_close(expected, actual, 1e-3):
        return Findings()
    index = int(np.abs(expected - actual).argmax())
    value_texts = format_distinct_numbers(actual[index], expected[index])
    return Findings([findings.WRONG_PROBABILITIES.format_message(scores[index], *value_texts)])
