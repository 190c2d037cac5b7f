"""Parses Moodle's grading worksheet, and formats the cells that it imports.

Moodle translates the headers, so columns are also identified by their position and content.
"""

import html
import math
import re
from datetime import UTC, datetime
from pathlib import Path

from grading.gradesheet.csv_io import CsvTable, parse_number
from grading.lms.gradebook import GradebookExport, RosterEntry, find_column
from MLCourse.checks import InputError, format_list

DATE_PATTERN = re.compile(r"-|.*\d\d?[:.h]\d\d.*\d{4}.*|.*\d{4}.*\d\d?[:.h]\d\d.*")
# The values of "Grade can be changed". In most languages of Latin script, no begins with n.
YES_PATTERN = re.compile(r"(?i)yes|ja|oui|s[iíì]|sim|tak|ano|da|igen|evet|kyllä|да|так|是|はい|예")
NO_PATTERN = re.compile(r"(?i)n\w{1,2}|nein|ei|hayır|нет|ні|否|いいえ|아니.")  # noqa: RUF001
FEEDBACK_TITLES = (
    "Feedback comments",
    "Feedback als Kommentar",
    "Feedback par commentaires",
    "Comentarios de retroalimentación",
    "Comentários de feedback",
)
RELEASED_FEEDBACK_PATTERN = re.compile(r"Total: [\d.]+/[\d.]+")
NO_FEEDBACK_COLUMN = "none"  # as the value of --feedback_column

type ColumnValues = list[set[str]]  # the distinct cells of each column


def is_moodle_worksheet(table: CsvTable) -> bool:
    """Return True if every row begins with an identifier such as "Participant 11"."""
    return all(re.fullmatch(r"\D+?\d+\s*", row[0]) for row in table.rows)


def parse_moodle_worksheet(
    path: Path, table: CsvTable, column_name: str | None, feedback_column_name: str | None
) -> GradebookExport:
    titles = [title.strip() for title in table.header]
    values = [{row[index].strip() for row in table.rows} for index in range(len(titles))]
    marks_column = _find_marks_column(path, titles, values, column_name)
    date_columns = [
        index
        for index in range(max(2, marks_column + 1), len(titles))
        if all(map(DATE_PATTERN.fullmatch, values[index]))
    ]
    lock_column = None
    if "Grade can be changed" in titles:
        lock_column = titles.index("Grade can be changed")
    elif date_columns and date_columns[0] > marks_column + 2:
        lock_column = date_columns[0] - 1
    # The date of the grade follows that of the submission, if the assignment takes submissions.
    modified_column = date_columns[:2][-1] if date_columns else None
    if "Last modified (grade)" in titles:
        modified_column = titles.index("Last modified (grade)")

    max_points_text = ""
    if marks_column + 1 not in (*date_columns, lock_column, len(titles)):
        max_points_text = max(values[marks_column + 1])
    if max_points_text and math.isnan(parse_number(max_points_text)):
        raise InputError(
            f"{path} is graded on a scale, in which Moodle takes no number. Change the "
            "assignment's grade type to points, and download the worksheet again"
        )
    locked_values = set() if lock_column is None else _find_locked_values(path, values[lock_column])
    roster = []
    for row in table.rows:
        is_locked = lock_column is not None and row[lock_column].strip() in locked_values
        participant_id = re.sub(r"\D", "", row[0])
        roster.append(
            RosterEntry(participant_id, row[1].strip(), row, "locked" if is_locked else "")
        )
    last_fixed_column = max(marks_column, lock_column or 0, modified_column or 0)
    candidates = {index: titles[index] for index in range(last_fixed_column + 1, len(titles))}
    if max_points_text:
        candidates.pop(marks_column + 1, None)
    return GradebookExport(
        path,
        "Moodle",
        table.header,
        roster,
        marks_column,
        max_points_text,
        import_columns=range(len(titles)),
        feedback_column=_find_feedback_column(
            path, titles, values, candidates, feedback_column_name
        ),
        modified_column=modified_column,
    )


def _find_marks_column(
    path: Path, titles: list[str], values: ColumnValues, name: str | None
) -> int:
    if name is not None:
        return find_column(path, dict(enumerate(titles)), name, "--column")
    if "Grade" in titles:
        return titles.index("Grade")
    # It is numeric or empty, and is followed by the maximum, which is the same in every row.
    numeric_mask = [
        all(not cell or not math.isnan(parse_number(cell)) for cell in cells) for cells in values
    ]
    numeric_mask.append(False)
    for index in range(1, len(values) - 1):
        is_before_maximum = len(values[index + 1]) == 1 and all(values[index + 1])
        if is_before_maximum and numeric_mask[index : index + 3] == [True, True, False]:
            return index
    raise InputError(
        f"{path} has no maximum grade. If the assignment is graded on a scale, Moodle takes "
        "no number: change its grade type to points. Otherwise name the --column"
    )


def _find_locked_values(path: Path, values: set[str]) -> set[str]:
    """Return those values of "Grade can be changed" that mean no."""
    if any(map(YES_PATTERN.fullmatch, values)):
        return {value for value in values if not YES_PATTERN.fullmatch(value)}
    locked_values = set(filter(NO_PATTERN.fullmatch, values))
    if len(values) > 1 and not locked_values:
        raise InputError(
            f"cannot tell which of {format_list(sorted(values))} marks a locked grade in {path}. "
            "Set Moodle's language to English, and download the worksheet again"
        )
    return locked_values


def _find_feedback_column(
    path: Path,
    titles: list[str],
    values: ColumnValues,
    candidates: dict[int, str],
    name: str | None,
) -> int | None:
    """Return the column of feedback comments, or None if the worksheet has none.

    `candidates` are the trailing columns, which may also be for markers or outcomes.
    """
    if name == NO_FEEDBACK_COLUMN:
        return None
    if name is not None:
        return find_column(path, candidates, name, "--feedback_column")
    for index, title in enumerate(titles):
        has_released_feedback = any(map(RELEASED_FEEDBACK_PATTERN.search, values[index]))
        if title in FEEDBACK_TITLES or (index in candidates and has_released_feedback):
            return index
    if "Grade" in titles or not candidates:
        return None
    raise InputError(
        f"cannot tell which column of {path} takes the feedback comments: "
        f"{format_list(list(candidates.values()), 40, 100)}. Name it with --feedback_column NAME, "
        f"or give --feedback_column {NO_FEEDBACK_COLUMN} if there is none"
    )


def format_feedback_cell(feedback: str, earlier_feedback: str) -> str:
    """Return HTML with `feedback` above the plain text that Moodle exported as the earlier one."""
    text = feedback.strip()
    if earlier_feedback.split() not in ([], text.split()):
        text += f"\n\nEarlier feedback:\n{earlier_feedback.strip()}"
    # Moodle's export strips the tags, so each line needs its own line feed as well.
    return "<br>\n".join(html.escape(line, quote=False) for line in text.splitlines())


def format_download_time(worksheet_path: Path) -> str:
    """Return the worksheet file's time in ISO 8601.

    Moodle skips a row whose grade is newer than its date, or whose date is translated.
    """
    modified_time = datetime.fromtimestamp(worksheet_path.stat().st_mtime, UTC)
    return modified_time.isoformat(timespec="seconds")
