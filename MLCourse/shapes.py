"""The shapes in which a student's results are accepted, by the scripts and the grader alike.

A vector may be a list, a row or a column. Anything else raises an InputError that states the
expected shape.
"""

from typing import Any

import numpy as np

from MLCourse.checks import InputError
from utilities import Array


def vector(values: Any, description: str, length: int | None = None) -> Array:
    """Convert `values` to a flat array of floats, of `length` elements unless that is None.

    Error messages refer to the value as `description`.
    """
    if values is None:
        raise InputError(f"{description} returned nothing: does it end with `return`?")
    expected = "a vector of numbers" if length is None else f"shaped ({length},)"
    try:
        array = np.asarray(values, dtype=float)
    except TypeError, ValueError:
        raise InputError(f"{description} must be {expected}, not {type(values).__name__}") from None
    if np.squeeze(array).ndim > 1 or length not in (None, array.size):
        raise InputError(f"{description} must be {expected}, not {array.shape}")
    return array.ravel()


class _NonBroadcastingColumn(np.ndarray[Any, Any]):
    """A column that is flattened in operations with a flat array, to avoid an (n, n) result."""

    def __array_ufunc__(self, ufunc: Any, method: Any, /, *inputs: Any, **options: Any) -> Any:
        has_flat_operand = ufunc is not np.matmul and (self.size,) in map(np.shape, inputs)

        def unwrap_operand(value: Any) -> Any:
            if not isinstance(value, _NonBroadcastingColumn):
                return value
            return np.ravel(np.asarray(value)) if has_flat_operand else np.asarray(value)

        if "out" in options:
            options["out"] = tuple(map(unwrap_operand, options["out"]))
        return getattr(ufunc, method)(*map(unwrap_operand, inputs), **options)


def prevent_column_broadcast(predictions: Any) -> Any:
    """Wrap a column of `predictions` so that comparing it with a flat y gives one value per row.

    This is for calls of `predict` inside `learn`, where y is always flat.
    """
    is_column = isinstance(predictions, np.ndarray) and predictions.shape[1:] == (1,)
    return predictions.view(_NonBroadcastingColumn) if is_column else predictions


def get_vector_attribute(learner: object, name: str, length: int | None = None) -> Array:
    """Return the attribute `name`, which `learner.learn` must have set, as a vector."""
    if getattr(learner, name, None) is None:
        raise InputError(f"{type(learner).__name__}.learn did not set self.{name}")
    return vector(getattr(learner, name), f"self.{name}", length)


def ridge_path(result: Any, feature_count: int, lambda_count: int) -> tuple[Array, Array]:
    """Validate the result of `ridge_path` and return (W, b). A scalar b applies to every lambda."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputError("ridge_path must return the pair (W, b)")
    W, b = result
    if np.shape(W) != (feature_count, lambda_count):
        raise InputError(
            f"ridge_path's W must have a column for each lambda, so the shape "
            f"{(feature_count, lambda_count)}, not {np.shape(W)}"
        )
    b = vector(b, "ridge_path's b", 1 if np.size(b) == 1 else lambda_count)
    return np.asarray(W, dtype=float), np.resize(b, lambda_count)
