"""Reads course.toml, which sets the defaults of each question's flags."""

import argparse
import re
import tomllib
from pathlib import Path
from typing import Any

from MLCourse.checks import InputError

FILE_NAME = "course.toml"
PATH = Path(__file__).resolve().parent.parent / FILE_NAME
QUESTIONS = ("q1", "q2", "q3", "p1", "p2", "p4")
PATH_KEYS = ("data", "data_dir", "plot_dir", "results")
Table = dict[str, Any]


def read_tables() -> dict[str, Table]:
    """Return the table of each question that has one, with its paths resolved."""
    if not PATH.exists():
        return {}
    try:
        tables = tomllib.loads(PATH.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{FILE_NAME} is not valid TOML in UTF-8: {error}") from None
    for question, table in tables.items():
        if question not in QUESTIONS or not isinstance(table, dict):
            valid_tables = ", ".join(f"[{name}]" for name in QUESTIONS)
            raise InputError(f"{FILE_NAME} has {question!r}, but only the tables {valid_tables}")
        for key in table.keys() & PATH_KEYS:
            if not isinstance(table[key], str):
                raise InputError(f"{FILE_NAME}: [{question}] {key} must be a path in quotes")
            table[key] = PATH.parent / Path(table[key]).expanduser()
    return tables


def convert_to_arguments(parser: argparse.ArgumentParser, question: str) -> dict[str, list[str]]:
    """Return the command-line arguments for each key of `question`, validated by `parser`."""
    table = read_tables().get(question, {})
    if not table:
        return {}
    defaults = vars(parser.parse_args([]))
    valid_keys = defaults.keys() & re.findall(r"--(\w+)", parser.format_help())
    arguments_by_key: dict[str, list[str]] = {}
    parser.exit_on_error = False
    for key, value in table.items():
        try:
            if key not in valid_keys:
                raise argparse.ArgumentError(None, "the script has no such flag")
            arguments_by_key[key] = _format_arguments(key, value, defaults[key])
            parser.parse_args([text for texts in arguments_by_key.values() for text in texts])
        except argparse.ArgumentError as error:
            raise InputError(f"{FILE_NAME}: [{question}] {key}: {error.message}") from None
    parser.exit_on_error = True
    return arguments_by_key


def _format_arguments(key: str, value: Any, default: Any) -> list[str]:
    if isinstance(value, bool) != isinstance(default, bool):
        expected = "true or false" if isinstance(default, bool) else "a value"
        raise argparse.ArgumentError(None, f"expected {expected}, not {value!r}")
    if value is False or (value == [] == default):
        return []
    if value is True:
        return [f"--{key}"]
    return [f"--{key}", *map(str, value)] if isinstance(value, list) else [f"--{key}={value}"]
