"""Dispatches the grader's requests to their handlers, in the student's process."""

import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from MLCourse.checks import InputError

from . import handlers, inner_learner, introspection, script_handlers, submission_calls
from .importer import disable_plot_output
from .terminal import ForwardingStream as ForwardingStream  # for server.py

HANDLERS: dict[str, Callable[..., Any]] = {
    "initialize_process": handlers.initialize_process,
    "load_answer_file": handlers.load_answer_file,
    "has_definition": handlers.has_definition,
    "learn": handlers.learn,
    "find_dropped_parameters": handlers.find_dropped_parameters,
    "is_learn_empty": handlers.is_learn_empty,
    "has_parameter": handlers.has_parameter,
    "has_attribute": handlers.has_attribute,
    "trace_called_functions": handlers.trace_called_functions,
    "compute_steps": handlers.compute_steps,
    "predict": handlers.predict,
    "predict_probabilities": handlers.predict_probabilities,
    "predict_scores": handlers.predict_scores,
    "get_stored_numbers": handlers.get_stored_numbers,
    "get_weights": handlers.get_weights,
    "set_weights": handlers.set_weights,
    "zero_initial_weights": handlers.zero_initial_weights,
    "locate_weights": handlers.locate_weights,
    "find_weights": handlers.find_weights,
    "get_descent_results": handlers.get_descent_results,
    "compute_ridge_path": handlers.compute_ridge_path,
    "compute_p_value": handlers.compute_p_value,
    "run_script": script_handlers.run_script,
    "capture_function_output": script_handlers.capture_function_output,
}
HANDLER_FILES = {module.__file__ for module in (handlers, inner_learner, introspection)}


def _is_internal_error(error: BaseException) -> bool:
    """Return True if a handler raised `error`, and not the student's code or a check of its result.

    The innermost frame that is in a handler, in submission_calls or in the student's files decides.
    """
    if isinstance(error, InputError):
        return False
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        file_path = frame.f_code.co_filename
        if file_path in HANDLER_FILES:
            return True
        if file_path == submission_calls.__file__ or handlers.IMPORTER.is_student_file(file_path):
            return False
    return False


def handle_requests(requests: Sequence[tuple[Any, ...]]) -> dict[str, Any]:
    """Return the reply to `requests`: all their results, or the first error.

    A request is a key of HANDLERS, followed by that handler's arguments.
    """
    disable_plot_output()
    importer = handlers.IMPORTER
    calls = [(HANDLERS[name], arguments) for name, *arguments in requests]
    try:
        results = [handler(*arguments) for handler, arguments in calls]
        return {"results": results, "missing_packages": sorted(importer.missing_packages)}
    except NotImplementedError as error:
        return {"not_written": str(error)[:100]}
    except BaseException as error:  # including SystemExit
        modules = {
            frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
        }
        if "bdb" in modules and isinstance(sys.stdin, ForwardingStream):
            return {"has_quit_debugger": True}
        if _is_internal_error(error):
            message = submission_calls.INTERNAL_ERROR_PREFIX + repr(error)[:200]
            return {"error": message, "traceback": []}
        importer.record_missing_package(error)
        frames = [
            (frame.filename, frame.lineno, frame.name, frame.line)
            for frame in importer.extract_student_frames(error)[-8:]
        ]
        return {
            "error": importer.format_error(error),
            "traceback": frames,
            "missing_packages": sorted(importer.missing_packages),
        }
