"""Scans the text of a starter for answers that stub_audit.py cannot detect by executing it."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from grading.checker.parts import ANSWER_FILES, PARTS, SOLUTION_DIRECTORY
from grading.submissions import source_analysis

MIN_SNIPPET_LENGTH = 30  # in characters; a shorter snippet can match unrelated code
# Instructions may name a function or show a call, but arithmetic and assignments count as answers.
OPERATOR_PATTERN = re.compile(r"[=*@]|\W[+/]|[+/]\W|[])] - | - \w+[.([]|\^|\w\([^)]*\w\(")
CODE_STATEMENT_TYPES = (ast.Assign, ast.AugAssign, ast.Return, ast.For, ast.While, ast.FunctionDef)


def find_leaks(starter_directory: Path) -> Iterator[str]:
    """Yield an error message for each line in `starter_directory` that may reveal an answer."""
    answer_snippets = sorted(set(_iter_answer_snippets()))
    for path in sorted([*starter_directory.rglob("*.py"), *starter_directory.rglob("*.md")]):
        relative_path = path.relative_to(starter_directory).as_posix()
        text = path.read_text("utf-8-sig")
        normalized_text = "\n".join(_normalize_lines(text))
        for snippet in answer_snippets:
            if snippet in normalized_text:
                yield f"{relative_path} contains a line of an answer, {snippet!r}. Remove it"
        if path.suffix != ".py":
            continue
        comments = _extract_comments(text)
        for line in [*comments, *_iter_documentation_lines(text)]:
            if _is_code_statement(line):
                yield (
                    f"{relative_path} has code in a comment or a docstring, {line!r}. "
                    "Rewrite it as prose"
                )
        if relative_path not in ANSWER_FILES:
            continue
        for location, lines in (
            ("comment", comments),
            ("docstring", _iter_documentation_lines(text)),
        ):
            for line in lines:
                if not _is_code_statement(line) and _contains_formula(line):
                    yield f"{relative_path} has code in a {location}, {line!r}. Rewrite it as prose"
        for expression in _find_declaration_formulas(text):
            yield (
                f"{relative_path} has code in a signature or a class attribute, {expression!r}. "
                "Only constants and names can be supplied there"
            )


def _contains_formula(line: str) -> bool:
    return bool(OPERATOR_PATTERN.search(line)) or _contains_call(line.strip())


def _find_declaration_formulas(source: str) -> Iterator[str]:
    """Yield each computation that is outside the body of a function, as in a default argument."""
    pending_nodes: list[ast.AST] = [ast.parse(source)]
    while pending_nodes:
        match node := pending_nodes.pop():
            case ast.FunctionDef():
                pending_nodes += [node.args, *node.decorator_list, *filter(None, [node.returns])]
            case ast.If() | ast.Expr():  # the main guard, or a docstring
                pass
            case ast.BinOp(op=ast.BitOr()):  # a union of types
                pending_nodes += [node.left, node.right]
            case ast.BinOp() | ast.Call() | ast.Lambda():
                yield ast.unparse(node)
            case ast.Constant(value=str(text)) if _contains_formula(text):
                yield text
            case _:
                pending_nodes += ast.iter_child_nodes(node)


def _normalize_lines(text: str) -> list[str]:
    """Return the non-blank lines of `text`, without indentation and indented or inline comments."""
    lines = (line.partition("  #")[0].strip() for line in text.splitlines())
    return [line for line in lines if line]


def _iter_answer_snippets() -> Iterator[str]:
    """Yield the answers' lines and pairs of consecutive lines of at least `MIN_SNIPPET_LENGTH`."""
    for part in PARTS:
        solution_source = (SOLUTION_DIRECTORY / part.file).read_bytes()
        for function in source_analysis.find_part_functions(part, solution_source):
            lines = [
                line
                for line in _normalize_lines(function.text)
                if not line.startswith("def ")
                and (_is_code_statement(line) or _contains_call(line))
            ]
            snippets = [*lines, *("\n".join(pair) for pair in pairwise(lines))]
            yield from (snippet for snippet in snippets if len(snippet) >= MIN_SNIPPET_LENGTH)


def _extract_comments(source: str) -> list[str]:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    return [token.string.strip("# ") for token in tokens if token.type == tokenize.COMMENT]


def _iter_documentation_lines(source: str) -> Iterator[str]:
    """Yield the lines of each string literal that is a statement or has multiple lines."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Expr(value=ast.Constant(value=str(text))) if "\n" not in text:
                yield text
            case ast.Constant(value=str(text)) if "\n" in text:
                yield from (line.strip("> ") for line in text.splitlines())


def _parse_statement(line: str) -> ast.stmt | None:
    """Parse `line` as a statement or the header of a compound one. Return None if it is neither."""
    for source in line, f"{line} pass":
        try:
            with warnings.catch_warnings(action="ignore"):
                return next(iter(ast.parse(source).body), None)
        except SyntaxError:
            continue
    return None


def _is_code_statement(line: str) -> bool:
    """Return True if `line` parses as an assignment, a return, a loop or a function definition.

    Expressions are excluded, because prose such as "takes (X, w)" can parse as one.
    """
    statement = _parse_statement(line)
    is_annotated_assignment = isinstance(statement, ast.AnnAssign) and bool(statement.value)
    return isinstance(statement, CODE_STATEMENT_TYPES) or is_annotated_assignment


def _contains_call(line: str) -> bool:
    statement = _parse_statement(line)
    return statement is not None and any(isinstance(node, ast.Call) for node in ast.walk(statement))
