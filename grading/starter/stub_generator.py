"""Generates the starter's version of the two answer files from the reference solution.

The output contains only the imports and definitions that grading/checker/parts.py lists. So an
error in the solution can omit something from the starter, but cannot add anything to it.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, pairwise, takewhile

from grading.checker.parts import (
    ALGORITHMS_FILE,
    SUPPLIED_CLASS_ATTRIBUTES,
    SUPPLIED_DEFINITIONS,
    Assignment,
)
from grading.starter.solution_only_code import remove_solution_only_code
from MLCourse.checks import InputError

MAIN_GUARD = 'if __name__ == "__main__":\n    console.run_main(main)'


def generate_stub_file(answer_file: str, solution_source: str, assignment: Assignment) -> str:
    """Return the starter's source for `answer_file`: the supplied definitions and the stubs.

    Raise InputError if an answer has no instructions, or supplied code uses an omitted name.
    """
    solution_tree = ast.parse(solution_source)
    lines = solution_source.splitlines()
    supplied_names = SUPPLIED_DEFINITIONS[answer_file]
    if answer_file == ALGORITHMS_FILE:
        supplied_names = tuple(filter(assignment.includes, supplied_names))
    part_names_by_function = {
        name: part.name
        for part in assignment.parts
        if part.file == answer_file
        for name in part.answer_functions
    }
    class_names = {
        name.partition(".")[0] for name in [*supplied_names, *part_names_by_function] if "." in name
    }

    def render_definition(qualified_name: str, node: ast.stmt) -> str:
        """Return the starter's source for `node`, or "" if `qualified_name` is not listed."""
        if qualified_name in part_names_by_function and isinstance(node, ast.FunctionDef):
            return _render_stub(node, part_names_by_function[qualified_name], lines)
        if qualified_name in class_names and isinstance(node, ast.ClassDef):
            members = _index_definitions(node.body)
            attributes = [
                _render_supplied_definition(member, lines)
                for name, member in members.items()
                if name in SUPPLIED_CLASS_ATTRIBUTES
            ]
            methods = [
                render_definition(f"{qualified_name}.{name}", member)
                for name, member in members.items()
            ]
            body = _join_blocks([_render_docstring(node, lines), "\n".join(attributes), *methods])
            return f"{_render_header(node, lines)}\n{body}"
        is_supplied = qualified_name.partition("[")[0] in supplied_names  # or an item of it
        return _render_supplied_definition(node, lines) if is_supplied else ""

    solution_definitions = _index_definitions(solution_tree.body)
    # This must precede `_render_imports`, which removes the unlisted imports from the tree.
    solution_names = {*_list_imported_names(solution_tree), *solution_definitions}
    docstring = _render_docstring(solution_tree, lines)
    preamble = _join_blocks([docstring, _render_imports(solution_tree, supplied_names, lines)])
    definitions = [render_definition(name, node) for name, node in solution_definitions.items()]
    main_guard = MAIN_GUARD if "main" in supplied_names else ""
    starter_source = preamble + "\n"
    for previous, block in pairwise(["", *filter(None, [*definitions, main_guard])]):
        # As in PEP 8, two blank lines surround a definition of several lines.
        blank_line_count = 2 if "\n" in previous + block else int(not previous)
        starter_source += "\n" * blank_line_count + block + "\n"
    starter_source = remove_solution_only_code(starter_source)
    for name, line in _find_unresolved_references(starter_source, solution_names, solution_tree):
        raise InputError(
            f"no starter was written: {answer_file} uses {name}, which students are not given, in "
            f"the line {line.strip()!r}. Change the line, or list {name} in "
            "grading/checker/parts.py if it reveals no answer"
        )
    return starter_source


def _list_imported_names(tree: ast.Module) -> list[str]:
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    return [alias.asname or alias.name for node in imports for alias in node.names]


def _find_unresolved_references(
    starter_source: str, solution_names: set[str], solution_tree: ast.Module
) -> Iterator[tuple[str, str]]:
    """Yield (name, line) for each use in `starter_source` of a name that only the solution defines.

    `solution_names` holds the solution's module-level names. Class members are checked too.
    """
    starter_tree = ast.parse(starter_source)
    lines = starter_source.splitlines()
    starter_definitions = _index_definitions(starter_tree.body)
    nodes = list(ast.walk(starter_tree))
    name_nodes = [node for node in nodes if isinstance(node, ast.Name)]
    variable_names = {node.id for node in name_nodes if isinstance(node.ctx, ast.Store)}
    variable_names |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    starter_names = {*_list_imported_names(starter_tree), *starter_definitions, *variable_names}
    omitted_names = solution_names - starter_names
    for node in name_nodes:
        if node.id in omitted_names:
            yield node.id, lines[node.lineno - 1]
    for class_name, solution_class in _index_definitions(solution_tree.body).items():
        starter_class = starter_definitions.get(class_name)
        if isinstance(solution_class, ast.ClassDef) and isinstance(starter_class, ast.ClassDef):
            starter_members = _index_definitions(starter_class.body)
            for member_name in _index_definitions(solution_class.body).keys() - starter_members:
                for index in _get_line_indices(starter_class):
                    if re.search(rf"\.{member_name}\b", lines[index]):
                        yield f"{class_name}.{member_name}", lines[index]


def _join_blocks(blocks: Iterable[str]) -> str:
    """Join the non-empty `blocks` with one blank line between them."""
    return "\n\n".join(filter(None, blocks))


def _index_definitions(statements: list[ast.stmt]) -> dict[str, ast.stmt]:
    """Return the last definition of each function, class, type, variable and item, by name."""
    definitions: dict[str, ast.stmt] = {}
    for node in statements:
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                definitions[name] = node
            case ast.TypeAlias(name=ast.Name(id=name)):
                definitions[name] = node
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                definitions[name] = node
            case ast.Assign(targets=[ast.Subscript() as item]):
                definitions[ast.unparse(item)] = node
    return definitions


def _render_imports(tree: ast.Module, supplied_names: tuple[str, ...], lines: list[str]) -> str:
    """Return the imports of `supplied_names` in their groups, and remove all others from `tree`."""
    source = ""
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            if not lines[node.lineno - 2].strip():  # a blank line starts a group
                source += "\n"
            node.names = [
                alias for alias in node.names if (alias.asname or alias.name) in supplied_names
            ]
            if node.names:
                source += ast.unparse(node) + "\n"
    return re.sub(r"\n{3,}", "\n\n", source).strip()


def _get_line_indices(node: ast.stmt) -> range:
    """Return the 0-based indices of the lines of `node`, including its decorators."""
    decorators = getattr(node, "decorator_list", [])
    first_line_number = min([node.lineno, *(decorator.lineno for decorator in decorators)])
    return range(first_line_number - 1, node.end_lineno or first_line_number)


def _render_header(node: ast.FunctionDef | ast.ClassDef, lines: list[str]) -> str:
    """Return the `def` or `class` header of `node`, without comments."""
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}({', '.join(map(ast.unparse, node.bases))}):".replace("()", "")
    header_lines = lines[_get_line_indices(node).start : max(node.lineno, node.body[0].lineno - 1)]
    code_lines = [line.partition("#")[0].rstrip() for line in header_lines]
    return "\n".join(filter(None, code_lines))


def _render_docstring(node: ast.Module | ast.FunctionDef | ast.ClassDef, lines: list[str]) -> str:
    if not ast.get_docstring(node):
        return ""
    return "\n".join(lines[index] for index in _get_line_indices(node.body[0]))


def _render_stub(function: ast.FunctionDef, part_name: str, lines: list[str]) -> str:
    """Return the header, docstring and instructions of `function`, and a `raise` statement.

    The instructions are the consecutive comment lines from "# Part" on, above the first statement.
    """
    docstring = _render_docstring(function, lines)
    first_statement = function.body[1] if docstring and len(function.body) > 1 else function.body[0]
    indent = " " * (function.col_offset + 4)
    leading_lines = [line.strip() for line in lines[function.lineno : first_statement.lineno - 1]]
    lines_from_label = dropwhile(lambda line: not re.match(r"#\s*Part", line), leading_lines)
    instructions = [
        indent + line for line in takewhile(lambda line: line.startswith("#"), lines_from_label)
    ]
    if not instructions:
        raise InputError(
            f"no starter was written: {function.name}, at line {function.lineno}, must start with "
            f'its instructions, in a comment that begins "# Part {part_name}"'
        )
    header = _render_header(function, lines)
    raise_statement = f'{indent}raise NotImplementedError("{part_name}")'
    return "\n".join(filter(None, [header, docstring, *instructions, raise_statement]))


def _render_supplied_definition(node: ast.stmt, lines: list[str]) -> str:
    return "\n".join(lines[index] for index in _get_line_indices(node))
