"""Linear algebra for P1 and P2 that is numerically stable on ill-conditioned data."""

import numpy as np

import utilities as utils
from MLCourse import checks
from MLCourse.linalg import reduce_to_triangular
from utilities import Array


class NewtonBasis:
    """Polynomials of degree 0, 1, 2, ... that are well conditioned on the points x.

    Raw powers of x are so nearly collinear that rounding error dominates a high-degree fit. Here
    b_0 = 1 and b_k+1 = b_k (x - node_k) / scale_k, where node_k is the point at which b_k is
    largest in magnitude (Leja ordering) and scale_k keeps b_k+1 within [-1, 1] on the points.
    """

    def __init__(self, x: Array, degree: int) -> None:
        checks.check_polynomial_degree(degree, len(np.unique(x)), len(x))
        self.nodes_and_scales: list[tuple[float, float]] = []
        b, peak_index = np.ones_like(x), 0
        for _ in range(degree):
            node = x[peak_index]
            b *= x - node
            peak_index = int(np.abs(b).argmax())
            self.nodes_and_scales.append((node, b[peak_index]))
            b /= b[peak_index]

    def __call__(self, x: Array) -> Array:
        """Return the (len(x), degree + 1) matrix whose column k is b_k(x)."""
        B = np.ones((len(self.nodes_and_scales) + 1, len(x)))
        for k, (node, scale) in enumerate(self.nodes_and_scales):
            B[k + 1] = B[k] * (x - node) / scale
        return B.T

    def to_power_coefficients(self, c: Array) -> Array:
        """Return the coefficients of 1, x, x^2, ... in sum_k c_k b_k, by Horner's rule."""
        coefficients = c[-1:].copy()
        with np.errstate(all="ignore"):
            for c_k, (node, scale) in zip(c[-2::-1], reversed(self.nodes_and_scales), strict=True):
                coefficients = np.convolve(coefficients, [-node, 1]) / scale
                coefficients[0] += c_k
        checks.check_no_overflow("the weights", coefficients)
        return coefficients


def least_squares(X: Array, y: Array) -> Array:
    """Return the w that minimises |Xw - y|. X must have independent columns, the first all ones."""
    deviations, offset = utils.centre(y)  # a large offset would lose precision
    A, b = reduce_to_triangular(X, deviations)
    A, b = A[: X.shape[1]], b[: X.shape[1]]
    # Discard components at the level of y's rounding error, which a high degree would amplify.
    b = np.where(np.abs(b) < 2 * np.finfo(float).eps * np.linalg.norm(y), 0.0, b)
    w = np.asarray(np.linalg.solve(A, b), dtype=float)
    w[0] += offset
    return w


def compute_truncated_svd(X: Array, y: Array) -> tuple[Array, Array, Array]:
    """Return (s, V, U'y) of the SVD X = U S V', truncated to the numerical rank of X."""
    if len(X) > X.shape[1] and np.isfinite(gram := X.T @ X).all():
        # Diagonalising X'X = V S^2 V' is much faster, but squares the condition number.
        eigenvalues, V = np.linalg.eigh(gram)
        if eigenvalues[0] > max(1e-5 * eigenvalues[-1], 1e-250):
            Uty = y @ X @ V / np.sqrt(eigenvalues)
            if Uty @ Uty < (1 - 1e-6) * (y @ y):  # a near-exact fit needs full precision
                return np.sqrt(eigenvalues), V, Uty
    A, b = reduce_to_triangular(X, y)
    checks.check_no_overflow("the squares of the data", A * A, b)
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    rank, tolerance = len(s), max(X.shape) * np.finfo(float).eps
    if s[-1] <= tolerance * s[0]:  # dependent columns, or only very different scales
        scaled_s = np.linalg.svd(A / utils.largest_magnitude(A), compute_uv=False)
        rank = int(np.count_nonzero(scaled_s > tolerance * scaled_s[0]))
    return s[:rank], Vt[:rank].T, b @ U[:, :rank]
