"""The handouts' formulas, which the learners and the scripts share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import scipy  # it loads on first use; its submodules take longer to load than Q1 to run

Array = NDArray[np.float64]
Rows = NDArray[np.integer[Any]]  # row indices

CACHE_SIZE = 2**16  # the number of array elements in a block that fits the CPU cache
# The sigmoid rounds to 1 from z = 40 on, so z can be capped there, and e^z never overflows.
# These are arrays, because numpy converts a Python float again in every operation.
_SATURATED_SCORE, _ONE = np.array(40.0), np.array(1.0)


def update_dictionary_items(
    defaults: dict[str, Any], given: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Update `defaults` in place from `given`, ignoring keys that it lacks, and return it."""
    defaults.update({key: value for key, value in dict(given or {}).items() if key in defaults})
    return defaults


# Links and losses


def identity(z: Array) -> Array:
    return z


def sigmoid(z: ArrayLike) -> Array:
    """Return 1 / (1 + e^-z), which is e^z / (1 + e^z), elementwise, for a scalar or an array."""
    odds: Array = np.exp(np.minimum(np.asarray(z, float), _SATURATED_SCORE))
    return odds / (_ONE + odds)


def dsigmoid(z: ArrayLike) -> Array:
    """Return the derivative of the sigmoid, sigmoid(z) (1 - sigmoid(z))."""
    z = np.asarray(z, dtype=float)
    return sigmoid(z) * sigmoid(-z)


def threshold_probs(probs: ArrayLike, threshold: float = 0.5) -> Array:
    """Return labels of shape (m, 1): 1 where the probability is at least `threshold`, else 0."""
    return np.where(np.reshape(probs, (-1, 1)) >= threshold, 1.0, 0.0)


def logistic_loss(z: Array, y: Array, out: Array | None = None) -> Array:
    """Return the elementwise cross-entropy between sigmoid(z) and y.

    It is log(1 + e^-z) where y is 1, and log(1 + e^z) where y is 0. `out` is an optional buffer,
    which is overwritten.
    """
    loss = np.multiply(z, 1 - 2 * y, out=out)
    if loss.max() > 700:  # e^700 is near overflow; logaddexp is safe, but eight times slower
        return np.logaddexp(0, loss)
    return np.log1p(np.exp(loss, out=loss), out=loss)


def costs_and_errors(X: Array, y: Array, weights: Sequence[Array]) -> tuple[Array, Array]:
    """Return the mean logistic loss and the misclassification rate of each w in `weights`."""
    Z = np.concatenate(weights).reshape(len(weights), -1) @ X.T  # one row of x.w for each w
    error_counts = ((Z >= 0) != (y == 1)).sum(axis=1, dtype=np.uint32)
    return logistic_loss(Z, y, out=Z).dot(np.ones(len(y))) / len(y), error_counts / len(y)


# Error measures


def paired(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    """Return two equal-length vectors, flattened so that (n, 1) never broadcasts against (n,)."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if any(v.shape[1:] not in [(), (1,)] for v in (a, b)) or a.size != b.size or a.size == 0:
        raise ValueError(
            f"expected two non-empty vectors of equal length, got shapes {a.shape} and {b.shape}"
        )
    return a.ravel(), b.ravel()


def squared_errors(predictions: ArrayLike, y: ArrayLike) -> Array:
    """Return (prediction - y)^2 for each row. Q1 and Q2 print their sum."""
    predictions, y = paired(predictions, y)
    return (predictions - y) ** 2


def percent_misclassified(predictions: ArrayLike, y: ArrayLike) -> float:
    """Return the percentage of predictions that differ from y, which is the error of Q3."""
    predictions, y = paired(predictions, y)
    return float(100 * np.count_nonzero(predictions != y) / len(y))


def risk(predictions: ArrayLike, y: ArrayLike) -> float:
    """Return half the mean squared error, which is the error measure of P1 and P2."""
    return float(squared_errors(predictions, y).mean() / 2)


def standard_error(values: ArrayLike, overlap: float = 0.0) -> float:
    """Return the standard error of the mean of `values`.

    For results of repeated splits, whose training sets overlap, Nadeau and Bengio's correction
    sets `overlap` to testsize / trainsize.
    """
    values = np.asarray(values, dtype=float)
    return float(values.std(ddof=1) * np.sqrt(1 / values.size + overlap))


# Student's t distribution


def cdfTStudent(t: ArrayLike, dof: ArrayLike) -> Array:
    """Return P(T <= t) for Student's t distribution with `dof` degrees of freedom."""
    return scipy.special.stdtr(np.asarray(dof, dtype=float), np.asarray(t, dtype=float))


def pdfTStudent(t: ArrayLike, dof: ArrayLike) -> Array:
    """Return the density at t of Student's t distribution with `dof` degrees of freedom."""
    return np.asarray(scipy.stats.t.pdf(np.asarray(t, dtype=float), np.asarray(dof, dtype=float)))


# Features


def centre(X: Array) -> tuple[Array, Array]:
    """Return (X minus its column means, the means), with exact zeros for a constant column.

    The first row is subtracted before the mean is computed, because in floating point the mean of
    1,000 copies of 14.62 is not 14.62.
    """
    centred = X - X[0]
    offset = centred.mean(axis=0)
    centred -= offset
    return centred, X[0] + offset


def largest_magnitude(X: Array) -> Array:
    """Return each column's maximum absolute value, as a divisor: 1 for an all-zero column."""
    magnitudes = np.maximum(X.max(axis=0), -X.min(axis=0))
    return np.where(magnitudes > 0, magnitudes, 1.0)
