"""The paired differences that Q2 tests, and the cases in which the t-test is undefined."""

import traceback

import numpy as np

from MLCourse import console
from utilities import Array


class Undefined(ValueError):
    """The t-test is undefined on these errors."""


def differences(errorLearner: Array, errorBaseLine: Array) -> Array:
    """Return baseline minus learner, as a constant vector if it varies only by rounding."""
    d = errorBaseLine - errorLearner
    tolerance = 8 * np.finfo(float).eps * np.maximum(np.abs(errorLearner), np.abs(errorBaseLine))
    is_constant = (np.abs(d - d[0]) <= tolerance + tolerance[0]).all()
    return np.full(len(d), d[0]) if is_constant else d


def require_spread(d: Array) -> None:
    """Raise Undefined unless the differences `d` vary: the t statistic divides by their spread."""
    if len(d) < 2:
        raise Undefined("the t-test is undefined: it needs at least 2 pairs of errors")
    if np.ptp(d) == 0:
        reason = "differ by a constant" if d[0] else "are identical"
        raise Undefined(f"the t-test is undefined: the two learners' errors {reason}")


def report_unexpected_error(error: ValueError, errorLearner: Array, errorBaseLine: Array) -> None:
    """Print the line that raised `error` if the p-value is defined, since it is then a bug."""
    if np.ptp(differences(errorLearner, errorBaseLine)) > 0 and not isinstance(error, Undefined):
        frames = traceback.extract_tb(error.__traceback__)
        script_frames = [frame for frame in frames if frame.filename == frames[0].filename]
        line_number = script_frames[-1].lineno
        console.note(
            f"Note: these errors do have a p-value. The ValueError came from line {line_number}."
        )
