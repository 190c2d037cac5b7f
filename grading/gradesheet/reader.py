"""Reads CSVs of marks. Every manual edit is either extracted, or rejected with its cause."""

import csv
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from grading.checker.parts import ASSIGNMENTS, Assignment
from grading.gradesheet import migration
from grading.gradesheet.csv_io import CsvTable, parse_number, read_csv, unescape_formula
from grading.gradesheet.record import FORMAT_VERSION, Edits, GradingRecord, decode_record
from grading.gradesheet.record_builder import create_review_item
from grading.gradesheet.row import SETTLED, TOTAL_TOLERANCE, GradesheetRow, RowValidationError
from grading.gradesheet.writer import Cells, get_column_names
from grading.scoring.rubric import Rubric
from MLCourse.checks import InputError, format_list

STAFF_QUESTION = "a question from a TA"


class Gradesheet(NamedTuple):
    assignment: Assignment
    rows: list[GradesheetRow]
    errors: list[str]  # one for each row or column that cannot be used


def read_gradesheets(paths: Sequence[Path], rubric: Rubric) -> Gradesheet:
    """Return the rows of all the files. `rubric` is used only for rows without a record."""
    distinct_paths = {path.resolve(): path for path in paths}.values()
    sheets = [_read_gradesheet(path, rubric) for path in distinct_paths]
    titles = sorted({sheet.assignment.title for sheet in sheets})
    if len(titles) > 1:
        raise InputError(f"the CSVs are of {' and of '.join(titles)}. Give those of one assignment")
    rows = [row for sheet in sheets for row in sheet.rows]
    errors = [error for sheet in sheets for error in sheet.errors]
    if not rows and not errors:
        raise InputError(f"{paths[0]} has no rows below its header")
    return Gradesheet(sheets[0].assignment, rows, errors)


def _read_gradesheet(path: Path, rubric: Rubric) -> Gradesheet:
    table = read_csv(path)
    header = [name.strip().lower() for name in table.header]
    assignment = _detect_assignment(path, header)
    all_cells = [dict(zip(header, row, strict=True)) for row in table.rows]
    errors = _check_columns(path, table, assignment)
    errors += migration.check_legacy_rubric(path, all_cells, assignment, rubric)
    predates_adjustments = {"adjustment", "record"}.isdisjoint(header)
    rows: list[GradesheetRow] = []
    for cells in all_cells:
        name = _get_text(cells, "submission")
        try:
            _require_single_row(cells, assignment, table.separator)
            record = _load_record(name, cells, assignment, rubric)
            row = _extract_edits(record, cells)
            rows.append(replace(row, path=str(path), predates_adjustments=predates_adjustments))
        except RowValidationError as error:
            errors.append(f"{name or 'a row with no name'}, in {path}: {error}")
    return Gradesheet(assignment, _flag_copies(rows), errors + _check_record_owners(rows))


def _get_text(cells: Cells, column: str) -> str:
    return unescape_formula(cells.get(column, "").strip()).strip().replace("\r\n", "\n")


def _detect_assignment(path: Path, header: list[str]) -> Assignment:
    def list_missing_columns(assignment: Assignment) -> list[str]:
        required = ["submission", *(part.name for part in assignment.parts)]
        return [name for name in required if name.lower() not in header]

    assignment = min(ASSIGNMENTS, key=lambda a: len(list_missing_columns(a)) / len(a.parts))
    if names := list_missing_columns(assignment):
        raise InputError(f"{path} is not a CSV of marks: it has no column {format_list(names)}")
    return assignment


def _check_columns(path: Path, table: CsvTable, assignment: Assignment) -> list[str]:
    """Return an error for each repeated column, and for each unknown column that has content."""
    known_names = {name.lower() for name in get_column_names(assignment)}
    errors, earlier_names = [], set()
    for index, title in enumerate(table.header):
        name = title.strip().lower()
        filled_rows = [row[0] for row in table.rows if row[index].strip()]
        if name in known_names and name in earlier_names:
            errors.append(f"{path} has two columns {title!r}")
        elif name not in known_names and filled_rows:
            errors.append(
                f"{path} has a column {title!r} that would be lost, filled in for "
                f"{format_list(filled_rows, 5, 80)}. Move marks to `adjustment`, text for the "
                "student to `comment`, and text for staff to `notes`"
            )
        earlier_names.add(name)
    return errors


def _require_single_row(cells: Cells, assignment: Assignment, separator: str) -> None:
    """Reject a cell that holds the following rows, as after a quote that is never closed."""
    lines = [line for cell in cells.values() for line in cell.splitlines()[1:]]
    for line in csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE):
        marks = [cell for cell in line[1:] if not cell or not math.isnan(parse_number(cell))]
        if len(marks) > len(assignment.parts):
            raise RowValidationError(
                f"an unclosed quote has taken the row of {line[0][:80]} into a cell"
            )


def _load_record(name: str, cells: Cells, assignment: Assignment, rubric: Rubric) -> GradingRecord:
    if not name:
        raise RowValidationError("fill in `submission`")
    if not cells.get("record", "").strip():
        return migration.infer_record(name, cells, assignment, rubric)
    try:
        data = json.loads(cells["record"])
        version = data.pop("version")
        if version > FORMAT_VERSION:
            raise RowValidationError("a later version of grade.py wrote it. Use that version")
        record = migration.migrate_version_3(data, cells) if version == 3 else decode_record(data)
    except ValueError, KeyError, TypeError, AttributeError:
        raise RowValidationError(
            "its `record` cell was changed. Copy it back from the first CSV"
        ) from None
    if list(record.parts) != [part.name for part in assignment.parts]:
        raise RowValidationError(f"its `record` cell is not of {assignment.title}")
    return record


def _extract_edits(record: GradingRecord, cells: Cells) -> GradesheetRow:
    """Return the row, with an edit for each cell or decision that differs from `record`."""
    numbers = _parse_numbers(record, cells)
    record, settled_keys = _parse_review_items(record, cells)
    name, original_name = _get_text(cells, "submission"), record.submission.strip()
    # A spreadsheet saves 017 as 17. Any other change of the name is manual.
    is_renamed = name != original_name and parse_number(name) != parse_number(original_name)
    edits: Edits = {
        "submission": name if is_renamed else None,
        "adjustment": numbers["adjustment"],
        "comment": _get_text(cells, "comment") or None,
        "notes": remove_text(_get_text(cells, "notes"), record.notes) or None,
        **record.decisions,
        **dict.fromkeys(settled_keys, SETTLED),
    }
    decided_row = GradesheetRow(record, edits)
    for part_name in record.parts:
        value = "" if numbers[part_name] is None else numbers[part_name]
        # A carried edit stays manual even where the automatic points have come to equal it.
        is_carried = record.carried_edits.get(part_name) == value
        if is_carried or numbers[part_name] != decided_row.get_auto_points(part_name):
            edits[part_name] = value
    row = GradesheetRow(record, {key: value for key, value in edits.items() if value is not None})
    total = numbers["total"]
    if total is None or row.matches_total(total):
        return row
    is_unedited = record.total is not None and abs(total - record.total) < TOTAL_TOLERANCE
    return row if is_unedited else replace(row, manual_totals=(total,))


def remove_text(cell: str, text: str) -> str:
    """Return what remains of `cell` without `text` and the punctuation that joined the two."""
    before, _, after = cell.partition(text.strip()) if text.strip() else ("", "", cell)
    return " ".join(filter(None, [before.rstrip(), after.lstrip(" .;,\n")])).strip()


def _parse_numbers(record: GradingRecord, cells: Cells) -> dict[str, float | None]:
    """Return the value of each numeric column, or None for an empty cell."""
    bounds = {name: (0.0, part.max_points) for name, part in record.parts.items()}
    bounds |= dict.fromkeys(["adjustment", "total"], (-math.inf, math.inf))
    numbers, errors = {}, []
    for column, (minimum, maximum) in bounds.items():
        cell = cells.get(column.lower(), "").strip()
        numbers[column] = parse_number(cell) if cell else None
        if cell and not minimum <= parse_number(cell) <= maximum:
            allowed = f" from 0 to {maximum:g}" if column in record.parts else ", such as -2.5"
            errors.append(f"{column} is {cell[:20]!r}, not a number{allowed}")
    if errors:
        raise RowValidationError("; ".join(errors))
    return numbers


def _parse_review_items(record: GradingRecord, cells: Cells) -> tuple[GradingRecord, list[str]]:
    """Return the record with any question that a TA added, and the keys of the settled items."""
    if "to_check" not in cells:  # deleting the column settles nothing
        keys = [item.key for item in record.review_items]
        return record, [key for key in keys if record.carried_edits.get(key)]
    remainder, settled_keys = " ".join(_get_text(cells, "to_check").split()), []
    for item in sorted(record.review_items, key=lambda item: -len(item.message)):
        if item.message not in remainder:
            settled_keys.append(item.key)
        remainder = remove_text(remainder, item.message)
    if remainder := remainder.strip(" .;,"):
        question = create_review_item(remainder, STAFF_QUESTION)
        record = replace(record, review_items=[*record.review_items, question])
    return record, settled_keys


def _flag_copies(rows: list[GradesheetRow]) -> list[GradesheetRow]:
    """Set `is_copy` where one file has several names for one record, except on the original."""
    names_by_submission = defaultdict(set)
    for row in rows:
        if not row.record.is_copy:
            names_by_submission[row.record.submission].add(row.name)
    flagged_rows = []
    for row in rows:
        names = names_by_submission[row.record.submission] or {row.name}
        written_name = row.record.carried_edits.get("submission") or row.record.submission
        is_copy = row.name != (written_name if written_name in names else min(names))
        flagged_rows.append(
            replace(row, record=replace(row.record, is_copy=True)) if is_copy else row
        )
    return flagged_rows


def _check_record_owners(rows: list[GradesheetRow]) -> list[str]:
    """Return an error for each row whose record belongs to a row that has a third one's."""
    owners = {row.name: row.record.submission for row in rows}
    return [
        f"{row.name}, in {row.path}: its `record` cell is {row.record.submission}'s. Were only "
        "some columns sorted or pasted?"
        for row in rows
        if row.name != row.record.submission
        and owners.get(row.record.submission, row.record.submission) != row.record.submission
    ]
