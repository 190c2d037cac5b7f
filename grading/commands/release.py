"""--release: writes each student's feedback, and the files that a gradebook imports."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import replace

from grading.checker.parts import HOMEWORK_1, Assignment
from grading.commands.output import create_atomically
from grading.gradesheet import feedback
from grading.gradesheet.reader import read_gradesheets
from grading.gradesheet.row import GradesheetRow
from grading.gradesheet.validation import FinalRows, build_final_rows
from grading.lms import canvas_reupload, gradebook_import
from grading.lms.gradebook import GradebookExport
from grading.lms.gradebook_reader import read_gradebook
from grading.scoring.rubric import load_rubric
from grading.submissions.attachments import select_feedback_attachment
from grading.submissions.discovery import LATE_NOTE, Submission, list_submissions
from MLCourse import console
from MLCourse.checks import InputError, escape_control_characters, format_list


def run_release(args: argparse.Namespace) -> int:
    """Write every file of the release, or raise InputError and write none."""
    export = None
    if args.gradebook:
        export = read_gradebook(args.gradebook, args.column, args.feedback_column)
    submissions = _read_canvas_downloads(args.submissions, export)
    assignment, final = _read_final_rows(args, submissions)
    rows, notes = final.rows, final.notes
    texts = {row.name: feedback.format_feedback(row, assignment) for row in rows}
    file_stems = feedback.assign_file_stems(list(texts))
    files = {f"{file_stems[name]}.txt": text.encode() for name, text in texts.items()}
    if (class_size := max(row.record.class_size for row in rows)) > len(rows):
        notes.append(f"Note: these are {len(rows)} rows, but {class_size} were graded together.")

    if export:
        options = gradebook_import.GradebookOptions(args.replace, args.rescale)
        plan = gradebook_import.plan_import(rows, export, options)
        _reject_release(plan.errors)
        files["gradebook.csv"] = gradebook_import.encode_import_csv(export, plan.changes, texts)
        notes += [*plan.notes, f"gradebook.csv changes the marks of {len(plan.changes)}."]
        if export.lms == "Canvas":
            changed_rows = [row for row, _ in plan.changes.values()]
            attachments = _select_attachments(submissions)
            reupload_files, reupload_notes = _build_reupload(changed_rows, texts, attachments)
            if reupload_files:
                files["reupload.zip"] = canvas_reupload.build_zip(reupload_files)
            notes += reupload_notes

    with create_atomically(args.feedback) as directory:
        for name, content in files.items():
            feedback.write_file(directory / name, content)
    other_files = "".join(f", {name}" for name in files if not name.endswith(".txt"))
    for note in [*notes, f"Wrote to {args.feedback}: the feedback of {len(rows)}{other_files}."]:
        console.note(escape_control_characters(note))
    return 0


def _read_canvas_downloads(
    paths: Sequence[str], export: GradebookExport | None
) -> list[Submission]:
    """Return the submissions in the downloads at `paths`, and reject any other kind of path."""
    all_submissions = []
    for path in paths:
        try:
            submissions = list_submissions([path]) if export and export.lms == "Canvas" else []
        except InputError:
            submissions = []
        if not any(submission.attachments for submission in submissions):
            raise InputError(
                f"nothing was released, as {path} would not be used. --release takes marks that "
                'are saved as "CSV UTF-8", in files named .csv, and with a Canvas --gradebook it '
                "also takes a Canvas download"
            )
        all_submissions += submissions
    return all_submissions


def _select_attachments(submissions: Sequence[Submission]) -> dict[str, str]:
    """Return the attachment that carries each student's feedback, by submission name."""
    attachments: dict[str, dict[int, str]] = {}
    for submission in submissions:
        attachments.setdefault(submission.name, {}).update(submission.attachments)
    return {name: select_feedback_attachment(suffixes) for name, suffixes in attachments.items()}


def _check_uploads_were_graded(
    rows: Sequence[GradesheetRow], submissions: Sequence[Submission]
) -> tuple[list[str], list[str]]:
    """Return an error for each row that predates an upload, and a note if some may do so."""
    errors, unverified_names = [], []
    for row in rows:
        record = row.record
        names = row.name, record.submission, *record.merged_submissions
        for submission in (item for item in submissions if item.name in names):
            # Versions 1 and 2 store no digests. An added row has empty ones: it graded no upload.
            is_order_known = bool(record.digests.answers or record.digests.answer_files)
            is_newer = max(submission.attachments, default=0) > record.digests.upload_order
            is_newly_late = LATE_NOTE in submission.notes and not record.is_late
            if (is_order_known and is_newer) or is_newly_late:
                errors.append(f"{row.name}: the download has a newer upload than the one marked")
            elif not is_order_known:
                unverified_names.append(row.name)
    notes = []
    if unverified_names:
        notes.append(
            "Note: the CSV does not say which upload was marked, so check that the download has "
            f"no newer one from {format_list(list(dict.fromkeys(unverified_names)))}."
        )
    return list(dict.fromkeys(errors)), notes


def _read_final_rows(
    args: argparse.Namespace, submissions: Sequence[Submission]
) -> tuple[Assignment, FinalRows]:
    rubric = load_rubric(args.rubric)
    assignment, rows, errors = read_gradesheets(args.release, rubric)
    if args.homework1 and assignment != HOMEWORK_1:
        errors.append(f"the marks are of {assignment.title}. Leave out --homework1")
    if args.rubric:
        maxima = {(name, p.max_points) for row in rows for name, p in row.record.parts.items()}
        errors += [
            f"{name} was marked out of {maximum:g}, unlike in {args.rubric}. Leave out --rubric"
            for name, maximum in sorted(maxima - rubric.max_points.items())
        ]
    final = build_final_rows(rows, args.extra_credit, args.own_marks)
    upload_errors, upload_notes = _check_uploads_were_graded(final.rows, submissions)
    errors += final.errors + upload_errors
    if final.needs_grading or upload_errors:
        flags = ["--previous", *map(str, args.release), "--csv", "marks2.csv", "--review", "page2"]
        flags += ["--homework1"] if assignment == HOMEWORK_1 else []
        errors += [
            "Grade all your downloads together, with any --rubric that you used, and release that:",
            f"  python grade.py DOWNLOAD... {shlex.join(flags)}",
        ]
    _reject_release(errors)
    return assignment, final._replace(notes=final.notes + upload_notes)


def _reject_release(errors: list[str]) -> None:
    """Raise InputError if there are any `errors`."""
    if errors:
        lines = [escape_control_characters(f"  {error}") for error in errors]
        raise InputError("\n".join(["nothing was released:", *lines]))


def _build_reupload(
    rows: Sequence[GradesheetRow], texts: dict[str, str], attachments: dict[str, str]
) -> tuple[dict[str, bytes], list[str]]:
    """Return the files of reupload.zip, and a note for each student who can get none."""
    files: dict[str, bytes] = {}
    notes = []
    for row in rows:
        if attachment := attachments.get(row.name) or row.identity.attachment:
            identity = replace(row.identity, attachment=attachment)
            files |= canvas_reupload.build_feedback_file(identity, texts[row.name])
        else:
            notes.append(f"No attachment to carry the feedback: {row.name}")
    is_legacy = any(not row.record.class_size and row.identity.lms == "Canvas" for row in rows)
    if is_legacy and not files and not attachments:
        notes.append("Note: name the Canvas download too, and its attachments will be used.")
    return files, notes
