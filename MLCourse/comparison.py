"""Runs the experiment of Q1, Q2 or Q3: once, or for each seed of --runs and value of --sweep."""

import argparse
import math
from collections.abc import Callable
from contextlib import nullcontext
from itertools import product
from typing import Any

import numpy as np

import dataloader
from MLCourse import checks, console, dataset_detection, figures, plotfcns, sweep
from MLCourse.datatypes import Dataset
from MLCourse.error_series import ErrorSeries
from MLCourse.monitoring import MAX_CURVE_ROWS, LearnerResults, MonitoredLearner

Learners = dict[str, tuple[Callable[..., Any], dict[str, Any]]]  # name: (class, parameters)
LearnerDefinition = Callable[[argparse.Namespace], Learners]
Experiment = Callable[[Dataset, Learners, argparse.Namespace], LearnerResults]


def _replace_flags(args: argparse.Namespace, **values: Any) -> argparse.Namespace:
    return argparse.Namespace(**vars(args) | values)


def _warn_about_short_last_batch(trainsize: int, batch_size: int) -> None:
    last_batch_size = trainsize % batch_size
    if trainsize > batch_size and 0 < last_batch_size < batch_size / 20:
        console.note(
            f"Warning: with trainsize {trainsize} and batch_size {batch_size}, the size of each "
            f"epoch's last batch is {last_batch_size}. Its noisy step sets the final weights."
        )


def _build_row(learner: MonitoredLearner, params: dict[str, Any]) -> dict[str, Any]:
    """Return the row of --results for one run of `learner`, which was created with `params`."""
    args = learner.args
    row = {"learner": learner.name, "seed": args.seednumber}
    for parameter in "trainsize", "testsize", "num_epochs", "batch_size", "degree":
        row[parameter] = int(getattr(args, parameter))
    if not args.classify:
        row["stepsize_approach"] = params.get("stepsize_approach")
    return {**row, "error": learner.error}


class Comparison:
    """A comparison of learners on `data`. It resolves the default flags, and reports the data."""

    def __init__(self, data: Dataset, args: argparse.Namespace) -> None:
        console.print_dataset_notes(data)
        self.data, self.results = data, LearnerResults()
        self.seeds = range(args.seednumber, args.seednumber + args.runs)
        checks.check_value("the last seed of --runs", self.seeds[-1], checks.SEED)
        is_course_data = dataset_detection.is_course_dataset(data.X)
        self.is_own_data = not (data.synthetic or is_course_data)

        # All swept values share the test rows and the scaling of the largest one.
        overrides = sweep.list_overrides(args.sweep)
        largest = _replace_flags(args, **max(overrides, key=lambda flags: list(flags.values())))
        classify = bool(data.classes)
        trainsize, testsize = dataloader.resolve_split_sizes(
            len(data.y), largest.trainsize, args.testsize, classify
        )
        checks.check_value("testsize", testsize, checks.integer_at_least(args.min_testsize))
        self.args = _replace_flags(args, trainsize=trainsize, testsize=testsize, classify=classify)
        self.args.test_start, self.args.max_degree = trainsize, largest.degree
        # Nadeau and Bengio's measure of how much the runs overlap
        self.overlap = self.args.overlap = testsize / trainsize if args.runs > 1 else 0.0
        self.settings: list[argparse.Namespace] = []  # the flags for each swept value
        for override in overrides:
            setting = _replace_flags(self.args, **override)
            self._validate_setting(setting)
            dataloader.resolve_default_flags(setting, data, setting.trainsize)
            self.args.scaling = setting.scaling  # so that it is resolved and announced only once
            self.settings.append(setting)
            _warn_about_short_last_batch(setting.trainsize, setting.batch_size)
        self.results.report_dataset(data, (trainsize, testsize))
        self.series: dict[str, list[ErrorSeries]] = {}  # by learner, one for each setting

    def _validate_setting(self, args: argparse.Namespace) -> None:
        feature_count = self.data.X.shape[1]
        row_count = max(args.trainsize, args.testsize)
        checks.check_expansion_memory(row_count, feature_count + 1, args.degree)
        if args.exact:
            term_count = math.comb(feature_count + args.degree, args.degree)
            checks.check_exact_solver_memory(args.trainsize, term_count)
        if args.classify:
            dataloader.require_both_classes(self.data, args.trainsize, self.seeds)

    def run(self, run_experiment: Experiment, define_learners: LearnerDefinition) -> LearnerResults:
        """Run the experiment on the learners. If it is repeated, print only a summary of them."""
        runs = list(product(enumerate(self.settings), self.seeds))
        is_repeated = len(runs) > 1 or self.args.sweep
        progress = console.ProgressBar("All runs", len(runs))
        series: dict[str, list[ErrorSeries]] = {}
        for run_index, ((setting_index, setting), seed) in enumerate(runs):
            has_loss_curve = run_index == 0 and not (setting.no_plots or setting.sweep)
            args = _replace_flags(setting, seednumber=seed, no_plots=not has_loss_curve)
            learners = define_learners(args)
            with console.redirect_results(lambda _: None) if is_repeated else nullcontext():
                run_results = run_experiment(self.data, learners, args)
            for name, learner in run_results.learners.items():
                if name not in series:
                    series[name] = [ErrorSeries(name, setting) for setting in self.settings]
                series[name][setting_index].add_run(learner, self.is_own_data)
                self.results.add_rows(_build_row(learner, learners[name][1]))
                if not learner.failure:
                    self.results.learners.setdefault(name, learner)
            self.results.paired_errors |= run_results.paired_errors
            if not is_repeated:
                self.results.summary |= run_results.summary
            progress.update(run_index + 1)

        self.series |= series
        if self.args.sweep:
            sweep.report_table(self.args.sweep, series, self.results)
        elif is_repeated:
            self._report_runs(define_learners(self.settings[0]))
        for learner_series in series.values():
            for setting_series in learner_series:
                setting_series.warn_about_high_error(self.data)
        return self.results

    def _report_runs(self, learners: Learners) -> None:
        for name, (_, params) in learners.items():
            [series] = self.series[name]
            console.say(f"Running learner = {name} on parameters {params}")
            console.say(f"Error for {name}: {series.format_summary()}")
            self.results.summary[f"Error for {name}"] = series.get_failure() or series.mean
            if name in self.results.paired_errors:
                self.results.paired_errors[name] = np.array(series.errors) / self.args.testsize

    def get_trained_learners(self) -> dict[str, MonitoredLearner]:
        """Return each learner of its first run that has a result, without the baselines."""
        learners = self.results.learners
        return {name: learner for name, learner in learners.items() if not learner.is_baseline}

    def plot_results(self, gallery: figures.Gallery) -> None:
        """Plot the errors of a sweep, or else the first run's loss curves and predictions."""
        if self.args.sweep:
            sweep.plot_errors(self.args.sweep, self.series, gallery)
        else:
            self.plot_losses(gallery)
            self._plot_predictions(gallery)

    def plot_losses(self, gallery: figures.Gallery) -> None:
        """Plot the loss curve of each learner that reported one, and the exact minima."""
        curves, minima = {}, {}
        for name, learner in self.get_trained_learners().items():
            if learner.losses:
                curves[name] = learner.losses
            if learner.minimum_loss is not None:
                minima[name] = learner.minimum_loss
        label = "Mean cross-entropy" if self.data.classes else "Half the mean squared error"
        if self.args.trainsize > MAX_CURVE_ROWS:
            label += f" (first {MAX_CURVE_ROWS:,} training rows)"
        if curves:
            plotfcns.plotLossCurves(curves, minima, label, gallery)

    def _plot_predictions(self, gallery: figures.Gallery) -> None:
        """Plot each learner's predictions against the targets, or its confusion matrix."""
        if learners := self.get_trained_learners():
            predictions = {name: learner.predictions for name, learner in learners.items()}
            ytest = next(iter(learners.values())).ytest
            if self.data.classes:
                plotfcns.plotConfusion(ytest, predictions, self.data.classes, gallery)
            else:
                plotfcns.plotPredictions(ytest, predictions, self.data.target_name, gallery)
