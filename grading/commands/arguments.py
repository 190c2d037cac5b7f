"""Parses and validates the command line of grade.py."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grading.checker.process import DEFAULT_START_METHOD
from grading.scoring.rubric import DEFAULT_RUBRIC_PATH
from grading.submissions.discovery import LAYOUTS
from MLCourse import checks, flags
from MLCourse.checks import InputError
from MLCourse.datatypes import SCALINGS

SGD_FLAGS = ("trainsize", "testsize", "num_epochs", "batch_size")
PART_TIMEOUT_SECONDS, REVIEW_TIMEOUT_SECONDS, DIFF_TIMEOUT_SECONDS = 10, 60, 300


class _StoreOnce(argparse.Action):
    """Rejects a repeated flag, whose first value argparse would discard."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, values):
            parser.error(f"{flag} was given twice, but takes one value")
        setattr(namespace, self.dest, values)


def parse_arguments(argv: list[str], description: str | None) -> argparse.Namespace:
    parser, script_flags = _build_parser(description)
    args = parser.parse_intermixed_args(argv)
    args.script_flags = script_flags
    if args.release:  # a Canvas download may be named too, before or after the flag
        first_path, other_paths = args.release[0], args.release[1:] + args.submissions
        csv_paths = [path for path in other_paths if _is_csv_path(path)]
        args.release = [Path(path) for path in [first_path, *csv_paths]]
        args.submissions = [path for path in other_paths if path not in csv_paths]
    if error := _find_invalid_combination(args):
        parser.error(error)
    _require_unused_output_paths(args)
    return args


def _is_csv_path(path: str | Path) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv")


def _build_parser(description: str | None) -> tuple[argparse.ArgumentParser, list[str]]:
    """Return the parser, and the names of the flags that it passes on to every script."""
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.register("action", None, _StoreOnce)
    file: dict[str, Any] = {"type": Path, "metavar": "FILE"}
    directory: dict[str, Any] = {"type": Path, "metavar": "DIRECTORY"}
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}

    add = parser.add_argument
    about = "a directory, a zip archive or a download"
    add("submissions", nargs="*", action="store", metavar="SUBMISSION", help=about)
    add("--layout", choices=LAYOUTS, help="what each of those is, if it cannot be detected")
    add("--homework1", action="store_true", help="P1, P2 and P4, in place of assignment 3")
    add("--csv", **file, help="write the marks to a new file")
    add("--feedback", **directory, help="write a text file for each student")
    add("--review", **directory, help="write a page to read and mark on")
    add("--previous", **several, type=Path, metavar="CSV", help="carry in these manual edits")
    add("--rubric", **file, help=f"your copy of {DEFAULT_RUBRIC_PATH}")
    seed = flags.make_argument_type(int, checks.SEED)
    add("--seednumber", type=seed, metavar="N", help="selects the test cases (0)")
    seconds = flags.make_argument_type(float, ("from 0 to 86400", lambda value: 0 < value <= 86400))
    about = (
        f"the CPU time for grading a part ({PART_TIMEOUT_SECONDS}), and for running a script in "
        f"--review ({REVIEW_TIMEOUT_SECONDS}) or --diff ({DIFF_TIMEOUT_SECONDS})"
    )
    add("--timeout", type=seconds, metavar="SECONDS", help=about)
    start_methods = sorted({DEFAULT_START_METHOD, "spawn"})
    add("--start_method", choices=start_methods, help=f"for new processes ({DEFAULT_START_METHOD})")

    add = parser.add_mutually_exclusive_group().add_argument
    add("--diff", action="store_true", help="compare the scripts' output, and give no marks")
    add("--release", **several, metavar="CSV", help="write --feedback from the finished marks")
    add("--starter", **directory, help="write the bundle that students get")
    add("--gradescope", type=Path, metavar="FILE.zip", help="write an autograder")

    add = parser.add_argument_group("with --release").add_argument
    add("--gradebook", **file, help="an export from Canvas or Moodle, to fill in")
    add("--column", metavar="NAME", help="the gradebook's column for these marks")
    add("--feedback_column", metavar="NAME", help="Moodle's column for feedback comments, or none")
    add("--replace", action="store_true", help="change marks that are in the gradebook already")
    add("--rescale", action="store_true", help="convert the totals to the gradebook's maximum")
    about = "confirm the positive adjustment of these late students"
    add("--extra_credit", **several, metavar="NAME", help=about)
    about = "confirm that these group members' rows differ from their group's"
    add("--own_marks", **several, metavar="NAME", help=about)

    group = parser.add_argument_group("for the scripts that --diff and --review run")
    script_flags = [*flags.add_data_flags(group), "scaling"]
    group.add_argument("--scaling", choices=SCALINGS)
    for name in SGD_FLAGS:
        group.add_argument(f"--{name}", type=flags.make_integer_type(1), metavar="N")
    return parser, script_flags


def _find_invalid_combination(args: argparse.Namespace) -> str | None:
    """Return an error if an argument is missing, or would have no effect."""
    writes_bundle = args.starter or args.gradescope
    is_grading = not (args.diff or args.release or writes_bundle)
    for path in args.previous:
        if not _is_csv_path(path):
            return (
                f"--previous takes files named .csv, not {path}. Name a download before "
                '--previous, and save a spreadsheet as "CSV UTF-8"'
            )
    if bool(args.submissions) == bool(writes_bundle) and not args.release:
        if args.previous:
            return "name the downloads too, before --previous"
        return "give submissions to grade, or else --release, --starter or --gradescope"
    if args.release and not args.feedback:
        return "--release needs --feedback DIRECTORY to write to"
    requirements = [
        (["feedback"], is_grading or args.release, "grading or --release"),
        (["csv", "review", "previous"], is_grading, "grading"),
        (["previous"], args.csv or args.review, "--csv or --review"),
        (["gradebook", "extra_credit", "own_marks"], args.release, "--release"),
        (["column", "feedback_column", "replace", "rescale"], args.gradebook, "--gradebook"),
        (["layout", "seednumber", "timeout", "start_method"], not args.release, "running code"),
        ([*args.script_flags, *SGD_FLAGS], args.diff or args.review, "--diff and --review"),
    ]
    for names, is_met, requirement in requirements:
        if not is_met and (unused_flags := _format_flags(args, names)):
            return f"{unused_flags[0].partition('=')[0]} goes with {requirement} only"
    return None


def _require_unused_output_paths(args: argparse.Namespace) -> None:
    """Raise InputError if a command would overwrite a file, or cannot create one."""
    for name in "csv", "gradescope":
        path = getattr(args, name)
        if path and os.path.lexists(path):
            raise InputError(f"{path} exists, and is never overwritten. Give --{name} a new name")
        if path and not os.access(path.parent, os.W_OK):
            raise InputError(f"--{name}: {path.parent} is not a writable directory")
    for name in "feedback", "review", "starter":
        path = getattr(args, name)
        if path and path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} is not an empty directory. Give --{name} a new one")
        if path and path.resolve() == Path.cwd().resolve() and name != "review":
            raise InputError(f"--{name} cannot be the current directory. Name one inside it")


def get_script_flags(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    """Return the flags for every script, and the additional flags for Q1 to Q3."""
    # In grading, the seed selects the test cases, and the scripts keep the course's seeds.
    seed = ["seednumber"] if args.diff else []
    return _format_flags(args, [*args.script_flags, *seed]), _format_flags(args, SGD_FLAGS)


def _format_flags(args: argparse.Namespace, names: Sequence[str]) -> list[str]:
    """Return those of the named flags that were given, as command-line arguments."""
    arguments = []
    for name in names:
        value = getattr(args, name)
        if value is True:
            arguments.append(f"--{name}")
        elif value is not None and value is not False:
            for item in value if isinstance(value, list) else [value]:
                arguments.append(f"--{name}={item.resolve() if isinstance(item, Path) else item}")
    return arguments
