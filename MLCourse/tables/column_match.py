"""Matches a regular expression against a whole column, once for each distinct format."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np


class ColumnMatch:
    """The matches of `pattern` in `cells`. Each method returns an array with a value for each cell.

    Cells that differ only in their digits have one format, and the first represents them all. A
    digit after a letter, as in m2, is part of the format. With `keep_zeros`, so is every zero.
    """

    def __init__(self, pattern: re.Pattern[str], cells: Sequence[str], keep_zeros: bool) -> None:
        self._cells = cells
        self._text = "\r".join(cells)  # universal newlines leave no carriage return in a cell
        codes = np.frombuffer(self._text.encode(), np.uint8)
        is_masked = (codes >= ord("1" if keep_zeros else "0")) & (codes <= ord("9"))
        is_masked[1:] &= codes[:-1] < ord("A")
        formats = (codes * ~is_masked).tobytes().split(b"\r")
        first_rows: dict[bytes, int] = {}
        example_rows = np.fromiter(map(first_rows.setdefault, formats, count()), int)
        self.format_indices = np.searchsorted([*first_rows.values()], example_rows)
        self.matches = [pattern.fullmatch(cells[i]) for i in first_rows.values()]

    def evaluate(self, function: Callable[[re.Match[str]], Any]) -> Any:
        """Return the number that `function` gives for each cell's match, or 0 without a match."""
        values = [function(match) if match else 0 for match in self.matches]
        return np.take(values, self.format_indices)

    def match_formats(self, pattern: str | re.Pattern[str]) -> Any:
        """Return a mask of the matched cells that also match `pattern`, whatever their digits."""
        return self.evaluate(lambda match: bool(re.fullmatch(pattern, match[0]))) > 0

    def measure_group(self, name: str | int) -> Any:
        return self.evaluate(lambda match: len(match[name] or ""))

    def extract_group(self, name: str) -> Any:
        starts = self.evaluate(lambda match: match.start(name))
        stops = starts + self.measure_group(name)
        return np.strings.slice(np.array(self._cells, "T"), starts, stops)

    @cached_property
    def _characters(self) -> tuple[Any, Any]:
        """One byte for each character of the column, and the offset of each cell among them."""
        codes = np.frombuffer(self._text.encode("ascii", "replace"), np.uint8)
        return codes, np.append(0, np.flatnonzero(codes == ord("\r")) + 1)

    def parse_group(self, name: str) -> Any:
        """Return the integer that the digits of the group `name` spell, or 0 if it is absent."""
        codes, offsets = self._characters
        starts = offsets + self.evaluate(lambda match: match.start(name))
        lengths, integers = self.measure_group(name), np.zeros_like(starts)
        for k in range(lengths.max()):
            digits = codes.take(starts + k, mode="clip") - ord("0")
            integers = np.where(k < lengths, 10 * integers + digits, integers)
        return integers
