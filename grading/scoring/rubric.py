"""Loads the rubric: the maximum points of each part, and the deduction for each mistake."""

import configparser
import re
from dataclasses import dataclass
from pathlib import Path

from grading.checker.parts import ASSIGNMENTS
from grading.scoring.mistake_ids import MISTAKE_IDS
from MLCourse import checks
from MLCourse.checks import InputError

DEFAULT_RUBRIC_PATH = Path(__file__).resolve().parent.parent / "rubric.ini"


@dataclass(frozen=True)
class Rubric:
    max_points: dict[str, float]  # by part name
    deductions: dict[str, float]  # by mistake ID


def load_rubric(path: Path | None = None) -> Rubric:
    """Return the default rubric, with the values in the file at `path` as overrides."""
    sections = _read_sections(DEFAULT_RUBRIC_PATH)
    for section, overrides in _read_sections(path or DEFAULT_RUBRIC_PATH).items():
        if section not in sections:
            raise InputError(
                f"{path} has an unknown section [{section}]; use [marks] and [deductions]"
            )
        for key in overrides.keys() - sections[section].keys():
            raise InputError(
                f"{path}: [{section}] has no {key!r}. {DEFAULT_RUBRIC_PATH} lists the valid keys"
            )
        sections[section] |= overrides
    required_keys_by_section = {
        "marks": {part.name for assignment in ASSIGNMENTS for part in assignment.parts},
        "deductions": set(MISTAKE_IDS),
    }
    for section, required_keys in required_keys_by_section.items():
        for key in sorted(required_keys - sections[section].keys()):
            raise InputError(f"{DEFAULT_RUBRIC_PATH}: [{section}] needs a line for {key!r}")
    return Rubric(sections["marks"], sections["deductions"])


def load_mistake_titles() -> dict[str, str]:
    """Return each mistake's title by ID, from the inline comments of the default rubric."""
    return dict(re.findall(r"^(\w+) = .*# (.+)", DEFAULT_RUBRIC_PATH.read_text(), re.MULTILINE))


def _read_sections(path: Path) -> dict[str, dict[str, float]]:
    """Return the points in the INI file at `path`, by section and key."""
    # No section has an empty name, so [DEFAULT] is rejected like any other unknown section.
    parser = configparser.ConfigParser(
        inline_comment_prefixes=("#", ";"), interpolation=None, default_section=""
    )
    vars(parser)["optionxform"] = _normalize_key_case
    try:
        parser.read_string(path.read_text("utf-8-sig", errors="replace"), path.name)
    except (OSError, configparser.Error) as error:
        raise InputError(f"cannot read the rubric, a UTF-8 text file: {str(error)[:200]}") from None
    if not parser.sections():
        raise InputError(f"{path} has no [marks] and no [deductions]")
    return {
        section: {
            key: _parse_points(f"{path}: {key}", text) for key, text in parser[section].items()
        }
        for section in parser.sections()
    }


def _normalize_key_case(key: str) -> str:
    """Return `key` in uppercase if it is a homework part such as P1, and otherwise in lowercase."""
    return key.upper() if re.fullmatch(r"(?i)p\d", key) else key.lower()


def _parse_points(label: str, text: str) -> float:
    """Parse `text` as a non-negative number. `label` identifies the value in an error message."""
    try:
        points = float(text)
    except ValueError:
        raise InputError(f"{label} must be a number such as 2.5, not {text!r}") from None
    checks.check_value(label, points, checks.NOT_NEGATIVE)
    return points
