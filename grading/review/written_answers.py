"""Finds the text in a student's source files that may answer a manually graded part."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grading.checker.parts import PARTS, Part
from grading.review.file_listing import ListedFile
from grading.review.source_ranges import find_definitions, find_prose_lines, get_lines
from grading.review.supplied_files import SuppliedFiles

MAX_EXCERPT_LINES = 40
PLACEHOLDER_LINE = re.compile(r"|#|pass|return|\.\.\.|def .*:|(import|from \S+ import) [\w., ]+")


class Excerpt(NamedTuple):
    file_index: int
    line_range: range
    text: str


class WrittenAnswer(NamedTuple):
    source: str  # of the part's function in the graded file, or "" if that has no answer
    excerpts: list[Excerpt]  # from everywhere else, the likeliest answer first


def find_written_answer(
    part: Part, files: list[ListedFile], supplied_files: SuppliedFiles
) -> WrittenAnswer:
    source = ""
    functions: list[Excerpt] = []
    passages: list[Excerpt] = []
    for index, file in enumerate(files):
        if file.preview.kind != "code":
            continue
        text = file.preview.text
        definitions = find_definitions(text)
        function_range = definitions.get(part.answer_functions[0], range(0))
        is_part_file = bool(function_range) or part.file in (file.answer_file, file.original_path)
        original_name = part.file if is_part_file else file.answer_file or file.original_path
        added_lines = _find_added_lines(text, original_name, supplied_files)
        if added_lines.intersection(function_range):
            if file.answer_file == part.file:
                source = get_lines(text, function_range)
            else:
                functions.append(_create_excerpt(index, text, function_range))
        added_lines -= _find_answer_lines(text, definitions)
        for line_range in _group_adjacent_lines(added_lines, text):
            if is_part_file or _mentions_part(get_lines(text, line_range), part):
                passages.append(_create_excerpt(index, text, line_range))
    passages.sort(key=lambda excerpt: not _mentions_part(excerpt.text, part))
    unique_excerpts: dict[str, Excerpt] = {}
    for excerpt in functions + passages:
        if excerpt.text != source:
            unique_excerpts.setdefault(excerpt.text, excerpt)
    return WrittenAnswer(source, list(unique_excerpts.values()))


def _find_added_lines(text: str, original_path: str, supplied_files: SuppliedFiles) -> set[int]:
    """Return the numbers of the lines of `text` that no version of `original_path` has."""
    versions = supplied_files.list_versions(original_path.rpartition("/")[2])
    supplied_lines = {line for version in versions for line in version.lines}
    return {
        number
        for number, line in enumerate(map(str.strip, text.split("\n")), 1)
        if line.encode() not in supplied_lines and not PLACEHOLDER_LINE.fullmatch(line)
    }


def _find_answer_lines(text: str, definitions: dict[str, range]) -> set[int]:
    """Return the lines that a part's own box shows, and the code that is graded automatically."""
    prose_lines = find_prose_lines(text)
    return {
        number
        for part in PARTS
        for name in part.answer_functions
        for number in definitions.get(name, ())
        if part.check_type == "manual" or number not in prose_lines
    }


def _group_adjacent_lines(line_numbers: set[int], text: str) -> Iterator[range]:
    """Yield each run of `line_numbers` that only blank or placeholder lines interrupt."""
    run: list[int] = []
    for number, line in enumerate(text.split("\n"), 1):
        if number in line_numbers:
            run.append(number)
        elif run and not PLACEHOLDER_LINE.fullmatch(line.strip()):
            yield range(run[0], run[-1] + 1)
            run = []
    if run:
        yield range(run[0], run[-1] + 1)


def _mentions_part(text: str, part: Part) -> bool:
    """Return True if `text` has the part's name, in a form such as 2a, Q2a, 2.a or 2 (a)."""
    name_pattern = r"(\.| ?\()?".join(map(re.escape, part.name))
    return bool(re.search(rf"(?<![\d.]){name_pattern}\b", text, re.IGNORECASE))


def _create_excerpt(file_index: int, text: str, line_range: range) -> Excerpt:
    shown_text = get_lines(text, line_range[:MAX_EXCERPT_LINES])
    if omitted_count := len(line_range[MAX_EXCERPT_LINES:]):
        shown_text += f"\n[and {omitted_count} more lines]"
    return Excerpt(file_index, line_range, shown_text)
