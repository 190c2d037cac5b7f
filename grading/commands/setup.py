"""Builds the objects that several commands need from the parsed arguments."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from grading.checker.parts import ASSIGNMENT_3, ASSIGNMENTS, HOMEWORK_1, Assignment
from grading.checker.process import DEFAULT_START_METHOD
from grading.commands import arguments
from grading.review.script_results import get_review_script_flags
from grading.scoring.rubric import load_rubric
from grading.scoring.session import GradingSession
from grading.script_output import ScriptOutputComparer
from grading.starter import bundle, edition
from MLCourse import console, course_file
from MLCourse.checks import InputError


def get_assignment(args: argparse.Namespace) -> Assignment:
    return HOMEWORK_1 if args.homework1 else ASSIGNMENT_3


def get_seed(args: argparse.Namespace) -> int:
    return args.seednumber or 0


def get_part_timeout(args: argparse.Namespace) -> float:
    return args.timeout or arguments.PART_TIMEOUT_SECONDS


@contextmanager
def open_session(args: argparse.Namespace) -> Iterator[GradingSession]:
    start_method = args.start_method or DEFAULT_START_METHOD
    rubric = load_rubric(args.rubric)
    with (
        bundle.create_supplied_directory(get_assignment(args), rubric) as supplied_directory,
        GradingSession(supplied_directory, get_part_timeout(args), start_method) as session,
    ):
        yield session


def create_comparer(args: argparse.Namespace, session: GradingSession) -> ScriptOutputComparer:
    """Return the comparer for --diff or --review, with each script's flags and the timeout."""
    common_flags, sgd_flags = arguments.get_script_flags(args)
    extra_flags = dict.fromkeys(ASSIGNMENT_3.scripts, sgd_flags)
    default_timeout = arguments.DIFF_TIMEOUT_SECONDS
    if args.review:
        extra_flags |= get_review_script_flags()
        default_timeout = arguments.REVIEW_TIMEOUT_SECONDS
    assignments = [HOMEWORK_1] if args.homework1 else ASSIGNMENTS
    for assignment in assignments:
        edition.validate_course_file(assignment)
    script_flags = {
        script: [*common_flags, *extra_flags.get(script, [])]
        for assignment in assignments
        for script in assignment.scripts
    }
    comparer = ScriptOutputComparer(session.launcher, args.timeout or default_timeout, script_flags)
    _require_edition_runs(comparer)
    return comparer


def _require_edition_runs(comparer: ScriptOutputComparer) -> None:
    """Raise InputError if the reference solution fails with a table of course.toml."""
    tables = course_file.read_tables()
    for script in comparer.script_flags:
        if (question := edition.get_question(script)) in tables:
            console.note(f"Using [{question}] of {course_file.PATH}")
            if error := comparer.get_reference_output(script).error:
                raise InputError(f"{script}.py fails with [{question}] of that file: {error}")
