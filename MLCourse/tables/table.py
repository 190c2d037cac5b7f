"""A table's columns, with the roles that its header and the flags give them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from MLCourse.checks import format_list
from MLCourse.column_names import normalize_label
from MLCourse.tables.column import ROW_ID_REASON, Column
from MLCourse.tables.format_detection import ROW_ID_PATTERN
from utilities import Array


@dataclass(frozen=True)
class Options:
    """Options for `datafiles.read`. Each field corresponds to the script flag of the same name."""

    target: str | None = None
    drop: Sequence[str] = ()
    drop_missing: bool = False
    header: int | None = None
    features: Sequence[str] = ()
    categories: Sequence[str] = ()
    missing: Sequence[float] = ()
    real: Sequence[float] = ()


class Table:
    """The constructor selects the target and the features. A parser then calls `set_cells`."""

    def __init__(self, headers: Sequence[str | None], options: Options) -> None:
        self.options = options
        self.notes: list[str] = []
        self.ragged_lines: dict[int, int] = {}  # cell counts, by skipped line
        self.decimal_comma = False
        self.location_label = "line"  # precedes a line number in messages
        counts = Counter(headers)
        self.columns = [Column(j, header, counts[header] == 1) for j, header in enumerate(headers)]
        for column in self._resolve_columns(options.drop, "--drop"):
            column.exclusion_reason = ""
        for column in self._resolve_columns(options.features, "--features"):
            column.is_explicit_feature = True
        for column in self._resolve_columns(options.categories, "--categories"):
            if column.exclusion_reason is None:
                column.is_explicit_feature = column.is_explicit_category = True
        self.target = self._select_target()
        if self.target.is_explicit_feature:
            raise ValueError(
                f"cannot have {self.target} both as the target and in --features or "
                "--categories. Specify the target with --target"
            )

    @property
    def features(self) -> list[Column]:
        return [
            column
            for column in self.columns
            if column.exclusion_reason is None
            and column is not self.target
            and (column.is_explicit_feature or not self.options.features)
        ]

    @property
    def inferred_columns(self) -> list[Column]:
        """The features and the target, except those whose type --categories sets."""
        used_columns = [*self.features, self.target]
        return [column for column in used_columns if not column.is_explicit_category]

    def set_cells(self, values: Array, texts: dict[int, list[str]], line_numbers: Any) -> None:
        """Store `values`, the `texts` of the columns that have nans, and each row's line number."""
        self.values, self.line_numbers = values, np.asarray(line_numbers, int)
        for j, column in enumerate(self.columns):
            column.values, column.texts = values[:, j], texts.get(j, [])

    def keep_rows(self, row_mask: Any) -> None:
        """Remove the rows that are not in `row_mask`."""
        if row_mask.all():
            return
        texts = {
            j: list(compress(column.texts, row_mask.tobytes()))
            for j, column in enumerate(self.columns)
            if (np.isnan(column.values) & row_mask).any()
        }
        self.set_cells(self.values.compress(row_mask, axis=0), texts, self.line_numbers[row_mask])

    def locate_cell(self, i: int, column: Column) -> str:
        return f"{self.location_label} {self.line_numbers[i]}, {column}"

    def build_exclusion_notes(self) -> list[str]:
        """Return one note that lists the excluded columns, or no note if there are none."""
        descriptions = [
            f"{column} {column.exclusion_reason}".rstrip()
            for column in self.columns
            if column.exclusion_reason is not None
        ]
        return ["excluded " + format_list(descriptions, 10, 200)] if descriptions else []

    def _select_target(self) -> Column:
        """Exclude the leading row ids. Return the column of --target, or else the last one."""
        target = None
        if self.options.target is not None:
            target = self._resolve_column(str(self.options.target), "--target")
            if target.exclusion_reason is not None:
                raise ValueError(f"cannot have {target} both as --target and in --drop")
        for j, column in enumerate(self.columns):
            if not (ROW_ID_PATTERN.fullmatch(column.header or "") or (j, column.header) == (0, "")):
                break
            if column is not target and not column.is_explicit_feature:
                column.exclusion_reason = ROW_ID_REASON
        remaining = [column for column in self.columns if column.exclusion_reason is None]
        if (count := len(remaining)) < 2:
            message = f"needs at least 2 columns, a feature and the target, but has {count}"
            raise ValueError("; ".join([message, *self.build_exclusion_notes()]))
        return target or remaining[-1]

    def _find_by_name(self, query: str) -> list[Column]:
        """Return the columns named exactly `query`, or else those that match when normalised."""
        label = normalize_label(query)
        named_columns = [column for column in self.columns if column.header]
        matches = [column for column in named_columns if normalize_label(column.name) == label]
        return [column for column in matches if column.header == query] or matches

    def _resolve_columns(self, arguments: Sequence[str], flag: str) -> list[Column]:
        """Return the columns for `arguments`. Split any that is not a column name at commas."""
        columns = []
        for argument in map(str, arguments):
            identifiers = [argument] if self._find_by_name(argument) else argument.split(",")
            columns += [self._resolve_column(text.strip(), flag) for text in identifiers]
        return columns

    def _resolve_column(self, identifier: str, flag: str) -> Column:
        """Return the column for a name or a 1-based number. `flag` is for error messages."""
        matches = self._find_by_name(identifier)
        if len(matches) > 1:
            column_numbers = format_list([str(column.index + 1) for column in matches])
            raise ValueError(
                f"has several columns named {identifier!r}: pass one of {column_numbers} to {flag}"
            )
        if matches:
            return matches[0]
        if identifier.isdecimal() and 1 <= int(identifier) <= len(self.columns):
            return self.columns[int(identifier) - 1]
        names = [column.header for column in self.columns if column.header]
        name_hint = f"or a name: {format_list(names, 40)}" if names else "as there is no header"
        raise ValueError(
            f"has no column {identifier!r}. {flag} takes a number from 1 to {len(self.columns)}, "
            f"{name_hint}"
        )
