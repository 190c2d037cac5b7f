"""The cross-validation that P1 and P2 share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

import utilities as utils
from MLCourse import checks, console
from MLCourse.checks import InputError
from utilities import Array, Rows

Folds = Iterable[tuple[Rows, Rows]]  # the training rows and the validation rows of each fold
FoldRiskFunction = Callable[[Array, Array, Array, Array], Sequence[Array]]


def cross_validate(compute_fold_risks: FoldRiskFunction, X: Array, y: Array, folds: Folds) -> Array:
    """Average `compute_fold_risks(Xtrain, ytrain, Xvalidation, yvalidation)` over `folds`.

    That function returns curves, such as training and validation risk, with one value for each
    candidate. The result has one row for each curve.
    """
    risk_sums, fold_count, validated_row_count = np.zeros(()), 0, 0
    progress = console.ProgressBar("Cross-validating", len(y))
    for train, validation in folds:
        fold_risks = compute_fold_risks(X[train], y[train], X[validation], y[validation])
        risk_sums = risk_sums + fold_risks
        fold_count += 1
        validated_row_count += len(validation)
        progress.update(validated_row_count)
    # One finite candidate in each curve is enough.
    checks.check_no_overflow("the risk", risk_sums.min(axis=-1))
    return zero_rounding_noise(risk_sums / fold_count, y)


def zero_rounding_noise(risks: Array, y: Array) -> Array:
    """Return `risks`, with 0 for any value so small that it is only rounding error."""
    # y itself is stored to 16 digits, and a fit follows its variation to about 12.
    return np.where(risks < 1e-29 * np.mean(y**2) + 1e-24 * y.var(), 0.0, risks)


def find_best_candidates(risks: Array, margin: float = 0.0) -> list[int]:
    """Return the indices of the risks within `margin` of the minimum, allowing for rounding."""
    return np.flatnonzero(risks <= risks.min() * (1 + 1e-14) + margin).tolist()


def warn_if_training_risk_rises(curves: Iterable[Mapping[int, float]], y: Array) -> None:
    """Print one note if the training risk increases with the degree in any of `curves`.

    Each curve maps degrees to training risks on the same rows.
    """
    for risks in curves:
        for lower, higher in pairwise(sorted(risks)):
            max_risk = risks[lower] * (1 + 1e-4) + 1e-12 * y.var() + 1e-24 * np.mean(y**2)
            if risks[higher] > max_risk:
                console.note(
                    f"Note: the training risk rises from degree {lower} to degree {higher}, which "
                    "that of least squares cannot. This is no overfitting: the fit of degree "
                    f"{higher} is not the least-squares one. `python check.py P1` tells "
                    "a wrong fit from one that only loses digits."
                )
                return


def compute_baseline_risks(y: Array, folds: Folds) -> tuple[float, float]:
    """Return the cross-validated risks of always predicting zero, and the training mean."""

    def compute_fold_risks(_: Array, ytrain: Array, __: Array, yvalidation: Array) -> list[Array]:
        risks = [
            utils.risk(np.full(len(yvalidation), constant), yvalidation)
            for constant in (0, ytrain.mean())
        ]
        return [np.array(risks)]

    zero_risk, mean_risk = cross_validate(compute_fold_risks, y, y, folds)[0]
    return zero_risk, mean_risk


def resolve_degrees(
    requested: Sequence[int] | None,
    default: Sequence[int],
    training_sets: Iterable[Array],
    flag: str,
) -> list[int]:
    """Return the polynomial degrees to fit. Every training set must determine all of them.

    A `requested` degree that is too high raises an InputError that names `flag`. If no degrees
    are requested, those in `default` are capped at the highest possible degree.
    """
    counts = [(len(np.unique(x)), len(x)) for x in training_sets]
    min_distinct_count = min(distinct_count for distinct_count, _ in counts)
    max_row_count = max(row_count for _, row_count in counts)
    max_degree = min_distinct_count - 1
    degrees = list(requested or dict.fromkeys(min(degree, max_degree) for degree in default))
    if not requested and degrees != list(default):
        console.note(
            f"Note: {flag} is shortened to {' '.join(map(str, degrees))}, the highest degree "
            f"that {min_distinct_count} distinct training values of x determine."
        )
    try:
        checks.check_polynomial_degree(max(degrees), min_distinct_count, max_row_count)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    return degrees
