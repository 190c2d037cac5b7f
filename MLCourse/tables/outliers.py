"""Finds outliers and sentinel values such as -999, which would dominate the scaling and the fit."""

import re
from typing import Any

import numpy as np

from MLCourse.checks import format_list
from MLCourse.tables.column import Column
from MLCourse.tables.table import Options, Table
from utilities import Array

OUTLIER_DISTANCE_RATIO = 20  # an outlier's distance from the median, over that of the other values
MAX_OUTLIER_FRACTION = 0.02  # of the rows
SAMPLE_ROW_COUNT = 1000  # rows used to estimate a column's median and spread


def find_missing_sentinels(columns: list[Column], options: Options) -> dict[Column, Any]:
    """Return a mask of the rows that contain a value of --missing, for each column that has one.

    Raise ValueError for a probable sentinel that is in neither --missing nor --real.
    """
    candidates = {column: _find_sentinel_candidates(column.get_numbers()) for column in columns}
    undeclared_locations: dict[str, list[str]] = {}
    for column in columns:
        for sentinel in candidates[column]:
            if sentinel in [*options.missing, *options.real]:
                continue
            rows = np.flatnonzero(column.values == sentinel)
            other_values = np.setdiff1d(column.get_numbers(), candidates[column])
            cell_text = f" (read from {column.texts[rows[0]]!r})" if column.time_type else ""
            undeclared_locations.setdefault(repr(sentinel).removesuffix(".0"), []).append(
                f"in {len(rows)} rows of {column}{cell_text}, whose other values range from "
                f"{other_values.min():.6g} to {other_values.max():.6g}"
            )
    if undeclared_locations:
        descriptions = [
            f"{sentinel_text} {format_list(locations, 3, 200)}"
            for sentinel_text, locations in undeclared_locations.items()
        ]
        flag_values = " ".join(undeclared_locations)
        raise ValueError(
            f"has {format_list(descriptions, 5, 700)}. If that represents a missing value, add "
            f"--missing {flag_values} --drop_missing. If it is a real value, add "
            f"--real {flag_values}"
        )

    sentinel_masks: dict[Column, Any] = {}
    for sentinel in options.missing:
        # 0 is an invalid blood pressure but a valid number of children. So a candidate is missing
        # only where it is a candidate, and where it is the only negative value.
        candidate_columns = {column for column in columns if sentinel in candidates[column]}
        for column in columns:
            row_mask = column.values == sentinel
            is_only_negative = (row_mask == (column.values < 0)).all()
            applies = column in candidate_columns or is_only_negative or not candidate_columns
            if applies and row_mask.any():
                sentinel_masks[column] = row_mask | sentinel_masks.get(column, False)
    return sentinel_masks


def _find_sentinel_candidates(values: Array) -> list[float]:
    """Return up to two extreme `values` that repeat and are far from all the others."""
    if len(values) < 4 or np.sum((values == values.min()) | (values == values.max())) == 2:
        return []  # no extreme value repeats, so the slow sort is needless
    distinct_values, counts = np.unique(values, return_counts=True)
    for extreme_indices in [0, 1], [-2, -1], [0, -1], [0], [-1]:
        if len(distinct_values) < len(extreme_indices) + 2 or counts[extreme_indices].min() < 2:
            continue
        candidates = distinct_values[extreme_indices].tolist()
        other_values = np.delete(distinct_values, extreme_indices)
        is_mostly_zero = candidates == [0] and 2 * counts[extreme_indices[0]] > len(values)
        # Levels such as doses can be far apart, so among few values require a conventional one.
        must_be_conventional = len(other_values) < 10 or len(extreme_indices) > 1
        if is_mostly_zero or (
            must_be_conventional and not all(map(_is_conventional_sentinel, candidates))
        ):
            continue
        if all(_is_far_outside_range(value, other_values) for value in candidates):
            return candidates
    return []


def _is_conventional_sentinel(value: float) -> bool:
    """Return True for a value such as -9, -999, 98 or 9999."""
    return bool(re.fullmatch(r"-(9|\d\d+)|[789]{2,}", f"{value:.15g}"))


def _is_far_outside_range(value: float, sorted_values: Array) -> bool:
    distance = np.abs(sorted_values - value).min()
    is_only_negative = value < 0 <= sorted_values[0]
    return bool(distance > np.ptp(sorted_values) * (0.25 if is_only_negative else 2))


def describe_outliers(table: Table, columns: list[Column]) -> list[str]:
    """Return a warning for each of up to 10 `columns` that has outliers which are not in --real."""
    row_count = len(table.values)
    if row_count < 10:
        return []
    sample = table.values[:: -(-row_count // SAMPLE_ROW_COUNT)]
    medians = np.median(sample, axis=0)
    typical_distances = np.quantile(np.abs(sample - medians), 0.8, axis=0)
    max_outlier_count = max(1, int(MAX_OUTLIER_FRACTION * row_count))
    warnings = []
    for column in columns:
        distances = np.abs(column.values - medians[column.index])
        i = int(distances.argmax())
        is_far = distances[i] / OUTLIER_DISTANCE_RATIO > typical_distances[column.index]
        if not is_far or column.values[i] in table.options.real:
            continue
        top_distances = np.sort(distances)[::-1][: max_outlier_count + 1]
        larger, smaller = top_distances[:-1], top_distances[1:]
        gaps = np.flatnonzero((larger / OUTLIER_DISTANCE_RATIO > smaller) & (smaller > 0))
        if gaps.size:
            count_suffix = f", as are {gaps[-1]} more" if gaps[-1] else ""
            warnings.append(
                f"{table.locate_cell(i, column)}: {column.format_cell(i)} is over "
                f"{OUTLIER_DISTANCE_RATIO} times as far from the median as the other values"
                f"{count_suffix}. If it is an error or represents a missing value, correct it: "
                "one outlier can dominate the scaling and the fit"
            )
    return warnings[:10]
