"""Runs the checks for each part of one submission. It returns findings, and assigns no points."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grading.checker.checks import entry_points, homework, learners
from grading.checker.checks.findings import Findings, Mistake, NoAttemptError
from grading.checker.checks.learner_proxy import InputConstraints, LearnerProxy
from grading.checker.parts import Assignment, Part
from grading.checker.process import (
    EvaluationError,
    NotWrittenError,
    ProcessLauncher,
    StudentCodeError,
    SubmissionProcess,
    TracebackFrame,
    wrap_internal_error,
)
from grading.diagnosis import reference_homework, reference_sgd, t_test, training
from grading.scoring.rubric import Rubric

PartError = NotWrittenError | NoAttemptError | EvaluationError | StudentCodeError


class PartFailure(NamedTuple):
    """The reason why a part has no findings."""

    error: PartError
    import_errors: list[str]  # raised by the answer file's top-level statements
    missing_packages: list[str]


class Evaluation(NamedTuple):
    """The results by part name. A part whose file is missing has no findings and no failure."""

    findings: dict[str, Findings]
    failures: dict[str, PartFailure]
    error_locations: dict[str, TracebackFrame]  # the innermost frame, by error message


def evaluate_submission(
    launcher: ProcessLauncher,
    answer_directories: dict[str, Path],
    assignment: Assignment,
    rubric: Rubric,
    seed: int,
) -> Evaluation:
    """Evaluate each autograded part of `assignment` whose answer file was submitted.

    `answer_directories` maps the name of each answer file to the directory that contains it.
    """
    findings_by_part: dict[str, Findings] = {}
    failures: dict[str, PartFailure] = {}
    parts = [part for part in assignment.autograded_parts if part.file in answer_directories]
    with SubmissionProcess(launcher, answer_directories) as process, np.errstate(all="ignore"):
        for part in parts:
            known_ids = frozenset(
                qualified_id
                for findings in findings_by_part.values()
                for mistake in findings.mistakes
                for qualified_id in mistake.possible_ids
            )
            import_errors: list[str] = []
            try:
                import_errors = process.load_answer_file(part.file)
                with process.limit_time():
                    entry_points.require_entry_class(process, part, import_errors)
                    findings_by_part[part.name] = _evaluate_part(
                        part, process, known_ids, rubric, seed
                    )
            except Exception as error:
                failures[part.name] = PartFailure(
                    _wrap_unexpected_error(error), import_errors, process.missing_packages
                )
            else:
                _finalize_findings(findings_by_part[part.name], import_errors)
    error_locations = {error: frames[-1] for error, frames in process.tracebacks.items() if frames}
    return Evaluation(findings_by_part, failures, error_locations)


def _wrap_unexpected_error(error: Exception) -> PartError:
    """Convert `error` to a `PartError`, so that one submission's values cannot abort the run."""
    if isinstance(error, PartError):
        return error
    return wrap_internal_error(error)


def _finalize_findings(findings: Findings, import_errors: list[str]) -> None:
    """Add the first of `import_errors` to `findings`, and make `findings` picklable."""
    if import_errors:
        findings.allowed_variants += [f"a line fails on import, with {import_errors[0]}"]
    findings.mistakes = [_remove_overrides(mistake) for mistake in findings.mistakes]


def _remove_overrides(mistake: Mistake) -> Mistake:
    """Return `mistake` without its overrides, whose lambdas cannot be sent to another process."""
    alternatives = tuple(map(_remove_overrides, mistake.alternatives))
    return replace(mistake, overrides={}, alternatives=alternatives)


def _evaluate_part(
    part: Part, process: SubmissionProcess, known_ids: frozenset[str], rubric: Rubric, seed: int
) -> Findings:
    """Run the checks for `part`. `known_ids` holds the qualified IDs of earlier parts' mistakes."""

    def rank_mistakes(mistakes: Sequence[Mistake]) -> tuple[int, float, int]:
        """Return a sort key: the number of new mistakes, their deduction, and the total number."""
        new_ids = {
            mistake.qualified_id: mistake.mistake_id
            for mistake in mistakes
            if mistake.qualified_id not in known_ids
        }
        deducted_points = sum(rubric.deductions[mistake_id] for mistake_id in new_ids.values())
        return len(new_ids), deducted_points, len(mistakes)

    if part.check_type == "p-value":
        return t_test.diagnose_p_value(process, seed, rank_mistakes)
    if part.check_type != "learner":
        get_reference = partial(reference_homework.compute_reference, seed)
        return homework.check_homework_part(process, part, seed, get_reference)
    get_basis = partial(reference_sgd.build_basis, part.is_polynomial)
    learner = LearnerProxy(process, part, seed, get_basis, InputConstraints(part.is_classifier))
    check_training = partial(
        training.diagnose_training, known_ids=known_ids, rank_key=rank_mistakes
    )
    findings = learners.check_learner(learner, known_ids, check_training)
    if findings.has_unclassified:
        findings.incorrect_step_rule = training.find_incorrect_step_rule(learner)
    return findings
