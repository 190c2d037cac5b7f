"""Detects the format of a text table: its delimiter, its header and its first line of data."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise, takewhile
from typing import NamedTuple

from MLCourse import checks
from MLCourse.tables import quantities

DELIMITERS = ["\t", ";", ",", "|", " "]  # in order of preference; " " is any run of whitespace
# The format is detected from a sample of this size, at the start of the file.
MAX_SAMPLE_ROWS, MAX_SAMPLE_CHARACTERS = 100, 100_000
MAX_LINES_PER_CELL = 50
MISSING_TOKENS = {
    "", "?", "na", "n/a", "#n/a", "null", "nan", "-nan", "inf", "+inf", "-inf", "infinity",
}  # fmt: skip
NUMBER_PATTERN = re.compile(r"[+-]?(\d+([.,]\d+)*\.?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
UNIT_NAME_PATTERN = re.compile(  # incomplete, but enough to distinguish a unit row from a header
    r"[(\[].*[)\]]|.*[%°$€£²³].*|\w{1,4}/\w{1,3}"
    r"|(?i:deg ?\w*|[kmcµ][gmlsw]|[hk]?pa|bar|mol|hz|ppm|min|sec|usd|eur)"
)
ROW_ID_PATTERN = re.compile(
    r"id|index|serial[ ._]*no\.?|row[ ._]?names?|unnamed: 0(\.\d+)?", re.IGNORECASE
)


class SampleRow(NamedTuple):
    first_line: int  # 1-based
    last_line: int  # greater than first_line if a quoted cell contains a line break
    cells: list[str]

    @property
    def trimmed_length(self) -> int:
        """The number of cells, excluding trailing empty ones."""
        return max((j + 1 for j, cell in enumerate(self.cells) if cell), default=0)

    def select_cells(self, column_indices: set[int]) -> list[str]:
        return [cell for j, cell in enumerate(self.cells) if j in column_indices]


class DelimiterScore(NamedTuple):
    """How well a delimiter splits a sample. Scores compare field by field; higher is better."""

    splits_into_numbers: bool
    splits_into_uniform_rows: bool
    net_number_count: int
    splits_most_rows: bool
    negated_text_count: int


class HeaderCandidate(NamedTuple):
    """A row that may be the header. Candidates compare field by field; higher is better."""

    starts_with_row_id: bool
    distinct_name_count: int
    row_index: int


@dataclass
class TableFormat:
    delimiter: str
    column_count: int
    numeric_columns: set[int]  # the columns that contain mostly numbers
    plain_columns: set[int]  # those of them that `float` can convert, as they have no formatting
    column_names: list[str | None]  # None where no header names the column
    skipped_line_count: int = 0  # the number of lines above the data
    sample: dict[int, list[str]] = field(default_factory=dict)  # the first cells, without units
    notes: list[str] = field(default_factory=list)
    decimal_separator: str = ""  # empty if the sample is ambiguous

    def detect_decimal_comma(self, lines: Iterable[str], used_columns: Sequence[int]) -> bool:
        """Return True if the numbers in `used_columns` are to be parsed with a decimal comma.

        Set `decimal_separator`, and remove the columns that may have thousands separators from
        `plain_columns`. `lines` are those of the whole file.
        """
        sample = self.sample
        indices = [j for j in used_columns if j in self.numeric_columns]
        has_separator = any(re.search("[.,]", "".join(sample[j])) for j in indices)
        if self.delimiter != "," and not has_separator:
            # The sample has only integers, so use the first line with a comma between digits.
            data_lines = islice(lines, self.skipped_line_count, None)
            comma_lines = filter(re.compile(r"\d,\d").search, data_lines)
            sample = _group_by_column(_parse_sample_rows(islice(comma_lines, 1), self.delimiter))
        number_cells = {j: [*filter(is_number, sample[j])] for j in indices[:200]}
        all_cells = [*chain.from_iterable(number_cells.values())]
        self.decimal_separator = quantities.infer_decimal_separator(all_cells[:2000])
        for j, cells in number_cells.items():
            if self.decimal_separator:
                is_grouped = ("." if self.decimal_separator == "," else ",") in "".join(cells)
            else:
                is_grouped = quantities.suggests_thousands_grouping(_parse_quantities(sample[j]))
            if is_grouped:
                self.plain_columns.discard(j)
        if self.decimal_separator:
            return self.decimal_separator == ","
        return self.delimiter == ";" and "," in "".join(all_cells)


def is_number(cell: str) -> bool:
    return NUMBER_PATTERN.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_TOKENS


def is_text(cell: str) -> bool:
    """Return True if `cell` is neither a number nor one of MISSING_TOKENS."""
    return not (is_missing(cell) or is_number(cell))


def iter_records(
    lines: Iterable[str], delimiter: str, start_line: int = 1
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield (first line, last line, cells) of each non-blank record, counting from `start_line`."""
    if delimiter == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    # With this padding, an unclosed quote near the end also exceeds MAX_LINES_PER_CELL.
    padded_lines = chain(lines, ["\n"] * MAX_LINES_PER_CELL)
    reader = csv.reader(padded_lines, delimiter=delimiter, skipinitialspace=True)
    first_line = start_line
    try:
        for cells in reader:
            last_line = start_line + reader.line_num - 1
            if any(map(str.strip, cells)):
                yield first_line, last_line, cells
            first_line = last_line + 1
    except csv.Error:
        raise ValueError(
            f"line {first_line} has a quote that is not closed, or a cell longer than "
            f"{csv.field_size_limit():,} characters"
        ) from None


def _parse_sample_rows(
    lines: Iterable[str], delimiter: str, start_line: int = 1
) -> list[SampleRow]:
    """Return the first rows from `start_line` on, without the "#" that np.savetxt prepends."""
    rows, character_count = [], 0
    with suppress(ValueError):  # with the wrong delimiter, a line can exceed csv's field size limit
        uncommented_lines = (line.lstrip("#") for line in islice(lines, start_line - 1, None))
        records = iter_records(uncommented_lines, delimiter, start_line)
        for first_line, last_line, cells in islice(records, MAX_SAMPLE_ROWS):
            rows.append(SampleRow(first_line, last_line, [cell.strip() for cell in cells]))
            character_count += sum(map(len, cells)) + len(cells)
            if character_count > MAX_SAMPLE_CHARACTERS and len(rows) >= 10:
                break
    return rows


def _group_by_column(rows: list[SampleRow]) -> dict[int, list[str]]:
    """Return the cells of `rows` by column index, with an empty list for any other index."""
    columns = defaultdict(list)
    for row in rows:
        for j, cell in enumerate(row.cells):
            columns[j].append(cell)
    return columns


def _get_tail_columns(rows: list[SampleRow]) -> dict[int, list[str]]:
    """Return the columns of up to 20 rows at the end of `rows`, which are below any title."""
    return _group_by_column(rows[len(rows) // 2 :][-20:])


def _parse_quantities(cells: list[str]) -> list[quantities.Quantity]:
    return [*filter(None, map(quantities.parse_quantity, cells))]


def _strip_units(rows: list[SampleRow], max_unit_count: int) -> tuple[list[SampleRow], set[int]]:
    """Return a copy of `rows` in which "10 kg" is "10", and the indices of the changed columns.

    Only units that occur in a column's tail rows are removed, so a name like "2020 sales" stays.
    """
    stripped_rows = [row._replace(cells=list(row.cells)) for row in rows]
    changed_columns = set()
    for j, cells in _get_tail_columns(rows).items():
        if not any(map(is_text, cells)):
            continue
        column_quantities = _parse_quantities(cells)
        units = {quantity.unit for quantity in column_quantities}
        is_majority = 2 * len(column_quantities) > len(cells) - sum(map(is_missing, cells))
        if not is_majority or len(units) > max_unit_count:
            continue
        for row in stripped_rows:
            if j < len(row.cells) and is_text(row.cells[j]):
                quantity = quantities.parse_quantity(row.cells[j])
                if quantity and quantity.unit in units:
                    row.cells[j] = quantity.sign + quantity.digits.replace(" ", "")
                    changed_columns.add(j)
    return stripped_rows, changed_columns


def _score_delimiter(rows: list[SampleRow], delimiter: str) -> DelimiterScore:
    """Score the `rows` that `delimiter` produced. The correct one yields the most numbers."""
    # With the wrong delimiter, 1,5 yes and 2,5 no would parse as numbers with two units.
    rows, _ = _strip_units(rows, max_unit_count=1)
    cells = [cell for row in rows for cell in islice(row.cells, 50)]
    number_count = sum(is_number(cell) and cell.count(",") + cell.count(".") < 2 for cell in cells)
    text_cells = [cell for cell in cells if is_text(cell)]
    decimal_fragments = [cell for cell in text_cells if re.match(r"\d[\d+eE-]*[;|\s]", cell)]
    splits_most_rows = 2 * sum(len(row.cells) > 1 for row in rows) >= len(rows) > 0
    net_number_count = number_count
    if delimiter == " ":  # spaces also extract a number from a cell such as "Room 12"
        net_number_count -= len(text_cells)
    elif delimiter == ",":  # commas also split decimals: 1,5;2,5 is not 1, "5;2" and 5
        net_number_count -= 2 * len(decimal_fragments)
    # A text header above rows of the same length and the same cell types outranks the counts.
    row_signatures = {tuple(map(is_text, row.cells)) for row in rows[1:]}
    is_uniform = (
        len(row_signatures) == 1
        and all(len(signature) == len(rows[0].cells) for signature in row_signatures)
        and all(map(is_text, rows[0].cells))
        and not decimal_fragments
    )
    return DelimiterScore(
        splits_into_numbers=splits_most_rows and number_count > 0,
        splits_into_uniform_rows=splits_most_rows and is_uniform,
        net_number_count=net_number_count,
        splits_most_rows=splits_most_rows,
        negated_text_count=-len(text_cells),
    )


def _is_text_row(row: SampleRow, numeric_columns: set[int]) -> bool:
    """Return True if `row` has more text cells than numbers in `numeric_columns`."""
    cells = row.select_cells(numeric_columns)
    return sum(map(is_text, cells)) > sum(map(is_number, cells))


def _is_range_header(row: SampleRow, next_row: SampleRow) -> bool:
    """Return True if `row` is 0, 1, 2, ..., the header that pandas writes for unnamed columns."""
    number_cells = [cell for cell in row.cells if is_number(cell)]
    is_integer_data = all(cell.lstrip("-").isdigit() for cell in next_row.cells if is_number(cell))
    # Integer data can begin with the same sequence, so it requires a longer one.
    min_length = 2 if row.cells[0] == "" else 4 if is_integer_data else 3
    range_cells = [str(j) for j in range(len(number_cells))]
    return len(number_cells) >= min_length and number_cells == range_cells


def _infer_column_count(rows: list[SampleRow]) -> int:
    """Return the most common cell count, excluding the empty cells after a trailing delimiter."""
    column_count = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    for j in reversed(range(1, column_count)):
        last_cells = [row.cells[j] for row in rows if row.trimmed_length == j + 1]
        if 10 * len(last_cells) >= len(rows) or any(map(is_text, last_cells)):
            return j + 1
    return 1


def _find_numeric_columns(rows: list[SampleRow], column_count: int) -> set[int]:
    """Return the columns whose tail rows have numbers, and no more text cells than numbers."""
    return {
        j
        for j, cells in _get_tail_columns(rows).items()
        if j < column_count and sum(map(is_number, cells)) >= max(1, sum(map(is_text, cells)))
    }


def _find_header_index(
    rows: list[SampleRow], column_count: int, numeric_columns: set[int]
) -> int | None:
    """Return the index of the header among the text rows above the data, or None."""
    if not numeric_columns:  # in a table of text, a header's names do not recur in their columns
        columns = _group_by_column(rows[1:])
        recurring_count = sum(name in columns[j] for j, name in enumerate(rows[0].cells))
        return 0 if recurring_count < column_count / 2 else None
    candidates = []
    for i, row in enumerate(rows[:-1]):
        names = [cell for cell in row.cells if cell]
        is_full_length = row.trimmed_length == column_count
        if _is_text_row(row, numeric_columns) or (i == 0 and _is_range_header(row, rows[1])):
            has_enough_names = 2 * len(names) > column_count or (
                is_full_length and len(names) >= column_count - 1
            )
            if has_enough_names and (
                row.trimmed_length <= column_count <= len(row.cells)
                or _has_r_row_names(rows[i:], column_count)
            ):
                # Rows of titles, units or group names have repeated or empty cells, and rank lower.
                starts_with_row_id = bool(ROW_ID_PATTERN.fullmatch(row.cells[0]))
                candidates.append(HeaderCandidate(starts_with_row_id, len(set(names)), i))
        elif is_full_length and all(is_number(row.cells[j]) for j in numeric_columns):
            break
    if not candidates:
        return None
    best_index = max(candidates).row_index
    has_unit_names = any(map(UNIT_NAME_PATTERN.fullmatch, rows[best_index].cells))
    follows_header = any(
        candidate.row_index == best_index - 1 and candidate.distinct_name_count >= column_count - 1
        for candidate in candidates
    )
    return best_index - 1 if has_unit_names and follows_header else best_index


def _has_r_row_names(rows: list[SampleRow], column_count: int) -> bool:
    """Return True if `rows[0]` is a header as R writes it, with no cell above the row names."""
    row_names = [row.cells[0] for row in rows[1:]]
    return (
        len(rows[0].cells) == column_count - 1
        and all(name.isdigit() or is_text(name) for name in row_names)
        and len(set(row_names)) == len(row_names)
    )


def _may_be_numeric_header(rows: list[SampleRow], numeric_columns: set[int]) -> bool:
    """Return True if the numbers in `rows[0]` are unlike the other rows, as years would be."""

    def parse_row(row: SampleRow) -> list[float]:
        with suppress(ValueError, IndexError):
            return [float(row.cells[j].replace(",", ".")) for j in sorted(numeric_columns)[:50]]
        return []

    def are_years(values: list[float]) -> bool:
        return all(value % 1 == 0 and 1800 <= value <= 2100 for value in values)

    first_row = parse_row(rows[0])
    other_rows = [values for values in map(parse_row, rows[1:]) if values]
    increments = {current - previous for previous, current in pairwise(first_row)}
    if not increments or not other_rows or min(increments) <= 0 <= max(increments):
        return False  # numeric column names are strictly monotonic
    if are_years(first_row) and not any(map(are_years, other_rows)):
        return True
    integer_rows = [row for row in [first_row, *other_rows] if all(value % 1 == 0 for value in row)]
    outlier_count = sum(
        not 2 * min(column) - max(column) <= value <= 2 * max(column) - min(column)
        for value, *column in zip(first_row, *other_rows, strict=True)
    )
    is_integer_range = len(first_row) > 2 and len(increments) == 1 and integer_rows == [first_row]
    return len(other_rows) >= 10 and (is_integer_range or outlier_count > len(first_row) / 2)


def detect_format(open_lines: Callable[[], Iterable[str]], header_line: int | None) -> TableFormat:
    """Detect the format of a table. Raise ValueError if there is no table, or it is ambiguous.

    `open_lines` returns a new iterator over the file's lines. `header_line` overrides header
    detection: it is a 1-based line number, or 0 for no header.
    """
    start_line = header_line or 1
    samples = {
        candidate: _parse_sample_rows(open_lines(), candidate, start_line)
        for candidate in DELIMITERS
    }
    delimiter = max(
        DELIMITERS, key=lambda candidate: _score_delimiter(samples[candidate], candidate)
    )
    rows, quantity_columns = _strip_units(samples[delimiter], quantities.MAX_UNITS_PER_COLUMN)
    if not rows:
        # Raise the parse error that _parse_sample_rows suppressed, if there was one.
        next(iter_records(islice(open_lines(), start_line - 1, None), delimiter), None)
        raise ValueError("is empty" + (f" from line {header_line} on" if header_line else ""))
    checks.check_table_size(1, max(len(row.cells) for row in rows))
    column_count = _infer_column_count(rows)
    numeric_columns = _find_numeric_columns(rows, column_count)
    if len(rows) == 1 and (header_line or not numeric_columns):
        raise ValueError("has no rows of numbers or text below its first row")

    plain_columns = numeric_columns - quantity_columns
    names: list[str | None] = [None] * column_count
    result = TableFormat(delimiter, column_count, numeric_columns, plain_columns, names)
    header_index = 0 if header_line else None
    if header_line is None:
        header_index = _find_header_index(rows, column_count, numeric_columns)
    if header_index is not None:
        _read_header(result, rows[header_index:])
        title_line_count = rows[header_index].first_line - 1
    else:
        result.notes.append("there is no header")
        if header_line is None and numeric_columns:
            _skip_title(result, rows)
        title_line_count = result.skipped_line_count
    if any(line.strip() for line in islice(open_lines(), title_line_count)):
        result.notes.append(f"the text above line {title_line_count + 1} is skipped as a title")
    data_rows = [row for row in rows if row.first_line > result.skipped_line_count]
    detected_no_header = header_index is None and header_line is None
    if detected_no_header and data_rows and _may_be_numeric_header(data_rows, numeric_columns):
        line_number = data_rows[0].first_line
        raise ValueError(
            f"has numbers on line {line_number} that are unlike those below. If they are column "
            f"names, add --header {line_number}; if they are data, add --header 0"
        )
    result.sample = _group_by_column(data_rows)
    return result


def _read_header(table_format: TableFormat, rows: list[SampleRow]) -> None:
    """Take the column names from `rows[0]`, and skip a single text row below it as units."""
    header, column_count = rows[0], table_format.column_count
    names = ["", *header.cells] if _has_r_row_names(rows, column_count) else header.cells
    if len(names) < column_count:
        raise ValueError(
            f"has {len(names)} names on line {header.first_line}, for {column_count} columns"
        )
    table_format.column_names = [" ".join(name.split()) for name in names[:column_count]]
    table_format.skipped_line_count = header.last_line
    table_format.notes.append(f"line {header.first_line} is the header")
    are_text_rows = [_is_text_row(row, table_format.numeric_columns) for row in rows[1:3]]
    if are_text_rows == [True, False] and len(table_format.numeric_columns) > 1:
        table_format.skipped_line_count = rows[1].last_line
        table_format.notes.append(
            f"line {rows[1].first_line} has text in numeric columns, and is skipped as units"
        )


def _skip_title(table_format: TableFormat, rows: list[SampleRow]) -> None:
    """Skip any title rows above a table that has no header.

    Raise ValueError if the last of them may be a header with the wrong number of cells.
    """

    def is_title(row: SampleRow) -> bool:
        return row.trimmed_length != table_format.column_count and (
            any(map(is_text, row.select_cells(table_format.numeric_columns)))
            or all(map(is_text, row.cells[: row.trimmed_length]))
        )

    if not (title_rows := [*takewhile(is_title, rows)]):
        return
    title = title_rows[-1]
    table_format.skipped_line_count = title.last_line
    is_long = title.trimmed_length > table_format.column_count
    if title.trimmed_length > 1 and table_format.delimiter != " ":
        hint = (
            f" and its last names have no column, add --header {title.first_line}"
            if is_long
            else ", give each column one name (a decimal comma splits a cell in two unless the "
            "delimiter is a semicolon)"
        )
        raise ValueError(
            f"has {title.trimmed_length} cells on line {title.first_line}, above rows of "
            f"{table_format.column_count}. If that line is the header{hint}; if not, delete it"
        )
    if is_long:  # the column names contain spaces, so only a leading row id can be recognised
        leading_names = title.cells[0], " ".join(title.cells[:2])
        table_format.column_names[0] = next(filter(ROW_ID_PATTERN.fullmatch, leading_names), None)
