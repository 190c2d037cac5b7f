"""Builds the Gradescope autograder, and is its entry point.

On Gradescope it runs as: python -m grading.commands.gradescope AUTOGRADER_DIRECTORY
"""

import argparse
import json
import os
import sys
import time
import traceback
import zipfile
from pathlib import Path
from typing import Any

from grading.checker import parts
from grading.checker.process import DEFAULT_START_METHOD
from grading.commands import setup
from grading.commands.output import create_atomically
from grading.commands.signals import exit_on_termination
from grading.gradesheet import feedback
from grading.gradesheet.record_builder import build_record
from grading.gradesheet.row import GradesheetRow
from grading.scoring import result_formatting
from grading.scoring.grader import Grader, SubmissionResult
from grading.scoring.rubric import DEFAULT_RUBRIC_PATH, Rubric, load_rubric
from grading.scoring.session import GradingSession
from grading.starter import bundle, edition, readme
from grading.submissions import discovery
from grading.submissions.staging import StagedSubmission
from grading.submissions.starter_files import EARLIER_STARTERS_ARCHIVE
from MLCourse import console, course_file

MEMORY_LIMIT_BYTES = 512 * 2**20  # the container has 768 MB, and the grader needs some of it
DEADLINE_SECONDS = 480  # Gradescope stops a run after 600, and then gives 0
NOBODY_ID = 65534  # the UID and GID under which a submission runs
FAILURE_MESSAGE = "The autograder failed, so this is not your mark: it waits for a person."

# The image's system Python is too old, and must not be replaced. uv installs another beside
# source/, because a submission can read neither source/ nor root's home directory. A submission
# cannot write bytecode either, so that is compiled at installation.
SETUP_SCRIPT = f"""#!/usr/bin/env bash
set -e
umask 022
cd "$(dirname "$0")/.."
python3 -m pip --version || {{ apt-get update && apt-get install -y python3-pip; }}
python3 -m pip install --target installer uv
export UV_PYTHON_INSTALL_DIR="$PWD/python" UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_MANAGED_PYTHON=1
installer/bin/uv python install --no-bin 3.15
installer/bin/uv venv --python 3.15 venv
installer/bin/uv pip install --python venv numpy scipy matplotlib
# Fail during setup, and not during grading, if the unprivileged user cannot read the libraries.
venv/bin/python -c 'import os; os.setuid({NOBODY_ID}); import fractions, scipy.special'
"""
# Gradescope runs a copy of this script from the parent directory of source/. The script first
# writes a failure result, which remains if Python is killed before it writes results.json.
RUN_AUTOGRADER_SCRIPT = f"""#!/usr/bin/env bash
umask 022
cd "$(dirname "$0")"
if [ -d source ]; then cd source; fi
mkdir -p ../results
chmod 700 . ../results
write_failure_result() {{
  echo '{{"score": 0, "output": "{FAILURE_MESSAGE} '"$1"'"}}' > ../results/results.json
}}
write_failure_result "It was stopped before it had finished."
PATH="$PWD/../venv/bin:$PATH" python3 -m grading.commands.gradescope .. ||
  write_failure_result "Python ended with status $?, and the log for staff has the cause."
"""


def run_gradescope(args: argparse.Namespace) -> int:
    """Run `grade.py --gradescope`, and return its exit status."""
    assignment, seed = setup.get_assignment(args), setup.get_seed(args)
    rubric = load_rubric(args.rubric)
    edition.validate_course_file(assignment)
    with create_atomically(args.gradescope) as zip_path:
        write_autograder(zip_path, assignment, rubric, seed, setup.get_part_timeout(args))
    console.note(f"Wrote {args.gradescope}. It contains the key, so upload it to Gradescope only.")
    return 0


def write_autograder(
    zip_path: Path, assignment: parts.Assignment, rubric: Rubric, seed: int, timeout_seconds: float
) -> None:
    """Create `zip_path` with the grader, the reference solution, two scripts and the settings."""
    course_edition = edition.load_edition(assignment)
    source_paths = bundle.list_solution_files() | course_edition.data_files
    for path in [
        *parts.SOLUTION_DIRECTORY.glob("grading/**/*.py"),
        *readme.TEMPLATE_DIRECTORY.glob("*.md"),
        readme.TEMPLATE_DIRECTORY / "ruff.toml",
        DEFAULT_RUBRIC_PATH,
        EARLIER_STARTERS_ARCHIVE,
    ]:
        source_paths[path.relative_to(parts.SOLUTION_DIRECTORY).as_posix()] = path
    settings = {
        "title": assignment.title,
        "rubric": vars(rubric),
        "seed": seed,
        "timeout": timeout_seconds,
        "deadline": DEADLINE_SECONDS,
    }
    scripts = {"setup.sh": SETUP_SCRIPT, "run_autograder": RUN_AUTOGRADER_SCRIPT}
    with zipfile.ZipFile(zip_path, "x", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for script_name, script in scripts.items():
            member = zipfile.ZipInfo(script_name)
            member.create_system = 3  # Unix
            member.external_attr = 0o100755 << 16  # an executable regular file
            archive.writestr(member, script)
        archive.writestr("settings.json", json.dumps(settings, indent=2))
        if course_edition.text:
            archive.writestr(course_file.FILE_NAME, course_edition.text)
        for member_name, source_path in sorted(source_paths.items()):
            archive.write(source_path, member_name)


def _grade_submission(autograder_directory: Path) -> dict[str, Any]:
    """Grade the submission in `autograder_directory`, and return the content of results.json."""
    settings = json.loads((autograder_directory / "source" / "settings.json").read_text())
    [assignment] = [
        assignment for assignment in parts.ASSIGNMENTS if assignment.title == settings["title"]
    ]
    rubric = Rubric(**settings["rubric"])
    with (
        bundle.create_supplied_directory(assignment, rubric) as supplied_directory,
        GradingSession(supplied_directory, settings["timeout"], DEFAULT_START_METHOD) as session,
    ):
        launcher = session.launcher
        launcher.deadline = time.monotonic() + settings["deadline"]
        grader = Grader(launcher, assignment, rubric, settings["seed"])
        launcher.resource_limits["memory"] = MEMORY_LIMIT_BYTES
        if sys.platform != "win32" and os.geteuid() == 0:
            launcher.resource_limits["user"] = NOBODY_ID
            supplied_directory.chmod(0o755)
        else:
            print("Warning: this is not root, so the student's code runs as the same user.")

        def chown_and_grade(staged: StagedSubmission) -> SubmissionResult:
            if sys.platform != "win32" and "user" in launcher.resource_limits:
                for path in [staged.scratch_directory, *staged.scratch_directory.rglob("*")]:
                    os.chown(path, NOBODY_ID, NOBODY_ID)
            return grader.grade_submission(staged)

        submission = discovery.load_submission(autograder_directory / "submission")
        [result] = session.map_submissions(chown_and_grade, [submission])
    print(*result_formatting.format_result_lines(result), sep="\n")  # visible only to staff
    row = GradesheetRow(build_record(result, assignment, grader.rubric))
    tests = []
    for part_name, part_result in result.part_results.items():
        points = part_result.points
        feedback_lines = feedback.format_part_feedback(row, part_name)
        tests.append(
            {
                "name": f"Part {part_name}" + (" (waits for a person)" if points is None else ""),
                "number": part_name,
                "score": points or 0,
                "max_score": part_result.max_points,
                "output": "\n".join(feedback_lines),
                "visibility": "after_published",
            }
        )
    return {"tests": tests, "visibility": "after_published"}


@exit_on_termination()
def main(autograder_directory: Path) -> None:
    """Write results/results.json under `autograder_directory`, even if grading raises an error."""
    try:
        results = _grade_submission(autograder_directory)
    except Exception as error:
        traceback.print_exc()
        output = f"{FAILURE_MESSAGE} The cause is {type(error).__name__}: {error}"
        results = {"score": 0, "output": output}
    results["stdout_visibility"] = "hidden"
    (autograder_directory / "results" / "results.json").write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
