"""The implementation of the starter's check.py. Students receive it, so it contains no formula.

It runs every check of the grader that needs no formula, and compares the rest with snapshots.
"""

import argparse
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from MLCourse import console

from .checks import entry_points
from .checks.findings import Findings, Mistake, NoAttemptError, NoSnapshotError
from .checks.learner_proxy import InputConstraints, LearnerProxy
from .checks.training_cases import SNAPSHOT_SEED, Basis
from .parts import ASSIGNMENTS, HOMEWORK_1, Assignment, Part
from .process import (
    EvaluationError,
    InternalError,
    NotWrittenError,
    ProcessLauncher,
    StudentCodeError,
    SubmissionProcess,
    wrap_internal_error,
)

# A starter has only its own assignment's checks.
lazy from .checks import homework, learners, p_value
lazy from .snapshots import SnapshotArchive, check_training

PART_TIMEOUT_SECONDS = 10


def check_part(
    part: Part,
    process: SubmissionProcess,
    snapshots: SnapshotArchive,
    earlier_mistake_ids: Collection[str],
) -> Findings:
    """Run the checks of `part`. `earlier_mistake_ids` are the qualified IDs from earlier parts."""

    def load_basis(feature_count: int) -> Basis:
        return Basis(*(snapshots[f"{part.name} {feature_count} {name}"] for name in Basis._fields))

    import_errors = process.load_answer_file(part.file)
    with process.limit_time():
        entry_points.require_entry_class(process, part, import_errors)
        if part.check_type == "p-value":
            return _check_p_value(process, snapshots)
        if part.check_type != "learner":
            return homework.check_homework_part(
                process, part, SNAPSHOT_SEED, lambda *key: snapshots[str(key)]
            )
        learner = LearnerProxy(
            process, part, SNAPSHOT_SEED, load_basis, InputConstraints(part.is_classifier)
        )
        return learners.check_learner(
            learner, earlier_mistake_ids, partial(check_training, snapshots)
        )


def _check_p_value(process: SubmissionProcess, snapshots: SnapshotArchive) -> Findings:
    """Check that the p-value of each stored pair of error vectors is within its stored bounds."""
    result = Findings()
    pair_count = snapshots["p-values"].shape[1]
    error_pairs = [snapshots[f"errors {index}"] for index in range(pair_count)]
    answered_indices, candidates = p_value.collect_p_values(process, error_pairs, result)
    bounds = snapshots["p-values"][:, answered_indices]
    lower_bounds, upper_bounds = bounds
    if not result.mistakes and ((candidates < lower_bounds) | (candidates > upper_bounds)).any():
        answered_pairs = [error_pairs[index] for index in answered_indices]
        mistake = p_value.describe_incorrect_p_value(answered_pairs, candidates[0], bounds)
        result.mistakes.append(mistake)
    return result


def _get_cause(mistake: Mistake) -> str:
    """Return a key that mistakes share only if they have the same description and location."""
    return f"{mistake.message} {mistake.functions}"


class PartReporter:
    """Checks parts in order and prints their results, with each cause of failure only once."""

    def __init__(self, process: SubmissionProcess, snapshots: SnapshotArchive) -> None:
        self.process, self.snapshots = process, snapshots
        self.mistake_ids: set[str] = set()
        self.first_parts: dict[str, str] = {}  # the name of the first part that failed, by cause

    def report_part(self, part: Part) -> bool:
        """Check `part`, and return True if it passes or the snapshots do not cover it."""
        detail_lines = []
        try:
            result = check_part(part, self.process, self.snapshots, self.mistake_ids)
            self.mistake_ids |= {mistake.qualified_id for mistake in result.mistakes}
            messages = {_get_cause(mistake): mistake.feedback_text for mistake in result.mistakes}
            detail_lines = [f"also: {advisory.feedback_text}" for advisory in result.advisories]
            detail_lines += [f"allowed: {variant}" for variant in result.allowed_variants]
        except NoSnapshotError as error:
            console.say(f"{part.name}: not checked - {error}. Your TA's grader can check it")
            return True
        except NotWrittenError as error:
            message = console.describe_not_written(NotImplementedError(str(error)))
            messages = {part.name: message}
        except InternalError as error:
            return self._report_internal_error(part, error)
        except (EvaluationError, StudentCodeError, NoAttemptError) as error:
            messages = {str(error): str(error)}
            if str(error) not in self.first_parts:
                packages = self.process.missing_packages
                detail_lines = [f"{package} is imported, but not installed" for package in packages]
        except Exception as error:
            return self._report_internal_error(part, error)

        status_text = self._describe_failures(part, messages) if messages else "pass"
        console.say(f"{part.name}: {status_text}")
        for error_message, frames in self.process.tracebacks.items():
            if error_message in status_text:
                detail_lines += map(str, frames)
        for line in detail_lines:
            console.say(f"    {line}")
        return not messages

    def _report_internal_error(self, part: Part, error: Exception) -> bool:
        """Print `error` as the checker's own. Return False, as `part` has not passed."""
        console.say(f"{part.name}: not checked - {wrap_internal_error(error)}. Please tell your TA")
        return False

    def _describe_failures(self, part: Part, messages: dict[str, str]) -> str:
        """Join `messages`, which are by cause. A cause that was reported is only referred to."""
        first_parts = {cause: self.first_parts.setdefault(cause, part.name) for cause in messages}
        texts = [messages[cause] for cause, name in first_parts.items() if name == part.name]
        if earlier_parts := sorted(set(first_parts.values()) - {part.name}):
            texts.insert(0, f"the same cause as in {' and '.join(earlier_parts)}")
        return f"fail - {'; '.join(texts)}"


def report_parts(
    launcher: ProcessLauncher,
    answer_directories: dict[str, Path],
    snapshots: SnapshotArchive,
    parts: Sequence[Part],
) -> list[Part]:
    """Check each of `parts` and print its result. Return the parts that failed."""
    with SubmissionProcess(launcher, answer_directories) as process, np.errstate(all="ignore"):
        reporter = PartReporter(process, snapshots)
        return [part for part in parts if not reporter.report_part(part)]


def _parse_part(argv: list[str], description: str | None, assignment: Assignment) -> Part | None:
    """Return the part that `argv` selects, or None for all parts."""
    parts = {part.name.lower(): part for part in assignment.parts}
    parser = argparse.ArgumentParser(description=description)
    help_text = "check only this part, with your print output and breakpoint() working"
    parser.add_argument("part", nargs="?", type=str.lower, choices=parts, help=help_text)
    if assignment == HOMEWORK_1:
        parser.add_argument("--homework1", action="store_true", help="the default in this starter")
    part = parts.get(parser.parse_args(argv).part)
    if part and part.check_type == "manual":
        parser.error(f"part {part.name} is marked by a person. Run {part.file} to see its output")
    return part


def main(starter_directory: Path, description: str | None, argv: list[str]) -> int:
    """Check the answer files in `starter_directory`. Return 0 if every part passes, or else 1."""
    snapshots = np.load(Path(__file__).with_name("snapshots.npz"))
    [assignment] = [item for item in ASSIGNMENTS if item.title == snapshots["assignment"]]
    selected_part = _parse_part(argv, description, assignment)
    parts = [selected_part] if selected_part else assignment.autograded_parts
    launcher = ProcessLauncher(starter_directory, PART_TIMEOUT_SECONDS)
    launcher.is_interactive = bool(selected_part)
    answer_directories = dict.fromkeys(assignment.answer_files, starter_directory)
    try:
        failed_parts = report_parts(launcher, answer_directories, snapshots, parts)
    finally:
        launcher.stop()
    if not selected_part:
        if manual_parts := [part.name for part in assignment.parts if part not in parts]:
            console.say(f"Parts {' and '.join(manual_parts)} are marked by a person.")
        if failed_parts:
            command = f"python check.py {failed_parts[0].name}"
            console.note(f"To see your print output and use breakpoint(), run: {command}")
    return 1 if failed_parts else 0
