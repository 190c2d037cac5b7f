"""Validates a run of P4's gradient descent, and explains a cost that rises or is not finite."""

from typing import Any

import numpy as np

import dataloader
from MLCourse import checks, console, floating_point_errors, shapes
from MLCourse.datatypes import Dataset
from utilities import Array


def validate_attributes(learner: Any, weight_count: int) -> None:
    """Convert the results of a trained `learner` to vectors, with any non-finite cost as nan."""
    costs = shapes.get_vector_attribute(learner, "costs")
    learner.costs = np.where(np.isfinite(costs), costs, np.nan)
    learner.errors = shapes.get_vector_attribute(learner, "errors")
    learner.weights = shapes.get_vector_attribute(learner, "weights", weight_count)
    learner.stopped_on_tolerance = bool(
        shapes.get_vector_attribute(learner, "stopped_on_tolerance", 1)[0]
    )
    if not 0 < len(costs) <= len(learner.errors):
        raise checks.InputError(
            "self.costs and self.errors each need an entry for every iteration, but they have "
            f"{len(costs)} and {len(learner.errors)}"
        )


def check_cost_decreases(costs: Array, X: Array, alpha: float, is_user_alpha: bool) -> None:
    """Raise InputError if the cost increases at any iteration.

    If the user chose alpha (`is_user_alpha`), only print a note: the overshoot is instructive.
    """
    increase_indices = np.flatnonzero(np.diff(costs) > 1e-10 * np.abs(costs[:-1]) + 1e-15)
    if len(increase_indices) == 0:
        return
    # The curvature is at most |X|^2 / 4n, and any alpha below 2 / curvature decreases the cost.
    safe_alpha = 4 * len(X) / np.linalg.norm(X, 2) ** 2
    if alpha < 2 * safe_alpha:
        cause = (
            f"though a step of {alpha:g} is too small to overshoot. Look at the signs of the "
            "update and of the cost, and at whether the gradient is a mean"
        )
    else:
        cause = (
            f"because a step of {alpha:g} overshoots. "
            f"--alpha {0.95 * safe_alpha:.2g} is safe with this --scaling"
        )
    message = f"the cost rose at iteration {increase_indices[0] + 1}, {cause}"
    if not is_user_alpha:
        raise checks.InputError(message)
    console.note(f"Note: {message}.")


def warn_about_nan_cost(costs: Array, scores: Array, run_number: int) -> None:
    """Print a note about the first nan in `costs`. `scores` has the final x.w of each row."""
    cause = ""
    if np.abs(scores).max() > 30:
        cause = ": where a probability rounds to 0 or 1, the formula evaluates 0 * log(0)"
    locations = floating_point_errors.format_warning_locations()
    console.note(
        f"Note: the cost is nan or infinite at iteration {np.isnan(costs).argmax()} of run "
        f"{run_number}{locations}{cause}. The weights do not depend on it, so the runs continue."
    )


def warn_about_final_error(error: float, data: Dataset, run_number: int) -> None:
    """Print a note if the classification `error` is above the majority class's, or is 0."""
    baseline_error = min(data.y.mean(), 1 - data.y.mean())
    console.warn_if_worse_than_baseline(f"run {run_number}", error, baseline_error, data)
    is_course_data = data.synthetic or data.file_name == dataloader.DATASET4.real_file_name
    if error == 0 and not is_course_data:
        console.note(
            "Note: these weights separate the two classes, so the cost has no minimum to converge "
            "to. More iterations would only make the weights larger."
        )
