"""Copies the files that grading/checker/parts.py lists for students, and no others."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dataloader
from grading.checker.parts import (
    ANSWER_FILES,
    ASSIGNMENTS,
    SOLUTION_DIRECTORY,
    SOLUTION_ONLY_CONDITIONS,
    SUPPLIED_FILES,
    Assignment,
)
from grading.scoring.rubric import Rubric
from grading.starter import readme, stub_generator
from grading.starter.edition import load_edition
from grading.starter.solution_only_code import remove_solution_only_code
from grading.submissions.starter_files import EARLIER_STARTERS_ARCHIVE
from MLCourse import course_file
from MLCourse.checks import InputError

TEMPLATE_FILES = ("check.py", "ruff.toml")
# No file in these directories may be copied for students.
ANSWER_DIRECTORIES = (
    SOLUTION_DIRECTORY / "MLCourse" / "solution",
    SOLUTION_DIRECTORY / "grading" / "diagnosis",
)


def list_supplied_files() -> dict[str, Path]:
    """Return the source path of each supplied file, by its relative path in the repository."""
    source_paths = {}
    for directory, file_names in SUPPLIED_FILES.items():
        source_directory = (
            dataloader.DATA_DIR if directory == "datasets" else SOLUTION_DIRECTORY / directory
        )
        for file_name in file_names:
            source_paths[Path(directory, file_name).as_posix()] = source_directory / file_name
    return source_paths


def list_solution_files() -> dict[str, Path]:
    """Return `list_supplied_files()` plus the reference solution. No real dataset is included."""
    answer_paths = [
        *(SOLUTION_DIRECTORY / answer_file for answer_file in ANSWER_FILES),
        *SOLUTION_DIRECTORY.glob("MLCourse/solution/*.py"),
    ]
    return list_supplied_files() | {
        path.relative_to(SOLUTION_DIRECTORY).as_posix(): path for path in sorted(answer_paths)
    }


def copy_student_files(source_paths: dict[str, Path], output_directory: Path) -> None:
    """Copy each value of `source_paths` to its key, a path relative to `output_directory`.

    Every file for students is copied by this function, which rejects `ANSWER_DIRECTORIES`.
    """
    for relative_path, source_path in source_paths.items():
        if any(source_path.resolve().is_relative_to(directory) for directory in ANSWER_DIRECTORIES):
            raise InputError(
                f"{relative_path} is listed to be handed out, but its directory holds answers"
            )
        output_path = output_directory / relative_path
        output_path.parent.mkdir(parents=True, exist_ok=True)
        source_path.copy(output_path)


def write_student_files(output_directory: Path, assignment: Assignment, rubric: Rubric) -> None:
    """Write the starter of `assignment`, except for its checker and the data of course.toml."""
    _write_code(output_directory, assignment)
    templates = {name: readme.TEMPLATE_DIRECTORY / name for name in TEMPLATE_FILES}
    copy_student_files(templates, output_directory)
    edition = load_edition(assignment)
    texts = {
        "README.md": readme.render_readme(assignment, rubric, edition),
        course_file.FILE_NAME: edition.text,
    }
    for file_name, text in texts.items():
        if text:
            (output_directory / file_name).write_text(text, newline="\n")


def _write_code(output_directory: Path, assignment: Assignment) -> None:
    """Write the supplied files of `assignment`, and its answer files with their stubs."""
    source_paths = {
        name: path for name, path in list_supplied_files().items() if assignment.includes(name)
    }
    copy_student_files(source_paths, output_directory)
    for path in (output_directory / name for name in source_paths if name.endswith(".py")):
        source = path.read_text("utf-8-sig")
        if any(condition.partition("(")[0] in source for condition in SOLUTION_ONLY_CONDITIONS):
            path.write_text(remove_solution_only_code(source), newline="\n")
    for answer_file in assignment.answer_files:
        source = (SOLUTION_DIRECTORY / answer_file).read_text("utf-8-sig")
        try:
            stub_source = stub_generator.generate_stub_file(answer_file, source, assignment)
        except SyntaxError as error:
            raise InputError(f"the solution's {answer_file} is not valid Python: {error}") from None
        (output_directory / answer_file).write_text(stub_source, newline="\n")


@contextmanager
def create_supplied_directory(assignment: Assignment, rubric: Rubric) -> Iterator[Path]:
    """Yield a scratch directory with the starter of `assignment`, and with the earlier starters.

    It has the other assignments' modules too, which work in an earlier starter may import.
    """
    with tempfile.TemporaryDirectory(prefix="helpers_") as scratch_directory:
        directory = Path(scratch_directory).resolve()
        for other_assignment in set(ASSIGNMENTS) - {assignment}:
            _write_code(directory, other_assignment)
        write_student_files(directory, assignment, rubric)
        with tarfile.open(EARLIER_STARTERS_ARCHIVE) as archive:
            archive.extractall(directory / "earlier_starters")
        yield directory
