"""--starter: writes the bundle that students receive."""

import argparse

from grading.commands import setup
from grading.commands.output import create_atomically
from grading.scoring.grader import Grader
from grading.scoring.rubric import load_rubric
from grading.starter.builder import build_starter
from grading.starter.edition import validate_course_file
from MLCourse import console


def run_starter(args: argparse.Namespace) -> int:
    assignment, rubric = setup.get_assignment(args), load_rubric(args.rubric)
    validate_course_file(assignment)
    with create_atomically(args.starter) as directory, setup.open_session(args) as session:
        grader = Grader(session.launcher, assignment, rubric, setup.get_seed(args))
        build_starter(directory, session, grader)
    console.note(f"Wrote the starter of {assignment.title} to {args.starter}")
    return 0
