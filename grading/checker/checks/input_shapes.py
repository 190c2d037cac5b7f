"""Finds the shape of y and the input sizes that a learner requires in order to run."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from utilities import Array

from ..process import EvaluationError, StudentCodeError
from . import findings
from .findings import Findings, Mistake
from .learner_proxy import DEFAULT_FEATURE_COUNT, LARGE_EPOCH_COUNT, InputConstraints, LearnerProxy
from .training_cases import COURSE_SIZES, is_close

# Code that prints its progress every `epochs // 10` epochs fails with fewer than this.
MIN_EPOCHS_FOR_PROGRESS_OUTPUT = 10
# The text for each field of InputConstraints that a solution may have hard-coded
SIZE_DESCRIPTIONS = {
    "row_count": "{} training rows",
    "batch_size": "a batch size of {}",
    "feature_count": "{} features",
    "test_row_count": "{} rows to predict",
}
TrainingAttempt = Callable[[InputConstraints], Array | StudentCodeError]


def find_input_constraints(learner: LearnerProxy) -> Iterator[tuple[LearnerProxy, Findings]]:
    """Yield `learner` under each distinct set of constraints that it runs with, and its findings.

    Raise EvaluationError if it fails even with the course's sizes.
    """

    @cache
    def try_training(constraints: InputConstraints) -> Array | StudentCodeError:
        """Train on the default case of `constraints`. Return the predictions, or the error."""
        candidate = replace(learner, constraints=constraints)
        try:
            run = candidate.run_training(candidate.default_case, constraints.min_epochs)
        except StudentCodeError as error:
            return error
        return run.coefficients

    def can_train(constraints: InputConstraints) -> bool:
        return not isinstance(try_training(constraints), StudentCodeError)

    def apply_constraints(constraints: InputConstraints) -> tuple[LearnerProxy, Findings]:
        constrained_learner = replace(learner, constraints=constraints)
        return constrained_learner, _check_hard_coded_sizes(constrained_learner, try_training)

    # The course passes y as a column to classifiers only. The other shape is allowed too.
    is_classifier = learner.part.is_classifier
    yielded_constraints: list[InputConstraints] = []
    for y_as_column in is_classifier, not is_classifier:
        candidates = [
            InputConstraints(y_as_column),
            InputConstraints(y_as_column, min_epochs=MIN_EPOCHS_FOR_PROGRESS_OUTPUT),
        ]
        constraints = next(filter(can_train, candidates), None)
        if constraints and not any(
            is_close(try_training(previous), try_training(constraints), 1e-12)
            for previous in yielded_constraints
        ):
            yielded_constraints.append(constraints)
            yield apply_constraints(constraints)
    if yielded_constraints:
        return

    candidates = _list_course_constraints(is_classifier)
    constraints = next(filter(can_train, candidates), None)
    if constraints is None:
        # Report the error under the course's own sizes and shape of y, which the student saw.
        raise EvaluationError(str(try_training(candidates[-2])))
    if constraints.row_count and constraints.test_row_count == 0:
        # The course's number of training rows may be hard-coded in `predict` alone.
        fixed_in_predict = constraints._replace(row_count=0, test_row_count=constraints.row_count)
        if can_train(fixed_in_predict):
            constraints = fixed_in_predict
    for field_name in InputConstraints._field_defaults:
        relaxed_constraints = _relax_constraint(constraints, field_name)
        if can_train(relaxed_constraints):
            constraints = relaxed_constraints
    if constraints.batch_size and not constraints.row_count:
        # A fixed batch size also brings more rows, and the code may depend on those instead.
        alternatives = [
            constraints._replace(batch_size=0, row_count=course.row_count)
            for course in COURSE_SIZES.values()
        ]
        constraints = next(filter(can_train, alternatives), constraints)
    yield apply_constraints(constraints)
    # Code that is written for Q1's feature count also runs on Q3's, but then it loses a column.
    q1_constraints = constraints._replace(feature_count=COURSE_SIZES[False].feature_count)
    if constraints.feature_count > q1_constraints.feature_count and can_train(q1_constraints):
        yield apply_constraints(q1_constraints)


def _list_course_constraints(is_classifier: bool) -> list[InputConstraints]:
    """Return constraints that match ever more of the course's sizes, which are the slowest to run.

    The most common requirements come first, so that no further run is needed to relax them. Each of
    the others is listed with the course's shape of y, and then with the other shape.
    """
    course = COURSE_SIZES[is_classifier]
    common_constraints = [
        InputConstraints(is_classifier, feature_count=course.feature_count),
        InputConstraints(is_classifier, needs_full_batches=True),
        InputConstraints(
            is_classifier, needs_full_batches=True, feature_count=course.feature_count
        ),
    ]
    base = common_constraints[-1]._replace(min_epochs=MIN_EPOCHS_FOR_PROGRESS_OUTPUT)
    candidates = [base]
    for row_count, min_epochs in [
        (0, base.min_epochs),
        (0, LARGE_EPOCH_COUNT),
        (course.row_count, base.min_epochs),
    ]:
        for test_row_count in 0, course.test_row_count:
            candidates.append(
                base._replace(
                    row_count=row_count,
                    batch_size=course.batch_size,
                    min_epochs=min_epochs,
                    test_row_count=test_row_count,
                )
            )
    return common_constraints + [
        constraints._replace(y_as_column=y_as_column)
        for constraints in candidates
        for y_as_column in (is_classifier, not is_classifier)
    ]


def _relax_constraint(constraints: InputConstraints, field_name: str) -> InputConstraints:
    """Return `constraints` with the field `field_name` reset to its default."""
    return constraints._replace(**{field_name: InputConstraints._field_defaults[field_name]})


def _check_hard_coded_sizes(learner: LearnerProxy, try_training: TrainingAttempt) -> Findings:
    """Report a mistake for each of the learner's size constraints that cannot be relaxed.

    Raise EvaluationError if a failure depends on the values in the data, as 0 / 0 does.
    """
    constraints, result = learner.constraints, Findings()
    for field_name in [*SIZE_DESCRIPTIONS, "needs_full_batches"]:
        relaxed_constraints = _relax_constraint(constraints, field_name)
        error = try_training(relaxed_constraints)
        if not isinstance(error, StudentCodeError):
            continue
        if _runs_on_other_data(replace(learner, constraints=relaxed_constraints)):
            raise EvaluationError(f"on some data it fails with {error}")
        if field_name == "needs_full_batches":
            mistake = findings.SHORT_BATCH_CRASH.format_message(error)
        elif field_name == "batch_size":
            description = SIZE_DESCRIPTIONS[field_name].format(constraints.batch_size)
            mistake = findings.HARD_CODED_BATCH_SIZE.format_message(description, error)
        elif field_name == "test_row_count":
            mistake = _describe_fixed_test_row_count(learner, error)
        else:
            description = SIZE_DESCRIPTIONS[field_name].format(getattr(constraints, field_name))
            mistake = findings.HARD_CODED_SIZE.format_message(description, error)
        result.mistakes.append(mistake)
    if constraints.y_as_column != learner.part.is_classifier:
        y_shape = "(n, 1)" if constraints.y_as_column else "(n,)"
        result.allowed_variants.append(f"it needs y shaped {y_shape}")
    return result


def _runs_on_other_data(learner: LearnerProxy) -> bool:
    """Return True if `learner` trains on other values of the same sizes, so no size is at fault."""
    for seed_mask in 1, 2, 3:
        reseeded = replace(learner, seed=learner.seed ^ seed_mask)
        with suppress(StudentCodeError):
            reseeded.run_training(reseeded.default_case, learner.constraints.min_epochs)
            return True
    return False


def _describe_fixed_test_row_count(learner: LearnerProxy, error: StudentCodeError) -> Mistake:
    """Return the mistake of a `predict` that raises `error` on another number of rows."""
    description = "as many rows to predict as it was trained on"
    if row_count := learner.constraints.test_row_count:
        description = SIZE_DESCRIPTIONS["test_row_count"].format(row_count)
    mistake = findings.HARD_CODED_SIZE.format_message(description, error)
    return replace(mistake, component="predict")


def check_last_feature(learner: LearnerProxy) -> Findings:
    """Check that a classifier uses all of Q3's features, which a slice for Q1's would not."""

    def ignores_last_feature(feature_count: int) -> bool:
        constraints = learner.constraints._replace(feature_count=feature_count)
        resized = replace(learner, constraints=constraints)
        case = resized.default_case
        requests = []
        for factor in 1, -3, 5, 0.1:  # several, as a coarse step rule may hide one change
            X = case.X.copy()
            X[:, feature_count - 1] *= factor
            requests.append(resized.make_short_learn_request(replace(case, X=X)))
        return resized.trains_identically(requests)

    if not learner.part.is_classifier or learner.constraints.has_fixed_feature_count:
        return Findings()
    course_count = COURSE_SIZES[True].feature_count
    with suppress(StudentCodeError):
        if ignores_last_feature(course_count) and not ignores_last_feature(DEFAULT_FEATURE_COUNT):
            return Findings([findings.LAST_FEATURE_IGNORED.format_message(course_count)])
    return Findings()


def check_full_batches(learner: LearnerProxy) -> Findings:
    """Check that the learner runs when the batch size divides the row count.

    This is tested only if it cannot train on all the rows as a single full batch.
    """
    n, batch_size = learner.constraints._replace(needs_full_batches=True).get_default_shape()
    single_batch_case = learner.find_single_batch_case()
    if single_batch_case is None or single_batch_case.batch_size > len(single_batch_case.y):
        case = learner.case_factory.make_default_case(n, batch_size)
        try:
            learner.process.send_requests(learner.make_short_learn_request(case))
        except StudentCodeError as error:
            return Findings([findings.FULL_BATCHES_CRASH.format_message(error)])
    return Findings()
