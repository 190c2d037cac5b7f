"""Finds the lines of the classes and functions in a student's source file."""

import ast
import re
import warnings
from collections.abc import Iterator

from MLCourse.checks import escape_control_characters

# A pattern, unlike the tokenizer, also works in a file that has a syntax error.
PROSE_PATTERN = re.compile(r"#[^\n]*|(\"{3}|'{3}).*?\1", re.DOTALL)


def normalize_text(text: str) -> str:
    """Return `text` with line feeds only, and other control characters expanded or escaped."""
    lines = re.split(r"\r\n|\r|\n", text)
    return "\n".join(escape_control_characters(line.expandtabs(4)) for line in lines)


def find_definitions(source: str) -> dict[str, range]:
    """Return the line numbers, from 1, of each definition and its comments, by dotted name."""
    lines = source.split("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            ranges = dict(_iter_syntax_ranges(ast.parse(source)))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        ranges = _find_ranges_by_indentation(lines)
    last_lines = {line_range[-1] for line_range in ranges.values()}
    return {name: _include_comments(span, lines, last_lines) for name, span in ranges.items()}


def get_lines(source: str, line_range: range) -> str:
    return "\n".join(source.split("\n")[line_range.start - 1 : line_range.stop - 1])


def find_prose_lines(source: str) -> set[int]:
    """Return the numbers of the lines that have a comment, or part of a triple-quoted string."""
    line_numbers: set[int] = set()
    for match in PROSE_PATTERN.finditer(source):
        first_line = source.count("\n", 0, match.start()) + 1
        line_numbers.update(range(first_line, first_line + match[0].count("\n") + 1))
    return line_numbers


def _iter_syntax_ranges(parent: ast.AST, prefix: str = "") -> Iterator[tuple[str, range]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first_line = min(item.lineno for item in [node, *node.decorator_list])
            yield prefix + node.name, range(first_line, (node.end_lineno or first_line) + 1)
            yield from _iter_syntax_ranges(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.stmt):
            yield from _iter_syntax_ranges(node, prefix)


def _find_ranges_by_indentation(lines: list[str]) -> dict[str, range]:
    """Estimate the ranges in a file that has a syntax error."""
    ranges: dict[str, range] = {}
    enclosing: list[tuple[int, str]] = []  # the indentation and dotted name of each definition
    for number, line in enumerate(lines, 1):
        code = line.lstrip()
        if not code or code.startswith("#"):
            continue
        if not code.startswith(")"):
            enclosing = [item for item in enclosing if item[0] < _get_indentation(line)]
        if match := re.match(r"(?:def|class) +(\w+)", code):
            name = f"{enclosing[-1][1]}.{match[1]}" if enclosing else match[1]
            enclosing.append((_get_indentation(line), name))
            ranges[name] = range(number, number)
        for _, name in enclosing:
            ranges[name] = range(ranges[name].start, number + 1)
    return ranges


def _include_comments(line_range: range, lines: list[str], last_lines: set[int]) -> range:
    """Extend a definition's range over the comments that belong to it.

    Those are the comments above it, and those below it that are indented or directly attached.
    `last_lines` has the last line number of every definition.
    """
    indentation = _get_indentation(lines[line_range.start - 1])
    above = _get_gap(lines, line_range.start - 1, -1)[::-1]
    below = _get_gap(lines, line_range.stop - 2, 1)
    if above and above[0] in last_lines:
        above = above[_count_trailing_lines(above, lines, indentation) :]
    start = next((index + 1 for index in above if lines[index].strip()), line_range.start)
    return range(start, line_range.stop + _count_trailing_lines(below, lines, indentation))


def _get_gap(lines: list[str], index: int, step: int) -> list[int]:
    """Return the indices of the blank and comment lines next to `index`, in direction `step`."""
    indices = []
    while 0 <= (index := index + step) < len(lines) and lines[index].lstrip()[:1] in ("", "#"):
        indices.append(index)
    return indices


def _count_trailing_lines(gap: list[int], lines: list[str], indentation: int) -> int:
    """Return how many lines of `gap` belong to the definition above it."""
    gap_lines = [lines[index] for index in gap]
    indented_counts = [
        count
        for count, line in enumerate(gap_lines, 1)
        if line.strip() and _get_indentation(line) > indentation
    ]
    count = max(indented_counts, default=0)
    # Comments that touch both definitions belong to the second.
    return next((k for k in range(count, len(gap)) if not gap_lines[k].strip()), count)


def _get_indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
