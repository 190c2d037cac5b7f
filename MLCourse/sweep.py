"""The table and the plot of --sweep: each learner's error against the value of one parameter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from MLCourse import console, figures
from MLCourse.error_series import ErrorSeries
from MLCourse.flags import Sweep
from MLCourse.results import Results
from utilities import Array

SeriesByLearner = Mapping[str, Sequence[ErrorSeries]]  # one series for each swept value


def list_overrides(sweep: Sweep | None) -> list[dict[str, int]]:
    """Return the flags to override for each swept value. Without a sweep, one empty set of them."""
    return [{sweep.parameter: value} for value in sweep.values] if sweep else [{}]


def report_table(sweep: Sweep, series_by_learner: SeriesByLearner, results: Results) -> None:
    """Print a row of errors for each learner, with a column for each swept value."""
    rows = [[f"Error by {sweep.parameter}", *map(str, sweep.values)]]
    for name, learner_series in series_by_learner.items():
        rows.append([name, *(series.format_mean() for series in learner_series)])
        results.summary[f"Error for {name}"] = {
            value: series.get_failure() or series.mean
            for value, series in zip(sweep.values, learner_series, strict=True)
        }
        for failure in dict.fromkeys(filter(None, map(ErrorSeries.get_failure, learner_series))):
            console.note(f"Note: {name} lacks an error: {failure}.")
    name_width, *value_widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        padded_cells = map(str.rjust, cells, value_widths, strict=True)
        console.say("  ".join([name.ljust(name_width), *padded_cells]))


def plot_errors(sweep: Sweep, series_by_learner: SeriesByLearner, gallery: figures.Gallery) -> None:
    """Plot the mean errors in two panels, as the baselines would compress the other curves."""
    all_series = [series for curve in series_by_learner.values() for series in curve]
    args = all_series[0].args
    title = f"Test error by {sweep.parameter}"
    if args.runs > 1:
        title += f": mean and standard error of {args.runs} runs"
    unit = "Percent misclassified" if args.classify else "Sum of squared errors"
    with gallery.figure(f"sweep_{sweep.parameter}", title, 2) as [overview, close_up]:
        for index, learner_series in enumerate(series_by_learner.values()):
            _draw_curve(overview, sweep, learner_series, index)
            if not learner_series[0].is_baseline:
                _draw_curve(close_up, sweep, learner_series, index)
        finished = [series for series in all_series if not series.failures]
        learner_means = np.array([series.mean for series in finished if not series.is_baseline])
        _label_axes(overview, sweep, np.array([series.mean for series in finished]), unit)
        _label_axes(close_up, sweep, learner_means, unit)
        if learner_means.size and learner_means.max() > 5 * (median := np.median(learner_means)):
            close_up.set(yscale="linear", ylabel=unit)  # an outlier would flatten the other curves
            close_up.set_ylim(
                figures.compute_padded_range(learner_means[learner_means <= 5 * median])
            )
        overview.set_title("With the baselines")
        close_up.set_title("Close-up")
        if finished:
            overview.legend()


def _draw_curve(ax: Axes, sweep: Sweep, learner_series: Sequence[ErrorSeries], index: int) -> None:
    points = [
        (value, series.mean, series.standard_error if len(series.errors) > 1 else np.nan)
        for value, series in zip(sweep.values, learner_series, strict=True)
        if not series.failures
    ]
    if points:
        values, means, standard_errors = np.array(sorted(points)).T
        # Neighbouring learners have nearly equal errors, so their lines and markers alternate.
        line_format = f"C{index % 10}{'x--' if index % 2 else 'o-'}"
        ax.plot(values, means, line_format, markersize=5, label=learner_series[0].name)
        style: dict[str, Any] = {"color": f"C{index % 10}", "capsize": 3, "elinewidth": 0.8}
        ax.errorbar(values, means, standard_errors, fmt="none", **style)


def _label_axes(ax: Axes, sweep: Sweep, means: Array, unit: str) -> None:
    ax.set(xlabel=sweep.parameter, ylabel=unit)
    if means.size and means.max() > 20 * means.min():
        figures.set_log_y_axis(ax, means)
        ax.set_ylabel(f"{unit} (log scale)")
    if max(sweep.values) >= 20 * min(sweep.values):
        figures.set_log_x_axis(ax)
        ax.set_xlabel(f"{sweep.parameter} (log scale)")
    if len(sweep.values) <= 8:
        ax.set_xticks(sweep.values)
