"""Handlers that capture the output of the solution's scripts and of a student's functions.

They run in the worker process.
"""

import importlib
import json
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from MLCourse import console, course_file, floating_point_errors, results
from MLCourse.datatypes import Dataset, NoResultError

from . import handlers
from .importer import SUPPLIED_DIRECTORY
from .submission_calls import require_finite_vector


def _raise_not_implemented(*_: object) -> None:
    raise NotImplementedError


def _compute_student_p_value(*errors: Any) -> float:
    result = handlers.find_p_value_function()(*errors)
    return float(require_finite_vector(result, 1, "getPValue")[0])


def _import_solution_script(solution_directory: Path, script_name: str) -> Any:
    """Import a script of the reference solution, then hide the solution from later imports.

    The script keeps its own references to the solution's modules.
    """
    package = sys.modules["MLCourse"]
    package.__path__.append(str(solution_directory / "MLCourse"))
    sys.path.insert(0, str(solution_directory))
    script = importlib.import_module(script_name)
    del sys.path[0], package.__path__[-1], vars(package)["solution"]
    for name in list(sys.modules):
        if name in (script_name, "algorithms") or name.startswith("MLCourse.solution"):
            del sys.modules[name]
    return script


def _make_skipped_learner_class(skip_reason: str) -> Callable[[Any], Any]:
    """Return a replacement for a learner's class, whose `learn` raises NoResultError."""

    def raise_no_result(*_: object) -> None:
        error = NoResultError()
        error.reason = skip_reason
        raise error

    return lambda _: SimpleNamespace(learn=raise_no_result)


def _install_dataset_cache(script: Any, script_name: str) -> list[Dataset]:
    """Make `script` cache its dataset on disk, since it is the same for every submission.

    Return a list to which each dataset is appended when the script loads it.
    """
    load_dataset = script.dataloader.load_dataset_from_flags
    cache_path = SUPPLIED_DIRECTORY / f"{script_name}.pickle"
    datasets: list[Dataset] = []

    def load_cached_dataset(*arguments: Any) -> Dataset:
        if cache_path.exists():
            datasets.append(pickle.loads(cache_path.read_bytes()))
        else:
            datasets.append(load_dataset(*arguments))
        if not cache_path.exists():
            temporary_path = cache_path.with_suffix(f".{os.getpid()}")
            temporary_path.write_bytes(pickle.dumps(datasets[0]))
            temporary_path.replace(cache_path)
        return datasets[0]

    script.dataloader.load_dataset_from_flags = load_cached_dataset
    return datasets


def _install_student_answers(
    script: Any, script_name: str, answer_directories: dict[str, Path], skip_reasons: dict[str, str]
) -> None:
    """Replace the reference learners and the p-value function in `script` by the student's."""
    handlers.load_answer_file(answer_directories["algorithms.py"], "algorithms.py", False)
    module = sys.modules["algorithms"]
    learners = {name: getattr(module, name) for name in skip_reasons if hasattr(module, name)}
    if not learners:
        raise NotImplementedError
    stubs = dict.fromkeys(skip_reasons, lambda _: SimpleNamespace(learn=_raise_not_implemented))
    script.algs = SimpleNamespace(**vars(script.algs) | vars(module) | stubs | learners)
    for name, skip_reason in skip_reasons.items():
        if skip_reason:
            setattr(script.algs, name, _make_skipped_learner_class(skip_reason))
    if hasattr(script, "getPValue"):
        script.getPValue = _raise_not_implemented
    if (file_name := f"{script_name}.py") in answer_directories:
        handlers.load_answer_file(answer_directories[file_name], file_name, False)
        script.getPValue = _compute_student_p_value


def run_script(
    solution_directory: Path,
    data_directory: Path,
    script_name: str,
    flags: list[str],
    answer_directories: dict[str, Path],
    skip_reasons: dict[str, str],
    recorded_functions: list[str],
    output_path: Path,
    summary_path: Path,
) -> tuple[str, dict[str, Any], bool]:
    """Run a script on the answers in `answer_directories`, and write its output to `output_path`.

    The script's summary is written to `summary_path` as JSON, after each new value. With no
    `answer_directories`, use the reference solution. `skip_reasons` has an entry for each learner
    that the script calls: the reason to skip it, or an empty string.

    Return the error that ended the script, the arguments and output of each of the
    `recorded_functions` that it called, and whether its dataset is synthetic.
    """
    script = _import_solution_script(solution_directory, script_name)
    script.dataloader.DATA_DIR = data_directory
    course_file.PATH = solution_directory / course_file.FILE_NAME
    # These override course.toml, so that the run writes no file of the instructor's.
    output_flags = ["--no_plots", f"--results={output_path.with_name('results.csv')}"]
    datasets = _install_dataset_cache(script, script_name)
    output_lines: list[str] = []
    recorded_calls: dict[str, Any] = {}
    summary: dict[str, str] = {}

    def capture_line(line: str) -> None:
        output_lines.append(f"{line}\n")
        output_path.write_text("".join(output_lines), errors="replace")

    def capture_value(label: str, text: str) -> None:
        summary.setdefault(label, text)
        summary_path.write_text(json.dumps(summary))

    results.listeners.append(capture_value)
    vars(os)["process_cpu_count"] = lambda: 1  # a background process could not import this script

    def wrap_with_recorder(function: Callable[..., None]) -> Callable[..., None]:
        def call_and_record(*arguments: Any) -> None:
            first_line_index = len(output_lines)
            function(*arguments)
            recorded_calls[function.__name__] = {
                "arguments": [np.asarray(argument).tolist() for argument in arguments],
                "printed": "".join(output_lines[first_line_index:]),
            }

        return call_and_record

    for name in vars(script).keys() & recorded_functions:
        setattr(script, name, wrap_with_recorder(getattr(script, name)))
    try:
        if answer_directories:
            _install_student_answers(script, script_name, answer_directories, skip_reasons)
        with floating_point_errors.record_warnings(), console.redirect_results(capture_line):
            script.main([*output_flags, *flags])
    except NotImplementedError:
        raise
    except BaseException as error:
        return handlers.IMPORTER.format_error(error), recorded_calls, False
    return "", recorded_calls, datasets[0].synthetic


def capture_function_output(
    module_name: str, function_name: str, arguments: list[Any], output_path: Path
) -> str:
    """Write what a student's function prints, or returns as a string, to `output_path`.

    Return the error that the function raised, or an empty string.
    """
    function = getattr(sys.modules[module_name], function_name, _raise_not_implemented)
    with output_path.open("w", buffering=1, errors="replace") as file, redirect_stdout(file):
        try:
            arguments = [np.array(item) if isinstance(item, list) else item for item in arguments]
            result = function(*arguments)
            print(result if isinstance(result, str) else "", end="")
        except NotImplementedError:
            raise
        except BaseException as error:
            return handlers.IMPORTER.format_error(error)
    return ""
