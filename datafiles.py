"""Reads a text table or a .mat file into features X and a target y, or raises InputError."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
lazy import scipy

from MLCourse import checks
from MLCourse.checks import InputError, format_list
from MLCourse.datatypes import Dataset
from MLCourse.tables import cells, conversion, feature_encoding, inference
from MLCourse.tables.format_detection import detect_format
from MLCourse.tables.table import Options as Options
from MLCourse.tables.table import Table

MAX_FILE_BYTES = 256 * 2**20
MAX_LINE_COUNT = 10**7
UNSUPPORTED_FORMAT_ERRORS = {
    rb"[\0-\x08]": "is not readable text",
    rb"(?im)^[ \t]?@(relation|attribute)\s": "is an ARFF file",
    rb"(?i)\A\W*<(!doctype|html|\?xml)": "is a web page or XML, not a table",
    rb'\A(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[{[])': "is JSON, not a table",
    rb"\A[-+\d.]+( \d+:[-+\d.e]+){2}": "is in LIBSVM's format",
}


def read(path: str | Path, options: Options | None = None, classify: bool = False) -> Dataset:
    """Read the dataset at `path`. With `classify`, encode the target's two labels as 0 and 1."""
    path, options = Path(path), options or Options()
    try:
        if path.suffix.lower() == ".mat":
            table = _parse_mat_file(_read_bytes(path), options)
        else:
            table = _parse_text_file(_read_bytes(path), options, classify)
        return feature_encoding.build_dataset(table, classify)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    except ValueError as error:  # the message is written to follow the path
        raise InputError(f"{path} {error}") from None


def _read_bytes(path: Path) -> bytes:
    """Return the content of `path`, decompressed if its suffix is .gz."""
    content = io.BytesIO()
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while chunk := file.read(io.DEFAULT_BUFFER_SIZE):  # `read` allocates the requested size
            content.write(chunk)
            if content.tell() > MAX_FILE_BYTES:
                raise ValueError(f"exceeds the limit of {MAX_FILE_BYTES >> 20} MiB, uncompressed")
    return content.getvalue()


def _parse_text_file(content: bytes, options: Options, classify: bool) -> Table:
    for signature, message in UNSUPPORTED_FORMAT_ERRORS.items():
        if re.search(signature, content[:50_000]):
            raise ValueError(f'{message}. Save it as "CSV UTF-8", or as a .mat file')
    line_count = cells.count_lines(content)
    if line_count > MAX_LINE_COUNT:
        raise ValueError(f"has {line_count:,} lines; the limit is {MAX_LINE_COUNT:,}")

    table_format = detect_format(lambda: cells.decode_lines(content), options.header)
    checks.check_table_size(line_count, table_format.column_count)
    table = Table(table_format.column_names, options)
    table.notes += table_format.notes
    lines = cells.decode_lines(content if b"," in content else b"")
    used_indices = [column.index for column in [*table.features, table.target]]
    table.decimal_comma = table_format.detect_decimal_comma(lines, used_indices)
    cells.parse_cells(table, content, table_format)
    # Below a sample of integers, 1.200 may have a thousands separator, so it is parsed again.
    if mixed_indices := {
        j
        for j in used_indices
        if all(map(str.isdigit, table_format.sample[j]))
        and (table.values[:, j] > np.floor(table.values[:, j])).any()
    }:
        table_format.plain_columns -= mixed_indices
        cells.parse_cells(table, content, table_format)
    for feature in table.features:
        if feature.index in table_format.plain_columns:
            inference.exclude_if_identifiers(feature, table_format.sample[feature.index])
    conversion.convert_columns(table, table_format, classify)
    return table


def _parse_mat_file(content: bytes, options: Options) -> Table:
    entries = _call_mat_reader(scipy.io.whosmat, content)
    variables = {name: (shape, data_type) for name, shape, data_type in entries}
    X, y = (_load_mat_matrix(content, variables, name) for name in "xy")
    if 1 not in y.shape or y.size not in X.shape:
        raise ValueError(
            f"needs one y for each row or column of x, but x is {X.shape} and y is {y.shape}"
        )
    X = X if len(X) == y.size else X.T
    feature_names = ["x"] if X.shape[1] == 1 else [f"x{j + 1}" for j in range(X.shape[1])]
    values = np.column_stack([X, y.ravel()]).astype(float, copy=False)
    values[np.isinf(values)] = np.nan
    incomplete_indices = np.flatnonzero(np.isnan(values).any(axis=0)).tolist()
    texts = {j: ["nan"] * len(values) for j in incomplete_indices}
    table = Table([*feature_names, "y"], options)
    table.location_label = "row"
    table.set_cells(values, texts, np.arange(1, len(values) + 1))
    return table


def _call_mat_reader(reader: Callable[..., Any], content: bytes, **reader_options: Any) -> Any:
    """Call a scipy.io `reader` on `content`, and convert any exception to ValueError."""
    try:
        return reader(io.BytesIO(content), **reader_options)
    except NotImplementedError:
        raise ValueError("is a MATLAB 7.3 file: save it with -v7") from None
    except Exception as error:  # a corrupt file raises many exception types, all undocumented
        reason = checks.truncate_text(str(error), 100)
        raise ValueError(f"is not a readable .mat file ({reason}): save it with -v7") from None


def _load_mat_matrix(content: bytes, variables: dict[str, Any], name: str) -> Any:
    """Load the variable `name`, in lower or upper case, as a dense real matrix.

    `variables` maps each variable in the file to its shape and its MATLAB data type.
    """
    matching_names = [spelling for spelling in (name, name.upper()) if spelling in variables]
    if len(matching_names) != 1:
        descriptions = [f"{variable} {shape}" for variable, (shape, _) in variables.items()]
        raise ValueError(
            f"must contain one variable named {name} or {name.upper()}, but contains: "
            f"{format_list(descriptions, 40) or 'no variables'}"
        )
    [stored_name] = matching_names
    shape, data_type = variables[stored_name]
    if len(shape) == 2 and math.prod(shape) > 0 and data_type not in ("cell", "struct", "object"):
        checks.check_table_size(max(shape), min(shape))
        options = {"variable_names": [stored_name], "spmatrix": False}
        matrix = _call_mat_reader(scipy.io.loadmat, content, **options)[stored_name]
        if matrix.dtype.kind in "biuf":
            return matrix.toarray() if hasattr(matrix, "toarray") else matrix
        data_type = matrix.dtype
    raise ValueError(
        f"must contain a matrix of real numbers in {stored_name}, not {data_type} {shape}"
    )
