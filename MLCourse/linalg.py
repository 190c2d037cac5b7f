"""Linear algebra that is accurate on ill-conditioned data and fast on large data."""

import numpy as np

import utilities as utils
from utilities import CACHE_SIZE, Array


def is_well_conditioned(gram: Array) -> bool:
    """Return True if solving with the Gram matrix X'X, in any units, is accurate to 10 digits."""
    try:
        cholesky_factor = np.linalg.cholesky(gram - 1e-5 * np.diag(gram.diagonal()))
    except np.linalg.LinAlgError:
        return False
    return bool(np.isfinite(cholesky_factor).all() and gram.diagonal().min() > 1e-250)


def reduce_to_triangular(X: Array, y: Array) -> tuple[Array, Array]:
    """Return a triangular A of at most d + 1 rows and a b with |Aw - b| = |Xw - y| for every w.

    [A b] is the R of a QR factorisation of [X y], taken a block of rows at a time. A large,
    well-conditioned table gets the same R much faster from its Cholesky factor.
    """
    column_count = X.shape[1] + 1
    if len(y) > column_count and X.size > 2**14:
        Xy = (y @ X)[:, None]
        gram = np.block([[X.T @ X, Xy], [Xy.T, y @ y]])
        if is_well_conditioned(gram):
            R = np.linalg.cholesky(gram).T
            return R[:, :-1], R[:, -1]
    block_size = max(8 * column_count, min(CACHE_SIZE // column_count, 2048))
    R = np.empty((0, column_count))
    for start in range(0, len(y), block_size):
        stop = start + block_size
        stacked = np.vstack([R, np.column_stack([X[start:stop], y[start:stop]])])
        R = np.asarray(np.linalg.qr(stacked, mode="r"))
    return R[:, :-1], R[:, -1]


def compute_risks(X: Array, y: Array, W: Array, intercepts: Array) -> Array:
    """Return risk(X @ W[:, k] + intercepts[k], y) for each k, without forming all predictions."""
    mean_residuals = np.zeros_like(intercepts)
    if intercepts.any():  # a mean square is the variance plus the squared mean
        X, column_means = utils.centre(X)
        y, target_mean = utils.centre(y)
        mean_residuals = column_means @ W + intercepts - target_mean
    A, b = reduce_to_triangular(X, y) if len(X) > 2 * X.shape[1] else (X, y)
    residuals = A @ W
    residuals -= b[:, None]
    sums_of_squares: Array = np.einsum("ij,ij->j", residuals, residuals)
    return (sums_of_squares / len(y) + mean_residuals**2) / 2
