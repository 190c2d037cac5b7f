"""Decides which review items a row has after --previous, and which of them stay settled."""

from collections.abc import Iterator, Sequence

from grading.checker.parts import Assignment, Part
from grading.gradesheet import merging
from grading.gradesheet.record import Edits, GradingRecord, ReviewItem
from grading.gradesheet.record_builder import create_review_item
from grading.gradesheet.row import SETTLED, WITHDRAWN, GradesheetRow
from grading.submissions.discovery import DISCOVERY_CATEGORIES

NEW_UPLOAD = "a new upload"
UNKNOWN_UPLOAD = "the earlier CSV does not say which upload was marked"
MISSING_DOWNLOAD = "a download may be missing"
DROPPED_EDITS = "manual marks were not carried"
CONFLICT = "the earlier CSVs disagree"
CHANGED_GRADING = "the grading changed under a manual edit"
CHANGED_AUTO_POINTS = "the same file has another automatic mark"
CHECK_REQUEST = "check the marks, the adjustment and the comment"


def update_review_items(
    record: GradingRecord,
    rows: Sequence[GradesheetRow],
    assignment: Assignment,
    conflicts: list[str],
) -> tuple[list[ReviewItem], Edits]:
    """Return the items for `record` after the earlier `rows`, and the edits that settle some."""
    current_items = [*record.review_items, *_ask_about_upload(rows, record, assignment)]
    replaced_categories = {item.category for item in current_items}
    for row in rows:
        current_items += _ask_about_changed_files(row, record, assignment)
        for part in assignment.parts:
            if row.record.has_same_file(record, part.file):
                current_items += _ask_about_changed_grading(row, record, part)
    current_items += list_unresolved_edits(rows, conflicts)

    items = {item.key: item for item in current_items}
    edits: Edits = {
        key: SETTLED for key in items if _stays_settled(items[key], rows, record, assignment)
    }
    messages = {item.message for item in current_items}
    for row in rows:
        for item in row.record.review_items:
            if item.key in items or item.message in messages:
                continue
            if item.category in replaced_categories:
                continue
            if not _is_still_true(item, row.record, record, assignment):
                continue
            if not merging.is_settled(item.key, rows):
                items[item.key] = item
            elif row.record.digests.matches(record.digests):
                items[item.key], edits[item.key] = item, SETTLED
    return list(items.values()), edits


def list_unresolved_edits(rows: Sequence[GradesheetRow], conflicts: list[str]) -> list[ReviewItem]:
    """Return a review item for each conflict, and for each total that is not its row's sum."""
    totals = [
        f"total is {total:g} in {row.path}, which is not the sum of its marks"
        for row in rows
        for total in row.manual_totals
    ]
    return [create_review_item(message, CONFLICT) for message in conflicts + totals]


def _is_still_true(
    item: ReviewItem, earlier: GradingRecord, record: GradingRecord, assignment: Assignment
) -> bool:
    """Return True if `item` of the `earlier` record applies, although this run did not raise it.

    An item lasts as long as its subject. One about the student, such as a copy of the key or a
    TA's question, outlasts the upload that raised it.
    """
    parts = [part for part in assignment.parts if part.name in item.parts]
    if item.category == CHANGED_GRADING:
        return all(earlier.has_same_file(record, part.file) for part in parts)
    if item.category in (MISSING_DOWNLOAD, CHANGED_AUTO_POINTS):
        return all(
            earlier.parts[name].auto_points == record.parts[name].auto_points for name in item.parts
        )
    # Every run raises the other items about parts, and those about the arguments, if they apply.
    return not parts and item.category not in DISCOVERY_CATEGORIES


def _is_edited(row: GradesheetRow, part_name: str) -> bool:
    return row.get_final_points(part_name) not in (None, row.record.parts[part_name].auto_points)


def _list_answer_files(assignment: Assignment) -> list[str]:
    return list(dict.fromkeys(part.file for part in assignment.parts))


def _ask_about_upload(
    rows: Sequence[GradesheetRow], record: GradingRecord, assignment: Assignment
) -> Iterator[ReviewItem]:
    """Yield one review item if any of `rows` is not known to be of the upload in `record`."""
    files = _list_answer_files(assignment)

    def may_be_same_upload(row: GradesheetRow) -> bool:
        was_graded = any(part.auto_points is not None for part in row.record.parts.values())
        has_same_files = all(row.record.has_same_file(record, file) for file in files)
        return was_graded and not row.record.digests.answers and has_same_files

    other_rows = [row for row in rows if not row.record.digests.matches(record.digests)]
    if not all(map(may_be_same_upload, other_rows)):
        changes = [
            f"{file} changed"
            for file in files
            if not any(row.record.has_same_file(record, file) for row in rows)
        ]
        message = "; ".join([f"{NEW_UPLOAD}: {CHECK_REQUEST}", *changes])
        yield create_review_item(message, NEW_UPLOAD, key_text=NEW_UPLOAD)
    elif any(_is_edited(row, name) for row in other_rows for name in record.parts):
        yield create_review_item(f"{UNKNOWN_UPLOAD}: {CHECK_REQUEST}", UNKNOWN_UPLOAD)


def _ask_about_changed_files(
    row: GradesheetRow, record: GradingRecord, assignment: Assignment
) -> Iterator[ReviewItem]:
    """Yield a review item for the points that `row` loses with each answer file that changed."""
    for file in _list_answer_files(assignment):
        if row.record.has_same_file(record, file):
            continue
        names = [part.name for part in assignment.parts if part.file == file]
        earlier_points = sum(row.record.parts[name].auto_points or 0 for name in names)
        if earlier_points and not any(record.parts[name].auto_points for name in names):
            message = (
                f"{file} had {earlier_points:g} marks and now has none, so make sure that you "
                "named every download"
            )
            yield create_review_item(message, MISSING_DOWNLOAD, names)
        if marks := [_format_mark(row, name) for name in names if _is_edited(row, name)]:
            was_missing = row.record.digests.answer_files.get(file) == ""
            basis = f"without {file}" if was_missing else f"for another {file}"
            message = f"these marks were given {basis}, and were not carried: {', '.join(marks)}"
            yield create_review_item(message, DROPPED_EDITS)


def _format_mark(row: GradesheetRow, part_name: str) -> str:
    max_points = row.record.parts[part_name].max_points
    return f"{part_name} {row.get_final_points(part_name):g}/{max_points:g}"


def _ask_about_changed_grading(
    row: GradesheetRow, record: GradingRecord, part: Part
) -> Iterator[ReviewItem]:
    """Yield a review item if the same answer to `part` is graded differently than in `row`.

    An automatic mark changes without one only under a rubric that is known to have changed.
    """
    earlier, current = row.record.parts[part.name], record.parts[part.name]
    if (points := row.get_final_points(part.name)) is None:
        return
    earlier_mark = f"{part.name} was {points:g}/{earlier.max_points:g}"
    if row.edits.get(part.name) is not None:
        if earlier.max_points != current.max_points:
            message = f"{earlier_mark}, and is now out of {current.max_points:g}: check the mark"
            yield create_review_item(message, CHANGED_GRADING, [part.name])
        return
    withdrawn_keys = {key for key, value in row.edits.items() if value == WITHDRAWN}
    lost_keys = _get_deduction_keys(row.record, part) - _get_deduction_keys(record, part)
    has_new_rubric = row.record.rubric_digest not in ("", record.rubric_digest)
    if withdrawn_keys & lost_keys and current.deductions:
        message = f"{earlier_mark} after a withdrawal, and now has other deductions: check the mark"
        yield create_review_item(message, CHANGED_GRADING, [part.name])
    elif current.auto_points not in (None, earlier.auto_points) and not has_new_rubric:
        message = (
            f"{earlier_mark}, but the grader now gives the same {part.file} "
            f"{current.auto_points:g}/{current.max_points:g}: check --rubric and --seednumber"
        )
        yield create_review_item(message, CHANGED_AUTO_POINTS, [part.name])


def _stays_settled(
    item: ReviewItem, rows: Sequence[GradesheetRow], record: GradingRecord, assignment: Assignment
) -> bool:
    """Return True if `item` was settled for the same work: its parts, or else the whole upload."""

    def has_same_work(row: GradesheetRow) -> bool:
        if not item.parts:
            return row.record.digests.matches(record.digests)
        return all(
            row.record.has_same_file(record, part.file)
            and _get_deduction_keys(record, part) <= _get_deduction_keys(row.record, part)
            for part in assignment.parts
            if part.name in item.parts
        )

    same_work_rows = [row for row in rows if has_same_work(row)]
    # Version 3 stored no keys, so its items are identified by their messages.
    earlier_keys = {
        earlier.key
        for row in same_work_rows
        for earlier in row.record.review_items
        if earlier.message == item.message
    }
    return any(merging.is_settled(key, same_work_rows) for key in {item.key, *earlier_keys})


def _get_deduction_keys(record: GradingRecord, part: Part) -> set[str]:
    return {deduction.key for deduction in record.parts[part.name].deductions}
