"""Writes the review page's directory: its static files, and its data as scripts beside them."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from grading.checker.parts import Assignment
from grading.gradesheet.csv_io import format_number
from grading.gradesheet.feedback import write_file
from grading.gradesheet.row import GradesheetRow
from grading.gradesheet.writer import build_row_cells, get_column_names
from grading.review import script_results
from grading.review.file_listing import ListedFile, build_file_listing
from grading.review.file_previews import PreviewBuilder
from grading.review.part_details import GRADING_GUIDES, JsonObject, build_part_details
from grading.review.source_ranges import normalize_text
from grading.review.supplied_files import SuppliedFiles
from grading.scoring.grader import SubmissionResult
from grading.scoring.rubric import load_mistake_titles
from grading.script_output import ScriptOutputComparer
from grading.submissions.staging import StagedSubmission
from MLCourse.checks import escape_control_characters
from MLCourse.console import NOT_WRITTEN

STATIC_DIRECTORY = Path(__file__).with_name("static")


class ReviewPageWriter:
    """Call `add_submission` for each graded submission, and then `write_index`.

    The page can then be used. `add_script_results` is slower, so it comes afterwards.
    """

    def __init__(
        self, directory: Path, assignment: Assignment, comparer: ScriptOutputComparer
    ) -> None:
        self._directory, self._assignment, self._comparer = directory, assignment, comparer
        self._supplied_files = SuppliedFiles(comparer.launcher.supplied_directory)
        self._created_at = time.time_ns() // 10**6  # in milliseconds, as JavaScript's Date.now()
        self._mistake_titles = load_mistake_titles()
        self._reference_runs: list[JsonObject] = []
        self._reference_answers: dict[str, str] = {}
        self._results: dict[str, tuple[str, SubmissionResult]] = {}  # with its data ID, by name
        self._submission_names: dict[str, str] = {}  # by row name

    def add_submission(
        self, staged: StagedSubmission, result: SubmissionResult, rows: Sequence[GradesheetRow]
    ) -> None:
        """Write the data of one submission, which all of `rows` show."""
        assignment, comparer = self._assignment, self._comparer
        if not self._reference_runs:  # now, as nothing can be run after an interruption
            self._reference_answers = script_results.get_reference_answers(assignment, comparer)
            self._reference_runs = script_results.describe_reference_runs(assignment, comparer)
        preview_builder = PreviewBuilder(self._directory, rows[0].name)
        listing = build_file_listing(staged, assignment, self._supplied_files, preview_builder)
        data = {
            "files": [_serialize_file(file) for file in listing.files],
            "unchangedPaths": listing.unchanged_paths,
            "changes": listing.changes,
            "parts": build_part_details(
                assignment, result, staged, listing.files, self._supplied_files
            ),
            "answerOutputs": script_results.capture_answer_outputs(assignment, comparer, staged),
            "notes": [normalize_text(note) for note in result.notes],
        }
        # An open tab of an earlier page must never load other work under this ID.
        data_id = _compute_id(rows[0].record.to_json(), data, self._reference_runs)
        self._write_script(f"students/{data_id}.js", f"SUBMISSIONS[{data_id!r}]", data)
        self._results[result.name] = data_id, result
        self._submission_names |= {row.name: result.name for row in rows}

    def add_script_results(self, staged: StagedSubmission) -> None:
        data_id, result = self._results[staged.name]
        runs = script_results.run_scripts(self._assignment, self._comparer, staged, result)
        self._write_script(f"students/{data_id}-numbers.js", f"SCRIPT_RUNS[{data_id!r}]", runs)

    def write_index(self, rows: Sequence[GradesheetRow], class_size: int) -> Path:
        """Write the class's data and the static files, and return the path of index.html."""
        manual_parts = {
            part.name: {
                "functionName": part.answer_functions[0],
                "guide": GRADING_GUIDES.get(part.name, []),
                "referenceAnswer": self._reference_answers.get(part.name, ""),
            }
            for part in self._assignment.parts
            if part.check_type == "manual"
        }
        data = {
            "title": self._assignment.title.capitalize(),
            "createdAt": self._created_at,
            "size": class_size,
            "columns": get_column_names(self._assignment),
            "students": [self._serialize_row(row) for row in rows],
            "referenceRuns": self._reference_runs,
            "manualParts": manual_parts,
        }
        self._write_script("class.js", "const CLASS", data)
        for file in STATIC_DIRECTORY.iterdir():
            if file.suffix in (".html", ".css", ".js"):
                write_file(self._directory / file.name, file.read_bytes())
        return self._directory / "index.html"

    def _serialize_row(self, row: GradesheetRow) -> JsonObject:
        data_id, result = self._results.get(self._submission_names.get(row.name, ""), ("", None))
        record = row.record
        owner = row.name if record.is_copy else record.submission
        return {
            "name": row.name,
            "dataId": data_id,
            "storageId": _compute_id(self._assignment.title, owner),
            "uploadId": _compute_id(record.digests.upload, record.digests.answers),
            "cells": build_row_cells(row, self._assignment),
            "carriedEdits": {
                key: value if isinstance(value, str) else format_number(value)
                for key, value in row.edits.items()
                if value is not None
            },
            "losses": self._list_losses(result) if result else [],
        }

    def _list_losses(self, result: SubmissionResult) -> list[tuple[str, float]]:
        """Return the cause and the points of each loss, for the overview."""
        losses = []
        for name, part in result.part_results.items():
            remaining_points = part.max_points
            for deduction in part.deductions:
                points = min(deduction.points, remaining_points)
                remaining_points -= points
                losses.append((self._mistake_titles[deduction.mistake.mistake_id], points))
            if part.points == 0 and not part.deductions and part.status != "pass":
                cause = "was not handed in" if part.status == "missing" else "makes no attempt"
                cause = "is not written" if part.reason == NOT_WRITTEN else cause
                losses.append((f"{name} {cause}", part.max_points))
        return losses

    def _write_script(self, path: str, variable: str, data: object) -> None:
        """Write JSON as an assignment, as a page that opens from disk can load only scripts."""
        write_file(self._directory / path, f"{variable} = {json.dumps(data)};\n".encode())


def _serialize_file(file: ListedFile) -> JsonObject:
    remark = ", ".join(filter(None, [*file.remarks, file.preview.remark]))
    return asdict(file.preview) | {
        "path": escape_control_characters(file.path),
        "remark": remark,
        "mayBeReport": file.may_be_report,
    }


def _compute_id(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
