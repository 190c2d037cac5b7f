"""The types that the loaders return: a data set, a scaler and a train/test split."""

import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from MLCourse import checks
from MLCourse.column_names import ColumnNames, align_columns, normalize_label
from utilities import Array
lazy from MLCourse.tables import dates

SCALINGS = ("auto", "centred", "maxabs", "minmax", "standard", "none")


def append_ones_column(X: Array) -> Array:
    """Return X with a last column of ones, whose weight is the intercept."""
    return np.column_stack([X, np.ones(len(X))])


class NoResultError(Exception):
    """A learner has no result on this split. `reason` is printed instead of its error."""

    reason: str


@dataclass
class Dataset:
    """Numeric features and targets, with the metadata from loading them."""

    X: Array
    y: Array
    feature_names: list[str]
    target_name: str
    classes: list[str] = field(default_factory=list)  # the labels of class 0 and class 1
    notes: list[str] = field(default_factory=list)  # what was assumed or dropped
    warnings: list[str] = field(default_factory=list)  # about values that may distort results
    levels: list[list[str]] = field(default_factory=list)  # each feature column's categories
    file_name: str = ""
    synthetic: bool = False
    download_hint: str = ""  # how to get the real data, if synthetic data is used as a fallback
    # The names of the feature columns before encoding, or None if the file has no header
    source_column_names: list[str] | None = None
    duration_columns: set[int] = field(default_factory=set)  # indices of feature columns

    def encode(self, rows: Any) -> Array:
        """Encode new rows of the file's feature columns, categories and dates included, like X.

        The columns of a DataFrame, or of rows that are dicts or Series, are matched by name.
        """
        checks.check_container(rows, "rows")
        rows = align_columns(rows, self.source_column_names)
        rows = np.asarray(rows, dtype=object) if hasattr(type(rows), "columns") else list(rows)
        for row in rows:
            checks.check_container(row, "a row")
            if isinstance(row, str) or not isinstance(row, Collection):
                raise checks.InputError(f"rows must be a list of rows, but it contains {row!r}")
            if len(row) != len(self.levels):
                raise checks.InputError(f"a row needs {len(self.levels)} values, not {len(row)}")
        columns: list[list[Any]] = []
        for j, cells in enumerate(zip(*rows, strict=True)):
            columns += self._encode_column(j, list(cells))
        return checks.matrix([list(row) for row in zip(*columns, strict=True)])

    def _encode_column(self, j: int, cells: list[Any]) -> list[list[Any]]:
        """Return the columns of X for the `cells` of feature column `j`."""
        texts = [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in cells]
        if levels := self.levels[j]:
            labels, categories = [*map(normalize_label, texts)], [*map(normalize_label, levels)]
            for cell, label in zip(cells, labels, strict=True):
                if label not in categories:
                    raise checks.InputError(f"{cell!r} is not one of {checks.format_list(levels)}")
            return [[label == category for label in labels] for category in categories[1:]]
        # A few new rows cannot show a field order, so only year-first dates are converted.
        texts = [text if re.fullmatch(r"(\d{4}[-/]|\d+:)[ -~]*", text) else "" for text in texts]
        if not any(texts):
            return [cells]
        fields = dates.DateFields(texts)
        numbers = fields.durations if j in self.duration_columns else fields.convert_to_days()[0]
        for i in np.flatnonzero(np.isfinite(numbers)):
            cells[i] = numbers[i]
        return [cells]

    def compute_fingerprint(self) -> str:
        """Return eight hex digits that depend on the values, and not on the file's format."""
        checksum = zlib.crc32(b"%d x %d" % self.X.shape)
        for values in self.X, self.y:
            canonical = np.ascontiguousarray(values + 0.0, "<f8")  # adding 0 turns -0 into 0
            checksum = zlib.crc32(canonical.data, checksum)
        return f"{checksum:08x}"


@dataclass(frozen=True)
class Scaler:
    """Maps values to (values - shift) / scale, and back."""

    shift: Array
    scale: Array

    def transform(self, values: Array) -> Array:
        if not self.shift.any() and (self.scale == 1).all():
            return values  # the identity, so skip two passes over a large table
        return (values - self.shift) / self.scale

    def inverse_transform(self, values: Array) -> Array:
        return values * self.scale + self.shift


class Split(tuple[tuple[Array, Array], ...]):
    """The tuple ((Xtrain, ytrain), (Xtest, ytest)), with the scalers of its training rows."""

    scaler: Scaler  # of the features
    target_scaler: Scaler  # fitted to ytrain, and not applied
    feature_names: ColumnNames | None = None  # None if the features were not named

    def prepare(self, rows: ArrayLike) -> Array:
        """Scale raw `rows` as the training rows were scaled, and append the ones column.

        Named columns are matched to `feature_names`.
        """
        X = checks.matrix(align_columns(rows, self.feature_names))
        if X.shape[1] != len(self.scaler.scale):
            raise checks.InputError(f"a row needs {len(self.scaler.scale)} values, not {len(X[0])}")
        return append_ones_column(self.scaler.transform(X))
