"""Compares submitted files with the starter's, in this release and in the earlier ones."""

import difflib
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from grading.checker.parts import ANSWER_FILES, PARTS, SOLUTION_DIRECTORY
from grading.review.source_ranges import find_definitions, normalize_text
from grading.submissions.discovery import remove_resubmission_suffix

# The fraction of a supplied file's lines that shows a submitted file to be a version of it
SAME_NAME_SIMILARITY, RENAMED_SIMILARITY = 0.3, 0.6
MAX_DIFF_LINES = 400
ANSWER_FUNCTIONS = {name for part in PARTS for name in part.answer_functions}


class SuppliedFile(NamedTuple):
    path: str
    content: bytes
    lines: frozenset[bytes]  # stripped, and not empty

    @property
    def text(self) -> str:
        return normalize_text(self.content.decode("utf-8-sig", "replace"))


class SuppliedFiles:
    """`supplied_directory` holds the current starter's modules, and the earlier starters."""

    def __init__(self, supplied_directory: Path) -> None:
        self._directories = [
            supplied_directory,
            SOLUTION_DIRECTORY / "grading" / "checker",
            SOLUTION_DIRECTORY / "grading" / "starter" / "templates",
        ]

    @cached_property
    def _files_by_name(self) -> dict[str, list[SuppliedFile]]:
        """Every version of every supplied file, the current one first."""
        files_by_name = defaultdict(list)
        for directory in self._directories:
            for path in sorted(directory.rglob("*"), key=lambda path: len(path.parts)):
                if path.is_file() and path.suffix not in (".pyc", ".pickle"):
                    name = re.sub(
                        r"^earlier_starters/\w+/", "", path.relative_to(directory).as_posix()
                    )
                    content = path.read_bytes()
                    supplied = SuppliedFile(name, content, _get_line_set(content))
                    files_by_name[path.name.lower()].append(supplied)
        return dict(files_by_name)

    def list_versions(self, file_name: str) -> list[SuppliedFile]:
        return self._files_by_name.get(remove_resubmission_suffix(file_name).lower(), [])

    def is_unchanged(self, file_name: str, content: bytes) -> bool:
        """Return True if a supplied file of that name has this content, apart from line endings."""
        versions = self.list_versions(file_name)
        return any(file.content.splitlines() == content.splitlines() for file in versions)

    def find_original(self, file_name: str, content: bytes) -> SuppliedFile | None:
        """Return the supplied file of which `content` is an edited or renamed version, if any."""
        searches = [(self.list_versions(file_name), SAME_NAME_SIMILARITY)]
        if file_name.lower().endswith(".py"):
            all_files = [file for files in self._files_by_name.values() for file in files]
            modules = [
                file for file in all_files if file.path.endswith(".py") and len(file.lines) > 5
            ]
            searches.append((modules, RENAMED_SIMILARITY))
        for candidates, min_similarity in searches:
            lines = _get_line_set(content) if candidates else frozenset()
            similar = [
                f for f in candidates if len(f.lines & lines) >= min_similarity * len(f.lines)
            ]
            if similar:
                return min(similar, key=lambda file: len(file.lines ^ lines))
        return None


def diff_supplied_code(original: SuppliedFile, text: str) -> str:
    """Return a unified diff from `original` to `text`, or "" if the supplied code is unchanged."""
    original_lines, lines = original.text.splitlines(), text.splitlines()
    if original.path in ANSWER_FILES:
        supplied_names = find_definitions(original.text).keys() - ANSWER_FUNCTIONS
        original_lines = _remove_answers(original.text, set(supplied_names))
        lines = _remove_answers(text, set(supplied_names))
    diff_lines = list(difflib.unified_diff(original_lines, lines, lineterm="", n=1))[2:]
    if original.path in ANSWER_FILES:  # the line numbers would be those without the answers
        diff_lines = ["..." if line.startswith("@@") else line for line in diff_lines]
    if len(diff_lines) > MAX_DIFF_LINES:
        diff_lines[MAX_DIFF_LINES:] = [f"and {len(diff_lines) - MAX_DIFF_LINES} more lines"]
    return "\n".join(diff_lines)


def _remove_answers(source: str, supplied_names: set[str]) -> list[str]:
    """Return the lines outside the imports and the definitions that a student is free to write."""
    answer_lines = {
        number
        for name, line_range in find_definitions(source).items()
        if name not in supplied_names
        for number in line_range
    }
    return [
        line.rstrip()
        for number, line in enumerate(source.split("\n"), 1)
        if number not in answer_lines
        and line.strip()
        and not line.lstrip().startswith(("#", "import ", "from "))
    ]


def _get_line_set(content: bytes) -> frozenset[bytes]:
    return frozenset(line.strip() for line in content.splitlines()) - {b""}
