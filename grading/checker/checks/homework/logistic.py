"""Checks P4. Each property is measured against the student's own run, so no mistake hides another.

The expected gradient is a finite difference of the supplied cost, so this file has no formula.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import utilities as utils
from utilities import Array

from ...process import EvaluationError, NotWrittenError, StudentCodeError, SubmissionProcess
from ..findings import Findings, Mistake, NoAttemptError, format_distinct_numbers
from ..learner_proxy import LoopLimit
from ..training_cases import is_close

CLASS_NAME = "BatchLogisticRegression"
DEFAULT_ALPHA, SMALL_ALPHA = 0.5, 0.001
MAX_ITERATIONS = 30
DEFAULT_INITIAL_WEIGHTS, ALTERNATIVE_INITIAL_WEIGHTS = (0.2, -0.3, 0.1), (-0.1, 0.2, 0.3)

make_mistake = partial(Mistake, id_suffix="P4", functions=(f"{CLASS_NAME}.learn",))
INITIAL_WEIGHTS_IGNORED = make_mistake(
    "descent_start", "your run is the same whatever initial weights it is given"
)
ALPHA_IGNORED = make_mistake("descent_factor", "your steps are the same whatever `alpha` is given")
STEP_SIGN_FLIPPED = make_mistake(
    "descent_sign", "each step goes along the gradient, not against it, so the cost rises"
)
GRADIENT_SUMMED = make_mistake(
    "descent_summed", "each step is N times too large, as when the gradient is summed, not averaged"
)
STEP_SCALED = make_mistake("descent_factor", "each step is {:.3g} times alpha times the gradient")
WRONG_ITERATION_COUNT = make_mistake(
    "iteration_count", "asked for {} iterations, your loop made {} updates"
)
OTHER_UPDATE = make_mistake("other_fit", "{}")
COST_SCALED = make_mistake("cost_scaled", "each of your costs is {} times the mean logistic loss")
COST_RECORDED_LATE = make_mistake(
    "recorded_late", "each cost is measured after its update, but belongs before it"
)
OTHER_COST = make_mistake("other_cost", "{}")
WRONG_ERROR_RATES = make_mistake("error_share", "{}")
WRONG_STOPPING_RULE = make_mistake("stopping_rule", "on a test problem {}")
STOP_OFF_BY_ONE = make_mistake(WRONG_ITERATION_COUNT.mistake_id, "on a test problem {}")
WRONG_RESULT_ATTRIBUTE = make_mistake("result_form", "{}")
OTHER_PREDICT = make_mistake(
    "other_predict",
    "for a row whose x.w is {:.3g}, {} gives {}, but should give {}",
    functions=(f"{CLASS_NAME}.predict_proba",),
)


class DescentResult(NamedTuple):
    """The learner's attributes after `learn`, as arrays. An invalid one is an error message."""

    weights: Any
    costs: Any
    errors: Any
    stopped_on_tolerance: Any


# Trains a new learner. The arguments are alpha, the iteration count and, optionally, the tolerance.
TrainFunction = Callable[..., DescentResult]
FixedAlphaTrainFunction = Callable[..., DescentResult]  # the same, with alpha already bound


class DescentCase(NamedTuple):
    """The training data of the checks."""

    X: Array
    y: Array

    def compute_cost_and_error(self, w: Array) -> tuple[float, float]:
        [cost], [error] = utils.costs_and_errors(self.X, self.y, [w])
        return cost, error

    def estimate_gradient(self, w: Array) -> Array:
        """Return the gradient of the cost at `w`, by central differences."""
        perturbations = 1e-5 * np.eye(len(w))
        perturbed_weights = [*(w + perturbations), *(w - perturbations)]
        costs = utils.costs_and_errors(self.X, self.y, perturbed_weights)[0]
        return (costs[: len(w)] - costs[len(w) :]) / 2e-5


def check_gradient_descent(process: SubmissionProcess, seed: int) -> Findings:
    """Check the initial weights, the update, the history, the stopping rule and the predictions."""
    rng = np.random.RandomState([seed, 7])
    X = np.column_stack([np.ones(120), rng.randn(120, 2)])
    case = DescentCase(X, 1.0 * (X @ [0.3, 2, -1] + 1.5 * rng.randn(120) > 0))

    def train(
        alpha: float,
        iteration_count: int,
        tolerance: float = 0.0,
        initial_weights: Any = DEFAULT_INITIAL_WEIGHTS,
        y: Any = case.y,
    ) -> DescentResult:
        params = {
            "alpha": alpha,
            "tolerance": tolerance,
            "initial_weights": np.array(initial_weights),
        }
        attributes = _run_descent(process, params, iteration_count, DescentCase(X, y), seed)
        return DescentResult(
            *(value if isinstance(value, str) else np.array(value) for value in attributes)
        )

    [is_empty] = process.send_requests(("is_learn_empty", CLASS_NAME))
    if is_empty:
        raise NoAttemptError(f"{CLASS_NAME}.learn is empty")
    if is_close(train(SMALL_ALPHA, 3).weights, train(SMALL_ALPHA, 3, y=1 - case.y).weights, 1e-12):
        raise NoAttemptError(f"its weights do not depend on the labels. Look at {CLASS_NAME}.learn")

    initial_weights, initial_weight_mistakes = _check_initial_weights(train)
    alpha, trajectory, update_mistakes = _check_update(train, case, initial_weights)
    mistakes = initial_weight_mistakes + update_mistakes
    train_with_alpha = cache(partial(train, alpha))
    full_run = train_with_alpha(MAX_ITERATIONS)
    if not isinstance(full_run.costs, str) and len(full_run.costs) > MAX_ITERATIONS + 2:
        # These costs are not all from this run, so the history cannot be checked.
        mistakes.append(_describe_excess_costs(MAX_ITERATIONS, full_run.costs))
    else:
        is_recorded_late, history_mistakes = _check_costs_and_errors(full_run, trajectory, case)
        mistakes += history_mistakes
        if all(mistake.mistake_id != WRONG_STOPPING_RULE.mistake_id for mistake in mistakes):
            mistakes += _check_stopping_rule(train_with_alpha, trajectory, case, is_recorded_late)
    mistakes += _check_result_attributes(process, full_run)
    latest_weights = train(SMALL_ALPHA, 3).weights
    return Findings(mistakes + _check_predictions(process, X, latest_weights))


def _run_descent(
    process: SubmissionProcess,
    params: dict[str, Any],
    iteration_count: int,
    case: DescentCase,
    seed: int,
) -> list[Any]:
    """Train for `iteration_count` iterations. Return the values for a DescentResult."""

    def send_learn_request(requested_iterations: int, loop_limit: LoopLimit = None) -> list[Any]:
        """Return the iteration count of each loop, and the learner's attributes."""
        all_params = params | {"iterations": requested_iterations}
        learn_request = "learn", CLASS_NAME, all_params, case.X, case.y, seed, loop_limit
        return process.send_requests(learn_request, ("get_descent_results", case.X))

    try:
        return send_learn_request(iteration_count)[1]
    except StudentCodeError:
        if iteration_count >= MAX_ITERATIONS:
            raise
    # Code that prints its progress every `iterations // 10` iterations fails with a small count.
    # So request more, and limit the loop whose count is closest to the request.
    loop_counts, _ = send_learn_request(MAX_ITERATIONS)
    main_loop_id = min(
        loop_counts, key=lambda loop_id: abs(loop_counts[loop_id] - MAX_ITERATIONS), default=""
    )
    count_offset = loop_counts.get(main_loop_id, 0) - MAX_ITERATIONS
    loop_limit = main_loop_id, max(0, iteration_count + count_offset)
    return send_learn_request(MAX_ITERATIONS, loop_limit)[1]


# The initial weights and the update


def _ignores_alpha(train: TrainFunction) -> bool:
    return is_close(train(SMALL_ALPHA, 3).weights, train(2 * SMALL_ALPHA, 3).weights, 1e-12)


def _check_initial_weights(train: TrainFunction) -> tuple[Array, list[Mistake]]:
    """Return the actual initial weights, and a mistake if `initial_weights` is ignored."""
    default_run = train(SMALL_ALPHA, 3)
    alternative_run = train(SMALL_ALPHA, 3, initial_weights=ALTERNATIVE_INITIAL_WEIGHTS)
    if not is_close(default_run.weights, alternative_run.weights, 1e-12):
        return np.array(DEFAULT_INITIAL_WEIGHTS), []
    if _ignores_alpha(train):
        return np.zeros(3), [INITIAL_WEIGHTS_IGNORED]
    # A negligible step leaves the weights at their initial values.
    return train(1e-12, 1).weights.round(9), [INITIAL_WEIGHTS_IGNORED]


def _check_update(
    train: TrainFunction, case: DescentCase, initial_weights: Array
) -> tuple[float, list[Array], list[Mistake]]:
    """Check the direction, the size and the number of the steps.

    Return the alpha that makes the learner's step size DEFAULT_ALPHA, the trajectory of its
    weights under that alpha, and the mistakes.
    """
    step_size = _measure_step_size(partial(train, SMALL_ALPHA), case)
    ignores_alpha = _ignores_alpha(train)
    mistakes = [ALPHA_IGNORED] if ignores_alpha else []
    step_factor = 1.0
    if step_size is not None:
        step_factor = np.sign(step_size) if ignores_alpha else step_size / SMALL_ALPHA
    alpha = DEFAULT_ALPHA / abs(step_factor)
    trajectory = []
    if step_size is not None:
        effective_step_size = step_size if ignores_alpha else alpha * step_factor
        trajectory = _compute_trajectory(case, initial_weights, effective_step_size)
    short_count = _find_update_count(trajectory, train(alpha, 3).weights)
    long_count = _find_update_count(trajectory, train(alpha, MAX_ITERATIONS).weights)
    if short_count is None or long_count is None:
        trajectory = [initial_weights, *(train(alpha, count).weights for count in range(1, 12))]
        description = _describe_first_deviation(train, case, initial_weights)
        return alpha, trajectory, [*mistakes, OTHER_UPDATE.format_message(description)]
    mistakes += _check_step_factor(step_factor, len(case.y))
    mistakes += _check_update_counts(short_count, long_count)
    return alpha, trajectory, mistakes


def _measure_step_size(train: FixedAlphaTrainFunction, case: DescentCase) -> float | None:
    """Return the multiple of the gradient that one iteration subtracts from the weights.

    Return None if no step is observed, or if the step is not parallel to the gradient.
    """
    for iteration_count in 1, 2:
        with suppress(StudentCodeError):
            weights_before = train(iteration_count).weights
            weights_after = train(iteration_count + 1).weights
            if (weights_before != weights_after).any():
                step = weights_before - weights_after
                gradient = case.estimate_gradient(weights_before)
                step_size = float(step @ gradient / (gradient @ gradient))
                return step_size if is_close(step, step_size * gradient, 1e-3) else None
    return None


def _compute_trajectory(case: DescentCase, initial_weights: Array, step_size: Any) -> list[Array]:
    """Return the expected weights after each of 0 to MAX_ITERATIONS + 1 updates."""
    trajectory = [initial_weights]
    for _ in range(MAX_ITERATIONS + 1):
        trajectory.append(trajectory[-1] - step_size * case.estimate_gradient(trajectory[-1]))
    return trajectory


def _find_update_count(trajectory: list[Array], w: Array) -> int | None:
    """Return the number of updates after which `trajectory` reaches `w`, or None."""
    return next(
        (count for count, weights in enumerate(trajectory) if is_close(weights, w, 1e-3)), None
    )


def _check_step_factor(step_factor: float, row_count: int) -> list[Mistake]:
    """Return the mistakes that explain steps of `step_factor` times the expected ones."""
    mistakes = [STEP_SIGN_FLIPPED] if step_factor < 0 else []
    if is_close(row_count, abs(step_factor), 2e-3):
        mistakes.append(GRADIENT_SUMMED)
    elif not is_close(1, abs(step_factor), 2e-3):
        mistakes.append(STEP_SCALED.format_message(abs(step_factor)))
    return mistakes


def _check_update_counts(short_count: int, long_count: int) -> list[Mistake]:
    """Check the update counts of runs of 3 and of MAX_ITERATIONS iterations, at tolerance 0."""
    if (short_count, long_count) == (3, MAX_ITERATIONS):
        return []
    if short_count - 3 == long_count - MAX_ITERATIONS:
        return [WRONG_ITERATION_COUNT.format_message(MAX_ITERATIONS, long_count)]
    description = (
        f"with a tolerance of 0, your loop stopped after {long_count} of {MAX_ITERATIONS} "
        "iterations"
    )
    return [WRONG_STOPPING_RULE.format_message(description)]


def _describe_first_deviation(
    train: TrainFunction, case: DescentCase, initial_weights: Array
) -> str:
    """Describe the first sampled iteration count at which the weights are not the expected ones."""
    expected_trajectory = _compute_trajectory(case, initial_weights, DEFAULT_ALPHA)
    for count in 1, 2, 3, 10, MAX_ITERATIONS:
        with suppress(StudentCodeError):
            actual, expected = train(DEFAULT_ALPHA, count).weights, expected_trajectory[count]
            if not is_close(expected, actual, 1e-4):
                index = int(np.abs(actual - expected).argmax())
                actual_text, expected_text = format_distinct_numbers(actual[index], expected[index])
                return (
                    f"on a test problem, after {count} iteration{'s' if count > 1 else ''}, your "
                    f"w[{index}] is {actual_text}, where gradient descent gives {expected_text}"
                )
    raise EvaluationError("its steps are right with one alpha, and not with another")


# The history of costs and error rates


def _check_costs_and_errors(
    run: DescentResult, trajectory: list[Array], case: DescentCase
) -> tuple[bool, list[Mistake]]:
    """Check the first ten costs and error rates of `run` against those along `trajectory`.

    Return whether they are recorded after each update instead of before it, and the mistakes.
    """
    true_costs, true_errors = np.transpose(
        [case.compute_cost_and_error(w) for w in trajectory[:11]]
    )
    is_recorded_late, mistakes = _check_costs(run.costs, true_costs, len(case.y))
    if isinstance(run.errors, str) or not len(run.errors):
        description = _describe_missing_history(run.errors, "errors")
        return is_recorded_late, [*mistakes, WRONG_ERROR_RATES.format_message(description)]
    actual = run.errors[:10].copy()
    if not trajectory[0].any():  # every row is on the decision boundary, so either class is valid
        actual[0] = true_errors[int(is_recorded_late)]
    if not any(np.allclose(actual, true_errors[offset:][: len(actual)]) for offset in (0, 1)):
        expected = true_errors[is_recorded_late:]
        index = int(np.isclose(actual, expected[: len(actual)]).argmin())
        actual_text, expected_text = format_distinct_numbers(actual[index], expected[index])
        description = (
            f"on a test problem your errors[{index}] is {actual_text}, but the share of rows that "
            f"are wrong is {expected_text}"
        )
        mistakes.append(WRONG_ERROR_RATES.format_message(description))
    return is_recorded_late, mistakes


def _check_costs(actual: Any, expected: Array, row_count: int) -> tuple[bool, list[Mistake]]:
    """Return whether the `actual` costs are recorded after each update, and the mistakes."""
    if isinstance(actual, str) or not len(actual):
        return False, [OTHER_COST.format_message(_describe_missing_history(actual, "costs"))]
    actual = actual[:10]
    for is_recorded_late in False, True:
        ratios = actual / expected[is_recorded_late:][: len(actual)]
        if is_close(ratios[0], ratios, 1e-3):
            mistakes = [COST_RECORDED_LATE] if is_recorded_late else []
            if not is_close(1, ratios[0], 1e-3):
                factor_text = "N" if is_close(row_count, ratios[0], 1e-3) else f"{ratios[0]:.3g}"
                mistakes.append(COST_SCALED.format_message(factor_text))
            return is_recorded_late, mistakes
    index = int(np.isclose(actual, expected[: len(actual)], rtol=1e-3).argmin())
    actual_text, expected_text = format_distinct_numbers(actual[index], expected[index])
    description = (
        f"on a test problem your costs[{index}] is {actual_text}, but the mean logistic loss at "
        f"your weights is {expected_text}"
    )
    return False, [OTHER_COST.format_message(description)]


def _describe_missing_history(history: Any, attribute_name: str) -> str:
    """Return the message for a `history` that is either an error message or an empty array."""
    return history if isinstance(history, str) else f"self.{attribute_name} is empty"


# The stopping rule and the results


def _check_stopping_rule(
    train: FixedAlphaTrainFunction,
    trajectory: list[Array],
    case: DescentCase,
    is_recorded_late: bool,
) -> list[Mistake]:
    """Check the stop at a tolerance that the learner's own costs reach after a few iterations."""
    costs = train(MAX_ITERATIONS).costs
    if isinstance(costs, str) or len(costs) < 8:  # no usable history, so use the true costs
        costs = np.array([case.compute_cost_and_error(w)[0] for w in trajectory])
    if not np.isfinite(costs[:8]).all():
        return []
    cost_changes = np.abs(np.diff(costs[:8]))
    if cost_changes[4] < cost_changes[:4].min():
        tolerance = cost_changes[3:5].mean()
    else:  # if the changes grow, only the first one can be the first below a tolerance
        tolerance = 1.05 * cost_changes[0]
    if not tolerance > 0:
        return []
    expected_count = int(np.argmax(cost_changes < tolerance)) + 2
    run = train(MAX_ITERATIONS, float(tolerance))
    actual_count = _find_update_count(trajectory, run.weights)
    if actual_count is None and is_close(run.weights, train(MAX_ITERATIONS).weights):
        actual_count = MAX_ITERATIONS
    is_off_by_one = actual_count in (expected_count - 1, expected_count + 1)
    if actual_count is None or not (
        actual_count == expected_count or (is_recorded_late and is_off_by_one)
    ):
        outcome = "went on" if actual_count is None else f"ended after {actual_count} updates"
        description = (
            f"the cost changed by less than the tolerance in iteration {expected_count}, whose "
            f"update should be the last, but your loop {outcome}"
        )
        mistake = STOP_OFF_BY_ONE if is_off_by_one else WRONG_STOPPING_RULE
        return [mistake.format_message(description)]
    if isinstance(run.stopped_on_tolerance, str) or not run.stopped_on_tolerance.all():
        description = "after a stop on the tolerance, stopped_on_tolerance must be True"
        return [WRONG_RESULT_ATTRIBUTE.format_message(description)]
    if not isinstance(run.costs, str) and len(run.costs) > actual_count + 1:
        return [_describe_excess_costs(actual_count, run.costs)]
    return []


def _describe_excess_costs(iteration_count: int, costs: Array) -> Mistake:
    return WRONG_RESULT_ATTRIBUTE.format_message(
        f"after a run of {iteration_count} iterations, self.costs has {len(costs)} entries. It "
        "should have one for each iteration of that run"
    )


def _check_result_attributes(process: SubmissionProcess, full_run: DescentResult) -> list[Mistake]:
    """Check `weights` and `stopped_on_tolerance` after a run that reached MAX_ITERATIONS."""
    [has_weights] = process.send_requests(("has_attribute", "weights"))
    if not has_weights:
        description = "the script needs the last weights in self.weights"
    elif isinstance(full_run.stopped_on_tolerance, str):
        description = "when your loop runs to its limit, it must set stopped_on_tolerance to False"
    elif (
        full_run.stopped_on_tolerance.any()
        and not isinstance(full_run.costs, str)
        and len(full_run.costs) >= MAX_ITERATIONS - 1
    ):
        description = "stopped_on_tolerance is True, though your loop ran to its limit"
    else:
        return []
    return [WRONG_RESULT_ATTRIBUTE.format_message(description)]


def _check_predictions(process: SubmissionProcess, X: Array, w: Array) -> list[Mistake]:
    """Check predict_proba and predict on `X`. `w` has the weights of the latest run."""
    scores = X @ w
    try:
        probabilities, classes = process.send_requests(
            ("predict_probabilities", X, None), ("predict", X, None)
        )
    except NotWrittenError:
        message = f"{CLASS_NAME}.predict_proba is not written"
        return [Mistake(OTHER_PREDICT.mistake_id, message, id_suffix="P4")]
    except StudentCodeError as error:
        return [Mistake(OTHER_PREDICT.mistake_id, f"predict fails with {error}", id_suffix="P4")]
    for method_name, actual, expected in [
        ("predict_proba", probabilities, utils.sigmoid(scores)),
        ("predict", classes, 1.0 * (scores >= 0)),
    ]:
        if actual and not is_close(expected, actual, 1e-3):
            index = int(np.abs(expected - actual).argmax())
            value_texts = format_distinct_numbers(actual[index], expected[index])
            return [OTHER_PREDICT.format_message(scores[index], method_name, *value_texts)]
    return []
