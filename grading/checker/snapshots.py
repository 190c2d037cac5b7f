"""Checks a learner's training for check.py, against snapshots instead of the formulas.

A snapshot is an array of precomputed results, from other training cases than the grader's. It has
every result that a correct solution can produce: one for each allowed epsilon, shuffle and
treatment of a short last batch.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from utilities import Array

from .checks import findings, invariants, weight_extraction
from .checks.findings import Findings, Mistake, NoSnapshotError
from .checks.learner_proxy import (
    DEFAULT_FEATURE_COUNT,
    DEFAULT_ROW_COUNT,
    MINI_BATCH_EPOCHS,
    ONE_BATCH_EPOCHS,
    LearnerProxy,
    WeightExtractor,
)
from .checks.terms import TermHypothesis
from .checks.training_cases import (
    SNAPSHOT_SEED,
    BooleanMask,
    TrainingCase,
    TrainingCaseFactory,
    append_ones_column,
    is_within_scatter,
)
from .parts import Part
from .process import EvaluationError, StudentCodeError

FIRST_STEP_TOLERANCE = 5e-5  # covers code that computes in single precision
SMALL_FIRST_STEP_MESSAGE = (
    "your first step is smaller than the handout's, by more than an epsilon of 0.001 explains"
)
SnapshotArchive = Mapping[str, Any]  # the arrays of snapshots.npz, by key


class SnapshotCase(NamedTuple):
    """A training run whose correct results are stored."""

    case: TrainingCase
    epoch_count: int


def build_snapshot_cases(part: Part) -> dict[str, list[SnapshotCase]]:
    """Return the runs that have a snapshot, by group name.

    The first run on a few rows is the control: it has a single batch.
    """
    factory = TrainingCaseFactory(SNAPSHOT_SEED, DEFAULT_FEATURE_COUNT, part.is_classifier)
    single_batch_case = factory.make_default_case(DEFAULT_ROW_COUNT, DEFAULT_ROW_COUNT)
    return {
        "one batch": [
            SnapshotCase(single_batch_case, epoch_count)
            for epoch_count in (1, 2, 3, ONE_BATCH_EPOCHS)
        ],
        "few rows": [
            SnapshotCase(factory.make_few_rows_case(4, 4), epoch_count=2),
            SnapshotCase(factory.make_few_rows_case(4, 2), epoch_count=1),
            SnapshotCase(factory.make_few_rows_case(6, 3), epoch_count=1),
            SnapshotCase(factory.make_few_rows_case(6, 3, variant=1), epoch_count=1),
        ],
    }


def build_worked_examples(part: Part) -> list[SnapshotCase]:
    """Return runs that a student can compute by hand: one row, then two rows in one batch."""
    X = append_ones_column(np.array([[0.5], [-2]] if part.is_polynomial else [[0.5, -1], [2, 1]]))
    y = np.array([1.0, 0.0] if part.is_classifier else [3.0, 1.0])
    return [
        SnapshotCase(TrainingCase(X[:n], y[:n], n, SNAPSHOT_SEED), epoch_count)
        for n in (1, 2)
        for epoch_count in (1, 2, 3)
    ]


def build_first_step_case() -> SnapshotCase:
    """Return one update whose gradient has small and large entries.

    The entries respond differently to an epsilon inside the root and to one outside it.
    """
    features = np.geomspace(0.4, 10, DEFAULT_FEATURE_COUNT)
    X = append_ones_column(np.tile(features, (4, 1)))
    return SnapshotCase(TrainingCase(X, np.ones(len(X)), len(X), SNAPSHOT_SEED), epoch_count=1)


def project_coefficients(coefficients: Array) -> Array:
    """Project the last axis onto four fixed random directions, to keep the snapshots small."""
    return coefficients @ np.random.RandomState(0).randn(coefficients.shape[-1], 4)


def check_training(
    snapshots: SnapshotArchive, learner: LearnerProxy, term_hypotheses: Sequence[TermHypothesis]
) -> Findings:
    """Check the update, the batches and the shuffle, under the first of `term_hypotheses`.

    Raise NoSnapshotError if no snapshot covers the learner's terms, sizes or initial weights, or
    if the learner completes none of the single-batch runs.
    """
    terms, part = term_hypotheses[0], learner.part
    if terms.mistakes:  # the snapshots assume correct terms
        return Findings(list(terms.mistakes))
    if 0 in terms.copy_counts or not learner.constraints.accepts_any_size:
        raise NoSnapshotError("this check has no numbers for its terms or its sizes")
    key_prefix = f"{part.name} {list(terms.copy_counts)}"
    if f"{key_prefix} mini-batches" not in snapshots:
        raise NoSnapshotError(
            "it repeats polynomial terms in a way that this check has no numbers for"
        )
    learner = _force_zero_initial_weights(learner)

    def match_group(group: str) -> list[BooleanMask | None]:
        """Return the result of `_match_epsilon_intervals` for each run in `group`."""
        return [
            _match_epsilon_intervals(learner, run, snapshots[f"{key_prefix} {group} {index}"])
            for index, run in enumerate(build_snapshot_cases(part)[group])
        ]

    single_batch_masks = [mask for mask in match_group("one batch") if mask is not None]
    if not single_batch_masks:
        raise NoSnapshotError("it does not run on a single batch, which this check needs")
    matching_intervals = np.all(single_batch_masks, axis=0)
    mistakes = []
    if not matching_intervals.any():
        has_worked_examples = max(terms.copy_counts) == 1
        mistakes.append(_describe_update_mistake(snapshots, learner, has_worked_examples))
    elif _is_first_step_too_small(learner, snapshots.get(f"{key_prefix} smallest first step")):
        mistakes.append(findings.OTHER_UPDATE.format_message(SMALL_FIRST_STEP_MESSAGE))
    else:
        few_rows_matches = [
            None if mask is None else bool((mask & matching_intervals).any())
            for mask in match_group("few rows")
        ]
        mini_batch_samples = snapshots[f"{key_prefix} mini-batches"]
        description = ""
        if case := _find_case_with_incorrect_batches(learner, mini_batch_samples, few_rows_matches):
            description = invariants.describe_batch_error(learner)
            description = description or findings.NO_MATCHING_SHUFFLE_TEMPLATE.format(case)
        elif few_rows_matches[0] is False:
            # The control also fails if a batching error is too small to show on many rows.
            description = invariants.describe_batch_error(learner)
        if description:
            mistakes.append(findings.OTHER_BATCHES.format_message(description))
    if invariants.is_never_shuffled(learner):
        mistakes.append(findings.NO_SHUFFLE)
    elif not mistakes and invariants.is_shuffled_once(learner):
        mistakes.append(findings.SHUFFLED_ONCE)
    return Findings(mistakes)


def _force_zero_initial_weights(learner: LearnerProxy) -> LearnerProxy:
    """Return a proxy whose runs start from zero weights, as the runs in the snapshots do."""
    if not learner.get_initial_weights(learner.default_case).any():
        return learner
    learner = replace(learner, forces_zero_initial_weights=True)
    if loop_id := learner.epoch_loop.loop_id:
        with suppress(StudentCodeError):
            epoch_count = learner.constraints.min_epochs
            run = learner.run_training(learner.default_case, epoch_count, (loop_id, 0))
            if not run.coefficients.any():
                return learner
    weight_extraction.require_attempt(learner)
    raise NoSnapshotError("its weights do not start at zero, and this check has no other numbers")


def _match_epsilon_intervals(
    learner: LearnerProxy, run: SnapshotCase, expected: Array
) -> BooleanMask | None:
    """Return, for each two adjacent epsilons, whether the learner's result is between theirs.

    The axes of `expected` are the epsilon, the allowed outcome and the projected coefficient.
    Return None if the learner does not complete the run.
    """
    with suppress(StudentCodeError):
        observation = learner.observe_training(run.case, run.epoch_count)
        if observation.epoch_count == run.epoch_count:
            actual = project_coefficients(observation.final_weights)
            distances = np.linalg.norm(expected - actual, axis=2)
            interval_lengths = np.linalg.norm(np.diff(expected, axis=0), axis=2)
            magnitude = np.linalg.norm(actual)
            # By the triangle inequality, this is zero only between the interval's endpoints.
            excess_distances = distances[:-1] + distances[1:] - interval_lengths
            tolerances = np.minimum(0.4 * interval_lengths, 0.01 * magnitude) + 2e-4 * magnitude
            return (excess_distances <= tolerances).any(axis=1)
    return None


def _is_first_step_too_small(learner: LearnerProxy, smallest_step: Array | None) -> bool:
    """Return True if a weight moves less than in `smallest_step`, which has the largest epsilons.

    `smallest_step` is None for a step rule without an epsilon.
    """
    if smallest_step is None:
        return False
    with suppress(StudentCodeError):
        run = learner.observe_training(*build_first_step_case())
        if run.epoch_count == 1:
            # A larger difference means that the code treats identical rows specially.
            shortfall = (1 - run.final_weights / smallest_step).max()
            return bool(FIRST_STEP_TOLERANCE < shortfall < 0.5)
    return False


def _find_case_with_incorrect_batches(
    learner: LearnerProxy, mini_batch_samples: Array, few_rows_matches: list[bool | None]
) -> TrainingCase | None:
    """Return the first case on which no allowed batching reproduces the learner's weights.

    `few_rows_matches` tells which runs on a few rows match their snapshots, with None for a run
    that the learner does not complete.
    `mini_batch_samples` has, for each allowed batching, the results of random shuffles of the
    default case.
    """
    if case := invariants.find_case_with_incorrect_updates(learner):
        return case
    # If the control does not match, the code treats this data specially: ignore it.
    if few_rows_matches[0] is not False and False in few_rows_matches:
        return build_snapshot_cases(learner.part)["few rows"][few_rows_matches.index(False)].case
    observation = learner.observe_training(learner.default_case, MINI_BATCH_EPOCHS)
    has_snapshot = (
        observation.epoch_count == MINI_BATCH_EPOCHS and not learner.constraints.needs_full_batches
    )
    if has_snapshot:
        actual = project_coefficients(observation.final_weights)
        if not any(is_within_scatter(actual, sample, 0) for sample in mini_batch_samples):
            return observation.case
    return None


def _describe_update_mistake(
    snapshots: SnapshotArchive, learner: LearnerProxy, has_worked_examples: bool
) -> Mistake:
    """Return the mistake for an incorrect update, with a worked example if one shows it."""
    case = build_snapshot_cases(learner.part)["one batch"][0].case
    description = f"on {case}, your weights are not those of the handout's formulas"
    if has_worked_examples:
        with suppress(StudentCodeError, EvaluationError):
            description = _describe_failing_example(snapshots, learner) or description
    return findings.OTHER_UPDATE.format_message(description)


def _describe_failing_example(snapshots: SnapshotArchive, learner: LearnerProxy) -> str:
    """Describe the first worked example that the learner fails. Return "" if it fails none."""
    part = learner.part
    examples = build_worked_examples(part)
    # The examples have fewer features, so they need a weight extractor of their own.
    example_learner = replace(
        learner,
        constraints=learner.constraints._replace(feature_count=examples[0].case.X.shape[1] - 1),
        extractor=WeightExtractor(),
        forces_zero_initial_weights=False,
    )
    example_learner, _ = next(weight_extraction.find_weight_extractors(example_learner))
    example_learner = replace(
        example_learner, forces_zero_initial_weights=learner.forces_zero_initial_weights
    )
    for index, (case, epoch_count) in enumerate(examples):
        with suppress(StudentCodeError):
            actual = example_learner.get_weights_after(case, epoch_count)
            expected = snapshots[f"{part.name} example {index}"]
            if np.abs(actual - expected).max() > 0.003:
                rows_text = ", ".join(map(_format_vector, case.X))
                terms_text = " of x*x, x and 1" if part.is_polynomial else ""
                epochs_text = f"{epoch_count} epoch{'s' if epoch_count > 1 else ''}"
                if not learner.epoch_loop.honors_epoch_parameter:
                    epochs_text += " (counted as your loop makes them, not as they are asked for)"
                return (
                    f"with X = [{rows_text}] and y = {_format_vector(case.y)} as one batch, "
                    f"starting from zero, after {epochs_text} your weights{terms_text} are "
                    f"{_format_vector(actual)}, but should be {_format_vector(expected)}"
                )
    return ""


def _format_vector(values: Array) -> str:
    """Format `values` as a list, with at most four decimals and no negative zero."""
    return "[" + ", ".join(f"{round(value, 4) + 0.0:g}" for value in values) + "]"
