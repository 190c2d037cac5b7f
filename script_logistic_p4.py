"""P4: logistic regression by batch gradient descent.

By default it makes five runs, with settings that range from poor to good. Any of --alpha,
--iterations, --tolerance and --init selects a single run instead.
"""

import math
import os
from argparse import Namespace
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from MLCourse import background

if __name__ == "__main__":  # numpy reads these at import; its threads would slow the two processes
    os.environ.update(background.SINGLE_THREAD_ENVIRONMENT)

import numpy as np
import scipy.special  # noqa: F401  # a lazy import during the first run could suppress Ctrl-C

import algorithms as algs
import dataloader
import utilities as utils
from MLCourse import checks, console, descent_checks, figures, flags, plotfcns
from MLCourse.console import number, say
from MLCourse.datatypes import Scaler
from MLCourse.results import Results
from utilities import Array

WARM_START = "where the last run ended"  # start from the previous run's final weights


class DescentSettings(NamedTuple):
    """The hyperparameters of one run of gradient descent. Each field has a flag of its name."""

    init: str  # the initial weights: "zeros", "random" or WARM_START
    alpha: float
    iterations: int
    tolerance: float

    def __str__(self) -> str:
        return (
            f"start {self.init}, alpha {number(self.alpha)}, "
            f"{self.iterations} iterations, tolerance {number(self.tolerance)}"
        )


FIVE_RUNS = [
    DescentSettings("random", 0.001, 10_000, 1e-4),
    DescentSettings(WARM_START, 0.001, 10_000, 1e-6),
    DescentSettings("zeros", 0.01, 10_000, 1e-8),
    DescentSettings("zeros", 0.01, 1_000_000, 1e-8),
    DescentSettings("random", 0.01, 1_000_000, 1e-8),
]
SINGLE_RUN_DEFAULTS = FIVE_RUNS[3]


def run_descent(
    X: Array, y: Array, settings: DescentSettings, initial_weights: Array
) -> algs.BatchLogisticRegression:
    """Train a learner with `settings`, and return it."""
    learner = algs.BatchLogisticRegression(
        {
            "alpha": settings.alpha,
            "iterations": settings.iterations,
            "tolerance": settings.tolerance,
            "initial_weights": initial_weights.copy(),
        }
    )
    learner.show_progress = console.ProgressBar("Descending", settings.iterations).update
    learner.learn(X, y)
    descent_checks.validate_attributes(learner, len(initial_weights))
    return learner


def print_iterations(learner: algs.BatchLogisticRegression, iteration_limit: int) -> None:
    """Print about ten of the iterations, and the reason why the run stopped."""
    costs, errors = learner.costs, learner.errors
    update_count = len(costs)
    indices = {*range(0, update_count, math.ceil(iteration_limit / 10)), update_count - 1}
    stop_reason = "the iteration limit was reached"
    if learner.stopped_on_tolerance:
        indices.remove(update_count - 1)
        stop_reason = "the cost changed by less than the tolerance"
    for i in sorted(indices):
        say(f"Iteration {i:7d}: Cost {costs[i]:8.2f}, Classification Error {errors[i]:.6f}")
    say(f"Stopped after {update_count} updates: {stop_reason}")


def train_learners(
    X: Array, y: Array, runs: list[DescentSettings], seed: int
) -> Generator[algs.BatchLogisticRegression]:
    """Yield a trained learner for each of `runs`."""
    rng, d = np.random.RandomState(seed), X.shape[1]
    *initial_weights, last_initial_weights = [
        0.01 * (rng.rand(d) - 0.5) if settings.init == "random" else np.zeros(d)
        for settings in runs
    ]
    train_last_learner = partial(run_descent, X, y, runs[-1], last_initial_weights)
    if len(runs) == 1:
        yield train_last_learner()
        return
    # The last run does not depend on the others, so it can start now in another process.
    with background.run_in_background(train_last_learner) as wait_for_last_learner:
        w = np.zeros(d)
        for settings, start in zip(runs, initial_weights, strict=False):
            learner = run_descent(X, y, settings, w if settings.init == WARM_START else start)
            w = learner.weights
            yield learner
        yield wait_for_last_learner()


def fit_feature_scaler(X: Array, scaling: str) -> Scaler:
    """Return the scaler for --scaling. "auto" standardises X only if the step sizes need that."""
    if scaling == "auto":
        scaling = dataloader.choose_descent_scaling(X)
        if scaling == "standard":
            console.note(
                "Note: the features are standardised, as the default step sizes would overshoot "
                "or stall at their scale."
            )
    return dataloader.fit_scaler(X, scaling)


def unscale_weights(w: Array, scaler: Scaler) -> Array:
    """Convert w0 + w.(x - shift) / scale to weights on the unscaled features x."""
    slopes = w[1:] / scaler.scale
    return np.append(w[0] - slopes @ scaler.shift, slopes)


def parse_flags(argv: Sequence[str]) -> Namespace:
    parser = flags.ScriptArgumentParser(__doc__, "p4", seed=1, scaling="auto")
    alpha_type = flags.make_argument_type(float, checks.POSITIVE)
    parser.add_number_flag("--alpha", alpha_type, None, "the step size (0.01)")
    parser.add_number_flag(
        "--iterations", flags.make_integer_type(1), None, "the iteration limit (1000000)"
    )
    tolerance_type = flags.make_argument_type(float, checks.NOT_NEGATIVE)
    parser.add_number_flag(
        "--tolerance", tolerance_type, None, "stop when the cost changes by less (1e-8)"
    )
    parser.add_argument("--init", choices=["zeros", "random"], help="the initial weights (zeros)")
    return parser.parse_flags(argv)


def select_runs(args: Namespace) -> list[DescentSettings]:
    """Return FIVE_RUNS, or a single run if `args` sets any of its hyperparameters."""
    overrides = {
        name: value
        for name in DescentSettings._fields
        if (value := getattr(args, name)) is not None
    }
    return [SINGLE_RUN_DEFAULTS._replace(**overrides)] if overrides else FIVE_RUNS


def main(argv: Sequence[str] = ()) -> Results:
    args = parse_flags(argv)
    runs = select_runs(args)
    checks.check_history_memory(runs[-1].iterations)
    data = dataloader.load_dataset_from_flags(dataloader.DATASET4, args)
    data = dataloader.remove_ones_column(data)
    console.print_dataset_notes(data)
    scaler = fit_feature_scaler(data.X, args.scaling)
    X, y = np.column_stack([np.ones(len(data.y)), scaler.transform(data.X)]), data.y
    results = Results(seed=args.seednumber)
    results.report_dataset(data)

    plot_data, has_warned_about_nan = [], False
    with closing(train_learners(X, y, runs, args.seednumber)) as learners:
        for run_number, settings in enumerate(runs, 1):
            say(f"Run {run_number}: {settings}")
            learner = next(learners)
            costs, w = learner.costs, learner.weights
            descent_checks.check_cost_decreases(costs, X, settings.alpha, args.alpha is not None)
            print_iterations(learner, settings.iterations)
            if np.isnan(costs).any() and not has_warned_about_nan:
                descent_checks.warn_about_nan_cost(costs, X @ w, run_number)
                has_warned_about_nan = True
            [cost], [error] = utils.costs_and_errors(X, y, [w])
            if learner.stopped_on_tolerance:
                say(f"Final cost {number(cost)}, final classification error {error:.6f}")
            weights = unscale_weights(w, scaler)
            results.report("Weights", weights, ".10g")

            # Keep this run for the summary, --results and the plots.
            results.record_value("Updates", len(costs), str(len(costs)))
            outcome = {"updates": len(costs), "cost": cost, "error": error}
            named_weights = {f"w{index}": weight for index, weight in enumerate(weights)}
            results.add_rows({"run": run_number, **settings._asdict(), **outcome, **named_weights})
            title = (
                f"Run {run_number}: start {settings.init}, alpha {settings.alpha:g}, "
                f"{len(costs):,} updates made"
            )
            plot_data.append((title, weights, figures.downsample_curves(costs, learner.errors)))
    # Only the last run is checked, because the earlier ones have poor settings on purpose.
    descent_checks.warn_about_final_error(error, data, len(runs))

    if args.results:
        results.save(args.results)
    if not args.no_plots:
        with figures.open_gallery(args, data) as gallery:
            for run_number, (title, weights, curves) in enumerate(plot_data, 1):
                plotfcns.plotDescent(f"run{run_number}", title, data, weights, curves, gallery)
    return results


if __name__ == "__main__":
    console.run_main(main)
