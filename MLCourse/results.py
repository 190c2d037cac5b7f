"""The results of a script as data: a tidy table, and the values that it reports by label."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from MLCourse import console
from MLCourse.checks import InputError
from MLCourse.datatypes import Dataset

# Each is called with the label and the text of a value as soon as the value is recorded.
listeners: list[Callable[[str, str], None]] = []


def _format_value(value: Any, format_spec: str) -> str:
    if isinstance(value, np.ndarray):
        return " ".join(console.number(element, format_spec) for element in value)
    return console.number(value, format_spec) if isinstance(value, float) else str(value)


class Results:
    """What a script's `main` returns. `rows` is the table, and `summary` has values by label.

    Every row starts with the `constant_columns`.
    """

    def __init__(self, **constant_columns: Any) -> None:
        self._constant_columns = constant_columns
        self.summary: dict[str, Any] = {}
        self._row_groups: list[dict[str, Any]] = []

    def __repr__(self) -> str:
        return f"Results(summary={self.summary})"

    def add_rows(self, columns: dict[str, Any]) -> None:
        """Add one row or, if some `columns` are arrays, one row for each of their elements."""
        self._row_groups.append(self._constant_columns | columns)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The table, as one dict for each row. A learner without a result has the error None."""
        rows = []
        for columns in self._row_groups:
            arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
            for values in zip(*(array.tolist() for array in arrays), strict=True):
                rows.append(dict(zip(columns, values, strict=True)))
        return rows

    def record_value(self, label: str, value: Any, text: str) -> None:
        """Store `value` in the summary. `text` is its printed form."""
        self.summary[label] = value.item() if isinstance(value, np.generic) else value
        for listener in listeners:
            listener(label, text)

    def report(self, label: str, value: Any, format_spec: str = ".6g") -> None:
        """Print "label: value", and store `value` in the summary."""
        text = _format_value(value, format_spec)
        console.say(f"{label}: {text}")
        self.record_value(label, value, text)

    def report_dataset(self, data: Dataset, split_sizes: tuple[int, int] | None = None) -> None:
        """Report the first line of output, which shows whether two runs used the same data.

        `split_sizes` holds the numbers of training rows and test rows.
        """
        row_count, feature_count = data.X.shape
        prefix = "synthetic stand-in, " if data.synthetic else ""
        suffix = f" ({split_sizes[0]} train, {split_sizes[1]} test)" if split_sizes else ""
        self.report(
            "Data",
            f"{prefix}{row_count} rows, {feature_count} features, "
            f"fingerprint {data.compute_fingerprint()}{suffix}",
        )

    def save(self, path: str | Path) -> None:
        """Write `rows` to the CSV file `path`, with 12 significant digits."""
        rows, path = self.rows, Path(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w", newline="") as file:
                writer = csv.writer(file, lineterminator="\n")
                writer.writerows(row.keys() for row in rows[:1])
                for row in rows:
                    writer.writerow(
                        f"{value:.12g}" if isinstance(value, float) else value
                        for value in row.values()
                    )
        except OSError as error:
            raise InputError(f"cannot write --results {path}: {error.strerror or error}") from None
        console.note(f"Saved {path}")
