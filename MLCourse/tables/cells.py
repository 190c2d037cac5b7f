"""Parses the cells of a text table: with numpy if the file is clean, and otherwise with `csv`."""

import io
import re
from array import array
from dataclasses import replace
from itertools import compress, count, islice, repeat

import numpy as np

from MLCourse.tables.format_detection import (
    MAX_LINES_PER_CELL,
    TableFormat,
    is_missing,
    is_text,
    iter_records,
)
from MLCourse.tables.table import Table
from utilities import Array

SWAP_POINT_AND_COMMA = str.maketrans(",.", ".,")
MISSING_MARKER = "-7.1937e+21"  # an arbitrary number that replaces a missing cell for np.loadtxt
MAX_LINE_BYTES = 2**20
MAX_RETRY_COUNT = 4  # after more numeric columns with invalid cells, all columns are read as text


def decode_lines(content: bytes) -> io.TextIOWrapper:
    # Numbers are ASCII in every code page, so an invalid byte only changes how a string is shown.
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="backslashreplace")


def count_lines(content: bytes) -> int:
    """Return the number of lines. Raise ValueError if a block of MAX_LINE_BYTES ends none."""
    terminator = ord("\n" if b"\n" in content else "\r")
    codes = np.frombuffer(content, np.uint8)[:-1]  # the last line needs no terminator
    blocks = np.split(codes, range(MAX_LINE_BYTES, len(codes), MAX_LINE_BYTES))
    terminator_counts = [np.count_nonzero(block == terminator) for block in blocks]
    if not all(terminator_counts[:-1]):
        raise ValueError(f"has a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    return int(sum(terminator_counts)) + 1


def parse_numbers(cells: list[str], decimal_comma: bool) -> Array:
    """Return the value of each of `cells`, or nan if it is not a finite number."""
    if "_" in "".join(cells):  # Python reads 1_2 as 12
        cells = [cell.replace("_", "?") for cell in cells]
    remaining_cells = iter(_swap_separators(cells) if decimal_comma else cells)
    values = array("d")
    while len(values) < len(cells):
        try:
            values.extend(map(float, remaining_cells))
        except ValueError:  # the values before the invalid cell are kept
            values.append(np.nan)
    return np.where(np.isinf(values), np.nan, values)


def _swap_separators(cells: list[str]) -> list[str]:
    return "\r".join(cells).translate(SWAP_POINT_AND_COMMA).split("\r") if cells else []


def parse_cells(table: Table, content: bytes, table_format: TableFormat) -> None:
    """Set the cells of `table` from `content`, and convert the columns of plain numbers."""
    # A spreadsheet may end with rows of empty cells, which would need a second pass.
    end = content.find(b"\n", len(content.rstrip(f"{table_format.delimiter}\r\n".encode())))
    content = content[: end + 1] if end >= 0 else content
    if table.decimal_comma:  # the texts are swapped back below
        content = content.translate(bytes.maketrans(b",.", b".,"))
        delimiter = table_format.delimiter.translate(SWAP_POINT_AND_COMMA)
        table_format = replace(table_format, delimiter=delimiter)
    try:
        _parse_with_numpy(table, content, table_format)
    except ValueError:
        _parse_with_csv(table, content, table_format)
    for j, column in enumerate(table.columns):
        if j in table_format.plain_columns and column.texts and np.isnan(column.values).all():
            column.values[:] = parse_numbers(column.texts, decimal_comma=False)
        texts = _swap_separators(column.texts) if table.decimal_comma else column.texts
        column.texts = _strip_quotes(texts)


def _strip_quotes(cells: list[str]) -> list[str]:
    """Strip whitespace and enclosing quotes. Keep a lone trailing quote, for feet or inches."""
    joined_cells = "".join(cells)
    if " " in joined_cells or "\t" in joined_cells:
        cells = list(map(str.strip, cells, repeat(" \t"), strict=False))
    if '"' not in joined_cells and "'" not in joined_cells:
        return cells
    return [cell.strip(" \t\"'") if cell.startswith(('"', "'")) else cell for cell in cells]


def _mark_cells(content: bytes, delimiter: str, token: str) -> bytes:
    """Replace the cells that equal `token` by MISSING_MARKER. An empty line is not a cell."""
    for before, after in (delimiter, f"{delimiter}\r\n"), ("\n", delimiter):
        pattern = f"{re.escape(before + token)}(?=[{after}])"
        content = re.sub(pattern.encode(), (before + MISSING_MARKER).encode(), content)
    return content


def _load_columns(
    content: bytes, table_format: TableFormat, float_columns: set[int], token: str | None = None
) -> tuple[Array, dict[int, list[str]]]:
    """Return the values and the texts from np.loadtxt, which raises ValueError for a ragged row.

    `float_columns` are converted, with `token` or else a literal nan as a missing value. If one of
    them has another invalid cell, it is read again as text.
    """
    if len(table_format.plain_columns - float_columns) > MAX_RETRY_COUNT:
        float_columns = set()
    delimiter, column_indices = table_format.delimiter, range(table_format.column_count)
    try:
        records = np.loadtxt(
            decode_lines(content if token is None else _mark_cells(content, delimiter, token)),
            [(f"{j}", float if j in float_columns else object) for j in column_indices],
            delimiter=None if delimiter == " " else delimiter,
            skiprows=table_format.skipped_line_count,
            comments=None,
            quotechar='"',
            ndmin=1,
        )
    except ValueError as error:
        match = re.search(r"^could not convert string .(.*). to .* column (\d+)\.$", str(error))
        if not match or (j := int(match[2]) - 1) not in float_columns:
            raise
        if token is None and is_missing(match[1]):
            return _load_columns(content, table_format, float_columns, match[1])
        return _load_columns(content, table_format, float_columns - {j}, token)

    texts = {j: records[f"{j}"].tolist() for j in column_indices if j not in float_columns}
    if texts:
        nans = np.full(len(records), np.nan)
        values = np.column_stack([nans if j in texts else records[f"{j}"] for j in column_indices])
    else:
        values = records.view(float).reshape(-1, len(column_indices))
    if token is None:
        is_token = np.isnan(values) & ~np.signbit(values)  # a literal nan, but not -nan
    else:
        is_token = values == float(MISSING_MARKER)
    is_valid = np.isfinite(values) | is_token
    if invalid_columns := {j for j in float_columns if not is_valid[:, j].all()}:
        return _load_columns(content, table_format, float_columns - invalid_columns, token)
    values[is_token] = np.nan
    incomplete = [j for j in float_columns if is_token[:, j].any()]
    if token is not None:
        texts = {j: [cell.replace(MISSING_MARKER, token) for cell in texts[j]] for j in texts}
    elif incomplete:
        token = next(re.finditer(rb"(?i)\bnan\b", content))[0].decode()
    return values, texts | {j: [token or ""] * len(values) for j in incomplete}


def _parse_with_numpy(table: Table, content: bytes, table_format: TableFormat) -> None:
    """Set the cells of `table`. Raise ValueError unless each row is one line of full length."""
    values, texts = _load_columns(content, table_format, table_format.plain_columns)
    first_line = table_format.skipped_line_count + 1
    line_numbers = np.arange(first_line, first_line + len(values))
    if first_line + len(values) - 1 != count_lines(content):  # some lines are not rows
        lines = islice(decode_lines(content), first_line - 1, None)
        line_numbers = np.fromiter(compress(count(first_line), map(str.strip, lines)), int)
    if len(line_numbers) != len(values) or (b'"' in content and content.count(b'"') % 2):
        raise ValueError("a quoted cell may continue beyond its line")
    table.set_cells(values, texts, line_numbers)
    if len(texts) == table_format.column_count:  # a row may consist of empty cells
        has_content = ~np.isnan(values).all(axis=1)
        rows = compress(zip(*texts.values(), strict=True), (~has_content).tobytes())
        has_content[~has_content] = [*map(bool, map(str.strip, map("".join, rows)))]
        table.keep_rows(has_content)


def _parse_with_csv(table: Table, content: bytes, table_format: TableFormat) -> None:
    """Split with `csv`, recording each row's line number and skipping ragged rows."""
    column_count, skipped_line_count = table_format.column_count, table_format.skipped_line_count
    all_cells, line_numbers = [], []
    lines = islice(decode_lines(content), skipped_line_count, None)
    records = iter_records(lines, table_format.delimiter, skipped_line_count + 1)
    for first_line, last_line, cells in records:
        is_full_row = len(cells) >= column_count and not "".join(cells[column_count:]).strip()
        if last_line > first_line:
            if _contains_quoted_row(cells, table_format):
                raise ValueError(
                    f"line {first_line} has a quote that merges the rows up to line {last_line} "
                    "into one cell. If it is a ditto mark or means inches, replace it with text"
                )
            if not is_full_row or last_line - first_line >= MAX_LINES_PER_CELL:
                raise ValueError(f"line {first_line} has a quote that is not closed")
        if is_full_row:
            line_numbers.append(first_line)
            all_cells += cells[:column_count]
        else:
            table.ragged_lines[first_line] = len(cells)
    texts = {j: all_cells[j::column_count] for j in range(column_count)}
    table.set_cells(np.full((len(line_numbers), column_count), np.nan), texts, line_numbers)


def _contains_quoted_row(cells: list[str], table_format: TableFormat) -> bool:
    """Return True if the first line of `cells` and a later one are valid rows by themselves."""
    delimiter, column_count = table_format.delimiter, table_format.column_count
    first_row, *rows = (line.split(delimiter) for line in delimiter.join(cells).split("\n"))
    return len(first_row) >= column_count and any(
        len(row) == column_count
        and not any(is_text(row[j].strip()) for j in table_format.plain_columns)
        for row in rows
    )
