"""Checks P2.

A path is a matrix with a column for each of LAMBDAS. Its rows are those of W, followed by b.
`get_reference("ridge", case_index, intercept_mode)` returns the expected path.

Any factor that the student's code applies to the penalty is measured first, and then cancelled by
dividing the requested lambdas by it. So the same expected path serves for any factor.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from utilities import Array

from ...process import NotWrittenError, StudentCodeError, SubmissionProcess
from ..findings import Findings, Mistake, NoAttemptError, format_distinct_numbers
from ..training_cases import is_close

LAMBDAS = np.array([0, 1e-5, 0.5, 7, 300])
CASE_INDICES = (0, 1)
INTERCEPT_MODES = ("none", "free", "penalised")
# Takes the case index, the penalty factor to cancel, and `intercept`. Returns the student's path.
RidgePathFunction = Callable[[int, float, bool], Array]

make_mistake = partial(Mistake, id_suffix="P2", functions=("ridge_path",))
PENALTY_SCALED = make_mistake(
    "penalty_scaled", "your weights are those that {} times lambda should give"
)
PENALTY_UNUSED = make_mistake("penalty_unused", "your weights are the same for every lambda")
INTERCEPT_PENALISED = make_mistake(
    "intercept_penalised", "the constant b shrinks with the weights, but must not be penalised"
)
INTERCEPT_IGNORED = make_mistake("intercept_ignored", "with `intercept` {}")
WEIGHTS_TRANSPOSED = make_mistake(
    "result_form", "W has a row for each lambda, but must have a column for each"
)
OTHER_FIT = make_mistake("other_fit", "{}")


def generate_training_data(seed: int, case_index: int) -> tuple[Array, Array]:
    """Return X and y with nonzero means. Each `case_index` has its own shape."""
    rng = np.random.RandomState([seed, 6, case_index])
    X = np.add(rng.randn(110 + 30 * case_index, 3 + case_index), 1)
    return X, X.dot(rng.uniform(1, 2, X.shape[1])) + rng.randn(len(X)) + 5


def check_ridge_path(
    process: SubmissionProcess, seed: int, get_reference: Callable[..., Array]
) -> Findings:
    """Check the layout of the result, the scale of the penalty, and the intercept."""

    def request_path(
        X: Array, y: Array, penalty_factor: float, intercept: bool
    ) -> tuple[Array, bool]:
        """Return the student's path, and whether their W was transposed."""
        [(rows, is_transposed)] = process.send_requests(
            ("compute_ridge_path", X, y, LAMBDAS / penalty_factor, intercept)
        )
        return np.array(rows), is_transposed

    def compute_path(case_index: int, penalty_factor: float, intercept: bool) -> Array:
        X, y = generate_training_data(seed, case_index)
        return request_path(X, y, penalty_factor, intercept)[0]

    X, y = generate_training_data(seed, 0)
    path, is_transposed = request_path(X, y, 1, intercept=False)
    reversed_targets_path, _ = request_path(X, y[::-1], 1, intercept=False)
    if np.allclose(path, reversed_targets_path):
        raise NoAttemptError("ridge_path gives the same weights when the targets go to other rows")
    mistakes = [WEIGHTS_TRANSPOSED] if is_transposed else []
    if is_close(path[:, 0], path[:, -1], 1e-9):
        return Findings([*mistakes, PENALTY_UNUSED])

    always_fits_intercept = path[-1].any()
    for intercept_mode in ("free", "penalised") if always_fits_intercept else ("none",):
        expected_paths = [get_reference("ridge", index, intercept_mode) for index in CASE_INDICES]
        if penalty_factors := _measure_penalty_factors(compute_path, expected_paths):
            break
    else:
        description = _describe_mismatch(path, get_reference("ridge", 0, "none"))
        return Findings([*mistakes, OTHER_FIT.format_message(description)])
    if penalty_factors != [1, 1]:
        mistakes.append(
            PENALTY_SCALED.format_message(_format_penalty_factors(penalty_factors, seed))
        )
    if always_fits_intercept:
        mistakes.append(INTERCEPT_IGNORED.format_message("False, b must be 0, but yours is not"))
    mistakes += _check_intercept(
        compute_path, penalty_factors[0], partial(get_reference, "ridge", 0)
    )
    return Findings(mistakes)


def _measure_penalty_factors(
    compute_path: RidgePathFunction, expected_paths: list[Array]
) -> list[float]:
    """Return the factor on lambda that reproduces the student's path, for each case.

    Return an empty list if any case has no such factor.
    """
    if all(
        is_close(expected_paths[case_index], compute_path(case_index, 1, False), 1e-4)
        for case_index in CASE_INDICES
    ):
        return [1, 1]
    factors = []
    for case_index in CASE_INDICES:
        # Near a lambda of 0, the change in the weights is proportional to the penalty.
        expected_path = expected_paths[case_index]
        actual_change = np.diff(compute_path(case_index, 1, False)[:, :2]).ravel()
        expected_change = np.diff(expected_path[:, :2]).ravel()
        factor = float(actual_change @ expected_change / (expected_change @ expected_change))
        if not 1e-4 < factor < 1e4:
            return []
        if not is_close(expected_path, compute_path(case_index, factor, False), 1e-3):
            return []
        factors.append(factor)
    return factors


def _format_penalty_factors(factors: list[float], seed: int) -> str:
    """Format the cases' `factors` as one number, or as a multiple of N or of 1/N, if possible."""
    row_counts = np.array([len(generate_training_data(seed, index)[1]) for index in CASE_INDICES])
    for unit_suffix, unit_values in ("", 1), (" N", row_counts), ("/N", 1 / row_counts):
        multiples = np.divide(factors, unit_values)
        if is_close(multiples[0], multiples[1], 1e-2):
            return f"{multiples[0]:.3g}{unit_suffix}".removeprefix("1 ")
    return f"{factors[0]:.3g}, and on another problem {factors[1]:.3g},"


def _check_intercept(
    compute_path: RidgePathFunction,
    penalty_factor: float,
    get_expected_path: Callable[[str], Array],
) -> list[Mistake]:
    """Check case 0 with `intercept` True. `get_expected_path` takes one of INTERCEPT_MODES."""
    try:
        actual = compute_path(0, penalty_factor, True)
    except NotWrittenError:
        return [INTERCEPT_IGNORED.format_message("True, it is not written")]
    except StudentCodeError as error:
        return [INTERCEPT_IGNORED.format_message(f"True, it fails with {error}")]
    if is_close(get_expected_path("free"), actual, 1e-3):
        return []
    if is_close(get_expected_path("penalised"), actual, 1e-3):
        return [INTERCEPT_PENALISED]
    if is_close(get_expected_path("none"), actual, 1e-3):
        return [INTERCEPT_IGNORED.format_message("True, it must fit a constant b, but yours is 0")]
    description = _describe_mismatch(actual, get_expected_path("free"))
    return [OTHER_FIT.format_message(f"with `intercept` True, {description}")]


def _describe_mismatch(actual: Array, expected: Array) -> str:
    """Describe the largest difference between two paths, at a lambda where they differ."""
    column = next(
        index
        for index in range(len(LAMBDAS))
        if not is_close(expected[:, index], actual[:, index], 1e-4)
    )
    matches_at_zero = column > 0
    if matches_at_zero:
        column = max(column, 3)  # a small positive lambda shows little difference
    row = int(np.abs(actual[:, column] - expected[:, column]).argmax())
    parameter_name = "b" if row == len(expected) - 1 else f"weight number {row + 1}"
    actual_text, expected_text = format_distinct_numbers(actual[row, column], expected[row, column])
    description = (
        f"on a test problem with lambda {LAMBDAS[column]:g}, your {parameter_name} is "
        f"{actual_text}, where ridge regression has {expected_text}"
    )
    return f"{description}. With a lambda of 0 it is right" if matches_at_zero else description
