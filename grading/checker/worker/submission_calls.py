"""The boundary between the handlers and a student's code.

An exception is the student's if it is raised in their files or below a function of this module.
Any other exception in a handler is an internal error of the checker.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from MLCourse import shapes
from utilities import Array

INTERNAL_ERROR_PREFIX = "the checker failed with an error of its own: "


def get_attribute(owner: Any, name: str, *default: Any) -> Any:
    """Return an attribute of a student's module, class or object, as `getattr` does."""
    return getattr(owner, name, *default)


def call_function(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call a student's function, whose signature may not accept the arguments."""
    return function(*arguments, **keywords)


def call_attribute(owner: Any, name: str, *arguments: Any) -> Any:
    """Call a method of a student's object, or a class or function of a student's module."""
    return getattr(owner, name)(*arguments)


def require_finite_vector(result: Any, length: int, function_name: str) -> Array:
    """Return `result` as a vector of `length` finite numbers, or raise an error."""
    values = shapes.vector(result, function_name, length)
    if not np.isfinite(values).all():
        raise ValueError(f"{function_name} returned nan or infinity")
    return values
