"""Decides which marks a gradebook imports. An existing mark is replaced only on request."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from grading.gradesheet.csv_io import encode_csv, format_number, parse_number
from grading.gradesheet.row import TOTAL_TOLERANCE, GradesheetRow
from grading.lms import moodle
from grading.lms.gradebook import GradebookExport, RosterEntry
from grading.lms.roster_matching import match_roster
from MLCourse.checks import format_list

type MarkChanges = dict[RosterEntry, tuple[GradesheetRow, float]]  # the row and the new mark


class GradebookOptions(NamedTuple):
    replace: bool = False  # change marks that are in the gradebook
    rescale: bool = False  # convert the totals to the gradebook's maximum


class ImportPlan(NamedTuple):
    changes: MarkChanges
    notes: list[str]
    errors: list[str]


def plan_import(
    rows: Sequence[GradesheetRow], export: GradebookExport, options: GradebookOptions
) -> ImportPlan:
    matched_rows, errors = match_roster(rows, export)
    if not matched_rows and not errors:
        errors.append(
            f"no student in the marks has an id or a group that is in {export.path}. If it is the "
            "right gradebook, change each `submission` to name_id"
        )
    title = export.header[export.marks_column].strip()
    maximum = parse_number(export.max_points_text)
    other_maxima = sorted({row.record.max_points for row in matched_rows.values()} - {maximum})
    if other_maxima and maximum > 0 and not options.rescale:
        errors.append(
            f"the marks are out of {other_maxima[0]:g}, but {title!r} is out of {maximum:g}. Check "
            "that it is the right column, and add --rescale to convert them"
        )
        return ImportPlan({}, [], errors)
    if maximum == 0 or (options.rescale and math.isnan(maximum)):
        errors.append(f"{title!r} in {export.path} has no maximum above 0")
        return ImportPlan({}, [], errors)

    changes: MarkChanges = {}
    unchanged_count, notes = 0, [f"The marks go into the column {title!r} of {export.path}."]
    for entry, row in matched_rows.items():
        mark = (
            round(row.total * maximum / row.record.max_points, 2) if options.rescale else row.total
        )
        existing_mark = entry.cells[export.marks_column].strip()
        has_mark = existing_mark not in ("", "-")
        if entry.skip_reason:
            notes.append(f"Left alone, as {entry.skip_reason}: {entry}")
        elif abs(parse_number(existing_mark) - mark) < TOTAL_TOLERANCE:
            unchanged_count += 1
        elif has_mark and not options.replace:
            errors.append(
                f"{entry} has {existing_mark[:20]} in {title!r}, and would get {mark:g}. Add "
                "--replace to change it"
            )
        elif export.lms == "Moodle" and mark > maximum:
            errors.append(f"{entry}: Moodle would skip {mark:g}, as it is above {maximum:g}")
        else:
            changes[entry] = row, mark
            if has_mark:
                notes.append(f"Replaced: {entry} had {existing_mark[:20]}, and gets {mark:g}")
    if unchanged_count:
        notes.append(f"Left out of the import, as they have this mark already: {unchanged_count}.")
    notes += _describe_matching(rows, export, matched_rows)
    if export.lms == "Moodle":
        notes += _describe_moodle_import(export, changes)
    return ImportPlan(changes, notes, errors)


def _describe_matching(
    rows: Sequence[GradesheetRow],
    export: GradebookExport,
    matched_rows: dict[RosterEntry, GradesheetRow],
) -> list[str]:
    """Return a note for each unmatched student, and for whatever could not be verified."""
    matched_names = {row.name for row in matched_rows.values()}
    notes = [f"Not in the gradebook: {row.name}" for row in rows if row.name not in matched_names]
    notes += [f"Not in the marks: {entry}" for entry in export.roster if entry not in matched_rows]
    if unverified := [row.name for row in matched_rows.values() if not row.identity.name]:
        notes.append(f"Matched by id alone, with no name to check: {format_list(unverified)}")
    if not export.max_points_text:
        notes.append(f"Note: {export.path} does not give its maximum, so that was not checked.")
    return notes


def _describe_moodle_import(export: GradebookExport, changes: MarkChanges) -> list[str]:
    notes = []
    if zero_marks := [str(entry) for entry, (_, mark) in changes.items() if mark == 0]:
        names = format_list(zero_marks, len(zero_marks), 200)
        notes.append(f"Moodle may skip a mark of 0, so check these after the import: {names}")
    if export.feedback_column is None:
        notes.append(f"Note: {export.path} has no column for feedback comments.")
    else:
        notes.append(
            f"The feedback goes into the column {export.header[export.feedback_column]!r}."
        )
    return notes


def encode_import_csv(
    export: GradebookExport, changes: MarkChanges, feedback_by_name: dict[str, str]
) -> bytes:
    """Return the file to import, with only the students whose mark changes."""
    decimal_separator = "," if export.lms == "Moodle" and "," in export.max_points_text else "."
    table = [export.header]
    for entry in filter(changes.__contains__, export.roster):
        row, mark = changes[entry]
        cells = list(entry.cells)
        cells[export.marks_column] = format_number(mark).replace(".", decimal_separator)
        if (column := export.feedback_column) is not None:
            cells[column] = moodle.format_feedback_cell(feedback_by_name[row.name], cells[column])
        if export.modified_column is not None:
            cells[export.modified_column] = moodle.format_download_time(export.path)
        table.append(cells)
    return encode_csv([[cells[index] for index in export.import_columns] for cells in table])
