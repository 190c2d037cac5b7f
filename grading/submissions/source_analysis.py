"""Finds the functions that a student wrote in an answer file, without executing the file."""

import ast
from functools import lru_cache
from typing import NamedTuple

from grading.checker.parts import PARTS, SUPPLIED_DEFINITIONS, Part

EARLIER_SUPPLIED_FUNCTIONS = ("errors_to_pair",)  # only earlier starters have these


class WrittenFunction(NamedTuple):
    """A top-level function or a method that is neither supplied by the starter nor a stub."""

    lines: range  # 1-based line numbers
    text: str
    referenced_names: frozenset[str]  # its variables and attributes, and its class's bases


def decode_source_lines(source: bytes) -> list[str]:
    return [line.decode("utf-8-sig", "replace") for line in source.splitlines()]


@lru_cache(maxsize=1024)
def find_written_functions(answer_file: str, source: bytes) -> dict[str, WrittenFunction] | None:
    """Return the written functions by qualified name, or None if `source` does not parse.

    `answer_file` is the name of the starter's file whose supplied definitions are excluded.
    """
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    supplied_names = {*SUPPLIED_DEFINITIONS[answer_file], *EARLIER_SUPPLIED_FUNCTIONS}
    source_lines = decode_source_lines(source)
    functions = {}
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef):
            prefix, bases, nodes = f"{statement.name}.", statement.bases, statement.body
        else:
            prefix, bases, nodes = "", [], [statement]
        for node in nodes:
            if not isinstance(node, ast.FunctionDef) or _is_stub(node):
                continue
            qualified_name = prefix + node.name
            if qualified_name not in supplied_names:
                line_numbers = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                functions[qualified_name] = WrittenFunction(
                    line_numbers,
                    "\n".join(source_lines[line_number - 1] for line_number in line_numbers),
                    _collect_referenced_names(node, *bases),
                )
    return functions


def find_part_functions(part: Part, source: bytes) -> list[WrittenFunction]:
    """Return the written functions of `part`, and the helpers that they reference transitively."""
    functions = find_written_functions(part.file, source) or {}
    other_part_functions = {
        name
        for other_part in PARTS
        if other_part is not part
        for name in other_part.answer_functions
    }
    selected_names = {name for name in functions if name in part.answer_functions}
    # In a file that is not based on the starter, only its entry point identifies a part's code.
    entry_points = {part.entry_point}
    if part.check_type == "p-value":
        entry_points.add("tDistPValue")
    is_based_on_starter = get_top_level_name(part.answer_functions[0]).encode() in source
    selected_names |= {
        name
        for name in functions
        if get_top_level_name(name) in entry_points
        and not (is_based_on_starter and name in other_part_functions)
    }
    for _ in functions:  # no chain of references is longer than the number of functions
        referenced_names = {
            reference for name in selected_names for reference in functions[name].referenced_names
        }
        selected_names |= {
            name
            for name in functions.keys() - other_part_functions
            if get_top_level_name(name) in referenced_names
        }
    return [function for name, function in functions.items() if name in selected_names]


def get_top_level_name(qualified_name: str) -> str:
    """Return "AdaGrad" for "AdaGrad.step", and a top-level function's name unchanged."""
    return qualified_name.partition(".")[0]


def _is_stub(function: ast.FunctionDef) -> bool:
    body = function.body[1:] if ast.get_docstring(function) else function.body
    return all(isinstance(statement, ast.Raise | ast.Pass) for statement in body)


def _collect_referenced_names(*trees: ast.AST) -> frozenset[str]:
    nodes = (node for tree in trees for node in ast.walk(tree))
    return frozenset(getattr(node, "id", getattr(node, "attr", "")) for node in nodes)
