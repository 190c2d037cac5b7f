"""Reads and writes CSV files as spreadsheets save and open them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from MLCourse.checks import InputError, escape_control_characters

FORMULA_PREFIXES = ("=", "+", "-", "@")
MAX_CELL_LENGTH = 2**31 - 1  # Moodle's online text can exceed the default of 128 KiB


class CsvTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # each as long as the header
    separator: str


def read_csv(path: Path) -> CsvTable:
    """Return the header and the non-empty rows. Cells are separated by comma, semicolon or tab."""
    if path.is_dir():
        raise InputError(f"{path} is a directory, not a CSV file")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8"') from None
    lines = io.StringIO(re.sub(r"\A\"?sep=.\"?\s*", "", text).lstrip(), newline="").readlines()
    separator = max(",;\t", key="".join(lines[:1]).count)
    csv.field_size_limit(MAX_CELL_LENGTH)
    reader = csv.reader(lines, delimiter=separator, strict=True)
    rows, parsed_line_count = [], 0
    try:
        for row in reader:
            if "".join(row).strip():
                rows.append(row)
            parsed_line_count = reader.line_num
    except csv.Error:
        first_cell = lines[parsed_line_count].partition(separator)[0].strip()[:80]
        raise InputError(
            f"{path}: the row of {escape_control_characters(first_cell)}, at line "
            f"{parsed_line_count + 1}, has a stray quote. Put the whole cell in quotes, and write "
            '"" for a quote inside it'
        ) from None
    header, *rows = rows or [[]]
    for row in rows:
        if "".join(row[len(header) :]).strip():
            first_cell = escape_control_characters(row[0])
            raise InputError(f"{path}: the row of {first_cell} has more cells than the header")
    return CsvTable(header, [(row + [""] * len(header))[: len(header)] for row in rows], separator)


def encode_csv(rows: Iterable[Sequence[str]], separator: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode()


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `cell` as a formula."""
    return "'" + cell if cell.lstrip().startswith(FORMULA_PREFIXES) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(FORMULA_PREFIXES) else cell


def parse_number(cell: str) -> float:
    """Return the number in `cell`, which may have a decimal point or comma, or else nan."""
    cell = unescape_formula(cell).strip().replace("\N{MINUS SIGN}", "-")
    is_number = re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", cell, re.ASCII)
    return float(cell.replace(",", ".")) if is_number else math.nan


def format_number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"
