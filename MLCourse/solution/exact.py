"""The exact minimisers of the SGD learners' losses, computed by library solvers (--exact)."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
lazy from scipy.optimize import linprog, minimize

import utilities as utils
from MLCourse import linalg
from MLCourse.checks import InputError
from MLCourse.datatypes import NoResultError, Scaler
from utilities import Array

TermExpander = Callable[[Array, int], Array]  # maps (X, degree) to the polynomial terms of X


class SeparableClassesError(NoResultError):
    """A hyperplane separates the classes, so the logistic loss decreases as the weights grow."""

    reason = "no minimiser, the training classes are separable"


def solve_least_squares(X: Array, y: Array) -> Array:
    """Return the w that minimises |Xw - y|; with more columns than rows, that of minimum norm."""
    # Scale the columns, so that the solver does not discard a small one as rounding noise.
    column_scales = utils.largest_magnitude(X) if len(X) > X.shape[1] else 1.0
    w: Array = np.linalg.lstsq(X / column_scales, y, rcond=None)[0] / column_scales
    return w


def minimise_logistic_loss(X: Array, y: Array) -> Array:
    """Return the w that minimises the mean logistic loss, or raise SeparableClassesError."""
    # Solve for v in w = T v, where the columns of X T are independent and have equal norms.
    n, column_scales = len(y), utils.largest_magnitude(X)
    R, _ = linalg.reduce_to_triangular(X, y)
    _, s, Vt = np.linalg.svd(R / column_scales, full_matrices=False)
    is_nonzero = s > s[0] * max(X.shape) * np.finfo(float).eps
    if is_nonzero.sum() == n:  # a matrix of rank n can fit any n labels
        raise SeparableClassesError
    T = Vt[is_nonzero].T / s[is_nonzero] / column_scales[:, None] * np.sqrt(n)
    M = X @ T
    M *= (2 * y - 1)[:, None]  # M v is the vector of margins

    def compute_loss(v: Array) -> float:
        margins = M @ v
        if margins.min() > 0:
            raise SeparableClassesError
        return float(utils.logistic_loss(margins, np.ones(n)).mean())

    def compute_gradient(v: Array) -> Array:
        return np.asarray(-utils.sigmoid(-(M @ v)) @ M / n)

    def compute_hessian(v: Array) -> Array:
        weighted_rows = M * np.sqrt(utils.dsigmoid(M @ v) / n)[:, None]
        return np.asarray(weighted_rows.T @ weighted_rows)

    v = np.zeros(M.shape[1])
    options: Any = {"gtol": 1e-10, "maxiter": 500, "max_trust_radius": 1e12}
    v = minimize(
        compute_loss,
        v,
        jac=compute_gradient,
        hess=compute_hessian,
        method="trust-exact",
        options=options,
    ).x

    # At distance t along any ray, the curvature has decayed by at most e^(-max_row_norm t). If it
    # is large enough to cancel the remaining gradient, the loss increases again, so a minimiser
    # exists and the linear program is unnecessary.
    gradient_norm = np.linalg.norm(compute_gradient(v))
    max_row_norm = np.sqrt(np.einsum("ij,ij->i", M, M).max())
    min_curvature = np.linalg.eigvalsh(compute_hessian(v))[0]
    if min_curvature < 2 * gradient_norm * max_row_norm + 1e-12 and _is_separable(M):
        raise SeparableClassesError
    if gradient_norm > 1e-6:
        raise InputError("the exact logistic solver did not converge: try --scaling standard")
    return np.asarray(T @ v)


def _is_separable(M: Array) -> bool:
    """Return True if some v makes every margin in M v non-negative, and at least one positive."""
    solution = linprog(
        -M.sum(axis=0), A_ub=-M, b_ub=np.zeros(len(M)), bounds=(-1, 1), method="highs"
    )
    return solution.fun is not None and solution.fun < -1e-4


class ExactLearner:
    """An exact solver with the learners' interface. `training_scores` is x.w per training row."""

    def __init__(
        self, expand_terms: TermExpander, degree: int, classify: bool, params: object = None
    ) -> None:
        self.expand_terms = expand_terms
        self.params, self.classify = {"degree": degree}, classify

    def learn(self, X: Array, y: Array) -> None:
        # The powers of a feature whose mean is far from 0 are nearly collinear, so centre it.
        centred, means = utils.centre(X)
        means[-1] = 0  # do not shift the ones column
        self.scaler = Scaler(means, utils.largest_magnitude(centred))
        terms = self._compute_terms(X)
        solve = minimise_logistic_loss if self.classify else solve_least_squares
        self.coefficients = solve(terms, y.ravel())
        self.training_scores = terms @ self.coefficients

    def _compute_terms(self, X: Array) -> Array:
        return self.expand_terms(self.scaler.transform(X), self.params["degree"])

    def predict(self, X: Array) -> Array:
        z = self._compute_terms(X) @ self.coefficients
        return utils.threshold_probs(utils.sigmoid(z)) if self.classify else z

    @property
    def weights(self) -> Array:
        """The coefficients of the terms of the unscaled X, as in the other learners' `weights`."""
        shift, scale = self.scaler.shift, self.scaler.scale
        ones_index = len(shift) - 1
        terms = list(combinations_with_replacement(range(ones_index + 1), self.params["degree"]))
        weights = dict.fromkeys(terms, 0.0)
        for term, coefficient in zip(terms, self.coefficients, strict=True):
            # Expand the product of the binomials x_j / scale_j - shift_j / scale_j.
            binomials = [[(j, 1 / scale[j]), (ones_index, -shift[j] / scale[j])] for j in term]
            for monomial in product(*binomials):
                columns, factors = zip(*monomial, strict=True)
                weights[tuple(sorted(columns))] += coefficient * math.prod(factors)
        return np.array(list(weights.values()))


def build_exact_learners(expand_terms: TermExpander, args: argparse.Namespace) -> dict[str, Any]:
    """Return (constructor, params) of the linear and the polynomial ExactLearner, by name."""
    classify, degree = args.classify, args.degree
    names = ("Logistic", "Polynomial Logistic") if classify else ("Linear", "Polynomial")
    return {
        f"{names[0]} Regression Exact": (partial(ExactLearner, expand_terms, 1, classify), {}),
        f"{names[1]} Regression Exact": (partial(ExactLearner, expand_terms, degree, classify), {}),
    }
