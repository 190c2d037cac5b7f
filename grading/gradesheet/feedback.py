"""The feedback text for a student. It is made from their row, so it follows the manual edits."""

import ntpath
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from grading.checker.parts import Assignment
from grading.gradesheet.row import GradesheetRow
from MLCourse.checks import escape_control_characters

# A student's exception may quote the test case's numbers, which must not reach other students.
LONG_DECIMAL = re.compile(r"\d+\.\d{7,}(e[+-]?\d+)?")
IDENTIFIERS = ("gbar", "predict", "getPValue", "t")  # not capitalised at the start of a sentence


def format_feedback(row: GradesheetRow, assignment: Assignment) -> str:
    lines = [f"{assignment.title.capitalize()}: {_get_base_name(row.name)}", ""]
    first_part_by_reason: dict[str, str] = {}
    for name, part in row.record.parts.items():
        summary, *details = format_part_feedback(row, name)
        if part.reason and details and first_part_by_reason.setdefault(details[0], name) != name:
            details = [f"  As in {first_part_by_reason[details[0]]}"]
        lines += [summary, *details]
    if row.adjustment:
        lines.append(f"Adjustment: {row.adjustment:+g}")
    graded_parts = [part for name, part in row.record.parts.items() if row.points[name] is not None]
    max_points = sum(part.max_points for part in graded_parts)
    suffix = ", for the parts that are marked so far" if None in row.points.values() else ""
    lines += ["", f"Total: {row.total:g}/{max_points:g}{suffix}"]
    if comment := row.get_text("comment"):
        lines += ["", *comment.expandtabs(4).splitlines()]
    return "".join(escape_control_characters(line) + "\n" for line in lines)


def format_part_feedback(row: GradesheetRow, part_name: str) -> list[str]:
    """Return a line with the part's points, and an indented line for each reason or advice."""
    part, points = row.record.parts[part_name], row.get_final_points(part_name)
    summary = (
        "waits for a person to mark it" if points is None else f"{points:g}/{part.max_points:g}"
    )
    details = _list_reasons(row, part_name)
    if points == part.auto_points:
        details += [f"no marks lost, but {advice}" for advice in part.advice]
    sentences = [_capitalize_sentence(LONG_DECIMAL.sub("...", detail)) for detail in details]
    return [f"{part_name}: {summary}", *(f"  {sentence}" for sentence in sentences)]


def _list_reasons(row: GradesheetRow, part_name: str) -> list[str]:
    """Return why the part has less than full points."""
    part, points = row.record.parts[part_name], row.get_final_points(part_name)
    if points == part.max_points:
        return []
    if points is None or (part.reason and points == part.auto_points):
        return [part.reason] if part.reason else []
    if part.auto_points is None or not (part.auto_points or part.deductions):
        return []  # the points are entirely manual, so the grader's reason does not explain them

    deductions = row.list_active_deductions(part_name)
    confirmed = [
        item for item in deductions if not item.needs_confirmation or row.edits.get(item.key)
    ]
    if points > part.auto_points and points >= part.max_points - sum(i.points for i in confirmed):
        deductions = confirmed  # the TA has returned all the points that were in question
    reasons = [f"{item.message} (-{item.points:g})" for item in deductions]
    change = round(points - max(0, part.max_points - sum(item.points for item in deductions)), 6)
    return [*reasons, f"your TA changed this mark ({change:+g})"] if change else reasons


def _capitalize_sentence(text: str) -> str:
    first_word = text.partition(" ")[0]
    is_identifier = not first_word.rstrip(",").isalpha() or first_word in IDENTIFIERS
    return text if is_identifier else text[0].upper() + text[1:]


def _get_base_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def assign_file_stems(names: Sequence[str]) -> dict[str, str]:
    """Return a unique file stem for each student's name, whatever the order of `names`."""
    stems = {name: _sanitize_stem(_get_base_name(name)) for name in names}
    for make_longer_stem in _sanitize_stem, _make_checksum_stem:
        counts = Counter(stem.casefold() for stem in stems.values())
        stems |= {
            name: make_longer_stem(name) for name in names if counts[stems[name].casefold()] > 1
        }
    return stems


def _make_checksum_stem(name: str) -> str:
    return f"{_sanitize_stem(name)}.{zlib.crc32(name.encode(errors='replace')):08x}"


def _sanitize_stem(name: str) -> str:
    """Return a file stem that is valid on every operating system."""
    stem = re.sub(r"[^\w -]", "_", unicodedata.normalize("NFC", name)).strip()
    stem = stem.encode()[-150:].decode(errors="ignore")
    return f"_{stem}" if ntpath.isreserved(stem) else stem


def write_file(path: Path, content: bytes) -> None:
    """Write `content` to `path`, creating its directory. Leave no partial file after an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_bytes(content)
    except OSError:
        path.unlink(missing_ok=True)
        raise
