"""Validates a table, and encodes it as X and y."""

from typing import Any

import numpy as np

from MLCourse import checks
from MLCourse.checks import format_list, truncate_text
from MLCourse.column_names import normalize_label
from MLCourse.datatypes import Dataset
from MLCourse.tables import inference, outliers, validation
from MLCourse.tables.column import Column
from MLCourse.tables.table import Table


def build_dataset(table: Table, classify: bool) -> Dataset:
    """Return the features and the target of `table`, which loses its invalid rows."""
    if len(table.values) == 0 and not table.ragged_lines:
        raise ValueError("has no rows of data")
    for column in table.inferred_columns:
        column.is_categorical = inference.is_categorical(column)
        if column is not table.target:
            inference.exclude_if_unusable(column)
    numeric_columns = [
        column
        for column in table.inferred_columns
        if not column.is_categorical and not (classify and column is table.target)
    ]
    invalid_masks = validation.find_invalid_cells(table)
    sentinel_masks = outliers.find_missing_sentinels(numeric_columns, table.options)
    for column, row_mask in sentinel_masks.items():
        invalid_masks[column] |= row_mask
    valid_mask = validation.validate_rows(table, invalid_masks, classify)
    dropped_lines = sorted([*table.ragged_lines, *table.line_numbers[~valid_mask].tolist()])
    table.keep_rows(valid_mask)

    dataset = Dataset(np.empty(0), table.target.values.copy(), [], table.target.name)
    dataset.notes = [f"the target is {table.target}", *table.build_exclusion_notes()]
    _encode_features(dataset, table)
    dataset.warnings = outliers.describe_outliers(table, numeric_columns)
    if table.options.missing:
        column_list = format_list([*map(str, sentinel_masks)], 10, 200)
        dataset.notes.append(f"--missing applies in {column_list or 'no column'}")
    if dropped_lines:
        row_count_text = "1 row" if len(dropped_lines) == 1 else f"{len(dropped_lines)} rows"
        locations = f"{table.location_label} {format_list([*map(str, dropped_lines[:11])])}"
        dataset.notes.append(f"--drop_missing dropped {row_count_text}, at {locations}")
    if classify:
        _encode_class_labels(dataset, table, dropped_row_count=np.sum(~valid_mask))
    dataset.notes = table.notes + dataset.notes
    return dataset


def _factorize_column(column: Column, normalize: bool) -> tuple[list[str], Any]:
    """Return the sorted levels of `column`, and the level index of each row.

    With `normalize`, cells that are equal under `normalize_label` share one level.
    """
    if not np.isnan(column.values).any():
        numbers, number_indices = np.unique(column.values, return_inverse=True)
        return [f"{number:.15g}" for number in numbers], number_indices
    cells = list(column.texts)
    for i in np.flatnonzero(~np.isnan(column.values)).tolist():
        cells[i] = column.format_cell(i)
    labels = {cell: normalize_label(cell) if normalize else cell for cell in dict.fromkeys(cells)}
    first_spellings = {label: cell for cell, label in reversed(labels.items())}
    sorted_labels = sorted(first_spellings, key=lambda label: (label.casefold(), label))
    index_by_label = {label: index for index, label in enumerate(sorted_labels)}
    index_by_cell = {cell: index_by_label[label] for cell, label in labels.items()}
    levels = [first_spellings[label] for label in sorted_labels]
    return levels, np.fromiter(map(index_by_cell.__getitem__, cells), int)


def _encode_features(dataset: Dataset, table: Table) -> None:
    """Set `dataset.X` and its metadata. Each level of a category but the first is a column."""
    features, omitted_levels, level_indices = table.features, [], {}
    for feature_index, column in enumerate(features):
        levels: list[str] = []
        if column.is_categorical or column.is_explicit_category:
            levels, level_indices[column] = _factorize_column(column, normalize=True)
            omitted_levels.append(f"{column} without {truncate_text(levels[0])!r}")
        if column.time_type == "duration":
            dataset.duration_columns.add(feature_index)
        dataset.levels.append(levels)
        indicator_names = [f"{column.name}={level or '(empty)'}" for level in levels[1:]]
        dataset.feature_names += indicator_names if levels else [column.name]
    if not dataset.feature_names:
        raise ValueError("; ".join(["has no usable feature", *dataset.notes]))
    checks.check_table_size(len(table.values), len(dataset.feature_names))
    dataset.X = table.values[:, features[0].index : features[-1].index + 1]  # a view is faster
    if omitted_levels or dataset.X.shape[1] != len(features):
        blocks = [
            level_indices[column][:, None] == np.arange(1, len(levels)) if levels else column.values
            for column, levels in zip(features, dataset.levels, strict=True)
        ]
        dataset.X = np.column_stack(blocks).astype(float, copy=False)
    if any(column.header for column in table.columns):
        dataset.source_column_names = [column.name for column in features]
    if omitted_levels:
        dataset.notes.append(
            "categories are encoded as indicator columns, with one level omitted, in "
            + format_list(omitted_levels, 30, 200)
        )


def _encode_class_labels(dataset: Dataset, table: Table, dropped_row_count: int) -> None:
    """Set `dataset.classes` and a 0/1 `dataset.y`. Raise ValueError unless there are 2 classes."""
    target = table.target
    classes, class_indices = _factorize_column(target, normalize=False)
    labels = format_list(classes)
    if len(classes) == 1 and dropped_row_count:
        raise ValueError(
            f"has one class left in {target}, {labels}, after --drop_missing dropped "
            f"{dropped_row_count} rows. Use --drop for the columns that have missing values"
        )
    if len(classes) != 2:
        message = f"must have exactly 2 classes, but {target} has {len(classes)}: {labels}"
        binary_columns = [
            column.flag_value
            for column in table.features[:100]
            if len(_factorize_column(column, normalize=False)[0]) == 2
        ]
        if binary_columns and table.options.target is None:
            message += f". Columns with two values, for --target: {format_list(binary_columns)}"
        raise ValueError(message)
    dataset.classes, dataset.y = classes, class_indices.astype(float)
    negative_label, positive_label = map(truncate_text, classes)
    dataset.notes.append(f"label {positive_label} is class 1, label {negative_label} is class 0")
