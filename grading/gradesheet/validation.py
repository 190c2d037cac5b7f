"""The rules that every row must meet before it is released."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from grading.gradesheet import merging
from grading.gradesheet.group_members import resolve_member_row
from grading.gradesheet.row import GradesheetRow, RowValidationError


class FinalRows(NamedTuple):
    rows: list[GradesheetRow]
    errors: list[str]
    notes: list[str]
    needs_grading: bool  # the rows are of different work or rubrics, which --previous can combine


def build_final_rows(
    rows: Sequence[GradesheetRow], extra_credit: Collection[str], own_marks: Collection[str]
) -> FinalRows:
    """Return one row for each student, and an error for each student who cannot be released.

    `extra_credit` names the late students whose positive adjustment is confirmed, and `own_marks`
    the group members whose differences from their group's row are confirmed.
    """
    students, errors = merging.group_rows_by_student(rows)
    rubric_errors = _check_single_rubric(rows)
    originals: dict[str, GradesheetRow] = {}  # by the name in the download
    final_rows, notes, needs_grading = [], [], bool(rubric_errors)
    differing_members = set()
    for name in sorted(students, key=lambda name: students[name][0].record.is_copy):
        try:
            row, conflicts = merging.merge_rows(name, students[name])
            if conflicts:
                raise RowValidationError("; ".join(conflicts))
            if row.record.is_copy:
                row, differences = resolve_member_row(row, originals.get(row.record.submission))
                if differences:
                    differing_members.add(name)
                    notes.append(f"Own marks of {name}: {', '.join(differences)}")
                    if name not in own_marks:
                        errors.append(_describe_unconfirmed_member(row, differences))
            else:
                originals[row.record.submission] = row
            final_rows.append(row)
            _require_finished_and_consistent(row, students[name], name in extra_credit)
            if row.record.is_late and row.adjustment is None:
                notes.append(
                    f"Note: {name} was late, and gets no penalty, as the CSV has no column "
                    "`adjustment`. To give one, add that column and release again."
                )
        except RowValidationError as error:
            errors.append(f"{name}: {error}")
            needs_grading |= isinstance(error, merging.DifferentWorkError)
    confirmable = {row.name for row in final_rows if _has_late_bonus(row)}
    errors += [
        f"--extra_credit names {name}, who has no late work with a positive adjustment"
        for name in extra_credit
        if name not in confirmable
    ]
    errors += [
        f"--own_marks names {name}, who has no copy of a group's row that differs from it"
        for name in own_marks
        if name not in differing_members
    ]
    return FinalRows(final_rows, errors + rubric_errors, notes, needs_grading)


def _check_single_rubric(rows: Sequence[GradesheetRow]) -> list[str]:
    """Return an error if the `rows` are known to have been graded with different rubrics."""
    examples = {row.record.rubric_digest: row for row in rows if row.record.rubric_digest}
    if len(examples) < 2:
        return []
    descriptions = [f"{row.name} in {row.path}" for row in examples.values()]
    return [f"{' and '.join(descriptions)} were graded with different rubrics"]


def _describe_unconfirmed_member(row: GradesheetRow, differences: list[str]) -> str:
    return (
        f"{row.name}: its `record` cell is {row.record.submission}'s, but {', '.join(differences)}"
        ". Empty each cell that is to follow the group's row. If the others are this member's "
        f'own, add --own_marks "{row.name}"'
    )


def _has_late_bonus(row: GradesheetRow) -> bool:
    return row.record.is_late and (row.adjustment or 0) > 0


def _describe_empty_cell(column: str, source_rows: Sequence[GradesheetRow]) -> str:
    paths = dict.fromkeys(row.path for row in source_rows if row.numbers[column] is None)
    description = f"is empty in {' and '.join(paths)}"
    for row in source_rows:
        if (number := row.numbers[column]) is not None:
            return f"{description}, which replaces the {number:g} in {row.path}"
    return description


def _require_finished_and_consistent(
    row: GradesheetRow, source_rows: Sequence[GradesheetRow], has_extra_credit: bool
) -> None:
    """Raise RowValidationError unless `row`, which merges `source_rows`, can be released."""
    errors = [
        f"{name} {_describe_empty_cell(name, source_rows)}"
        for name, points in row.points.items()
        if points is None
    ]
    if not errors:
        errors += [
            f"total is {total:g}, but the marks add up to {row.total:g}. If you sorted only some "
            "columns, undo that. Otherwise empty `total`, and put any difference that you intend "
            "under `adjustment`"
            for total in row.manual_totals
            if not row.matches_total(total)
        ]
    if row.total < 0 and not errors:
        errors.append(f"the adjustment takes the total below 0, to {row.total:g}")
    if re.fullmatch(r"#[A-Z/0]+[?!]|Err:\d+", comment := row.get_text("comment")):
        errors.append(f"the spreadsheet took the comment for a formula, and left {comment}")
    needs_adjustment = row.record.is_late and not all(
        item.predates_adjustments for item in source_rows
    )
    if needs_adjustment and row.adjustment is None:
        errors.append(
            f"the work was late, and `adjustment` {_describe_empty_cell('adjustment', source_rows)}"
            ". Type the penalty there, or 0 to waive it"
        )
    if _has_late_bonus(row) and not has_extra_credit:
        errors.append(
            f"the work was late, but `adjustment` adds {row.adjustment:g}. A penalty is negative. "
            f"If it is extra credit, add --extra_credit {row.name}"
        )
    if messages := [item.message for item in row.open_items]:
        errors.append(f"empty `to_check` once you have settled this: {'. '.join(messages)[:400]}")
    if errors:
        raise RowValidationError("; ".join(errors))
