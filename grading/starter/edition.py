"""The instructor's course.toml: its validation, and its copy for a starter or an autograder."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import dataloader
from grading.checker.parts import SOLUTION_DIRECTORY, Assignment
from MLCourse import course_file
from MLCourse.checks import InputError

DEFAULT_SOURCES = {
    "q1": dataloader.ADMISSIONS,
    "q2": dataloader.ADMISSIONS,
    "q3": dataloader.SUSY,
    "p1": dataloader.PROBLEM1,
    "p2": dataloader.PROBLEM2,
    "p4": dataloader.DATASET4,
}


class Edition(NamedTuple):
    """One assignment's part of course.toml, with paths that are relative to a bundle."""

    tables: dict[str, course_file.Table]
    text: str  # the tables in TOML, or "" if there are none
    data_files: dict[str, Path]  # the source path, by relative path in the bundle


def get_question(script: str) -> str:
    """Return "q1" for "script_regress_q1"."""
    return script.rpartition("_")[2]


def get_error_message(process: subprocess.CompletedProcess[str]) -> str:
    """Return the error that ended a script, which is the last line of its standard error."""
    return process.stderr.strip().rpartition("\n")[2].removeprefix("error: ")


def validate_course_file(assignment: Assignment) -> None:
    """Raise InputError if a script of `assignment` rejects its table, or its data is missing."""
    tables = course_file.read_tables()
    for script in assignment.scripts:
        question = get_question(script)
        if question not in tables:
            continue
        if "data" in tables[question] and not (path := tables[question]["data"]).is_file():
            raise InputError(f"{course_file.FILE_NAME}: [{question}] data: {path} is not a file")
        # A script validates its table before it reads its flags.
        command = [sys.executable, str(SOLUTION_DIRECTORY / f"{script}.py"), "--help"]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if process.returncode:
            raise InputError(get_error_message(process))


def load_edition(assignment: Assignment) -> Edition:
    """Return the tables of `assignment`. A path outside the project is moved into the bundle."""
    all_tables = course_file.read_tables()
    questions = map(get_question, assignment.scripts)
    tables = {question: all_tables[question] for question in questions if question in all_tables}
    data_files: dict[str, Path] = {}
    for question, table in tables.items():
        for key in table.keys() & course_file.PATH_KEYS:
            path, table[key] = table[key], _get_bundle_path(table[key], key)
            relative_path = table[key]
            if key == "data_dir":
                file_name = DEFAULT_SOURCES[question].real_file_name
                path, relative_path = path / file_name, f"{relative_path}/{file_name}"
            is_data = key in ("data", "data_dir") and path.is_file()
            if is_data and not data_files.setdefault(relative_path, path).samefile(path):
                raise InputError(
                    f"{course_file.FILE_NAME} names {data_files[relative_path]} and {path}, which "
                    f"would both be copied to {relative_path}. Rename one"
                )
    text = course_file.PATH.read_text("utf-8-sig") if tables else ""
    if tomllib.loads(text) != tables:
        text = _format_tables(tables)
    return Edition(tables, text, data_files)


def _get_bundle_path(path: Path, key: str) -> str:
    if path.is_relative_to(SOLUTION_DIRECTORY) and ".." not in path.parts:
        return path.relative_to(SOLUTION_DIRECTORY).as_posix()
    return {"data": f"datasets/{path.name}", "data_dir": "datasets"}.get(key, path.name)


def _format_tables(tables: dict[str, course_file.Table]) -> str:
    """Return `tables` in TOML. Its strings, numbers, booleans and arrays are written as in JSON."""
    lines = []
    for question, table in tables.items():
        lines.append(f"[{question}]")
        lines += [
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()
        ]
        lines.append("")
    return "\n".join(lines)
