"""Matches the named columns of an input to the columns that a model was trained on."""

import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

from MLCourse.checks import InputError, format_list

ColumnNames = Sequence[Hashable]


def normalize_label(text: str) -> str:
    """Normalise the whitespace, Unicode form, case and final period of a name or a category."""
    return unicodedata.normalize("NFKC", " ".join(text.split())).casefold().removesuffix(".")


def get_column_names(table: Any) -> list[Hashable] | None:
    """Return the column names of a DataFrame or a list of dicts or Series, or else None."""
    if hasattr(type(table), "columns"):
        return list(table.columns)
    if isinstance(table, list | tuple) and table and hasattr(table[0], "keys"):
        return list(table[0].keys())
    return None


def align_columns(table: Any, expected_names: ColumnNames | None) -> Any:
    """Return `table` with its columns in the order of `expected_names`.

    Columns are matched by position if either side has no names. If `expected_names` is None, rows
    that are dicts or Series are aligned with the first row.
    """
    if expected_names is None:
        expected_names = get_column_names(table)
    if expected_names is None:
        return table
    if hasattr(type(table), "columns"):
        names = list(table.columns)
        ordered_names = _order_names(names, expected_names)
        return table if ordered_names == names else table[ordered_names]
    if isinstance(table, list | tuple):
        return [_align_row(row, expected_names) for row in table]
    return table


def _align_row(row: Any, expected_names: ColumnNames) -> Any:
    if not hasattr(row, "keys"):
        return row
    return [row[name] for name in _order_names(list(row.keys()), expected_names)]


def _is_positional(names: ColumnNames) -> bool:
    """Return True for 0, 1, 2, ..., which pandas assigns to unnamed columns."""
    return list(names) == list(range(len(names)))


def _order_names(names: list[Hashable], expected_names: ColumnNames) -> list[Hashable]:
    """Return `names` in the order of `expected_names`, or raise InputError if they differ."""
    if names == list(expected_names):
        return names
    keys, expected_keys = list(map(str, names)), list(map(str, expected_names))
    if set(keys) != set(expected_keys):
        if _is_positional(names) or _is_positional(expected_names):
            return names
        keys = list(map(normalize_label, keys))
        expected_keys = list(map(normalize_label, expected_keys))
    name_by_key = dict(zip(keys, names, strict=True))
    expected_name_by_key = dict(zip(expected_keys, expected_names, strict=True))
    differences = {
        "missing": [name for key, name in expected_name_by_key.items() if key not in name_by_key],
        "unexpected": [
            name for key, name in name_by_key.items() if key not in expected_name_by_key
        ],
    }
    descriptions = [
        f"{label}: {_format_names(values)}" for label, values in differences.items() if values
    ]
    if descriptions:
        raise InputError(
            f"the column names differ from those of the training data ({'; '.join(descriptions)})"
        )
    if len(name_by_key) < len(names) or len(expected_name_by_key) < len(expected_names):
        raise InputError(
            f"cannot match the columns {_format_names(names)} to {_format_names(expected_names)}, "
            "because a name occurs more than once"
        )
    return [name_by_key[key] for key in expected_keys]


def _format_names(names: ColumnNames) -> str:
    return format_list([repr(name) for name in names])
