"""Validates the labels of a binary classification, which may be any two values."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from MLCourse import checks
from MLCourse.checks import InputError

Labels = NDArray[Any]


def convert_labels(y: Any) -> Labels:
    """Return y, shaped (n,) or (n, 1), as a vector of labels of their original type."""
    checks.check_container(y, "y")
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        labels = np.asarray(y, dtype=object)  # otherwise nan and numbers would become strings
    if labels.ndim == 0 or labels.shape[1:] not in [(), (1,)]:
        raise InputError(f"y must be one column, shaped (n,) or (n, 1), not {labels.shape}")
    if labels.dtype.kind in "fc":
        checks.vector(labels, "y")
    labels = labels.ravel()
    if labels.dtype.kind in "OMm":
        for index, label in enumerate(labels):
            if _is_missing(label):
                raise InputError(f"y[{index}] is {label}; every row must have a label")
    return labels


def _is_missing(label: Any) -> bool:
    """Return True for None, and for nan, NaT and pandas.NA, which do not equal themselves."""
    is_equal = label == label
    return label is None or not (isinstance(is_equal, bool | np.bool_) and is_equal)


def find_classes(labels: Labels) -> Labels:
    """Return the two distinct `labels` in sorted order. Raise InputError for any other count."""
    try:
        classes = np.unique(labels)
    except TypeError:  # labels of different types have no order
        classes = np.array(sorted(set(labels), key=str), dtype=object)
    if len(classes) == 2:
        return classes
    class_list = checks.format_list([str(label) for label in classes[:11]])
    if len(classes) == 1:
        raise InputError(f"y has only one class, {class_list}, but a classifier needs two")
    if any(isinstance(label, Real) and label % 1 for label in classes):
        raise InputError(f"y is continuous ({class_list}): use a regressor, or pass two labels")
    raise InputError(
        f"Only binary classification is supported. y has {len(classes)} classes: {class_list}"
    )
