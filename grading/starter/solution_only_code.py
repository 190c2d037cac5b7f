"""Removes from a supplied file the code that only the reference solution can run."""

import ast
import re
from collections.abc import Iterator

from grading.checker.parts import SOLUTION_ONLY_CONDITIONS, SOLUTION_ONLY_FUNCTIONS


def remove_solution_only_code(source: str) -> str:
    """Return `source` without its solution-only blocks, and the imports that only they used."""
    tree, lines = ast.parse(source), source.splitlines(keepends=True)
    blocks = list(_find_solution_only_blocks(tree))
    if not blocks:
        return source
    removed_nodes = {node for block in blocks for node in ast.walk(block)}
    name_nodes = {node for node in ast.walk(tree) if isinstance(node, ast.Name)}
    unused_names = {node.id for node in name_nodes} - {n.id for n in name_nodes - removed_nodes}
    for block in blocks:
        start = block.lineno - 1
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
        _replace_lines(lines, start, block, "")
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            aliases = [a for a in node.names if (a.asname or a.name) not in unused_names]
            if aliases != node.names:
                node.names = aliases
                text = ast.unparse(node) + "\n" if aliases else ""
                _replace_lines(lines, node.lineno - 1, node, text)
    return re.sub(r"\n{3,}(?= )", "\n\n", "".join(lines))


def _replace_lines(lines: list[str], start: int, node: ast.stmt, text: str) -> None:
    """Replace the lines from index `start` to the end of `node`, without shifting later lines."""
    stop = node.end_lineno or node.lineno
    lines[start:stop] = [text] + [""] * (stop - start - 1)


def _find_solution_only_blocks(tree: ast.Module) -> Iterator[ast.If | ast.With]:
    for node in ast.walk(tree):
        match node:
            case ast.If(orelse=[]) if ast.unparse(node.test).endswith(SOLUTION_ONLY_CONDITIONS):
                yield node
            case ast.If(orelse=[]) | ast.With() if all(map(_uses_solution_function, node.body)):
                yield node


def _uses_solution_function(statement: ast.stmt) -> bool:
    """Return True for a simple `statement` that uses one of `SOLUTION_ONLY_FUNCTIONS`."""
    names = [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return not hasattr(statement, "body") and any(name in SOLUTION_ONLY_FUNCTIONS for name in names)
