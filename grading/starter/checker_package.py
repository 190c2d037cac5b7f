"""Writes the package behind the starter's check.py: the checker's source and its snapshots."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grading.checker import snapshots
from grading.checker.checks.learner_proxy import (
    DEFAULT_FEATURE_COUNT,
    MINI_BATCH_EPOCHS,
    InputConstraints,
    Observation,
)
from grading.checker.checks.terms import TermHypothesis
from grading.checker.checks.training_cases import (
    COURSE_SIZES,
    SNAPSHOT_SEED,
    Basis,
    TrainingCaseFactory,
)
from grading.checker.parts import HOMEWORK_1, Assignment, Part
from grading.diagnosis import mutations, reference_homework, reference_sgd, t_test
from grading.diagnosis.hypothesis import Hypothesis, ScheduleMode, simulate_outcomes
from grading.diagnosis.reference_sgd import Batching, UpdateRule
from grading.starter import bundle
from grading.submissions.starter_files import CHECKER_DIRECTORY
from utilities import Array

CHECKER_FILES = (
    "__init__.py",
    "checks/__init__.py",
    "checks/entry_points.py",
    "checks/epochs.py",
    "checks/findings.py",
    "checks/homework/__init__.py",
    "checks/homework/logistic.py",
    "checks/homework/polynomial.py",
    "checks/homework/ridge.py",
    "checks/input_shapes.py",
    "checks/invariants.py",
    "checks/learner_proxy.py",
    "checks/learners.py",
    "checks/p_value.py",
    "checks/terms.py",
    "checks/training_cases.py",
    "checks/weight_extraction.py",
    "cli.py",
    "parts.py",
    "process.py",
    "snapshots.py",
    "worker/__init__.py",
    "worker/dispatch.py",
    "worker/handlers.py",
    "worker/importer.py",
    "worker/inner_learner.py",
    "worker/introspection.py",
    "worker/loop_instrumentation.py",
    "worker/script_handlers.py",
    "worker/server.py",
    "worker/submission_calls.py",
    "worker/terminal.py",
)
# The copy counts of (the constant, each feature, each square, each cross term) that get snapshots
COMMON_COPY_COUNTS = [
    (1, 1, 1, 1),
    (2, 1, 1, 1),
    (1, 1, 1, 2),
    (1, 2, 1, 2),
    (2, 2, 1, 1),
    (3, 2, 1, 1),
]
# These are close enough for the weights to change almost linearly from one to the next.
SNAPSHOT_EPSILONS = [0, *np.geomspace(1e-7, reference_sgd.MAX_EPSILON, 13)]


def write_checker_package(package_directory: Path, assignment: Assignment) -> None:
    """Copy the assignment's `CHECKER_FILES` into `package_directory`, and write snapshots.npz."""
    file_names = filter(assignment.includes, CHECKER_FILES)
    source_paths = {name: CHECKER_DIRECTORY / name for name in file_names}
    bundle.copy_student_files(source_paths, package_directory)
    np.savez_compressed(package_directory / "snapshots.npz", **build_snapshots(assignment))


def build_snapshots(assignment: Assignment) -> dict[str, Any]:
    """Return the arrays that check.py compares the parts of `assignment` with, by key."""
    arrays: dict[str, Any] = {"assignment": assignment.title}
    for part in assignment.autograded_parts:
        if part.check_type == "learner":
            for iter_snapshots in _iter_bases, _iter_worked_examples, _iter_training_snapshots:
                arrays |= {f"{part.name} {key}": array for key, array in iter_snapshots(part)}
        elif part.check_type == "p-value":
            arrays["p-values"] = t_test.compute_p_value_bounds(SNAPSHOT_SEED)
            for index, error_pair in enumerate(t_test.generate_error_pairs(SNAPSHOT_SEED)):
                arrays[f"errors {index}"] = error_pair
    if assignment == HOMEWORK_1:
        for key in reference_homework.REFERENCE_KEYS:
            arrays[str(key)] = reference_homework.compute_reference(SNAPSHOT_SEED, *key)
    return arrays


def _iter_bases(part: Part) -> Iterator[tuple[str, Array]]:
    """Yield (key, array) for each field of the basis, at each feature count that check.py uses."""
    course_counts = [course.feature_count for course in COURSE_SIZES.values()]
    for feature_count in 1, 2, DEFAULT_FEATURE_COUNT, *course_counts:
        basis = reference_sgd.build_basis(part.is_polynomial, feature_count)
        for field_name, values in zip(Basis._fields, basis, strict=True):
            yield f"{feature_count} {field_name}", np.asarray(values)


def _iter_worked_examples(part: Part) -> Iterator[tuple[str, Array]]:
    """Yield (key, expected weights) for each worked example."""
    update = reference_sgd.get_reference_update(part)
    for index, example in enumerate(snapshots.build_worked_examples(part)):
        basis = reference_sgd.build_basis(part.is_polynomial, example.case.X.shape[1] - 1)
        copy_counts = (1,) * len(basis.factors)
        outcomes = _simulate_partitions(update, copy_counts, example)
        yield f"example {index}", outcomes[0][0]


def _iter_training_snapshots(part: Part) -> Iterator[tuple[str, Array]]:
    """Yield (key, projected final weights) for each snapshot case and pattern of copy counts."""
    reference_update = reference_sgd.get_reference_update(part)
    constraints = InputConstraints(part.is_classifier)
    feature_count = constraints.feature_count
    case_factory = TrainingCaseFactory(SNAPSHOT_SEED, feature_count, part.is_classifier)
    default_case = case_factory.make_default_case(*constraints.get_default_shape())
    # A term is the product of two columns, and the ones column has the index `feature_count`.
    first_columns, second_columns = reference_sgd.build_basis(
        part.is_polynomial, feature_count
    ).factors.T
    is_constant, is_linear = first_columns == feature_count, second_columns == feature_count
    term_types = np.select([is_constant, is_linear, first_columns == second_columns], [0, 1, 2], 3)
    for counts_by_type in COMMON_COPY_COUNTS if part.is_polynomial else COMMON_COPY_COUNTS[:1]:
        copy_counts = tuple(np.array(counts_by_type)[term_types].tolist())
        samples = _simulate_partitions(
            reference_update,
            copy_counts,
            snapshots.SnapshotCase(default_case, MINI_BATCH_EPOCHS),
            "random",
        )
        yield f"{list(copy_counts)} mini-batches", _compress_weights(samples)
        if reference_update.free_parameter == "epsilon":
            slowest_update = reference_update.add_largest_epsilons()
            first_step_case = snapshots.build_first_step_case()
            steps = _simulate_partitions(slowest_update, copy_counts, first_step_case)
            yield f"{list(copy_counts)} smallest first step", steps[0][0]
        for case_type, snapshot_cases in snapshots.build_snapshot_cases(part).items():
            for index, snapshot_case in enumerate(snapshot_cases):
                outcomes = [
                    np.vstack(_simulate_partitions(update, copy_counts, snapshot_case))
                    for update in _list_epsilon_variants(reference_update)
                ]
                yield f"{list(copy_counts)} {case_type} {index}", _compress_weights(outcomes)


def _list_epsilon_variants(update: UpdateRule) -> list[UpdateRule]:
    """Return at least two variants of `update`, with each epsilon at each position in the formula.

    They are ordered so that any other allowed epsilon lies between two adjacent variants.
    """
    if update.free_parameter != "epsilon":
        return [update, update]
    epsilons, outer_epsilons = SNAPSHOT_EPSILONS, [0, reference_sgd.MAX_EPSILON]
    variants = [update._replace(offset=epsilon) for epsilon in epsilons]
    for epsilon in reversed(epsilons):
        variants += [
            update._replace(offset=epsilon, outer_epsilon=outer) for outer in outer_epsilons
        ]
        outer_epsilons.reverse()  # so that adjacent variants differ in one epsilon only
    return variants + [update._replace(epsilon_per_step=epsilon) for epsilon in epsilons]


def _simulate_partitions(
    update: UpdateRule,
    copy_counts: tuple[int, ...],
    snapshot_case: snapshots.SnapshotCase,
    mode: ScheduleMode = "exhaustive",
) -> list[Array]:
    """Return the final weights, shaped (schedule, term), for each distinct allowed partition."""
    zero_weights = np.zeros(len(copy_counts))
    run = Observation(*snapshot_case, zero_weights, zero_weights)
    hypotheses = [
        Hypothesis((), TermHypothesis(copy_counts), update, 0, Batching(partition=partition))
        for partition in mutations.ALLOWED_PARTITION_DESCRIPTIONS
    ]
    hypothesis_by_plan = {hypothesis.plan_epoch(run.case): hypothesis for hypothesis in hypotheses}
    return [simulate_outcomes(hypothesis, run, mode) for hypothesis in hypothesis_by_plan.values()]


def _compress_weights(weights: list[Array]) -> Any:
    """Return the random projection of `weights` in single precision, to keep the file small."""
    return snapshots.project_coefficients(np.array(weights)).astype("f4")
