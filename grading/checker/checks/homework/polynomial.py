"""Checks P1.

`get_reference("polynomial", degree)` returns the expected predictions at `get_prediction_points`.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import utilities as utils
from utilities import Array

from ...process import StudentCodeError, SubmissionProcess
from ..findings import Findings, Mistake, NoAttemptError, format_distinct_numbers
from ..training_cases import is_close

CLASS_NAME = "LeastSquaresPolynomial"
DEGREES = range(9)  # those that have a reference fit
REQUESTED_DEGREES = (3, 5)
INTERPOLATION_POINTS = np.linspace(-1, 2.5, 15)
EXTRAPOLATION_POINTS = np.array([-2.6, -2.2, 3.3, 3.7])
# Takes the degree, the training x and y, and the points to predict at. Returns the predictions.
FitPredictFunction = Callable[[int, Array, Array, Array], Array]

make_mistake = partial(
    Mistake, id_suffix="P1", functions=(f"{CLASS_NAME}.learn", f"{CLASS_NAME}.predict")
)
DEGREE_OFF_BY_ONE = make_mistake(
    "degree_off_by_one", "asked for degree {}, it fits a polynomial of degree {}"
)
NO_CONSTANT = make_mistake(
    "no_constant",
    "your polynomial has no constant term of its own: if every y is raised by 10, the "
    "predictions do not all rise by 10",
)
WRONG_EXTRAPOLATION = make_mistake(
    "outside_range", "it goes wrong outside the range of the training values: {}"
)
OTHER_FIT = make_mistake("other_fit", "{}")


def generate_training_data(seed: int) -> tuple[Array, Array]:
    """Return x and y for 120 noisy points on a curve. The range of x is exactly [-2, 3]."""
    rng = np.random.RandomState([seed, 5])
    x = np.append(rng.uniform(-2, 3, 118), [-2, 3])
    return x, 4 + 3 * np.sin(1.7 * x + 0.4) + np.abs(x) + rng.randn(len(x))


def get_prediction_points(seed: int) -> Array:
    """Return the training x, followed by the interpolation and the extrapolation points."""
    x, _ = generate_training_data(seed)
    return np.concatenate([x, INTERPOLATION_POINTS, EXTRAPOLATION_POINTS])


def check_polynomial_fit(
    process: SubmissionProcess, seed: int, get_reference: Callable[..., Array]
) -> Findings:
    """Check the predictions at the training points, at new points, and at degree 0."""

    def fit_predict(degree: int, x: Array, y: Array, points: Array) -> Array:
        learn_request = "learn", CLASS_NAME, {"degree": degree}, x, y, seed, None
        _, predictions = process.send_requests(learn_request, ("predict", points, None))
        return np.array(predictions)

    [is_empty] = process.send_requests(("is_learn_empty", CLASS_NAME))
    if is_empty:
        raise NoAttemptError(f"{CLASS_NAME}.learn is empty")
    x, y = generate_training_data(seed)
    if is_close(fit_predict(5, x, y, x), fit_predict(5, x, y[::-1], x), 1e-9):
        raise NoAttemptError(
            "it fits no curve: its predictions stay the same when the values of y are given to "
            f"other values of x. Look at {CLASS_NAME}.learn"
        )
    references = {degree: get_reference("polynomial", degree) for degree in DEGREES}
    training_references = {degree: values[: len(x)] for degree, values in references.items()}
    mistakes = _check_training_points(fit_predict, x, y, training_references)
    # After a mistake the learner has another polynomial, to which the reference does not apply.
    mistakes = mistakes or _check_new_points(fit_predict, x, y, references[5][len(x) :])
    if mistakes:
        return Findings(mistakes)
    return Findings(
        _check_degree_zero(fit_predict, x, y),
        allowed_variants=_describe_precision_loss(fit_predict),
    )


def _check_training_points(
    fit_predict: FitPredictFunction, x: Array, y: Array, expected: dict[int, Array]
) -> list[Mistake]:
    """Check the predictions at the training points. `expected` has the correct ones, by degree."""

    def find_matching_degree(predictions: Array) -> int | None:
        return next(
            (degree for degree in expected if is_close(expected[degree], predictions, 1e-4)), None
        )

    actual = {degree: fit_predict(degree, x, y, x) for degree in REQUESTED_DEGREES}
    fitted_degrees = [find_matching_degree(actual[degree]) for degree in REQUESTED_DEGREES]
    mistakes = []
    if None in fitted_degrees and _is_least_squares_without_constant(fit_predict, x, y):
        mistakes = [NO_CONSTANT]
        fitted_degrees = [
            _measure_degree(fit_predict, degree, x, y) for degree in REQUESTED_DEGREES
        ]
    if fitted_degrees == list(REQUESTED_DEGREES):
        return mistakes
    for offset in -1, 1:
        if fitted_degrees == [degree + offset for degree in REQUESTED_DEGREES]:
            mistake = DEGREE_OFF_BY_ONE.format_message(REQUESTED_DEGREES[-1], fitted_degrees[-1])
            return [*mistakes, mistake]
    if None not in fitted_degrees and not mistakes:
        description = (
            f"asked for degrees {REQUESTED_DEGREES[0]} and {REQUESTED_DEGREES[1]}, it fits "
            f"{fitted_degrees[0]} and {fitted_degrees[1]}"
        )
        return [OTHER_FIT.format_message(description)]
    failing_degree = next(
        degree
        for degree in REQUESTED_DEGREES
        if not is_close(expected[degree], actual[degree], 1e-4)
    )
    actual_text, expected_text = format_distinct_numbers(
        utils.risk(actual[failing_degree], y), utils.risk(expected[failing_degree], y)
    )
    description = _describe_straight_line_failure(fit_predict) or (
        f"on a test problem its training risk at degree {failing_degree} is {actual_text}, but "
        f"least squares has {expected_text}"
    )
    return [OTHER_FIT.format_message(description)]


def _is_least_squares_without_constant(fit_predict: FitPredictFunction, x: Array, y: Array) -> bool:
    """Return True if the fit is an orthogonal projection that does not follow a shift of y.

    Any least-squares fit reproduces its own predictions, and its residuals are orthogonal to them.
    """
    predictions = fit_predict(5, x, y, x)
    is_idempotent = is_close(predictions, fit_predict(5, x, predictions, x), 1e-4)
    is_projection = is_idempotent and abs((y - predictions) @ predictions) < 1e-4 * (y @ y)
    return is_projection and not is_close(predictions + 10, fit_predict(5, x, y + 10, x), 1e-3)


def _measure_degree(
    fit_predict: FitPredictFunction, requested_degree: int, x: Array, y: Array
) -> int | None:
    """Return the degree of the fitted polynomial, or None if it is not in DEGREES.

    On evenly spaced points, the differences of order d + 1 vanish for a polynomial of degree d.
    """
    grid = np.linspace(x.min(), x.max(), 11)
    predictions = fit_predict(requested_degree, x, y, grid)
    for degree in DEGREES:
        if np.abs(np.diff(predictions, degree + 1)).max() < 1e-7 * np.ptp(predictions):
            return degree
    return None


def _describe_straight_line_failure(fit_predict: FitPredictFunction) -> str:
    """Describe a failure to fit a straight line, which is easy to verify, or return ""."""
    x = np.arange(10.0)
    y = 2 * x + 1
    with suppress(StudentCodeError):
        actual = fit_predict(2, x, y, x)
        if not is_close(y, actual, 1e-3):
            index = int(np.abs(actual - y).argmax())
            return (
                "given the points x = 0, 1, ..., 9 on the line y = 2x + 1, and degree 2, it "
                f"predicts {actual[index]:.4g} at x = {index}, where {2 * index + 1} is right"
            )
    return ""


def _check_new_points(
    fit_predict: FitPredictFunction, x: Array, y: Array, expected: Array
) -> list[Mistake]:
    """Check the degree-5 predictions at the interpolation points, then the extrapolation points.

    The scripts predict for test rows, and some of those lie outside the training range.
    """
    expected_interpolated, expected_extrapolated = np.split(expected, [len(INTERPOLATION_POINTS)])
    actual = fit_predict(5, x, y, INTERPOLATION_POINTS)
    if description := _describe_mismatch(INTERPOLATION_POINTS, actual, expected_interpolated):
        return [
            OTHER_FIT.format_message(
                f"it is right for the training values of x, but not for new ones: {description}"
            )
        ]
    try:
        actual = fit_predict(5, x, y, EXTRAPOLATION_POINTS)
        description = _describe_mismatch(EXTRAPOLATION_POINTS, actual, expected_extrapolated)
    except StudentCodeError as error:
        description = f"it fails with {error}"
    return [WRONG_EXTRAPOLATION.format_message(description)] if description else []


def _describe_mismatch(points: Array, actual: Array, expected: Array) -> str:
    """Describe the largest prediction error at `points`. Return "" if it is within tolerance."""
    if is_close(expected, actual, 1e-3):
        return ""
    index = np.abs(actual - expected).argmax()
    actual_text, expected_text = format_distinct_numbers(actual[index], expected[index])
    return (
        f"at x = {points[index]:g} it predicts {actual_text}, where the fit gives {expected_text}"
    )


def _check_degree_zero(fit_predict: FitPredictFunction, x: Array, y: Array) -> list[Mistake]:
    """Check that the fit of degree 0 predicts the mean of `y`."""
    try:
        predicts_mean = is_close(np.full(len(x), y.mean()), fit_predict(0, x, y, x), 1e-4)
    except StudentCodeError as error:
        description = f"at degree 0, which the script asks for, it fails with {error}"
        return [OTHER_FIT.format_message(description)]
    if predicts_mean:
        return []
    return [OTHER_FIT.format_message("at degree 0 it should predict the mean of y")]


def _describe_precision_loss(fit_predict: FitPredictFunction) -> list[str]:
    """Return an allowed variant if degree 30 fails, or fits worse than degree 10.

    In exact arithmetic, a higher degree never has a higher training risk.
    """
    x: Any = np.linspace(0, 100, 200)
    y = np.sin(x / 9) + 0.1 * np.cos(x**2)
    with suppress(StudentCodeError):
        if utils.risk(fit_predict(30, x, y, x), y) <= utils.risk(fit_predict(10, x, y, x), y):
            return []
    return ["it loses digits at degree 30, as raw powers of x do"]
