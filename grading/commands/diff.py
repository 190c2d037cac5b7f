"""--diff: compares the scripts' output on a submission with the reference solution's."""

import argparse

from grading.commands import setup
from grading.submissions.discovery import discover_submissions
from MLCourse import console
from MLCourse.checks import escape_control_characters


def run_diff(args: argparse.Namespace) -> int:
    """Print each submission's diff. Return 0 if no output differs, and 1 otherwise."""
    submissions = discover_submissions(args.submissions, args.layout)
    exit_status = 0
    with setup.open_session(args) as session:
        comparer = setup.create_comparer(args, session)
        results = session.map_submissions(comparer.compare_submission, submissions)
        for (diff_lines, notes, is_identical), submission in zip(results, submissions, strict=True):
            for note in notes:
                console.note(escape_control_characters(f"{submission.name}: {note}"))
            for line in diff_lines:
                console.say(escape_control_characters(line))
            if not is_identical:
                exit_status = 1
    return exit_status
