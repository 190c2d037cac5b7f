"""Finds the unusable rows of a table, and reports all the errors in one message."""

import re
from typing import Any

import numpy as np

from MLCourse.checks import truncate_text
from MLCourse.tables.cells import parse_numbers
from MLCourse.tables.column import ROW_ID_REASON, Column
from MLCourse.tables.format_detection import is_missing, is_text
from MLCourse.tables.inference import MAX_CATEGORY_LEVELS
from MLCourse.tables.table import Table

SUMMARY_PATTERN = re.compile(r"\W*((grand |sub)?totals?|sum|mean|average)\W*", re.IGNORECASE)
MAX_REPORTED_ERRORS = 30


def find_invalid_cells(table: Table) -> dict[Column, Any]:
    """Return each column's mask of unusable cells, after converting the texts that are numbers."""
    invalid_masks = {}
    for column in table.inferred_columns:
        if column.is_categorical:
            invalid_masks[column] = column.match_unconverted(is_missing)
            continue
        cells = column.get_unconverted()
        if not column.time_type and not all(map(is_missing, set(cells))):
            column.values[np.isnan(column.values)] = parse_numbers(cells, table.decimal_comma)
        invalid_masks[column] = np.isnan(column.values)
    return invalid_masks


def _find_summary_rows(table: Table) -> dict[int, str]:
    """Return the labels of summary rows, such as "Total", by row index.

    Outside a leading column of names or ids, a label counts only if it occurs once, in the last
    row. In a column of --categories it never counts. A last row of sums needs no label.
    """
    summary_labels: dict[int, str] = {}
    target, last_row = table.target, len(table.values) - 1
    has_sums = _ends_with_sum(target) and any(map(_ends_with_sum, table.features))
    if has_sums and target.values[-1] not in table.options.real:
        summary_labels[last_row] = f"the column sums; --real {target.format_cell(-1)} keeps it"
    for column in table.columns:
        reason = column.exclusion_reason
        is_id = reason == ROW_ID_REASON or (column.index == 0 and reason)
        may_have_label = is_id or any(map(SUMMARY_PATTERN.fullmatch, column.texts[-1:]))
        if may_have_label and not column.is_explicit_category:
            rows = np.flatnonzero(column.match_unconverted(SUMMARY_PATTERN.fullmatch)).tolist()
            if is_id or rows == [last_row]:
                summary_labels |= {i: repr(truncate_text(column.texts[i])) for i in rows}
    return summary_labels


def _ends_with_sum(column: Column) -> bool:
    """Return True if the last number is the rounded sum of the others, and over twice each one."""
    others, last = column.values[:-1], column.values[-1:]
    is_sum = np.isclose(np.nansum(others), last, rtol=1e-3, atol=0).any()
    return bool(is_sum and np.any(2 * np.nanmax(np.abs(others), initial=0) < np.abs(last)))


def validate_rows(table: Table, invalid_masks: dict[Column, Any], classify: bool) -> Any:
    """Return a mask of the usable rows. `invalid_masks` has each column's mask of invalid cells.

    Raise one ValueError that lists every error that the flags do not resolve, and suggests flags.
    """
    errors, suggested_flags, target = [], [], table.target
    if target.is_categorical and not classify:
        example = truncate_text(next(filter(is_text, target.get_unconverted())))
        errors.append(
            f"has text in its target, {target}, such as {example!r}, where numbers are required"
        )
        if table.options.target is not None:  # a different target would be a different task
            raise ValueError(errors[0])
        numeric_features = [column for column in invalid_masks if not column.is_categorical]
        if not numeric_features:
            raise ValueError(errors[0] + ", and no column is numeric")
        target = numeric_features[-1]
        suggested_flags.append(f"--target {target.flag_value}")

    summary_labels = _find_summary_rows(table)
    valid_mask = ~np.any([*invalid_masks.values()], axis=0)
    valid_mask[list(summary_labels)] = False
    if table.options.drop_missing and not valid_mask.any():
        errors.append("has no complete row")
    if not errors and (table.options.drop_missing or (valid_mask.all() and not table.ragged_lines)):
        return valid_mask

    if table.ragged_lines:
        line_number, cell_count = next(iter(table.ragged_lines.items()))
        errors.append(
            f"line {line_number} has {cell_count} columns where the other rows have "
            f"{len(table.columns)}{_format_count_suffix(len(table.ragged_lines))}"
        )
    for i, label in summary_labels.items():
        errors.append(f"line {table.line_numbers[i]} is a summary ({label}), not data")
    invalid_masks = {column: mask for column, mask in invalid_masks.items() if mask.any()}
    errors += [_describe_invalid_cell(table, *item) for item in invalid_masks.items()]

    invalid_features = [column for column in invalid_masks if column is not target]
    categories = [*filter(_may_be_category, invalid_features)]
    for column in categories:
        invalid_features.remove(column)
        del invalid_masks[column]
    invalid_features.sort(key=lambda column: -invalid_masks[column].sum())
    drops = _suggest_columns_to_drop(invalid_masks, invalid_features[: len(table.features) - 1])
    for flag, columns in ("--categories", categories), ("--drop", drops):
        if columns:
            suggested_flags.append(" ".join([flag, *(column.flag_value for column in columns)]))
    has_rows_to_drop = invalid_masks.keys() - drops or summary_labels or table.ragged_lines
    if has_rows_to_drop and not table.options.drop_missing:
        suggested_flags.append("--drop_missing")
    if not any(column.header for column in table.columns) and any(
        mask[0] and is_text(column.format_cell(0)) for column, mask in invalid_masks.items()
    ):
        first_line = table.line_numbers[0]
        errors[-1] += f". If line {first_line} is the header, add --header {first_line}"
    is_fixable = suggested_flags and not np.all(invalid_masks.get(target, False))
    hints = ["To use the file unchanged, add " + " ".join(suggested_flags)] if is_fixable else []
    if len(errors) == 1:
        raise ValueError(". ".join(errors + hints))
    error_lines = [f"  {error}" for error in errors[:MAX_REPORTED_ERRORS]]
    raise ValueError("\n".join([f"has {len(errors)} errors:", *error_lines, *hints]))


def _describe_invalid_cell(table: Table, column: Column, row_mask: Any) -> str:
    """Return a message for the first cell of `column` that is in `row_mask`."""
    i = int(row_mask.argmax())
    cell = truncate_text(column.format_cell(i))
    if not cell:
        reason = "the cell is empty"
    elif np.isfinite(column.values[i]) or (is_missing(cell) and not column.get_numbers().size):
        reason = f"'{cell}' represents a missing value"
    else:
        reason = f"'{cell}' is not a {column.time_type or 'finite number'}"
    return f"{table.locate_cell(i, column)}: {reason}{_format_count_suffix(row_mask.sum())}"


def _may_be_category(column: Column) -> bool:
    """Return True for a category, or for a few integers and several text cells, such as 3+."""
    if column.is_categorical:
        return True
    numbers = np.unique(column.get_numbers())
    level_count = len(numbers) + len(set(column.get_unconverted()))
    has_few_levels = level_count <= min(MAX_CATEGORY_LEVELS, len(column.values) / 2)
    has_texts = column.match_unconverted(is_text).sum() > 1
    return bool(has_few_levels and has_texts and not (numbers % 1).any())


def _suggest_columns_to_drop(masks: dict[Column, Any], candidates: list[Column]) -> list[Column]:
    """Return the fewest leading `candidates` without which half of the rows are valid.

    Dropping rows keeps more information than dropping columns, unless it loses over half of them.
    """
    for count in range(len(candidates)):
        remaining_masks = [masks[column] for column in masks.keys() - candidates[:count]]
        if np.any(remaining_masks, axis=0).mean() <= 0.5:
            return candidates[:count]
    return candidates


def _format_count_suffix(row_count: int) -> str:
    return f" (the first of {row_count} such rows)" if row_count > 1 else ""
