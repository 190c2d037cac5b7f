"""Handlers for the grader's requests about a student's code. They run in the worker process."""

import importlib
import io
import linecache
import os
import random
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any
lazy import resource

import numpy as np

from MLCourse import shapes
from MLCourse.checks import InputError
from utilities import Array

from . import introspection
from .importer import STARTER_DIRECTORIES, SUPPLIED_MODULES, SubmissionImporter, do_nothing
from .inner_learner import forward_parameters, replace_method
from .introspection import AccessPath
from .loop_instrumentation import LOOP_MONITOR
from .submission_calls import call_attribute, call_function, get_attribute, require_finite_vector

DEFAULT_MEMORY_LIMIT_BYTES = 2 * 2**30
MAX_FILE_BYTES = 2**28
MAX_WEIGHT_COUNT = 400
FLOAT_PATTERN = re.compile(r"-?\d+\.\d*(?:e[+-]?\d+)?|-?\d+e[+-]?\d+")

IMPORTER = SubmissionImporter()
# An unseeded numpy generator takes its seed from here, so `learn` can make it reproducible without
# drawing from any generator that the student's code uses.
ENTROPY_SOURCE = random.Random()
# `learn` sets the attributes learner, params and row_count, and `locate_weights` sets
# weight_paths and weight_count. Later requests read them.
LAST_TRAINING = SimpleNamespace()


def initialize_process(
    scratch_directory: str, resource_limits: dict[str, int], answer_files: Sequence[str]
) -> None:
    """Prepare a new worker. This must be its first request.

    `resource_limits` may have "memory", in bytes, and "user", the user ID to switch to. The limits
    protect the machine from accidents. They are not a sandbox.
    """
    IMPORTER.answer_modules = {file_name.removesuffix(".py") for file_name in answer_files}
    tempfile.tempdir = os.environ["TMPDIR"] = scratch_directory
    vars(time)["sleep"] = do_nothing
    # A forked process would otherwise repeat the fork server's random numbers.
    ENTROPY_SOURCE.seed()
    np.random.seed()
    vars(np.random.bit_generator)["randbits"] = ENTROPY_SOURCE.getrandbits
    if sys.platform != "win32":
        byte_limits = {
            resource.RLIMIT_DATA: resource_limits.get("memory", DEFAULT_MEMORY_LIMIT_BYTES),
            resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
        }
        for resource_id, limit in byte_limits.items():
            with suppress(ValueError, OSError):  # not every platform supports both limits
                resource.setrlimit(resource_id, (limit, limit))
        if user_id := resource_limits.get("user"):
            os.chown(scratch_directory, user_id, user_id)
            os.environ["HOME"] = scratch_directory
            os.setgroups([])
            os.setgid(user_id)
            os.setuid(user_id)


def load_answer_file(directory: Path, file_name: str, definitions_only: bool) -> list[str]:
    """Import an answer file, and return the errors of its top-level statements.

    With `definitions_only`, skip the top-level statements that might not terminate.
    """
    IMPORTER.add_directory(directory)
    IMPORTER.definitions_only = definitions_only
    IMPORTER.statement_errors = []
    call_function(importlib.import_module, file_name.removesuffix(".py"))
    # Allow 0 epochs, which reveals the initial weights. The module may be the student's own copy.
    parameter_rules = getattr(sys.modules.get("MLCourse.checks"), "RULES", {})
    for parameter in "epochs", "num_epochs":
        parameter_rules.pop(parameter, None)
    return IMPORTER.statement_errors[:20]


def has_definition(file_name: str, name: str) -> bool:
    """Return True if the loaded answer file `file_name` has the top-level name `name`."""
    return get_attribute(sys.modules[file_name.removesuffix(".py")], name, None) is not None


# Handlers for learners


def _seed_random_generators(seed: int) -> None:
    """Seed the global generators, and those that are globals of the student's modules."""
    np.random.seed(seed)
    random.seed(seed)
    ENTROPY_SOURCE.seed(seed)
    for value in [value for module in IMPORTER.modules for value in vars(module).values()]:
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)(seed).state
        elif isinstance(value, np.random.RandomState | random.Random):
            value.seed(seed)


def learn(
    class_name: str,
    params: dict[str, Any],
    X: Array,
    y: Array,
    seed: int,
    loop_limit: tuple[str, int] | None,
    inner_class_name: str = "",
) -> dict[str, int]:
    """Train a new learner, and return the iteration count of each loop that was entered once.

    `loop_limit` is a loop's ID and the number of iterations after which that loop is stopped.
    Each instance of the class `inner_class_name` that the learner builds receives `params` too.
    """
    if inner_class_name:
        inner_class = get_attribute(sys.modules["algorithms"], inner_class_name)
        with forward_parameters(inner_class, params):
            return learn(class_name, params, X, y, seed, loop_limit)
    _seed_random_generators(seed)
    LAST_TRAINING.learner = call_attribute(sys.modules["algorithms"], class_name, dict(params))
    LAST_TRAINING.params, LAST_TRAINING.row_count = params, len(X)
    LOOP_MONITOR.reset(loop_limit)
    try:
        call_attribute(LAST_TRAINING.learner, "learn", X.copy(), y.copy())
        return {
            loop_id: LOOP_MONITOR.iteration_counts[loop_id]
            for loop_id, entry_count in LOOP_MONITOR.entry_counts.items()
            if entry_count == 1
        }
    finally:
        LOOP_MONITOR.reset(None)


def find_dropped_parameters(
    inner_class_name: str, class_name: str, params: dict[str, Any], *learn_arguments: Any
) -> list[str]:
    """Call `learn`, and return the keys of `params` that its inner learner is built without.

    The inner learner is not trained, so the code that follows its construction may fail.
    """
    inner_class = get_attribute(sys.modules["algorithms"], inner_class_name)
    with (
        forward_parameters(inner_class, params) as dropped_names,
        replace_method(inner_class, "learn", do_nothing),
        suppress(Exception),
    ):
        learn(class_name, params, *learn_arguments)
    return sorted(dropped_names)


def is_learn_empty(class_name: str) -> bool:
    """Return True if the class's `learn` does nothing, as when its body is `pass`."""
    learner_class = get_attribute(sys.modules["algorithms"], class_name)
    code = getattr(get_attribute(learner_class, "learn"), "__code__", None)
    return bool(code and not code.co_names)


def has_parameter(parameter: str) -> bool:
    return parameter in getattr(LAST_TRAINING.learner, "defaults", {})


def has_attribute(attribute: str) -> bool:
    return getattr(LAST_TRAINING.learner, attribute, None) is not None


def trace_called_functions(*learn_arguments: Any) -> dict[str, str]:
    """Call `learn`, and return the source of each student's function that ran, by qualified name.

    Omit lambdas, nested functions and the learner's constructors.
    """
    called_code: list[CodeType] = []

    def record_call(code: CodeType, _: int) -> Any:
        called_code.append(code)
        return sys.monitoring.DISABLE  # one event for each function is enough

    tool_id, start_event = sys.monitoring.PROFILER_ID, sys.monitoring.events.PY_START
    sys.monitoring.use_tool_id(tool_id, "grader")
    try:
        sys.monitoring.register_callback(tool_id, start_event, record_call)
        sys.monitoring.set_events(tool_id, start_event)
        sys.monitoring.restart_events()
        learn(*learn_arguments)
    finally:
        sys.monitoring.free_tool_id(tool_id)
    constructors = [f"{cls.__qualname__}.__init__" for cls in type(LAST_TRAINING.learner).__mro__]
    return {
        code.co_qualname: _get_function_source(code)
        for code in called_code
        if code.co_qualname.replace(".", "").isidentifier()
        and _is_written_by_student(code.co_filename)
        and code.co_qualname not in constructors
    }


@cache
def _is_written_by_student(file_path: str) -> bool:
    """Return True for a submitted file, unless it is an unmodified copy of a supplied module."""
    module_name, is_submitted = Path(file_path).stem, IMPORTER.is_student_file(file_path)
    if is_submitted and module_name in SUPPLIED_MODULES.keys() - IMPORTER.answer_modules:
        versions = [directory / Path(file_path).name for directory in STARTER_DIRECTORIES]
        return Path(file_path).read_bytes() not in [p.read_bytes() for p in versions if p.is_file()]
    return is_submitted


@cache
def _get_function_source(code: CodeType) -> str:
    last_line_number = max(line_number or 0 for *_, line_number in code.co_lines())
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last_line_number]
    return "".join(lines)[:5000]


def compute_steps(class_name: str, gradients: Array) -> list[list[float]]:
    """Pass each row of `gradients` to one instance of a step rule, and return its steps."""
    step_rule = call_attribute(sys.modules["algorithms"], class_name, gradients.shape[1])
    steps = (call_attribute(step_rule, "step", g.copy()) for g in gradients)
    return [require_finite_vector(step, gradients.shape[1], "step").tolist() for step in steps]


def _call_in_batches(method_name: str, points: Array, batch_size: int | None) -> Array:
    """Return the output of the learner's method for each row of `points`.

    Each call receives exactly `batch_size` rows, repeated if necessary. A `batch_size` of 0 means
    the number of training rows, and None means all the points in one call.
    """
    batch_size = len(points) if batch_size is None else batch_size or LAST_TRAINING.row_count
    batch_count = -(-len(points) // batch_size)
    outputs = []
    for batch in np.resize(points, (batch_count, batch_size, *points.shape[1:])):
        output = call_attribute(LAST_TRAINING.learner, method_name, batch)
        outputs.append(require_finite_vector(output, batch_size, method_name))
    return np.concatenate(outputs)[: len(points)]


def predict(points: Array, batch_size: int | None) -> list[float]:
    return _call_in_batches("predict", points, batch_size).tolist()


def predict_probabilities(points: Array, batch_size: int | None) -> list[float]:
    """Return the output of predict_proba, or an empty list if the learner has no such method."""
    if not has_attribute("predict_proba"):
        return []
    return _call_in_batches("predict_proba", points, batch_size).tolist()


def predict_scores(points: Array, batch_size: int | None) -> list[float]:
    """Return the logit of the learner's probability at each point."""
    p = _call_in_batches("predict_proba", points, batch_size)
    if not ((p > 0) & (p < 1)).all():
        raise InputError("x.w cannot be recovered where predict_proba is not strictly in (0, 1)")
    return list((np.log(p) - np.log1p(-p)).tolist())


def get_stored_numbers() -> list[float]:
    """Return the floats that the learner stores, except arrays that may be its training data."""
    arrays = [np.ravel(value) for _, value in introspection.iter_float_data(LAST_TRAINING.learner)]
    model_arrays = [
        array
        for array in arrays
        if array.size % LAST_TRAINING.row_count and array.size <= MAX_WEIGHT_COUNT
    ]
    # A nan is kept and equals nothing, because weights that diverged do not show a missing attempt.
    return np.nan_to_num(np.concatenate([[], *model_arrays]), nan=np.nan).tolist()


def get_weights() -> list[float]:
    """Return the weights that `locate_weights` found, as one vector."""
    learner, paths = LAST_TRAINING.learner, LAST_TRAINING.weight_paths
    try:
        w = np.concatenate([np.ravel(introspection.get_value(learner, path)) for path in paths])
    except AttributeError, LookupError:
        raise InputError("learn did not store its weights") from None
    return list(require_finite_vector(w, LAST_TRAINING.weight_count, "learn").tolist())


def set_weights(w: Array) -> None:
    """Overwrite the weights that `locate_weights` found."""
    for path in LAST_TRAINING.weight_paths:
        size = np.size(introspection.get_value(LAST_TRAINING.learner, path))
        introspection.set_floats(LAST_TRAINING.learner, path, w[:size])
        w = w[size:]


def zero_initial_weights(loop_id: str) -> None:
    """Zero each variable that equals the current weights, on the next entry to the loop.

    If the learner stores its weights in several attributes, a variable may equal any one of them.
    """
    stored_weights = [
        np.ravel(introspection.get_value(LAST_TRAINING.learner, path)).tolist()
        for path in LAST_TRAINING.weight_paths
    ]
    stored_weights.append([weight for weights in stored_weights for weight in weights])

    def zero_matching_variables(local_variables: dict[str, Any]) -> None:
        for path, value in list(introspection.iter_float_data(local_variables)):
            if np.ravel(value).tolist() in stored_weights:
                with suppress(TypeError, AttributeError):  # an item of a tuple cannot be rebound
                    introspection.set_floats(local_variables, path, np.zeros(np.shape(value)))

    LOOP_MONITOR.entry_callbacks[loop_id] = zero_matching_variables


def _compute_effect_signs(
    path: AccessPath, w: Array, points: Array, batch_size: int | None
) -> Array:
    """Return the sign, at each point, of the output with `w` at `path` minus that with `-w`."""

    def compute_outputs(weights: Array) -> Array:
        """Return the predictions, then any probabilities, in case the classes never change."""
        introspection.set_floats(LAST_TRAINING.learner, path, weights)
        with suppress(Exception):
            return np.array(
                [predict(points, batch_size), predict_probabilities(points, batch_size)]
            )
        return np.array([predict(points, batch_size)])

    difference = compute_outputs(w) - compute_outputs(-w)
    return np.sign(difference[0] if difference[0].any() else difference[-1].round(9))


def locate_weights(points: Array, batch_size: int | None) -> None:
    """Record the paths of the stored floats that affect the learner's predictions at `points`."""
    learner = LAST_TRAINING.learner
    introspection.copy_aliased_data(learner)
    # A float that training does not change is a hyperparameter, such as a threshold.
    untrained_learner = call_function(type(learner), dict(LAST_TRAINING.params))
    untrained_floats = {
        path: value
        for path, value in introspection.iter_float_data(untrained_learner)
        if isinstance(value, float)
    }
    weights_by_path: dict[AccessPath, Any] = {}
    for path, value in list(introspection.iter_float_data(learner)):
        is_hyperparameter = isinstance(value, float) and untrained_floats.get(path) == value
        is_alias = any(introspection.shares_memory(value, w) for w in weights_by_path.values())
        if not is_hyperparameter and not is_alias and np.size(value) <= MAX_WEIGHT_COUNT:
            trained_value = np.array(value)
            with suppress(Exception):
                try:
                    trial_weights = np.random.RandomState(0).uniform(2, 5, trained_value.size)
                    if _compute_effect_signs(path, trial_weights, points, batch_size).any():
                        weights_by_path[path] = value
                finally:
                    introspection.set_floats(learner, path, trained_value)
    LAST_TRAINING.weight_paths = list(weights_by_path)
    LAST_TRAINING.weight_count = sum(map(np.size, weights_by_path.values()))


def find_weights(points: Array, batch_size: int | None) -> list[list[float]]:
    """Locate the learner's weights, and overwrite them.

    Return one list for each weight: the sign of that weight's term at each of `points`.
    """
    locate_weights(points, batch_size)
    term_signs = []
    for path in LAST_TRAINING.weight_paths:
        set_weights(np.zeros(LAST_TRAINING.weight_count))
        size = np.size(introspection.get_value(LAST_TRAINING.learner, path))
        for w in 30 * np.eye(size):
            term_signs.append(_compute_effect_signs(path, w, points, batch_size).tolist())
    return term_signs


# Handlers for Homework 1


def get_descent_results(X: Array) -> list[list[float] | str]:
    """Return the weights, costs, errors and stopped_on_tolerance of the P4 learner.

    An invalid value among the last three is replaced by its error message.
    """
    learner = LAST_TRAINING.learner
    if has_attribute("weights"):
        w = shapes.get_vector_attribute(learner, "weights", X.shape[1])
    else:  # the attribute has another name
        w = np.linalg.lstsq(X, predict_scores(X, None))[0]
    results: list[list[float] | str] = [require_finite_vector(w, len(w), "learn").tolist()]
    for attribute in "costs", "errors", "stopped_on_tolerance":
        try:
            results.append(shapes.get_vector_attribute(learner, attribute)[:1000].tolist())
        except InputError as error:
            results.append(str(error))
    return results


def compute_ridge_path(
    X: Array, y: Array, lambdas: Array, intercept: bool
) -> tuple[list[list[float]], bool]:
    """Call ridge_path. Return the rows of W followed by b, and whether W was transposed."""
    arguments = X.copy(), y.copy(), lambdas.copy(), intercept
    result = call_attribute(sys.modules["algorithms"], "ridge_path", *arguments)
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    is_transposed = is_pair and call_function(np.shape, result[0]) == (len(lambdas), X.shape[1])
    if is_transposed:
        result = np.transpose(result[0]), result[1]
    coefficients = np.vstack(shapes.ridge_path(result, X.shape[1], len(lambdas)))
    rows = [require_finite_vector(row, len(lambdas), "ridge_path").tolist() for row in coefficients]
    return rows, is_transposed


# Handlers for the p-value


def find_p_value_function() -> Any:
    """Return the student's p-value function.

    The handout and the course's starter name it differently, and one name may still be a stub.
    """
    script, names = sys.modules["script_regress_q2"], ("getPValue", "tDistPValue")
    functions = [getattr(script, name) for name in names if hasattr(script, name)]
    if not functions:
        raise InputError("script_regress_q2.py has no getPValue and no tDistPValue")
    for function in functions:
        code = getattr(function, "__code__", None)
        if not code or set(code.co_names) - {"NotImplementedError"}:  # it is more than a stub
            return function
    raise NotImplementedError


def compute_p_value(learner_errors: Array, baseline_errors: Array) -> dict[str, float]:
    """Call the student's p-value function, and return its result under the key "returned".

    If the result is None, a tuple or a string, return instead every float that the function prints
    or has in a local variable.
    """
    function, local_variables = find_p_value_function(), {}

    def capture_locals(frame: Any, event: str, _: object) -> None:
        if event == "return" and frame.f_code is getattr(function, "__code__", None):
            local_variables.update(frame.f_locals)

    result = call_function(function, learner_errors.copy(), baseline_errors.copy())
    if result is not None and not isinstance(result, tuple | str):
        return {"returned": require_finite_vector(result, 1, "getPValue")[0]}
    with redirect_stdout(io.StringIO()) as stdout:
        sys.setprofile(capture_locals)
        try:
            print(call_function(function, learner_errors.copy(), baseline_errors.copy()))
        finally:
            sys.setprofile(None)
    matches = FLOAT_PATTERN.findall(stdout.getvalue())
    printed_floats = {f"printed {index}": float(text) for index, text in enumerate(matches)}
    return printed_floats | {
        name: value for name, value in local_variables.items() if isinstance(value, float)
    }
