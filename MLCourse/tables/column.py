"""One column of a table: its name, its role and its cells."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from MLCourse.checks import truncate_text
from utilities import Array

ROW_ID_REASON = "as a row id"


@dataclass(eq=False)
class Column:
    """`str(column)` gives its 1-based number and its header, for a message."""

    index: int
    header: str | None  # None if no header names the column
    has_unique_header: bool
    is_explicit_feature: bool = False  # it is in --features or --categories
    is_explicit_category: bool = False
    is_categorical: bool = False
    exclusion_reason: str | None = None  # empty for a column in --drop
    values: Array = field(init=False)  # nan for an unconverted cell
    texts: list[str] = field(default_factory=list)  # empty if the parser converted every cell
    time_type: str = ""  # "date" or "duration", once it is converted as such

    def __str__(self) -> str:
        return f"column {self.index + 1} ({truncate_text(self.name)})" if self.header else self.name

    @property
    def name(self) -> str:
        return self.header or f"column {self.index + 1}"

    @property
    def flag_value(self) -> str:
        """The name or the number that identifies the column on the command line."""
        is_short_word = self.name.isidentifier() and truncate_text(self.name) == self.name
        return self.name if is_short_word and self.has_unique_header else str(self.index + 1)

    def get_numbers(self) -> Array:
        return self.values[~np.isnan(self.values)] if self.texts else self.values

    def get_unconverted(self) -> list[str]:
        """Return the cells that have no value."""
        if not self.texts or (is_nan := np.isnan(self.values)).all():
            return self.texts
        return [self.texts[i] for i in np.flatnonzero(is_nan).tolist()]

    def match_unconverted(self, predicate: Callable[[str], Any]) -> Any:
        """Return a mask of the rows whose cell has no value and meets `predicate`."""
        row_mask, cells = np.isnan(self.values), self.get_unconverted()
        matches = set(filter(predicate, set(cells)))
        row_mask[row_mask] = [*map(matches.__contains__, cells)] if matches else False
        return row_mask

    def format_cell(self, i: int) -> str:
        return self.texts[i] if np.isnan(self.values[i]) else f"{self.values[i]:.15g}"
