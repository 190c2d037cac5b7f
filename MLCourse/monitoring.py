"""A wrapper that records a learner's progress, loss curve and predictions in Q1 to Q3.

It needs only `learn` and `predict`, so it accepts any student's learner.
"""

import argparse
import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import utilities as utils
from MLCourse import checks, console, floating_point_errors, linalg, shapes
from MLCourse.checks import InputError
from MLCourse.datatypes import NoResultError, Scaler, Split
from MLCourse.results import Results
from utilities import Array

BASELINE_CLASS_NAMES = ("MeanPredictor", "Regressor", "Classifier")
# A loss curve is measured on at most this many rows and epochs, to keep plots cheap.
MAX_CURVE_ROWS, MAX_CURVE_EPOCHS = 20_000, 200


class MonitoredLearner:
    """Has the `learn` and `predict` of `learner`, for one split of the data.

    The learner receives a regression target on [0, 1], and predictions are returned in the data's
    units. If the learner is not written yet or has no solution, `failure` states that.
    """

    def __init__(self, name: str, learner: Any, split: Split, args: argparse.Namespace) -> None:
        self.name, self.learner, self.split, self.args = name, learner, split, args
        self.class_name = type(learner).__name__
        self.is_baseline = self.class_name in BASELINE_CLASS_NAMES
        identity = Scaler(np.zeros(()), np.ones(()))
        self.target_scaler = identity if args.classify else split.target_scaler
        (_, ytrain), (_, self.ytest) = split
        self.scaled_ytrain = self.target_scaler.transform(ytrain).copy()
        self.progress = console.ProgressBar(name, args.num_epochs)
        self.epoch = 0
        self.failure = ""
        self.error: float | None = None  # on the test rows, once it is reported
        self.losses: dict[int, float] = {}  # by epoch
        self.minimum_loss: float | None = None  # of an exact solver
        self.predictions = np.full(len(self.ytest), np.nan)

    def learn(self, X: Array, y: Array) -> None:
        with self._record_failure():
            self._learn_with_either_shape(X, y)
            if hasattr(self.learner, "training_scores"):
                self.minimum_loss = self._compute_loss(self.learner.training_scores)

    def predict(self, X: Array) -> Array:
        """Return the predictions for the test rows X, or nans if the learner has failed."""
        if not self.failure:
            with self._record_failure():
                self.predictions = self._predict_in_data_units(X)
        return self.predictions

    def compute_constant_error(self) -> float:
        """Return the error of always predicting the training mean, or the majority class."""
        scaled_mean = np.full(len(self.ytest), self.scaled_ytrain.mean())
        mean = self.target_scaler.inverse_transform(scaled_mean)
        if self.args.classify:
            return utils.percent_misclassified(utils.threshold_probs(mean), self.ytest)
        return float(utils.squared_errors(mean, self.ytest).sum())

    def compute_least_squares_error(self) -> float:
        """Return the test error of the linear model that fits the training rows best."""
        (Xtrain, _), (Xtest, _) = self.split
        w = np.linalg.lstsq(*linalg.reduce_to_triangular(Xtrain, self.scaled_ytrain))[0]
        predictions = self.target_scaler.inverse_transform(Xtest @ w)
        return float(utils.squared_errors(predictions, self.ytest).sum())

    @contextmanager
    def _record_failure(self) -> Iterator[None]:
        try:
            yield
        except NoResultError as error:
            self.failure = error.reason
        except NotImplementedError as error:
            self.failure = console.describe_not_written(error)

    def _learn_with_either_shape(self, X: Array, y: Array) -> None:
        """Train the learner. The handout gives y no shape, so it may expect (n,) or (n, 1)."""
        untrained_learner, random_state = copy.copy(self.learner), np.random.get_state()
        try:
            self._learn_scaled_target(X, y)
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            reshaped_y = y[:, None] if y.ndim == 1 else y.ravel()
            np.random.set_state(random_state)
            self.learner = untrained_learner
            try:
                self._learn_scaled_target(X, reshaped_y)
            except ValueError, IndexError:
                raise error from None
            shape = "flat" if reshaped_y.ndim == 1 else "as a column"
            console.note(f"Note: {self.name} needs y {shape}, so it gets y that way.")

    def _learn_scaled_target(self, X: Array, y: Array) -> None:
        if hasattr(self.learner, "after_epoch"):
            self.learner.after_epoch = self._record_epoch
        floating_point_errors.recorded_warnings.clear()
        # The arguments are copies, because a learner may shuffle them in place.
        self.learner.learn(X.copy(), self.target_scaler.transform(y).copy())

    def _predict_in_data_units(self, X: Array) -> Array:
        predictions = self.learner.predict(X.copy())
        checks.check_result(f"{self.class_name}.predict", predictions)
        scaled = shapes.vector(predictions, f"{self.class_name}.predict", len(X))
        if np.abs(scaled).max() > 1e70 and np.abs(X).max() < checks.LARGE_DATA_THRESHOLD:
            raise InputError(
                f"{self.name} diverged on data that is scaled: look at the sign and the size of "
                "its steps"
            )
        # An error below 1e-10 is rounding, whose digits would differ from machine to machine.
        is_exact = np.abs(scaled - self.target_scaler.transform(self.ytest)) < 1e-10
        return np.where(is_exact, self.ytest, self.target_scaler.inverse_transform(scaled))

    def _record_epoch(self, X: Array, w: Array) -> None:
        self.epoch += 1
        self.progress.update(self.epoch)
        epoch_count = self.args.num_epochs
        interval = math.ceil(epoch_count / MAX_CURVE_EPOCHS)
        is_on_curve = self.epoch % interval == 0 or self.epoch in (1, epoch_count)
        if is_on_curve and not self.args.no_plots:
            self.losses[self.epoch] = self._compute_loss(np.ravel(X[:MAX_CURVE_ROWS] @ w))

    def _compute_loss(self, scores: Array) -> float:
        """Return the loss that SGD minimises, from x.w of the first training rows."""
        scores, y = scores[:MAX_CURVE_ROWS], self.scaled_ytrain[:MAX_CURVE_ROWS]
        if self.args.classify:
            return float(utils.logistic_loss(scores, y).mean())
        return float(utils.risk(scores, y) * self.target_scaler.scale**2)


class LearnerResults(Results):
    """The results of Q1 to Q3.

    `learners` has the trained learners of the first run. `paired_errors` has, by learner, the
    error of each test row or, with --runs, the mean error of each run. Only Q2 fills it.
    """

    def __init__(self) -> None:
        super().__init__()
        self.learners: dict[str, MonitoredLearner] = {}
        self.paired_errors: dict[str, Array] = {}

    def report_error(
        self, learner: MonitoredLearner, error: float, row_errors: Array | None = None
    ) -> None:
        """Print the test `error` of `learner`, or why it has none, and store it."""
        self.report(f"Error for {learner.name}", learner.failure or error)
        self.learners[learner.name] = learner
        if not learner.failure:
            learner.error = float(error)
            if row_errors is not None:
                self.paired_errors[learner.name] = row_errors
