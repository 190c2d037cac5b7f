"""Reads a gradebook export of either LMS."""

from pathlib import Path

from grading.gradesheet.csv_io import read_csv
from grading.lms import canvas, moodle
from grading.lms.gradebook import GradebookExport
from MLCourse.checks import InputError


def read_gradebook(
    path: Path, column_name: str | None, feedback_column_name: str | None
) -> GradebookExport:
    table = read_csv(path)
    if not table.rows:
        raise InputError(f"{path} has no rows below its header")
    if canvas.is_canvas_header([title.strip() for title in table.header]):
        if feedback_column_name is not None:
            raise InputError(f"--feedback_column is for Moodle, but {path} is from Canvas")
        return canvas.parse_canvas_export(path, table, column_name)
    if not moodle.is_moodle_worksheet(table):
        raise InputError(f"{path} is neither a Canvas gradebook nor a Moodle grading worksheet")
    return moodle.parse_moodle_worksheet(path, table, column_name, feedback_column_name)
