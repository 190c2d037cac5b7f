"""Fits the constants of a mutated update rule to a learner's first few steps.

The case must have one update per epoch, and the row order must have no effect on it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from grading.checker.checks.findings import Mistake
from grading.checker.checks.terms import TermHypothesis
from grading.checker.checks.training_cases import TrainingCase
from grading.diagnosis import mutations, reference_sgd
from grading.diagnosis.hypothesis import Hypothesis, has_identical_rows
from grading.diagnosis.reference_sgd import UpdateRule
from utilities import Array

MAX_FIT_ERROR = 1e-4  # relative to the distance that a weight moves
EXACT_FIT_ERROR = 1e-10
# Identical rows have such large gradients that an epsilon at the wrong position fits to 1e-11.
IDENTICAL_ROWS_EXACT_FIT_ERROR = 1e-13
MIN_TOLERANCE = 1e-7  # of a hypothesis whose fit is exact
FLOAT32_FIT_ERROR = 1e-6
MAX_REFINED_ERROR = 0.1  # another epsilon cannot remove a larger error
MAX_ALLOWED_EPSILON = 1.001 * reference_sgd.MAX_EPSILON  # with a margin for the error of its fit
COMMON_EPSILONS = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, np.exp(-8), 1e-3]


class WeightTrajectory(NamedTuple):
    """A learner's weights on `case`. `weights[k]` holds them after k epochs."""

    case: TrainingCase
    weights: Array


class StepData(NamedTuple):
    """The data to fit: one row per update, and one column per term whose weight changes."""

    actual_steps: Array  # the learner's steps, for one copy of the term
    g: Array  # evaluated at the learner's own weights, so no simulation is needed
    gbar: Array

    @property
    def update_numbers(self) -> Array:
        """The column vector 1, 2, ..., with one row per update."""
        return np.arange(1.0, len(self.g) + 1)[:, None]


def fit_update(
    reference_update: UpdateRule,
    mutation_set: mutations.MutationSet,
    terms: TermHypothesis,
    gradient_scale: float,
    trajectory: WeightTrajectory,
) -> list[Hypothesis]:
    """Apply `mutation_set` to `reference_update`, and fit its factor and epsilon to `trajectory`.

    `gradient_scale` is the learner's gradient as a multiple of the mean gradient. Return no fit if
    the mutated rule does not match, and two if `trajectory` does not determine the epsilon.
    """
    update = reference_update._replace(**mutations.merge_overrides(mutation_set))
    step_data = _extract_step_data(update, terms, gradient_scale, trajectory)
    is_identical = has_identical_rows(trajectory.case)
    exact_error = IDENTICAL_ROWS_EXACT_FIT_ERROR if is_identical else EXACT_FIT_ERROR
    fit_error, update = _fit_constants(update, step_data, exact_error)
    # Fitting two epsilons is slow, so a mutated rule must be close already.
    is_reference = not mutation_set and gradient_scale == 1
    max_error = MAX_REFINED_ERROR if is_reference else MAX_REFINED_ERROR / 10
    if update.epsilon and FLOAT32_FIT_ERROR < fit_error < max_error:
        without_epsilon = update._replace(epsilon_per_step=0, factor=1)
        refined_error, refined_update = _fit_both_epsilons(without_epsilon, step_data)
        if refined_error < fit_error / 2:
            fit_error, update = refined_error, refined_update
    # With a very large epsilon, every rule approximates a constant step size.
    if fit_error > MAX_FIT_ERROR or update.epsilon > 1.2:
        return []
    updates = [update]
    if update.offset == update.epsilon > 0:
        # A single nonzero step is the same whether the epsilon is added once or at every step.
        alternative = update._replace(offset=0, epsilon_per_step=update.offset)
        if _fit_factor(alternative, step_data)[0] <= max(2 * fit_error, exact_error):
            updates.append(alternative)
    mistakes = terms.mistakes + mutation_set + _check_fitted_constants(update)
    tolerance = max(MIN_TOLERANCE, 100 * fit_error)
    return [Hypothesis(mistakes, terms, fitted_update, tolerance) for fitted_update in updates]


def _extract_step_data(
    update: UpdateRule, terms: TermHypothesis, gradient_scale: float, trajectory: WeightTrajectory
) -> StepData:
    """Return the steps along `trajectory`, with the g and gbar that `update` computes there."""
    case, weights = trajectory
    X = reference_sgd.build_design_matrix(case, terms)
    context = reference_sgd.build_context(case, terms)
    scale = gradient_scale * update.gradient_factor
    g = scale * update.residual(weights[:-1] @ X.T, case.y) @ X / context.row_count
    gbar_history: list[Any] = [np.zeros(len(terms.copy_counts))]
    for gradient in g:
        gbar_history.append(update.accumulate_gbar(gbar_history[-1], gradient, terms, context))
    gbar = np.array(gbar_history[:-1] if update.steps_before_increment else gbar_history[1:])
    copy_counts = np.array(terms.copy_counts)
    is_trained = copy_counts > 0
    actual_steps = -np.diff(weights, axis=0)[:, is_trained] / copy_counts[is_trained]
    return StepData(actual_steps, g[:, is_trained], gbar[:, is_trained])


def _fit_constants(
    update: UpdateRule, step_data: StepData, exact_error: float
) -> tuple[float, UpdateRule]:
    """Return the best fit's error, and `update` with its factor and epsilon.

    A later, more complex candidate wins only if it more than halves the error. The first whose
    error is below `exact_error` ends the search.
    """
    best_error, best_update = np.inf, update
    for candidate in _iter_epsilon_candidates(update, step_data):
        fit_error, fitted_update = _fit_factor(candidate, step_data)
        if fit_error < best_error / 2:
            best_error, best_update = fit_error, fitted_update
        if best_error < exact_error:
            break
    return best_error, best_update


def _fit_both_epsilons(update: UpdateRule, step_data: StepData) -> tuple[float, UpdateRule]:
    """Fit an epsilon inside the root and one outside it, by a ternary search on the inner one."""

    def fit_outer_epsilon(log_offset: float) -> tuple[float, UpdateRule]:
        offset = _round_constant(10**log_offset, 8)
        outer_epsilon = _estimate_epsilon(step_data, 1, (offset + step_data.gbar) ** update.power)
        candidate = update._replace(offset=offset, outer_epsilon=max(outer_epsilon, 0))
        return _fit_factor(candidate, step_data)

    low, high = -9.0, -3.0
    for _ in range(24):
        third = (high - low) / 3
        if fit_outer_epsilon(low + third)[0] < fit_outer_epsilon(high - third)[0]:
            high -= third
        else:
            low += third
    return fit_outer_epsilon((low + high) / 2)


def _fit_factor(update: UpdateRule, step_data: StepData) -> tuple[float, UpdateRule]:
    """Return the largest relative residual, and `update` with its least-squares factor."""
    actual = step_data.actual_steps
    gbar = step_data.gbar + update.epsilon_per_step * step_data.update_numbers
    predicted = update.compute_step(step_data.g, gbar)
    factor = _round_constant(np.vdot(predicted, actual) / np.vdot(predicted, predicted), 10)
    fit_error = np.abs(factor * predicted - actual).max() / np.abs(actual).sum(axis=0).max()
    return (float(fit_error) if np.isfinite(fit_error) else np.inf), update._replace(factor=factor)


def _iter_epsilon_candidates(update: UpdateRule, step_data: StepData) -> Iterator[UpdateRule]:
    """Yield `update` unchanged, then with a fitted epsilon at each position in the formula."""
    yield update
    if not update.free_parameter or update.offset:
        return
    inner_epsilon = _estimate_epsilon(step_data, 1 / update.power, step_data.gbar)
    if update.free_parameter == "step size":  # as in a step size of 1 / (t + 2)
        yield update._replace(offset=max(inner_epsilon, -0.99))
        return
    with_inner_epsilon = update._replace(offset=max(inner_epsilon, 0))
    yield with_inner_epsilon
    fit_errors = [_fit_factor(rule, step_data)[0] for rule in (update, with_inner_epsilon)]
    if min(fit_errors) > MAX_REFINED_ERROR:
        return
    for offset in 0, *COMMON_EPSILONS:
        outer_epsilon = _estimate_epsilon(step_data, 1, (offset + step_data.gbar) ** update.power)
        yield update._replace(offset=offset, outer_epsilon=max(outer_epsilon, 0))
    epsilon_per_step = _estimate_epsilon(
        step_data, 1 / update.power, step_data.gbar, step_data.update_numbers
    )
    yield update._replace(epsilon_per_step=max(epsilon_per_step, 0))


def _estimate_epsilon(
    step_data: StepData, power: float, base: Array, multiplier: Any = 1.0
) -> float:
    """Return the epsilon that makes |g / step|^power proportional to base + epsilon * multiplier.

    The least-squares fit is weighted by step size, as larger steps have more significant digits.
    """
    step_sizes = np.abs(step_data.actual_steps)
    row_weights = np.abs(step_data.actual_steps / step_data.g) ** power * step_sizes
    columns = np.column_stack([(row_weights * base).ravel(), (row_weights * multiplier).ravel()])
    if not np.isfinite(columns).all():
        return 0.0
    slope, slope_times_epsilon = np.linalg.lstsq(columns, step_sizes.ravel())[0]
    return _round_constant(slope_times_epsilon / slope, 8)


def _round_constant(value: float, significant_digits: int) -> float:
    """Round `value`, so that submissions with the same constants share cached simulations."""
    return round(float(f"{value:.{significant_digits}g}"), 13)


def _check_fitted_constants(update: UpdateRule) -> tuple[Mistake, ...]:
    """Return the mistakes implied by the fitted factor and epsilon of `update`."""
    mistakes = []
    if update.factor < 0:
        mistakes.append(mutations.WRONG_SIGN)
    if abs(abs(update.factor) - 1) > 1e-3 and update.free_parameter != "step size":
        mistakes.append(mutations.STEP_FACTOR.format_message(abs(update.factor)))
    if update.epsilon > MAX_ALLOWED_EPSILON:
        is_inner_epsilon = update.offset == update.epsilon
        template = mutations.LARGE_INITIAL_GBAR if is_inner_epsilon else mutations.LARGE_EPSILON
        mistakes.append(template.format_message(update.epsilon))
    return tuple(mistakes)
