"""Q2's summary statistics and normality tests, including the cases where they are undefined."""

import warnings

import numpy as np
import scipy

import utilities as utils
from MLCourse.console import number
from utilities import Array

MAX_SHAPIRO_SAMPLE_SIZE = 5000  # on a larger sample, the test's p-value is only approximate


def _normalise_values(values: Array) -> Array:
    """Return `values` centred and scaled into [-1, 1], as scipy treats tiny values as constant."""
    centred = utils.centre(values)[0]
    return centred / utils.largest_magnitude(centred)


def compute_variance(values: Array) -> float:
    """Return the unbiased sample variance, or 0 for a single value."""
    return float(utils.centre(values)[0].var(ddof=1)) if len(values) > 1 else 0.0


def compute_skewness(values: Array) -> float | None:
    """Return the sample skewness, or None if `values` is constant."""
    if np.ptp(values) == 0:
        return None
    skew = float(scipy.stats.skew(_normalise_values(values), bias=True))
    return round(skew, 12)  # so that rounding noise such as 1e-17 prints as 0


def format_moments(values: Array) -> str:
    """Return the mean, the variance and the skewness of `values` as text."""
    skew = compute_skewness(values)
    return (
        f"mean {number(values.mean())}, variance {number(compute_variance(values))}, "
        f"skewness {'undefined' if skew is None else number(skew)}"
    )


def run_shapiro_wilk(values: Array) -> tuple[bool | None, str]:
    """Return (is_normal, description) at the 5% level. is_normal is None if it is not testable."""
    if len(values) < 3:
        return None, "not testable (fewer than 3 values)"
    if np.ptp(values) == 0:
        return None, "not testable (constant values)"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the description replaces scipy's sample size warning
        W, p = scipy.stats.shapiro(_normalise_values(values))
    conclusion = "passes as normal" if p >= 0.05 else "not normal"
    description = f"W = {number(W, '.3g')}, p = {number(p, '.3g')}, {conclusion}"
    if len(values) > MAX_SHAPIRO_SAMPLE_SIZE:
        description += f" (approximate above {MAX_SHAPIRO_SAMPLE_SIZE} values)"
    return bool(p >= 0.05), description
