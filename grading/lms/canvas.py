"""Parses a gradebook that was exported from Canvas."""

import re
from pathlib import Path

from grading.gradesheet.csv_io import CsvTable
from grading.lms.gradebook import GradebookExport, RosterEntry, find_column
from MLCourse.checks import InputError

COMPLETION_ADVICE = 'In Canvas, set the assignment\'s "Display Grade as" to Points'
# The cell values that show that a column takes no number, and what to do about each
UNUSABLE_VALUES = {
    "n/a": (
        "Canvas exports that for an anonymous assignment until its grades are posted, and accepts "
        "no import until then. Delete the rows of any students who were not given the assignment, "
        "or else post the grades"
    ),
    "complete": COMPLETION_ADVICE,
    "incomplete": COMPLETION_ADVICE,
}


def is_canvas_header(titles: list[str]) -> bool:
    has_name_and_id = titles[:2] == ["Student", "ID"] or titles[1:3] == ["FirstName", "ID"]
    return has_name_and_id and "Section" in titles


def parse_canvas_export(path: Path, table: CsvTable, column_name: str | None) -> GradebookExport:
    titles = [title.strip() for title in table.header]
    assignments = {i: title for i, title in enumerate(titles) if re.search(r" \(\d+\)$", title)}
    marks_column = find_column(path, assignments, column_name, "--column")
    id_column = titles.index("ID")
    max_points_text, roster = "", []
    for row in table.rows:
        mark = row[marks_column].strip()
        if "Points Possible" in map(str.strip, row[:id_column]):
            max_points_text = mark
        elif student_id := row[id_column].strip():
            if advice := UNUSABLE_VALUES.get(mark.lower()):
                raise InputError(
                    f"the column {titles[marks_column]!r} in {path} holds {mark!r} for id "
                    f"{student_id}, so it takes no number. {advice}, and export the gradebook again"
                )
            skip_reason = "excused" if mark.upper() in ("EX", "EXCUSED") else ""
            name = ", ".join(row[:id_column]).strip()
            roster.append(RosterEntry(student_id, name, row, skip_reason))
    import_columns = [*range(titles.index("Section") + 1), marks_column]
    return GradebookExport(
        path, "Canvas", table.header, roster, marks_column, max_points_text, import_columns
    )
