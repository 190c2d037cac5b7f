"""The import directions between the packages, and the lists of files that mirror them."""

import ast
import importlib.util

import pytest

from grading.starter.checker_package import CHECKER_FILES
from tests.helpers.processes import ROOT

SCORING_AND_BELOW = {"checker", "submissions", "diagnosis", "scoring"}
ALLOWED_IMPORTS = {
    "checker": set(),
    "submissions": {"checker"},
    "diagnosis": {"checker"},
    "scoring": SCORING_AND_BELOW,
    "script_output": {"checker", "submissions"},
    "gradesheet": SCORING_AND_BELOW,
    "lms": {"submissions", "gradesheet"},
    "review": {*SCORING_AND_BELOW, "gradesheet", "script_output"},
    "starter": SCORING_AND_BELOW,
}
ALLOWED_IMPORTS["commands"] = set(ALLOWED_IMPORTS)
CHECKER_LAYERS = ["worker", "process", "checks", "snapshots", "cli"]  # each imports those before it
GRADING_FILES = sorted(set((ROOT / "grading").rglob("*.py")) - {ROOT / "grading" / "__init__.py"})


def get_module_parts(path):
    return path.relative_to(ROOT).with_suffix("").parts


def list_imports(path):
    """Return each imported name as a list of its absolute dotted parts."""
    package = ".".join(get_module_parts(path)[:-1])
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return [name.split(".") for name in names]


def list_imported_grading_packages(path):
    return {name[1] for name in list_imports(path) if name[0] == "grading"}


@pytest.mark.parametrize("path", GRADING_FILES, ids=lambda path: ".".join(get_module_parts(path)))
def test_grading_module_imports_only_lower_packages(path):
    _, package, *submodules = get_module_parts(path)
    assert list_imported_grading_packages(path) <= {package, *ALLOWED_IMPORTS[package]}
    for name in list_imports(path):
        assert name[0] != "algorithms"
        assert not name[0].startswith("script_")
        assert name[:2] != ["MLCourse", "solution"]
    if package == "checker" and submodules[0] in CHECKER_LAYERS:
        higher_layers = CHECKER_LAYERS[CHECKER_LAYERS.index(submodules[0]) + 1 :]
        assert not [n for n in list_imports(path) if n[0] == "grading" and n[2] in higher_layers]


def test_only_grade_py_imports_the_grader_and_only_its_commands():
    paths = [*ROOT.glob("*.py"), *(ROOT / "MLCourse").rglob("*.py")]
    imports = {
        path.name: names for path in paths if (names := list_imported_grading_packages(path))
    }
    assert imports == {"grade.py": {"commands"}}


def test_utilities_imports_no_project_module():
    project_modules = {"MLCourse", *(path.stem for path in ROOT.glob("*.py"))}
    assert not {name[0] for name in list_imports(ROOT / "utilities.py")} & project_modules


def test_test_modules_do_not_import_each_other():
    for path in (ROOT / "tests").rglob("*.py"):
        imported_parts = [part for name in list_imports(path) for part in name]
        assert not [part for part in imported_parts if part.startswith("test_")], path


def test_checker_file_list_equals_the_package():
    directory = ROOT / "grading" / "checker"
    files = [path.relative_to(directory).as_posix() for path in directory.rglob("*.py")]
    assert sorted(CHECKER_FILES) == sorted(files)
