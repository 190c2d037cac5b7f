"""Imports a submission's modules, with instrumented loops, and skips statements that fail."""

import ast
import importlib
import importlib.util
import os
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import MLCourse.dataloader
import MLCourse.flags
import MLCourse.learner
import MLCourse.plotfcns
import MLCourse.utilities

from .loop_instrumentation import instrument_loops

with suppress(ModuleNotFoundError):  # preloaded for Q2, which only one starter has
    import MLCourse.comparison

# The checks train on unscaled targets on purpose.
warnings.simplefilter("ignore", MLCourse.learner.UnscaledTargetWarning)

SUPPLIED_DIRECTORY = Path(MLCourse.__file__).parent.parent
# The current starter, and then the earlier ones, which only the grader supplies
STARTER_DIRECTORIES = [SUPPLIED_DIRECTORY, *sorted(SUPPLIED_DIRECTORY.glob("earlier_starters/*"))]
DISABLED_PYPLOT_FUNCTIONS = ("show", "pause", "savefig", "legend", "tight_layout", "close", "clf")


def _find_modules(directory: Path) -> dict[str, Path]:
    """Return the path of each top-level module and each module of MLCourse, by module name."""
    paths = [path.relative_to(directory) for path in directory.glob("MLCourse/**/*.py")]
    paths += [Path(path.name) for path in directory.glob("*.py")]
    return {".".join(path.with_suffix("").parts): directory / path for path in paths}


SUPPLIED_MODULES = _find_modules(SUPPLIED_DIRECTORY)


def _find_closest_starter(paths: list[Path], directory: Path) -> Path:
    """Return the starter on which the submitted modules at `paths`, in `directory`, are based."""

    def count_shared_lines(starter: Path) -> int:
        count = 0
        for path in paths:
            if (original := starter / path.relative_to(directory)).is_file():
                original_lines = set(original.read_bytes().splitlines())
                shared_lines = original_lines & set(path.read_bytes().splitlines())
                count += len(shared_lines) if len(shared_lines) > len(original_lines) / 2 else 0
        return count

    return max(STARTER_DIRECTORIES, key=count_shared_lines)


def _may_not_terminate(statement: ast.stmt) -> bool:
    """Return True if `statement` is not a definition, and contains a call or a while loop."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return False
    return any(isinstance(node, ast.Call | ast.While) for node in ast.walk(statement))


class SubmissionImporter:
    """A meta path finder and loader for the modules that the student wrote."""

    def __init__(self) -> None:
        self.answer_modules: set[str] = set()
        self.directories: list[Path] = []
        self.modules: list[ModuleType] = []
        self.statement_errors: list[str] = []  # of top-level statements
        self.missing_packages: set[str] = set()  # imported by the submission, but not installed
        self.definitions_only = False

    def add_directory(self, directory: Path) -> None:
        """Make `directory` the working directory, and search it before the supplied modules."""
        os.chdir(directory)
        if directory in self.directories:
            return
        self.directories.insert(0, directory)
        sys.path.insert(0, str(directory))
        sys.meta_path.insert(0, self)
        sys.argv = ["script.py"]
        # An entry of None makes the import of that module fail.
        sys.modules.update(dict.fromkeys(["grade", "grading"]))  # type: ignore[arg-type]
        MLCourse.__path__.insert(0, str(directory / "MLCourse"))
        submitted_modules = _find_modules(directory)
        loaded_supplied_names = SUPPLIED_MODULES.keys() & sys.modules.keys() - self.answer_modules
        shadowed_names = submitted_modules.keys() & loaded_supplied_names
        if any(
            submitted_modules[name].read_bytes() != SUPPLIED_MODULES[name].read_bytes()
            for name in shadowed_names
        ):
            starter = _find_closest_starter(
                [submitted_modules[n] for n in shadowed_names], directory
            )
            if starter != SUPPLIED_DIRECTORY:  # its modules need each other, not the current ones
                sys.path.insert(1, str(starter))
                MLCourse.__path__.insert(1, str(starter / "MLCourse"))
                shadowed_names = loaded_supplied_names | ({"MLCourse.tables"} & sys.modules.keys())
            for name in shadowed_names:
                supplied_module = sys.modules.pop(name)
                if name.startswith("MLCourse."):
                    vars(MLCourse).pop(name.partition(".")[2], None)
                else:  # for example, a flat upload of MLCourse/utilities.py with a function added
                    vars(supplied_module)["__getattr__"] = partial(_get_submitted_attribute, name)
        if init_path := submitted_modules.get("MLCourse.__init__"):
            exec(compile(init_path.read_bytes(), init_path, "exec"), vars(MLCourse))

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name in SUPPLIED_MODULES and name not in self.answer_modules:
            return None
        for file_path in (directory / f"{name}.py" for directory in self.directories):
            if file_path.is_file():
                loader: Any = self
                return importlib.util.spec_from_file_location(name, file_path, loader=loader)
        return None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """Execute each top-level statement separately, so that an error does not abort the rest."""
        file_path = Path(str(module.__file__))
        self.modules.append(module)
        for statement in ast.parse(file_path.read_bytes(), file_path).body:
            if not (self.definitions_only and _may_not_terminate(statement)):
                statements = [statement]
                instrument_loops(statements, file_path.name)
                code = compile(ast.Module(statements, []), file_path, "exec")
                with self._record_statement_error():
                    exec(code, vars(module))

    @contextmanager
    def _record_statement_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # including SystemExit
            self.statement_errors.append(self.format_error(error))
            self.record_missing_package(error)
        disable_plot_output()  # the statement may have imported matplotlib

    def record_missing_package(self, error: BaseException) -> None:
        """Add to `missing_packages` if `error` is the failed import of a top-level package."""
        if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
            self.missing_packages.add(error.name)

    def is_student_file(self, file_path: str) -> bool:
        """Return True if `file_path` is in the submission, and is no starter's file in MLCourse."""
        relative_path = self._get_relative_path(file_path)
        if relative_path.startswith("MLCourse/"):
            return not any((starter / relative_path).exists() for starter in STARTER_DIRECTORIES)
        return bool(relative_path)

    def _get_relative_path(self, file_path: str) -> str:
        """Return `file_path` from the nearest of the submission's directories, or "" if outside."""
        prefixes = [f"{directory}{os.sep}" for directory in self.directories]
        paths = [file_path.removeprefix(p) for p in prefixes if file_path.startswith(p)]
        return min(paths, key=len, default="").replace(os.sep, "/")

    def extract_student_frames(self, error: BaseException) -> list[traceback.FrameSummary]:
        """Return the frames of the traceback of `error` that lie in the student's files."""
        frames = traceback.extract_tb(error.__traceback__)
        if isinstance(error, SyntaxError) and error.filename:
            frames.append(traceback.FrameSummary(error.filename, error.lineno, "<module>"))
        return [frame for frame in frames if self.is_student_file(frame.filename)]

    def format_error(self, error: BaseException) -> str:
        """Return `error` on one line, with its innermost location in the student's files."""
        location = ""
        if frames := self.extract_student_frames(error):
            location = (
                f" ({self._get_relative_path(frames[-1].filename)}, line {frames[-1].lineno})"
            )
        message = str(error)[:1000]
        for directory in [*self.directories, SUPPLIED_DIRECTORY]:
            message = message.replace(str(directory), ".")
        if isinstance(error, SyntaxError):  # its full message would repeat the location
            message = str(error.msg)
        return f"{type(error).__name__}: {' '.join(message.split())[:200]}{location}"


def _get_submitted_attribute(module_name: str, attribute: str) -> Any:
    """Look up an attribute that a supplied module lacks in the student's copy of that module."""
    if attribute.startswith("__"):
        raise AttributeError(attribute)
    return getattr(importlib.import_module(module_name), attribute)


def do_nothing(*_: object, **__: object) -> None:
    pass


def disable_plot_output() -> None:
    """Patch matplotlib, if it is loaded, so that plots neither open a window nor render."""
    if matplotlib := sys.modules.get("matplotlib"):
        vars(matplotlib)["use"] = do_nothing
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and pyplot.show is not do_nothing:
        vars(pyplot).update(dict.fromkeys(DISABLED_PYPLOT_FUNCTIONS, do_nothing))
        pyplot.Figure.savefig = pyplot.Figure.tight_layout = do_nothing
        get_figure = pyplot.figure
        vars(pyplot)["figure"] = lambda *_, **__: get_figure(1)
