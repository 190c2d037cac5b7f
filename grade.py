"""Grades a class, releases the marks, and writes the starter and a Gradescope autograder.

Grading runs the students' code with your permissions. It is not a sandbox: use a disposable
account or machine for code that you do not trust.
"""

import os

from MLCourse.background import SINGLE_THREAD_ENVIRONMENT

if __name__ == "__main__":  # before numpy loads, so that the cores are free for students' code
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)

from grading.commands import arguments, diff, gradescope, grading, release, starter
from grading.commands.signals import exit_on_termination
from MLCourse import console


@exit_on_termination()
def main(argv: list[str]) -> int:
    args = arguments.parse_arguments(argv, __doc__)
    if args.release:
        return release.run_release(args)
    if args.gradescope:
        return gradescope.run_gradescope(args)
    if args.starter:
        return starter.run_starter(args)
    if args.diff:
        return diff.run_diff(args)
    return grading.run_grading(args)


if __name__ == "__main__":
    console.run_main(main)
