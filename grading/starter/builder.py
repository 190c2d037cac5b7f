"""Builds the starter, and validates that it runs and contains no answer."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from grading.checker.parts import Assignment
from grading.scoring.grader import Grader
from grading.scoring.session import GradingSession
from grading.starter import bundle, checker_package, leak_scanner
from grading.starter.edition import get_error_message, load_edition
from grading.submissions.discovery import Submission
from grading.submissions.entries import FileEntry
from MLCourse import course_file
from MLCourse.checks import InputError

PACKAGE_DIRECTORY = Path(__file__).resolve().parent


def require_no_answers(starter_directory: Path, assignment: Assignment) -> None:
    """Raise InputError if an answer function is not a stub, or a file's text leaks an answer."""
    function_specs = [
        f"{part.file.removesuffix('.py')}:{name}"
        for part in assignment.parts
        for name in part.answer_functions
    ]
    audit_script = PACKAGE_DIRECTORY / "stub_audit.py"
    command = [sys.executable, "-B", str(audit_script), str(starter_directory), *function_specs]
    audit = subprocess.run(command, capture_output=True, text=True, errors="replace")
    # If the audit crashed, the last line of its traceback is the error.
    errors = audit.stderr.splitlines()[-1:] if audit.returncode else audit.stdout.splitlines()
    if errors or audit.returncode:
        raise InputError(
            f"no starter was written: {'; '.join(errors)}. grading/checker/parts.py lists the "
            "files and the definitions that are supplied to students"
        )
    if leaks := list(leak_scanner.find_leaks(starter_directory)):
        raise InputError(f"no starter was written: {'; '.join(leaks)}")


def require_solution_passes(session: GradingSession, grader: Grader) -> None:
    """Raise InputError unless the reference solution passes every part.

    The grader has its own implementation of the formulas, and the two must agree.
    """
    entries = [
        FileEntry(tuple(relative_path.split("/")), size=1, read=source_path.read_bytes)
        for relative_path, source_path in bundle.list_solution_files().items()
    ]
    [result] = session.map_submissions(grader.grade_submission, [Submission("key", entries)])
    for part_name, part_result in result.part_results.items():
        if part_result.status != "pass":
            raise InputError(
                f"nothing was written, because the solution itself fails part {part_name}: "
                f"{'; '.join(part_result.comments)}. If you changed a formula, change the "
                "grader's too: see docs/maintaining.md"
            )


def require_scripts_run(starter_directory: Path, assignment: Assignment) -> None:
    """Raise InputError unless each script and check.py run to their end, on the stubs."""
    with tempfile.TemporaryDirectory(prefix="trial_") as scratch_directory:
        # A copy, because a run leaves bytecode, plots and results behind.
        directory = starter_directory.copy(Path(scratch_directory, "starter"))

        def run_file(file_name: str) -> subprocess.CompletedProcess[str]:
            command = [sys.executable, file_name, *["--no_plots"] * (file_name != "check.py")]
            options: dict[str, Any] = {"capture_output": True, "errors": "replace"}
            return subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, **options)

        file_names = [*(f"{script}.py" for script in assignment.scripts), "check.py"]
        with ThreadPoolExecutor() as executor:
            processes = list(executor.map(run_file, file_names))
    for file_name, process in zip(file_names, processes, strict=True):
        expected_status = 1 if file_name == "check.py" else 0  # a stub fails its check
        if process.returncode != expected_status or "Traceback" in process.stderr:
            error = get_error_message(process).replace(str(directory), ".")
            advice = "A starter has only the code that grading/checker/parts.py lists"
            if "Traceback" not in process.stderr and course_file.FILE_NAME in process.stderr:
                advice = (
                    f"Check {course_file.FILE_NAME}; a starter has no --exact, --runs or --weights"
                )
            raise InputError(
                f"no starter was written, because {file_name} fails in it: {error}. {advice}"
            )


def build_starter(directory: Path, session: GradingSession, grader: Grader) -> None:
    """Write the starter of the grader's assignment to `directory`, and validate it."""
    assignment = grader.assignment
    bundle.write_student_files(directory, assignment, grader.rubric)
    bundle.copy_student_files(load_edition(assignment).data_files, directory)
    checker_package.write_checker_package(directory / "MLCourse" / "selfcheck", assignment)
    require_no_answers(directory, assignment)
    require_scripts_run(directory, assignment)
    require_solution_passes(session, grader)
