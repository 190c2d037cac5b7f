"""Flags possible academic integrity violations for manual review. A flag never changes a score."""

import ast
import re
from functools import cache

from grading.checker.parts import SOLUTION_DIRECTORY, Assignment, Part
from grading.submissions import source_analysis
from grading.submissions.discovery import ReviewFlag
from grading.submissions.staging import StagedSubmission

SKLEARN_IMPORT_PATTERN = re.compile(
    rb"^[^#\n]*(from +sklearn|import[^#\n]*\bsklearn)", re.MULTILINE
)
# A statement's fingerprint is the dump of its AST without variable names. Short ones also occur
# in independent work.
MAX_COMMON_FINGERPRINT_LENGTH = 150
MIN_COPIED_FRACTION = 0.75  # of the reference solution's fingerprints


def find_integrity_flags(staged: StagedSubmission, assignment: Assignment) -> list[ReviewFlag]:
    """Return flags for an import of scikit-learn, and for each copy of the reference solution."""
    review_flags = []
    python_paths = [
        path
        for directory in set(staged.answer_directories.values())
        for path in directory.rglob("*.py")
    ]
    if any(
        path.is_file() and SKLEARN_IMPORT_PATTERN.search(path.read_bytes()) for path in python_paths
    ):
        review_flags.append(ReviewFlag("scikit-learn is used", "it uses scikit-learn"))
    for answer_file in staged.answer_directories:
        fingerprints = _compute_solution_fingerprints(answer_file, *assignment.autograded_parts)
        if _is_copy_of_solution(staged.answer_sources[answer_file], fingerprints):
            message = f"{answer_file} looks like a copy of the key"
            review_flags.append(ReviewFlag("like a copy of the key", message))
    return review_flags


def _is_copy_of_solution(source: bytes, solution_fingerprints: set[str]) -> bool:
    """Return True if `source` has at least `MIN_COPIED_FRACTION` of `solution_fingerprints`."""
    # Parsing is slow, so first exclude the fingerprints with an attribute that is not in the text.
    text = source.decode(errors="replace")
    candidates = {
        fingerprint
        for fingerprint in solution_fingerprints
        if all(attribute in text for attribute in re.findall(r"attr='(\w+)", fingerprint))
    }
    min_match_count = max(1, MIN_COPIED_FRACTION * len(solution_fingerprints))
    if len(candidates) < min_match_count:
        return False
    return len(candidates & _fingerprint_statements(source).keys()) >= min_match_count


@cache
def _compute_solution_fingerprints(answer_file: str, *parts: Part) -> set[str]:
    """Return the distinctive fingerprints of the reference answers to `parts` in `answer_file`."""
    source = (SOLUTION_DIRECTORY / answer_file).read_bytes()
    answer_names = {name for part in parts for name in part.answer_functions}
    functions = source_analysis.find_written_functions(answer_file, source) or {}
    answer_line_numbers = {
        line_number
        for name in answer_names & functions.keys()
        for line_number in functions[name].lines
    }
    return {
        fingerprint
        for fingerprint, line_number in _fingerprint_statements(source).items()
        if len(fingerprint) > MAX_COMMON_FINGERPRINT_LENGTH and line_number in answer_line_numbers
    }


def _fingerprint_statements(source: bytes) -> dict[str, int]:
    """Return each simple statement's line number by fingerprint, or {} if `source` is invalid."""
    try:
        nodes = ast.walk(ast.parse(source))
        return {
            re.sub(r"id='\w+'", "", ast.dump(node)): node.lineno
            for node in nodes
            if isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.Expr)
        }
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return {}
