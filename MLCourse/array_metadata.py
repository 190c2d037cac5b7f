"""Detects inputs whose meaning a conversion to an array of floats would discard.

Types from other libraries are detected by their attributes, so those libraries are not imported.
The TypeError that is raised here states the cause, and the caller adds the input's name.
"""

import inspect
from typing import Any

import numpy as np

# By the `kind` of a dtype
UNSUPPORTED_KIND_ERRORS = {
    "c": "it is complex. Complex data not supported: pass the real and imaginary parts separately",
    "M": "it contains datetimes. Convert them to numbers, such as days since a fixed date",
    "m": "it contains durations. Convert them to numbers in one unit, such as seconds",
    "V": "it has named fields. Pass a DataFrame or a 2-D array",
}
PLAIN_TYPES = {bool, int, float, str, np.bool_, np.int64, np.float64}


def check_container(values: Any) -> None:
    """Raise TypeError if `values` is sparse, has masked entries or has a physical unit."""
    if hasattr(type(values), "nnz"):
        raise TypeError("it is a sparse matrix. Convert it with .toarray()")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise TypeError("it has masked entries. Drop those rows, or fill them with .filled(value)")
    # A static lookup ignores the columns of a DataFrame, which are also dynamic attributes.
    has_unit = any(inspect.getattr_static(values, name, None) for name in ("unit", "units"))
    is_temporal = hasattr(type(values), "as_unit")  # in pandas, the unit of a time is a resolution
    if has_unit and not is_temporal:
        raise TypeError("it has a physical unit. Pass its magnitudes, always in the same unit")


def check_numeric(values: Any) -> None:
    """Raise TypeError if `values`, or any column or element of it, is more than real numbers."""
    if type(values) is not np.ndarray:
        check_container(values)
    if hasattr(type(values), "columns") and hasattr(values, "items"):
        for label, column in values.items():
            _check_column(label, column)
        return
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "name", None) == "category":
        raise TypeError(
            "it is categorical. Encode it with pandas.get_dummies, or use .astype(float) if its "
            "categories are quantities"
        )
    kind = "c" if isinstance(values, complex) else getattr(dtype, "kind", "")
    if kind in UNSUPPORTED_KIND_ERRORS:
        raise TypeError(UNSUPPORTED_KIND_ERRORS[kind])
    if kind == "O":
        _check_elements(np.asarray(values).ravel())
    elif isinstance(values, list | tuple):
        _check_elements(values)


def _check_elements(elements: Any) -> None:
    for element in elements:
        is_plain_row = type(element) is list and PLAIN_TYPES.issuperset(map(type, element))
        if not (is_plain_row or type(element) in PLAIN_TYPES):
            check_numeric(element)


def _check_column(label: Any, column: Any) -> None:
    """Check one column of a DataFrame, and add its `label` to the error."""
    try:
        check_numeric(column)
        np.asarray(column, dtype=float)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in column {label!r}, {error}") from None
