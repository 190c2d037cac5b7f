"""Infers whether a column is numeric or categorical, and excludes those that are no features."""

import re
from collections import Counter
from itertools import filterfalse

import numpy as np

from MLCourse.checks import truncate_text
from MLCourse.column_names import normalize_label
from MLCourse.tables.column import ROW_ID_REASON, Column
from MLCourse.tables.format_detection import ROW_ID_PATTERN, is_missing, is_number

MAX_CATEGORY_LEVELS = 60
# Column names that indicate a row id only if the values are all distinct, or are consecutive.
DISTINCT_ID_PATTERN = re.compile(rf"(?i:{ROW_ID_PATTERN.pattern}|.*[\W_]id|id[\W_].*)|.*[a-z]I[dD]")
CONSECUTIVE_ID_PATTERN = re.compile(
    r"(?i).*(id|no\.?|nr|number|index)|#|obs|observation|case|row.*"
)
# Shorter integers, such as 07 or 0830, are numbers. A telephone number may have a country code.
IDENTIFIER_PATTERN = re.compile(r"0\d{4,}|\+\d{10,}")
IDENTIFIER_NAME_PATTERN = re.compile(r"(?i).*(phone|zip|post(al)?.?code)(.?(code|no\.?|number))?")


def is_categorical(column: Column) -> bool:
    """Return True if text outnumbers numbers in `column`, in cells and in distinct values."""
    cell_counts = Counter(column.get_unconverted())
    number_counts = [cell_counts.pop(cell) for cell in [*filter(is_number, cell_counts)]]
    text_counts = [count for cell, count in cell_counts.items() if not is_missing(cell)]
    if not text_counts:
        return False
    number_counts += np.unique_counts(column.get_numbers()).counts.tolist()
    return sum(number_counts) < sum(text_counts) and len(number_counts) <= len(text_counts)


def exclude_if_identifiers(feature: Column, cells: list[str]) -> None:
    """Exclude `feature` if its `cells` are integers that are padded or are named as codes."""
    cells = [cell for cell in cells if not is_missing(cell)]
    if feature.is_explicit_feature or not all(cell.lstrip("+").isdigit() for cell in cells):
        return
    examples = [*filter(IDENTIFIER_PATTERN.fullmatch, cells)]
    if IDENTIFIER_NAME_PATTERN.fullmatch(feature.name):
        examples += [cell for cell in cells if len(cell) >= 4]
    if examples:
        hint = "--features or --categories keeps it"
        feature.exclusion_reason = f"as identifiers such as {truncate_text(examples[0])!r} ({hint})"


def exclude_if_unusable(feature: Column) -> None:
    """Exclude `feature` if it is empty, is a row id, or has too many levels for a category."""
    cells, row_count = feature.get_unconverted(), len(feature.values)
    if len(cells) == row_count > 0 and all(map(is_missing, cells)):
        feature.exclusion_reason = "as empty"
    elif feature.is_categorical:
        limit = MAX_CATEGORY_LEVELS
        if not feature.is_explicit_feature:
            limit = min(limit, max(2, row_count // 2))
        levels = set()
        for cell in filterfalse(is_missing, set(cells)):
            levels.add(normalize_label(cell))
            if len(levels) > limit:
                feature.exclusion_reason = f"as names or free text (over {limit} distinct values)"
                break
    elif not feature.is_explicit_feature and _is_numeric_row_id(feature):
        feature.exclusion_reason = ROW_ID_REASON


def _is_numeric_row_id(column: Column) -> bool:
    """Return True if both the header and the values of `column` indicate a row id."""
    values = column.get_numbers()
    if len(values) < 3:
        return False
    if CONSECUTIVE_ID_PATTERN.fullmatch(column.name) and (np.diff(values) == 1).all():
        return True
    has_id_name = DISTINCT_ID_PATTERN.fullmatch(column.name)
    return bool(has_id_name and (values % 1 == 0).all() and len(np.unique(values)) == len(values))
