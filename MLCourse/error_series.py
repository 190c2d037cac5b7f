"""One learner's test errors over the seeds of --runs, and their summary."""

import argparse

import numpy as np

import utilities as utils
from MLCourse import console
from MLCourse.console import number
from MLCourse.datatypes import Dataset
from MLCourse.monitoring import MonitoredLearner

MAX_LEAST_SQUARES_RATIO = 1.25  # a linear learner with a higher relative error has not converged


class ErrorSeries:
    """The errors of the learner `name` with the flags `args`, one for each seed."""

    def __init__(self, name: str, args: argparse.Namespace) -> None:
        self.name, self.args = name, args
        self.is_baseline = False
        self.errors: list[float] = []
        self.failures: list[str] = []
        self.constant_errors: list[float] = []
        self.least_squares_errors: list[float] = []

    def add_run(self, learner: MonitoredLearner, is_own_data: bool) -> None:
        """Add the error of `learner`, and the errors with which it will be compared."""
        self.is_baseline = learner.is_baseline
        if learner.error is None:
            self.failures.append(learner.failure)
            return
        self.errors.append(learner.error)
        self.constant_errors.append(learner.compute_constant_error())
        if is_own_data and learner.class_name == "LinearRegression":
            self.least_squares_errors.append(learner.compute_least_squares_error())

    @property
    def mean(self) -> float:
        return float(np.mean(self.errors))

    @property
    def standard_error(self) -> float:
        """The standard error of `mean`, corrected for the overlap of the runs' training sets."""
        return utils.standard_error(self.errors, self.args.overlap)

    def get_failure(self) -> str:
        """Return why some runs have no error, or "" if all have one."""
        if self.failures and self.args.runs > 1:
            return f"{self.failures[0]} in {len(self.failures)} of {self.args.runs} runs"
        return "".join(self.failures)

    def format_mean(self) -> str:
        """Return the mean error, with its standard error if there are several runs."""
        if self.failures:
            return "none"
        if len(self.errors) == 1:
            return number(self.mean)
        return f"{number(self.mean)} +- {number(self.standard_error)}"

    def format_summary(self) -> str:
        """Return `format_mean()` followed by the range of the errors."""
        if self.failures:
            return self.get_failure()
        minimum, maximum = number(min(self.errors)), number(max(self.errors))
        return f"{self.format_mean()} (min {minimum}, max {maximum}, {len(self.errors)} runs)"

    def warn_about_high_error(self, data: Dataset) -> None:
        """Warn if the learner is worse than a constant, or much worse than least squares."""
        if self.is_baseline or not self.errors:
            return
        name = self.name
        if swept := self.args.sweep:
            name += f" at {swept.parameter} {getattr(self.args, swept.parameter)}"
        constant_error = float(np.mean(self.constant_errors))
        console.warn_if_worse_than_baseline(name, self.mean, constant_error, data)
        least_squares_error = float(np.mean(self.least_squares_errors or np.inf))
        if self.mean > MAX_LEAST_SQUARES_RATIO * least_squares_error + 1e-9 * constant_error:
            console.note(
                f"Note: {name} has not reached its minimum. Its error is {self.mean:.6g}, and "
                f"that of least squares on the same rows is {least_squares_error:.6g}. So the "
                "limit here is the method, and not the data."
            )
