"""Parses formatted numbers, such as "US$1,023.40" or "10,5 kg", with one format for each column.

A ValueError's message is written to follow the column's name.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from MLCourse.checks import truncate_text
from MLCourse.tables.column_match import ColumnMatch
from utilities import Array

# A byte that is not UTF-8, such as £ in Windows-1252. 0x96 and 0x97 are dashes, so may be a sign.
ESCAPED_BYTE_REGEX = r"\\x(?!9[67])[0-9a-f]{2}"
CURRENCY_REGEX = (
    rf"[A-Z]{{0,3}}(?:[$€£¥₹₩₽₺₪]|{ESCAPED_BYTE_REGEX})"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|[CA]\wD|[SN]\wK|DKK|R[sp]\.?|%|kr\.?"
)
DATE_SUFFIX_REGEX = r"(?i:[ap]m|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b"
UNIT_REGEX = (
    rf"[%‰°$€£¥₹₩₽₺₪'\"]\w?|(?!{DATE_SUFFIX_REGEX})(?:[^\W\d_¼-¾]|{ESCAPED_BYTE_REGEX}){{1,8}}"
    rf"[23]?\.?(?:[/ ](?:\w|{ESCAPED_BYTE_REGEX}){{1,6}})?"
)
THOUSANDS_SPACE_REGEX = r"[\s'\u2019]|\\xa0"  # the escaped byte is Windows-1252's no-break space
SIGN_REGEX = r"[-+\N{MINUS SIGN}\N{EN DASH}]"
# Accounting formats write a negative number as (5) or as 5.00-, and zero as a dash.
QUANTITY_PATTERN = re.compile(
    rf"\(?{SIGN_REGEX}?\s?(?P<currency>{CURRENCY_REGEX})?\s*\(?{SIGN_REGEX}?"
    rf"(?P<number>(?P<digits>[.,]?\d+(?:[.,]\d+|(?:{THOUSANDS_SPACE_REGEX})\d{{3}}\b)*)"
    rf"(?:[eE]{SIGN_REGEX}?\d+)?|(?<=[$€£]) *-$)"
    rf"\)?[ \xa0\u202f]*(?P<unit>{UNIT_REGEX})?(?:\)|(?<=[.,]\d)-|(?<=[.,]\d\d)-)?"
)
# For each decimal separator: an integer part, optionally grouped, and then a fractional part.
DIGIT_PATTERNS = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{thousands} ]\d{{2,3}})*[{thousands} ]\d{{3}})([{decimal}]\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}
MAX_UNITS_PER_COLUMN = 4  # a column with more is text, such as seat numbers or addresses
SEPARATOR_NAMES = {".": "point", ",": "comma"}


class Quantity(NamedTuple):
    """The tokens of a formatted number, whose decimal separator may still be ambiguous."""

    text: str
    sign: str
    digits: str  # with separators; a space replaces any that can only be a thousands separator
    unit: str  # includes any currency

    @property
    def signum(self) -> int:
        return 0 if not self.digits.strip("0., ") else -1 if self.sign else 1

    @property
    def valid_decimal_separators(self) -> set[str]:
        """The decimal separators under which `digits` is a well-formed number."""
        return {separator for separator in ".," if DIGIT_PATTERNS[separator].fullmatch(self.digits)}


def parse_quantity(cell: str) -> Quantity | None:
    """Split `cell` into tokens, or return None if it is not a formatted number."""
    match = QUANTITY_PATTERN.fullmatch(cell)
    if not match or cell.count("(") != cell.count(")"):
        return None
    affixes = cell[: match.start("number")] + cell[match.end("number") :]
    sign = "-" if re.search(r"[-(\N{MINUS SIGN}\N{EN DASH}]", affixes) else ""
    unit = (match["currency"] or "") + (match["unit"] or "")
    # Normalise case and plurals, so that "Years" equals "year". MW must stay distinct from mW.
    unit = unit if len(unit) < 3 and unit[:1] in "mM" else unit.lower()
    unit = re.sub("(?<=ch)es$|s$", "", unit) if len(unit) > 2 else unit
    return Quantity(cell, sign, re.sub(THOUSANDS_SPACE_REGEX, " ", match["digits"] or "0"), unit)


def parse_floats(column: ColumnMatch, signs: Array, decimal_separator: str) -> Array:
    """Return the numbers in `column`, times `signs`. A cell with a sign of 0 or nan is skipped."""
    numbers = column.extract_group("number")
    numbers[np.abs(signs) != 1] = "0"
    characters = "".join(match["number"] for match in column.matches if match)
    tokens = re.findall(rf"{THOUSANDS_SPACE_REGEX}|[^-+\w{decimal_separator}]", characters)
    for token in set(tokens):
        numbers = np.strings.replace(numbers, token, "-" if re.match(SIGN_REGEX, token) else "")
    if decimal_separator == ",":
        numbers = np.strings.replace(numbers, ",", ".")
    return signs * numbers.astype(float)


def infer_decimal_separator(cells: Iterable[str]) -> str:
    """Return the most common decimal separator among the unambiguous `cells`, or "" if none is."""
    separator_counts: Counter[str] = Counter()
    for cell, cell_count in Counter(cells).items():
        quantity = None if cell.isdigit() else parse_quantity(cell)
        if quantity and len(separators := quantity.valid_decimal_separators) == 1:
            separator_counts[separators.pop()] += cell_count
    return max(separator_counts, key=separator_counts.__getitem__, default="")


def suggests_thousands_grouping(column: Sequence[Quantity]) -> bool:
    """Return True if `column` has both a plain integer and a separated number that ends in 0.

    No decimal format writes both 852 and 2.100: it would write 852.000, or else 2.1.
    """
    return any(quantity.digits.isdigit() for quantity in column) and any(
        not quantity.digits.isdigit() and quantity.digits[-1] == "0" for quantity in column
    )


def resolve_decimal_separator(
    column: Sequence[Quantity], file_decimal_separator: str, delimiter: str
) -> str:
    """Return the decimal separator of `column`. Raise ValueError if inconsistent or ambiguous.

    `file_decimal_separator` is that of the file's other numbers, or "" if it is unknown.
    `delimiter` is the file's field delimiter.
    """
    valid_separators = set(DIGIT_PATTERNS)
    for quantity in column:
        valid_separators &= quantity.valid_decimal_separators
        if not valid_separators:
            raise ValueError(
                f"{truncate_text(quantity.text)!r} does not have the decimal separator and the "
                "thousands separator of the numbers above it. Save them all in one format"
            )
    example = next((quantity for quantity in column if re.search("[.,]", quantity.digits)), None)
    if len(valid_separators) == 1 or example is None:
        return max(valid_separators)

    # Both are valid, so every separator in the column is followed by exactly three digits.
    separator, other_separator = (",", ".") if "," in example.digits else (".", ",")
    is_grouped = suggests_thousands_grouping(column)
    is_currency = re.fullmatch(CURRENCY_REGEX, example.unit, re.IGNORECASE) and example.unit != "%"
    is_default_decimal = separator == "." or delimiter == ";"
    if file_decimal_separator == other_separator or (
        separator == "," and example.unit.endswith(("$", "£", r"\xa3"))
    ):
        return other_separator
    if not is_currency and (
        file_decimal_separator == separator or (is_default_decimal and not is_grouped)
    ):
        return separator
    if is_grouped and not (is_default_decimal or file_decimal_separator):
        return other_separator
    raise ValueError(
        f"the {SEPARATOR_NAMES[separator]} in {truncate_text(example.text)!r} may separate "
        "thousands or decimals. Save the numbers with no thousands separator, and with more or "
        "fewer than three decimals"
    )
