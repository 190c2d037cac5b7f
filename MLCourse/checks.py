"""Input validation: parameters, arrays and sizes are checked once, where they enter."""

import math
from collections.abc import Callable, Iterable, Sequence, Sized
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from MLCourse import array_metadata, floating_point_errors
from utilities import Array, paired

MEMORY_LIMIT_GIB = 4
MAX_CELLS, MAX_COLUMNS = 50_000_000, 100_000
LARGE_DATA_THRESHOLD = 100  # a learner's overflow is attributed to the data only above this
MAX_SEED = 2**32 - 1
# No-break and other spaces, the soft hyphen and the joiners, which all occur in normal text.
ALLOWED_INVISIBLE_CHARACTERS = {
    *"\xa0\xad\u202f\u205f\u2060\u3000",
    *map(chr, range(0x2000, 0x2010)),
}


class InputError(ValueError):
    """Invalid data, flags or parameters. The scripts print the message and no traceback."""


class InputTypeError(InputError, TypeError):
    """An input has a type that cannot be converted to floats without a change of meaning."""


# Parameters

ValueRule = tuple[str, Callable[[Any], bool]]  # a description of the valid values, and a predicate


def _is_number(value: Any, number_type: type) -> bool:
    """Return True if `value` is an instance of `number_type` and is not a bool."""
    return isinstance(value, number_type) and not isinstance(value, bool)


def integer_at_least(minimum: int) -> ValueRule:
    """Return a rule that accepts the integers from `minimum` up."""
    return (
        f"a whole number of at least {minimum}",
        lambda value: _is_number(value, Integral) and value >= minimum,
    )


def one_of(names: Iterable[str]) -> ValueRule:
    """Return a rule that accepts only the strings in `names`."""
    choices = list(names)
    return (
        " or ".join(map(repr, choices)),
        lambda value: isinstance(value, str) and value in choices,
    )


POSITIVE: ValueRule = (
    "a finite number above 0",
    lambda value: _is_number(value, Real) and 0 < value < math.inf,
)
NOT_NEGATIVE: ValueRule = (
    "a finite number of at least 0",
    lambda value: _is_number(value, Real) and 0 <= value < math.inf,
)
SEED: ValueRule = (
    f"a whole number from 0 to {MAX_SEED}",
    lambda value: value is None or (_is_number(value, Integral) and 0 <= value <= MAX_SEED),
)
RULES: dict[str, ValueRule] = {
    "num_epochs": integer_at_least(1),
    "epochs": integer_at_least(1),
    "batch_size": integer_at_least(1),
    "iterations": integer_at_least(1),
    "degree": integer_at_least(0),
    "seed": SEED,
    "lambda": NOT_NEGATIVE,
    "intercept": ("True or False", lambda value: isinstance(value, bool | np.bool_)),
    "alpha": POSITIVE,
    "tolerance": NOT_NEGATIVE,
    "initial_weights": (
        "a vector",
        lambda value: value is None or vector(value, "initial_weights").size > 0,
    ),
}


def check_value(name: str, value: Any, rule: ValueRule) -> None:
    """Raise InputError if `value`, the value of the parameter `name`, violates `rule`."""
    requirement, is_valid = rule
    if not is_valid(value):
        raise InputError(f"{name} must be {requirement}, not {value!r}")


# Arrays


def _to_finite_array(values: ArrayLike, name: str) -> Array:
    """Convert `values` to a non-empty array of finite floats. Errors refer to it as `name`."""
    try:
        array_metadata.check_numeric(values)
        array = np.asarray(values, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        error_class = InputTypeError if isinstance(error, TypeError) else InputError
        raise error_class(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.ndim and len(array) == 0:
        raise InputError(f"{name} is empty: it has no rows")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise InputError(f"{name}{index} is nan or infinite; every value must be finite")
    return array


def check_container(values: Any, name: str) -> None:
    """Reject sparse input, masks and units in `values`, whose elements need not be numbers."""
    try:
        array_metadata.check_container(values)
    except TypeError as error:
        raise InputTypeError(f"{name} cannot be used: {error}") from None


def check_same_index(first: Any, second: Any, description: str = "X and y") -> None:
    """Raise InputError if two pandas objects of equal length have different row indexes.

    Rows are not reordered: after `reset_index` on one object, equal labels are different rows.
    """
    first_index, second_index = getattr(first, "index", None), getattr(second, "index", None)
    if not (hasattr(first_index, "equals") and hasattr(second_index, "equals")):
        return
    if len(first) == len(second) and not first.index.equals(second.index):
        raise InputError(
            f"{description} have different indexes, so their rows may not correspond. Reorder one "
            "with .loc[other.index], or use .to_numpy() to pair the rows by position"
        )


def vector(values: ArrayLike, name: str) -> Array:
    """Convert `values`, shaped (n,) or (n, 1), to finite floats shaped (n,)."""
    array = _to_finite_array(values, name)
    if array.ndim == 0 or array.shape[1:] not in [(), (1,)]:
        raise InputError(f"{name} must be one column, shaped (n,) or (n, 1), not {array.shape}")
    return array.ravel()


def matrix(values: ArrayLike) -> Array:
    """Convert `values` to a matrix X of finite floats, shaped (n, d)."""
    X = _to_finite_array(values, "X")
    if X.ndim != 2:
        raise InputError(
            f"X must be 2-D, shaped (rows, columns), not {X.shape}. Reshape your data: "
            "(1, -1) is one row, and (-1, 1) is one column"
        )
    if X.shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    return X


def check_row_count(y: Sized, row_count: int) -> None:
    """Raise InputError unless y has one value for each of the `row_count` rows of X."""
    if len(y) != row_count:
        raise InputError(f"X and y differ in length: X has {row_count} rows and y has {len(y)}")


def check_targets(values: ArrayLike, row_count: int, require_binary: bool = False) -> Array:
    """Return `values` as a vector y of `row_count` finite floats, 0 or 1 if `require_binary`."""
    y = vector(values, "y (the labels, 0 or 1)" if require_binary else "y")
    check_row_count(y, row_count)
    if require_binary and ((y != 0) & (y != 1)).any():
        actual_labels = format_list([f"{label:g}" for label in np.unique(y)[:11]])
        raise InputError(f"the labels in y must be 0 or 1, but they are {actual_labels}")
    return y


def is_target_scaled(y: Array) -> bool:
    """Return True if y suits the SGD step sizes: it lies in [0, 1] and spans at least 0.1."""
    minimum, maximum = y.min(), y.max()
    return bool(minimum >= 0 and maximum <= 1 and round(maximum - minimum, 12) >= 0.1)


def error_pairs(errorLearner: ArrayLike, errorBaseLine: ArrayLike) -> tuple[Array, Array]:
    """Return both arguments as finite vectors of the same length."""
    check_same_index(errorLearner, errorBaseLine, "errorLearner and errorBaseLine")
    return paired(vector(errorLearner, "errorLearner"), vector(errorBaseLine, "errorBaseLine"))


class DataOverflowError(InputError):
    """A result exceeds the range of a float because the data's values are too large."""


def check_no_overflow(description: str, *arrays: Array | float) -> None:
    """Raise DataOverflowError if any of `arrays` contains nan or infinity.

    Use this for results that only the magnitude of the data can make non-finite.
    """
    if not all(np.isfinite(array).all() for array in arrays):
        raise DataOverflowError(
            f"{description} overflowed: the data's values are too large. Scale them down"
        )


def check_result(function_name: str, values: Any, data_is_large: bool = False) -> None:
    """Raise InputError if `values`, the result of a student's function, is None or not finite.

    With `data_is_large`, the error blames the data if numpy's first warning was an overflow.
    """
    if values is None:
        raise InputError(f"{function_name} returned nothing: does it end with `return`?")
    first_warning = next(iter(floating_point_errors.recorded_warnings.values()), None)
    if data_is_large and first_warning == "overflow":
        check_no_overflow(f"the result of {function_name}", values)
    if np.asarray(values).dtype.kind == "f" and not np.isfinite(values).all():
        locations = floating_point_errors.format_warning_locations()
        raise InputError(f"in {function_name} a value became nan or infinite{locations}")


# Text in messages


def escape_control_characters(text: str) -> str:
    """Return `text` with its control characters written as escape sequences."""
    if text.isprintable():
        return text
    return "".join(
        character
        if character.isprintable() or character in ALLOWED_INVISIBLE_CHARACTERS
        else ascii(character)[1:-1]
        for character in text
    )


def truncate_text(text: str, max_length: int = 50) -> str:
    """Escape a cell or a name from a file, and shorten it to `max_length` characters."""
    text = escape_control_characters(text[: max_length + 1])
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def format_list(items: Sequence[str], max_items: int = 10, max_item_length: int = 50) -> str:
    """Join the first `max_items` items with commas, each truncated to `max_item_length`."""
    truncated = [truncate_text(item, max_item_length) for item in items[:max_items]]
    return ", ".join([*truncated, "..."] if len(items) > max_items else truncated)


# Sizes


def check_memory(description: str, float_count: int) -> None:
    """Raise InputError if `float_count` floats would exceed MEMORY_LIMIT_GIB."""
    byte_count = 8 * float_count
    if byte_count > MEMORY_LIMIT_GIB * 2**30:
        size_gib = f"{byte_count / 2**30:.3g}" if float_count < 10**300 else "over 1e290"
        raise InputError(
            f"{description} would take {size_gib} GiB; the limit is {MEMORY_LIMIT_GIB} GiB"
        )


def check_table_size(row_count: int, column_count: int) -> None:
    """Raise InputError if a table is too large. The caller prefixes the file's name."""
    if row_count * column_count > MAX_CELLS or column_count > MAX_COLUMNS:
        raise InputError(
            f"is too large, at {row_count:,} by {column_count:,}: the limit is {MAX_CELLS:,} "
            f"cells in {MAX_COLUMNS:,} columns"
        )


def check_expansion_memory(row_count: int, column_count: int, degree: int) -> None:
    """Check that the polynomial terms fit in memory. `column_count` includes the ones column."""
    row_count, degree = int(row_count), int(degree)
    check_value("degree", degree, integer_at_least(1))
    feature_count = column_count - 1
    term_count = math.comb(feature_count + degree, degree)
    term_count_text = f"{term_count:,}" if term_count < 10**18 else "over 1e18"
    description = (
        f"expanding {row_count:,} rows of {feature_count} features to degree {degree} "
        f"({term_count_text} terms)"
    )
    check_memory(description, term_count * (row_count + 3 * degree))


def check_polynomial_degree(degree: int, distinct_count: int, row_count: int) -> None:
    """Check that `distinct_count` values of x determine the fit, and its basis fits in memory."""
    if degree >= distinct_count:
        raise InputError(
            f"degree {degree} needs {degree + 1} distinct training values of x, but there are "
            f"{distinct_count}: the highest possible degree is {distinct_count - 1}"
        )
    column_count = int(degree) + 1
    description = f"fitting degree {degree} to {row_count:,} rows"
    check_memory(description, column_count * (row_count + 4 * column_count))


def check_lambda_grid_memory(lambda_count: int, feature_count: int) -> None:
    """Check that the weights, residuals and risks for every lambda fit in memory."""
    description = f"a grid of {lambda_count:,} values of lambda for {feature_count} features"
    check_memory(description, lambda_count * (3 * feature_count + 16))


def check_exact_solver_memory(row_count: int, term_count: int) -> None:
    """Check that the arrays that --exact needs fit in memory."""
    description = f"--exact on {row_count:,} rows of {term_count:,} polynomial terms"
    max_rank = min(row_count, term_count)
    check_memory(description, 3 * row_count * term_count + 6 * max_rank * term_count)


def check_history_memory(iteration_count: int) -> None:
    """Check that a cost and an error for every iteration fit in memory."""
    description = f"the cost and error history of {iteration_count:,} iterations"
    check_memory(description, 2 * int(iteration_count))
