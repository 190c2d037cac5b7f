"""A proxy that trains a student's learner in its process, and reads back the coefficients.

A coefficient is the weight of one term of the model. If a solution has a term twice, its
coefficient is the sum of the two weights.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from utilities import Array

from ..parts import Part
from ..process import StudentCodeError, SubmissionProcess, WorkerRequest
from .training_cases import COURSE_SIZES, Basis, TrainingCase, TrainingCaseFactory, is_close

DEFAULT_ROW_COUNT, DEFAULT_FEATURE_COUNT = 105, 5
LARGE_EPOCH_COUNT = 100  # more than any check needs
ONE_BATCH_EPOCHS = 20  # for the run on the default case as a single batch
MINI_BATCH_EPOCHS = 30  # for the run on the default case in several batches
ALL_WHILE_LOOPS = "while"  # a loop ID that matches every `while` loop
LoopLimit = tuple[str, int] | None  # a loop ID, and the iteration count at which to stop that loop


class InputConstraints(NamedTuple):
    """The inputs that a learner requires in order to run. The defaults impose no requirement."""

    y_as_column: bool  # whether y has the shape (n, 1) instead of (n,)
    row_count: int = 0  # 0 for any
    batch_size: int = 0  # 0 for any
    needs_full_batches: bool = False  # whether the batch size must divide the row count
    feature_count: int = DEFAULT_FEATURE_COUNT
    min_epochs: int = 3  # the smallest epoch count that it is known to accept
    test_row_count: int | None = None  # None for any, and 0 for the training row count

    @property
    def has_fixed_feature_count(self) -> bool:
        return self.feature_count != DEFAULT_FEATURE_COUNT

    @property
    def accepts_any_size(self) -> bool:
        """Whether the row count, the batch size and the feature count are all unconstrained."""
        return self.row_count == self.batch_size == 0 and not self.has_fixed_feature_count

    def allows_shape(self, n: int, batch_size: int) -> bool:
        """Return True if the learner can train on `n` rows in batches of `batch_size`."""
        allows_last_batch = n % batch_size == 0 or not self.needs_full_batches
        return self.row_count in (0, n) and self.batch_size in (0, batch_size) and allows_last_batch

    def get_default_shape(self) -> tuple[int, int]:
        """Return a row count and a batch size for several batches, the last short if allowed."""
        if self.batch_size:
            remainder = 0 if self.needs_full_batches else 8
            return self.row_count or 4 * self.batch_size + remainder, self.batch_size
        if self.row_count:
            return self.row_count, self.row_count // 5 + (0 if self.needs_full_batches else 1)
        # An odd batch cannot be half of each class, which is 0 / 0 in AdaGrad's first step.
        return DEFAULT_ROW_COUNT, 15 if self.needs_full_batches else 19


class WeightExtractor(NamedTuple):
    """A method of obtaining the coefficients: a worker request, and a linear map of its result."""

    source: str = "predict"  # the request: "predict", "get_weights" or "predict_scores"
    coefficient_matrix: Any = None  # None leaves the result unchanged


class EpochLoop(NamedTuple):
    """The loop in the student's code that iterates over the epochs."""

    loop_id: str = ""  # empty if the loop is not identified
    no_op_iterations: int = 0  # a `while True` loop may start one iteration after its last epoch
    honors_epoch_parameter: bool = True  # whether it runs the requested number of epochs


class TrainingRun(NamedTuple):
    """The result of one call of the student's `learn`."""

    coefficients: Array
    iteration_counts: dict[str, int]  # by loop ID, for each loop that was entered exactly once


class Observation(NamedTuple):
    """The learner's coefficients before and after training on `case`."""

    case: TrainingCase
    epoch_count: int  # the number that actually ran
    initial_weights: Array
    final_weights: Array


@dataclass(frozen=True)
class LearnerProxy:
    """The learner of one part, with what the checks have determined about how to run it."""

    process: SubmissionProcess
    part: Part
    seed: int
    get_basis: Callable[[int], Basis]  # returns the part's expected terms for a feature count
    constraints: InputConstraints
    extractor: WeightExtractor = field(default_factory=WeightExtractor)
    epoch_loop: EpochLoop = field(default_factory=EpochLoop)
    forces_zero_initial_weights: bool = False  # whether to overwrite the learner's own
    inner_class_name: str = ""  # a class whose instances are given the learner's parameters too
    _run_cache: dict[Any, Any] = field(default_factory=dict)  # shared with copies of this proxy

    @property
    def basis(self) -> Basis:
        return self.get_basis(self.constraints.feature_count)

    @property
    def case_factory(self) -> TrainingCaseFactory:
        return TrainingCaseFactory(
            self.seed, self.constraints.feature_count, self.part.is_classifier
        )

    @property
    def default_case(self) -> TrainingCase:
        """The case that decides whether the part passes."""
        return self.case_factory.make_default_case(*self.constraints.get_default_shape())

    # Worker requests

    def make_learn_request(
        self,
        case: TrainingCase,
        epoch_count: int,
        loop_limit: LoopLimit = None,
        **extra_params: Any,
    ) -> WorkerRequest:
        """Return a request that constructs the learner and trains it on `case`."""
        params: dict[str, Any] = {"epochs": epoch_count}
        if not self.part.is_classifier:
            params = {"stepsize_approach": self.part.step_rule, "num_epochs": epoch_count}
        params |= {"batch_size": case.batch_size, **extra_params}
        y = case.y[:, None] if self.constraints.y_as_column else case.y
        arguments = params, case.X, y, case.seed, loop_limit, self.inner_class_name
        return "learn", self.part.entry_point, *arguments

    def make_short_learn_request(self, case: TrainingCase, **extra_params: Any) -> WorkerRequest:
        """Return a request for the fewest epochs, for a check that needs no particular count."""
        loop_limit = (self.epoch_loop.loop_id, 1) if self.epoch_loop.loop_id else None
        return self.make_learn_request(
            case, self.constraints.min_epochs, loop_limit, **extra_params
        )

    def make_read_request(self, source: str) -> WorkerRequest:
        """Return the request named `source`. One that predicts does so at the basis points."""
        if source == "get_weights":
            return (source,)
        return source, self.basis.points, self.constraints.test_row_count

    # Measurements

    def run_training(
        self, case: TrainingCase, requested_epochs: int, loop_limit: LoopLimit = None
    ) -> TrainingRun:
        """Train a new learner on `case`, or return the cached result of the same run.

        Raise StudentCodeError if the student's code raises an exception.
        """
        source, forces_zero = self.extractor.source, self.forces_zero_initial_weights
        settings = self.constraints, forces_zero, source, self.inner_class_name
        cache_key = settings, case, requested_epochs, loop_limit
        if cache_key not in self._run_cache:
            requests = []
            if forces_zero:
                loop_id = self.epoch_loop.loop_id
                requests.append(self.make_learn_request(case, LARGE_EPOCH_COUNT, (loop_id, 0)))
                if source != "get_weights":  # otherwise the extractor has located the weights
                    requests.append(self.make_read_request("locate_weights"))
                requests.append(("zero_initial_weights", loop_id))
            requests.append(self.make_learn_request(case, requested_epochs, loop_limit))
            requests.append(self.make_read_request(source))
            *_, iteration_counts, values = self.process.send_requests(*requests)
            self._run_cache[cache_key] = np.array(values), iteration_counts
        values, iteration_counts = self._run_cache[cache_key]
        if self.extractor.coefficient_matrix is not None:
            values = self.extractor.coefficient_matrix @ values
        return TrainingRun(values, iteration_counts)

    def trains_identically(self, learn_requests: Sequence[WorkerRequest]) -> bool:
        """Return True if all `learn_requests` give the same predictions and stored numbers."""
        read_requests = self.make_read_request("predict"), ("get_stored_numbers",)
        states = (
            np.concatenate(self.process.send_requests(request, *read_requests)[1:])
            for request in learn_requests
        )
        first = next(states)
        return all(state.shape == first.shape and is_close(first, state, 1e-9) for state in states)

    def _run_epochs(self, case: TrainingCase, epoch_count: int) -> TrainingRun:
        """Request `epoch_count` epochs. If that cannot work, request more and limit the loop."""
        if not self.epoch_loop.loop_id:
            return self.run_training(case, epoch_count)
        if self.epoch_loop.honors_epoch_parameter:
            with suppress(StudentCodeError):
                return self.run_training(case, epoch_count)
        return self.run_training(case, LARGE_EPOCH_COUNT, (self.epoch_loop.loop_id, epoch_count))

    def get_weights_after(self, case: TrainingCase, epoch_count: int) -> Array:
        """Return the coefficients after `epoch_count` epochs on `case`."""
        return self._run_epochs(case, epoch_count).coefficients

    def get_initial_weights(self, case: TrainingCase) -> Array:
        """Return the coefficients before any update, or zeros if a run without updates fails."""
        if loop_id := self.epoch_loop.loop_id:
            # Code that selects its result from a history needs a positive epoch count.
            requested_epochs = self.constraints.min_epochs
        else:
            # A loop that tests its count at the end would still run an epoch, or never terminate.
            loop_id, requested_epochs = ALL_WHILE_LOOPS, 0
        try:
            return self.run_training(case, requested_epochs, (loop_id, 0)).coefficients
        except StudentCodeError:
            return np.zeros(len(self.basis.factors))

    def observe_training(self, case: TrainingCase, epoch_count: int) -> Observation:
        """Train on `case` for `epoch_count` epochs, or until the learner stops early."""
        final_weights, iteration_counts = self._run_epochs(case, epoch_count)
        loop = self.epoch_loop
        if loop.loop_id in iteration_counts:
            epoch_count = min(epoch_count, iteration_counts[loop.loop_id] - loop.no_op_iterations)
        initial_weights = self.get_initial_weights(self.default_case)
        if initial_weights.any():  # nonzero initial weights may depend on the case
            initial_weights = self.get_initial_weights(case)
        return Observation(case, epoch_count, initial_weights, final_weights)

    def iter_single_batch_cases(self) -> Iterator[TrainingCase]:
        """Yield the default case as one full batch, then as one short batch, each if it runs."""
        n = self.constraints.row_count or self.constraints.batch_size or DEFAULT_ROW_COUNT
        for batch_size in n, n + 1:
            if self.constraints.allows_shape(n, batch_size):
                case = self.case_factory.make_default_case(n, batch_size)
                with suppress(StudentCodeError):
                    self.get_weights_after(case, ONE_BATCH_EPOCHS)
                    yield case

    def find_single_batch_case(self) -> TrainingCase | None:
        return next(self.iter_single_batch_cases(), None)

    def make_course_size_case(self) -> TrainingCase:
        """Return the default case with the course's row count and batch size."""
        course = COURSE_SIZES[self.part.is_classifier]
        return self.case_factory.make_default_case(course.row_count, course.batch_size)
