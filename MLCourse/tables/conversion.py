"""Converts columns of dates, durations and formatted numbers to floats."""

import re
from collections import Counter
from itertools import filterfalse, islice
from typing import Any

import numpy as np

from MLCourse.checks import truncate_text
from MLCourse.tables import quantities
from MLCourse.tables.column import Column
from MLCourse.tables.column_match import ColumnMatch
from MLCourse.tables.format_detection import TableFormat, is_missing, is_text
from MLCourse.tables.inference import MAX_CATEGORY_LEVELS
from MLCourse.tables.quantities import MAX_UNITS_PER_COLUMN
from MLCourse.tables.table import Table
lazy from MLCourse.tables import dates

MAX_MIXED_UNIT_LEVELS = 12  # up to this many distinct values in mixed units form a category
LABEL_PATTERN = re.compile(r"\d+(\.5)?(?![ACFJKLMNVW])[A-Z]")  # 3G, but not a unit as in 5V or 40K


def convert_columns(table: Table, table_format: TableFormat, classify: bool) -> None:
    """Convert the date and quantity columns of `table` in place, and add a note for each."""
    for column in table.inferred_columns:
        # A sample of the cells rules out a conversion quickly.
        cells = column.get_unconverted()
        sample = [*islice(filterfalse(is_missing, cells), 20), *cells[:: len(cells) // 100 + 1]]
        is_target = column is table.target
        is_label = not (
            is_target or column.is_explicit_feature or column.index in table_format.plain_columns
        ) and all(LABEL_PATTERN.fullmatch(cell) or is_missing(cell) for cell in cells)
        is_class_label = classify and is_target
        note = ""
        try:
            if not is_class_label and any(dates.DATE_PATTERN.fullmatch(cell) for cell in sample):
                note = _convert_dates(column)
            if not (note or is_label) and any(map(quantities.parse_quantity, sample)):
                note = _convert_quantities(column, table_format, is_class_label)
        except ValueError as error:
            flag_hint = "" if is_target else f", or add --drop {column.flag_value}"
            if flag_hint and len(set(column.texts)) <= MAX_CATEGORY_LEVELS:
                flag_hint += f", or --categories {column.flag_value}"
            raise ValueError(f"has an error in {column}: {error}{flag_hint}") from None
        if note:
            table.notes.append(f"{column} {note}")


def _is_majority(column: Column, row_mask: Any) -> bool:
    """Return True if the rows in `row_mask` are most of the non-missing cells of `column`."""
    double_count = 2 * np.count_nonzero(row_mask)
    if not 0 < double_count <= len(row_mask):
        return bool(double_count)
    return bool(double_count > np.count_nonzero(~column.match_unconverted(is_missing)))


def _convert_dates(column: Column) -> str:
    """Convert `column` if most cells are dates, times or durations. Return a note, or ""."""
    fields = dates.DateFields(column.texts)
    is_majority = _is_majority(column, np.isfinite(fields.durations))
    if is_majority and (i := fields.find_certain_duration()) is not None:
        column.values[:], column.time_type = fields.durations, "duration"
        return f"is read as durations in the unit of their last field, {_format_example(column, i)}"
    if not _is_majority(column, fields.is_certain):
        return ""
    days, field_order = fields.convert_to_days()
    if not _is_majority(column, np.isfinite(days)):
        return ""
    column.values[:], column.time_type = days, "date"
    return "is read as a number of days" + (f", with the {field_order}" if field_order else "")


def _convert_quantities(column: Column, table_format: TableFormat, is_class_label: bool) -> str:
    """Convert `column` to floats if most cells are quantities.

    Return a note if a unit or a thousands separator was removed, and otherwise "".
    """
    cells = ColumnMatch(quantities.QUANTITY_PATTERN, column.texts, keep_zeros=True)
    formats = [match and quantities.parse_quantity(match[0]) for match in cells.matches]
    if not _is_majority(column, np.take([*map(bool, formats)], cells.format_indices)):
        return ""
    unit_counts: Counter[str] = Counter()
    for quantity, cell_count in zip(formats, np.bincount(cells.format_indices), strict=True):
        if quantity and (quantity.unit or quantity.signum):  # 0 needs no unit
            unit_counts[quantity.unit] += int(cell_count)
    main_unit = max(unit_counts, key=unit_counts.__getitem__, default="")
    if main_unit and (is_class_label or _are_levels(column.texts, len(formats), len(unit_counts))):
        return ""
    # If 90% of the cells have no unit, the others are typos, which validation reports.
    if len(unit_counts) > 1 and unit_counts[""] < 0.9 * unit_counts.total():
        other_unit = next(unit for unit in unit_counts if unit != main_unit)
        texts = {item.unit: truncate_text(item.text) for item in reversed(formats) if item}
        raise ValueError(
            f"it mixes units, as in {texts[main_unit]!r} and {texts[other_unit]!r}. Convert them "
            "to one unit"
        )
    formats = [item if item and item.unit in (main_unit, "") else None for item in formats]
    examples = [*filter(None, formats)]
    decimal_separator = quantities.resolve_decimal_separator(
        examples, table_format.decimal_separator, table_format.delimiter
    )
    signs = np.take([item.signum if item else np.nan for item in formats], cells.format_indices)
    numbers = quantities.parse_floats(cells, signs, decimal_separator)
    column.values[:] = np.where(np.isinf(numbers), np.nan, numbers)

    for quantity in examples:
        if quantity.unit or not quantity.digits.replace(decimal_separator, "").isdigit():
            removed_part = "its unit" if main_unit else "its thousands separators"
            example = _format_example(column, column.texts.index(quantity.text))
            return f"is read without {removed_part}, {example}"
    return ""


def _format_example(column: Column, i: int) -> str:
    return f"so {truncate_text(column.texts[i])!r} is {column.values[i]:.15g}"


def _are_levels(cells: list[str], format_count: int, unit_count: int) -> bool:
    """Return True for many units, or for a few values without a common one, as 1st and 2nd are."""
    max_levels = min(MAX_MIXED_UNIT_LEVELS, len(cells) / 4)
    if format_count > max_levels or len(levels := set(cells)) > max_levels:
        return unit_count > MAX_UNITS_PER_COLUMN
    return unit_count > 1 or any(
        is_text(cell) and not quantities.parse_quantity(cell) for cell in levels
    )
