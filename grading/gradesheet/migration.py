"""Builds a current record for a row of an earlier CSV version, or for a manually added row.

Versions 1 and 2 have no `record` cell, and keep the findings as sentences in `notes`. This is the
only code that parses those sentences.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from grading.checker.parts import ANSWER_FILES, Assignment
from grading.gradesheet.csv_io import parse_number, unescape_formula
from grading.gradesheet.record import Edits, GradingRecord, PartRecord, ReviewItem
from grading.gradesheet.record_builder import create_deduction, create_review_item
from grading.gradesheet.writer import Cells
from grading.scoring.rubric import Rubric
from grading.submissions.digests import UploadDigests
from grading.submissions.lms_filenames import LmsIdentity, parse_identity

DEDUCTION_PATTERN = re.compile(r"(?:^|; )(.+?) \((?:-([\d.]+)|charged in \w+)\)")
# A TA may have appended text to the notes, so in the last part only these reasons are accepted.
LAST_REASON_PATTERN = re.compile(
    r"not written yet|\S+ was not handed in|there is no such file or folder|.*?, line \d+\)"
    r"|its predictions are wrong .*? and predict"
)
ATTACHMENT_PATTERN = re.compile(r"Canvas file: (\d+\.(?:txt|py|pdf|md|zip|html|ipynb))")
LATE_NOTE_PATTERN = re.compile(r"(?:^|\. )late\b")
EARLIER_QUESTION = "a question from an earlier CSV"


def migrate_version_3(data: dict[str, Any], cells: Cells) -> GradingRecord:
    """Return the record for the parsed JSON of version 3, without its "version"."""
    parts: dict[str, PartRecord] = {}
    decisions: Edits = {}
    for name, part in data["parts"].items():
        deductions = []
        for finding in part["findings"]:
            deduction = create_deduction(
                name, finding["text"], finding["cost"], finding["is_doubtful"]
            )
            deductions.append(deduction)
            if finding["decision"]:
                decisions[deduction.key] = finding["decision"]
        parts[name] = PartRecord(
            max_points=part["out_of"],
            auto_points=part["marks"],
            is_missing=part["is_missing"],
            reason=part["reason"],
            deductions=deductions,
            advice=part["advice"],
        )
    who = data["who"]
    return GradingRecord(
        submission=data["submission"],
        identity=LmsIdentity(who["system"], who["name"], who["id"], who["attachment"]),
        parts=parts,
        total=data["total"],
        review_items=[_migrate_review_item(message, parts) for message in data["to_check"]],
        digests=UploadDigests(answers=data["work"], upload_order=data["upload"]),
        is_late=_has_late_note(cells),
        class_size=data["class_size"],
        decisions=decisions,
    )


def _has_late_note(cells: Cells) -> bool:
    return bool(LATE_NOTE_PATTERN.search(cells.get("notes", "").strip()))


def _migrate_review_item(message: str, parts: dict[str, PartRecord]) -> ReviewItem:
    names = message.partition(": ")[0].split(", ")
    return create_review_item(message, EARLIER_QUESTION, names if {*names} <= {*parts} else [])


def infer_record(name: str, cells: Cells, assignment: Assignment, rubric: Rubric) -> GradingRecord:
    """Return a record for a row that has none. `rubric` supplies the maximum points."""
    notes = _get_legacy_notes(cells)
    identity = parse_identity(name)
    if attachment := ATTACHMENT_PATTERN.search(notes):
        identity = replace(identity, lms="Canvas", attachment=attachment[1])
    elif re.fullmatch(r"[^A-Z /\\]+_\d+", name):  # only Canvas writes a name like this
        identity = replace(identity, lms="Canvas")
    parts = {part.name: PartRecord(rubric.max_points[part.name]) for part in assignment.parts}
    if "record" in cells:  # a TA added the row, so no file was graded and every mark is manual
        digests = UploadDigests(answer_files=dict.fromkeys(ANSWER_FILES, ""))
        return GradingRecord(name, identity, parts, digests=digests, is_late=_has_late_note(cells))
    part_notes = _split_notes_by_part(notes, assignment)
    for part in assignment.autograded_parts:
        needs_manual_grading = re.search(rf"\b{part.name}\b[\w, ]*: it could not be judged", notes)
        is_last = [part.name] == list(part_notes)[-1:]
        if not needs_manual_grading:
            note = part_notes.get(part.name, "")
            parts[part.name] = _parse_part(part.name, note, parts[part.name].max_points, is_last)
    total = sum(part.auto_points or 0 for part in parts.values())
    return GradingRecord(name, identity, parts, total, is_late=_has_late_note(cells))


def _get_legacy_notes(cells: Cells) -> str:
    return "" if "record" in cells else " ".join(unescape_formula(cells.get("notes", "")).split())


def _split_notes_by_part(notes: str, assignment: Assignment) -> dict[str, str]:
    names = "|".join(part.name for part in assignment.parts)
    pieces = re.split(rf"(?:^|\. )({names}): ", notes)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def _parse_part(name: str, note: str, max_points: float, is_last: bool) -> PartRecord:
    if matches := DEDUCTION_PATTERN.findall(note):
        deductions = [create_deduction(name, text, float(cost)) for text, cost in matches if cost]
        auto_points = max(0, max_points - sum(item.points for item in deductions))
        return PartRecord(max_points, auto_points, deductions=deductions)
    if not note or note.startswith("allowed: "):
        return PartRecord(max_points, max_points)
    if is_last:
        note = match[0] if (match := LAST_REASON_PATTERN.match(note)) else ""
    return PartRecord(max_points, 0, "was not handed in" in note, note)


def check_legacy_rubric(
    path: Path, rows: list[Cells], assignment: Assignment, rubric: Rubric
) -> list[str]:
    """Return an error if a CSV without records seems to have other maxima than `rubric`.

    Such a CSV does not store its maxima, but a part that passed shows them.
    """
    names = [part.name for part in assignment.autograded_parts]
    unedited_rows = [
        cells
        for cells in rows
        if "record" not in cells
        and parse_number(cells.get("total", ""))
        == sum(parse_number(cells[name.lower()]) for name in names)
    ]
    for name in names:
        passing_points = {
            parse_number(cells[name.lower()])
            for cells in unedited_rows
            if name not in _split_notes_by_part(_get_legacy_notes(cells), assignment)
        }
        if len(passing_points) == 1 and passing_points != {rubric.max_points[name]}:
            return [
                f"{path} seems to have {name} out of {passing_points.pop():g}, not "
                f"{rubric.max_points[name]:g}. Add the --rubric that it was marked with. If it had "
                "none, empty the column `total`"
            ]
    return []
