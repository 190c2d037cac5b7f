"""The grader's reference formulas for P1 and P2."""

from functools import cache
from typing import Any

import numpy as np

from grading.checker.checks.homework import polynomial, ridge
from utilities import Array

# The arguments after `seed` of every call that the checks make to `compute_reference`
REFERENCE_KEYS: list[tuple[Any, ...]] = [("polynomial", degree) for degree in polynomial.DEGREES]
REFERENCE_KEYS += [
    ("ridge", case_index, intercept_mode)
    for case_index in ridge.CASE_INDICES
    for intercept_mode in ridge.INTERCEPT_MODES
]


@cache
def compute_reference(seed: int, model_name: str, *arguments: Any) -> Array:
    """Return the expected result for `(model_name, *arguments)`, one of `REFERENCE_KEYS`."""
    if model_name == "ridge":
        return _compute_ridge_path(seed, *arguments)
    return _compute_polynomial_predictions(seed, *arguments)


def _compute_polynomial_predictions(seed: int, degree: int) -> Array:
    fitted_polynomial = np.polynomial.Legendre.fit(*polynomial.generate_training_data(seed), degree)
    return fitted_polynomial(polynomial.get_prediction_points(seed))


def _compute_ridge_path(seed: int, case_index: int, intercept_mode: str) -> Array:
    """Return the ridge weights, one column per lambda, with the intercept in the last row."""
    X, y = ridge.generate_training_data(seed, case_index)
    X = np.column_stack([X, np.full(len(y), intercept_mode != "none")])
    penalty_mask = np.append(np.ones(X.shape[1] - 1), intercept_mode == "penalised")
    gram_matrices = (X.T @ X + lambda_ * np.diag(penalty_mask) for lambda_ in ridge.LAMBDAS)
    return np.transpose([np.linalg.pinv(gram_matrix) @ X.T @ y for gram_matrix in gram_matrices])
