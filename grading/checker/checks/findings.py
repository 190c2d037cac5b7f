"""The result types of the checks, and the mistakes that can be detected without a formula.

Students read each message. It states what their code did, and never more than was measured.
"""

from dataclasses import dataclass, field, replace
from typing import Any

MAX_LISTED_FUNCTIONS = 6


@dataclass(frozen=True, eq=False)
class Mistake:
    """One variant of a mistake. Variants with the same `mistake_id` have the same deduction."""

    mistake_id: str  # the key of its deduction in the rubric
    message: str  # may have placeholders, which `format_message` fills
    # The faulty code: "loop", "step", "link", "terms", "parameters" or "predict"
    component: str = "loop"
    # The changes to the grader's reference formulas that reproduce this variant
    overrides: dict[str, Any] = field(default_factory=dict)
    id_suffix: str = ""  # distinguishes mistakes with the same ID, so that each is deducted
    functions: tuple[str, ...] = ()  # the student's functions that the feedback points to
    # The other mistakes that explain the same measurements. `message` states them too.
    alternatives: tuple[Mistake, ...] = ()

    @property
    def qualified_id(self) -> str:
        """The identity under which the mistake is deducted once."""
        return self.mistake_id + self.id_suffix

    @property
    def possible_ids(self) -> set[str]:
        """The qualified IDs of this mistake and of its alternatives."""
        return {mistake.qualified_id for mistake in (self, *self.alternatives)}

    @property
    def is_unclassified(self) -> bool:
        """Whether only its effect is known, so that the deduction needs manual confirmation."""
        return self.mistake_id.startswith("other_")

    @property
    def feedback_text(self) -> str:
        """The message, followed by the functions to look at."""
        if not self.functions:
            return self.message
        return f"{self.message}. Look at {join_with_and(self.functions[:MAX_LISTED_FUNCTIONS])}"

    def format_message(self, *values: object) -> Mistake:
        """Return a copy whose message has `values` in its placeholders."""
        return replace(self, message=self.message.format(*values))


@dataclass
class Findings:
    """The result of one or more checks of a part."""

    mistakes: list[Mistake] = field(default_factory=list)
    # Reported, but deducted only if the rubric sets a deduction for them
    advisories: list[Mistake] = field(default_factory=list)
    # Descriptions of the accepted deviations from the reference solution
    allowed_variants: list[str] = field(default_factory=list)
    # The source of each of the student's functions that `learn` runs, by qualified name
    function_sources: dict[str, str] = field(default_factory=dict)
    incorrect_step_rule: str = ""  # the step rule's class name, if it also fails in isolation

    def __add__(self, other: Findings) -> Findings:
        """Concatenate the three lists. The other fields of the result have their defaults."""
        return Findings(
            self.mistakes + other.mistakes,
            self.advisories + other.advisories,
            self.allowed_variants + other.allowed_variants,
        )

    @property
    def has_unclassified(self) -> bool:
        return any(mistake.is_unclassified for mistake in self.mistakes)


class NoSnapshotError(Exception):
    """No snapshot of check.py covers this solution, which may still be correct."""


class NoAttemptError(Exception):
    """The code runs, but implements nothing of the part. The message states the evidence."""


def join_with_and(items: tuple[str, ...] | list[str]) -> str:
    """Join one or more `items` in the form "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def format_distinct_numbers(actual: float, expected: float) -> tuple[str, str]:
    """Format both numbers with enough significant digits, from 3 to 9, to distinguish them."""
    precision = next(
        (
            digits + 1
            for digits in range(2, 8)
            if f"{actual:.{digits}g}" != f"{expected:.{digits}g}"
        ),
        9,
    )
    # Adding 0.0 removes the sign of a negative zero.
    return f"{actual + 0.0:.{precision}g}", f"{expected + 0.0:.{precision}g}"


# Input shapes
HARD_CODED_SIZE = Mistake(
    "hard_coded_sizes",
    "your code works only with {}. Take every size from X and the parameters. "
    "Otherwise it fails with {}",
)
LAST_FEATURE_IGNORED = Mistake(
    "hard_coded_sizes",
    "with the course's {} features, the last has no effect on your model. Take every size from X",
    "terms",
)
HARD_CODED_BATCH_SIZE = replace(HARD_CODED_SIZE, id_suffix="batch")
SHORT_BATCH_CRASH = Mistake(
    "short_batch_crash", "when the batch size does not divide the number of rows, it fails with {}"
)
FULL_BATCHES_CRASH = Mistake(
    "short_batch_crash",
    "when the batch size divides the number of rows, it fails with {}",
    id_suffix="whole",
)
PARAMETERS_NOT_PASSED = Mistake(
    "parameters_not_passed", "{} builds a {} without passing on its own {}", "parameters"
)

# Predictions
NOT_CLASSES_TEMPLATE = "predict returns {}, but must return the classes 0 and 1"
PROBABILITIES_RETURNED = Mistake(
    "probabilities_returned", NOT_CLASSES_TEMPLATE.format("probabilities"), "predict"
)
SCORES_RETURNED = Mistake("scores_returned", NOT_CLASSES_TEMPLATE.format("x.w"), "predict")
WRONG_THRESHOLD = Mistake(
    "wrong_threshold",
    "predict gives class 1 where x.w is at least 0.5, but it is the probability, sigmoid(x.w), "
    "that must reach 0.5. A predict_proba that leaves out the sigmoid has this effect too",
    "predict",
)
CLASSES_SWAPPED = Mistake(
    "classes_swapped", "predict gives class 0 where class 1 is the likelier", "predict"
)
OTHER_PREDICT = Mistake(
    "other_predict",
    "for a row whose x.w is {:.3g}, predict gives {}, but should give {}",
    "predict",
)
WRONG_PROBABILITIES = Mistake(
    "wrong_probabilities",
    "for a row whose x.w is {:.3g}, predict_proba gives {}, but should give {}",
    "predict",
)
NO_PROBABILITIES = Mistake(
    "no_probabilities", "predict_proba should give one probability for each row, but {}", "predict"
)

# Epochs
HARD_CODED_EPOCH_COUNT = Mistake(
    "hard_coded_sizes",
    "your loop makes {} epochs, whatever number is asked for",
    id_suffix="epochs",
)
ONLY_ONE_EPOCH = Mistake("one_epoch", "your loop ends after its first epoch, whatever is asked for")
EPOCH_COUNT_TEMPLATE = "asked for {} epochs, your loop made {}"
EPOCH_COUNT_OFF_BY_ONE = Mistake("epoch_count", EPOCH_COUNT_TEMPLATE)
EARLY_STOP = Mistake(
    "early_stop", EPOCH_COUNT_TEMPLATE + " on a test problem. The handout has no early stop"
)
OTHER_EPOCHS = Mistake("other_epochs", EPOCH_COUNT_TEMPLATE)

# Initial weights
NONZERO_INITIAL_WEIGHTS = Mistake(
    "weights_start", "before the first update your weights are not zero: {}"
)

# Terms
FROZEN_WEIGHT_TEMPLATE = "training never changes the weight of {}, so the model cannot use it"
WEIGHT_SKIPPED = Mistake("weight_skipped", FROZEN_WEIGHT_TEMPLATE)
BIAS_DROPPED = Mistake(
    "bias_dropped", FROZEN_WEIGHT_TEMPLATE.format("the ones column, which is X's last"), "terms"
)
FIRST_COLUMN_DROPPED = Mistake(
    "first_column_dropped",
    "the model makes no use of X's first column. That is a feature: the ones column is the last",
    "terms",
)
DUPLICATE_BIAS = Mistake(
    "second_bias", "the constant term is trained twice, as if X had no ones column yet", "terms"
)
MISSING_TERMS_TEMPLATE = "your polynomial has no {}"
NO_EXPANSION = Mistake(
    "no_expansion", MISSING_TERMS_TEMPLATE.format("terms of degree two"), "terms"
)
NO_CROSS_TERMS = Mistake(
    "no_cross_terms", MISSING_TERMS_TEMPLATE.format("cross terms, such as x1*x2"), "terms"
)
NO_SQUARES = Mistake(
    "no_squares", MISSING_TERMS_TEMPLATE.format("squared terms, such as x1*x1"), "terms"
)
NO_SQUARES_OR_CONSTANT = replace(
    NO_SQUARES,
    message=MISSING_TERMS_TEMPLATE.format(
        "squares, such as x1*x1, and no constant, which is the ones' square"
    ),
)
NO_CONSTANT = replace(
    BIAS_DROPPED, message=MISSING_TERMS_TEMPLATE.format("constant term that training changes")
)
NO_LINEAR_TERMS = Mistake(
    "no_linear_terms", MISSING_TERMS_TEMPLATE.format("linear terms, such as x1"), "terms"
)
OTHER_TERMS = Mistake("other_terms", "{}", "terms")
NOT_QUADRATIC = OTHER_TERMS.format_message(
    "your model is not a weighted sum of the products of up to two features"
)
DEGREE_IGNORED = Mistake("degree_ignored", "with the parameter `degree` set to 3, {}", "terms")
STEP_RULE_IGNORED = Mistake(
    "stepsize_ignored",
    'it predicts the same when `stepsize_approach` is "adagrad", so Q2 does not use AdaGrad for it',
    "parameters",
)

# The update, the batches and the shuffle
OTHER_UPDATE = Mistake("other_update", "{}", "step")
NOT_REPRODUCIBLE_TEMPLATE = (
    "two learners with the same seed end with different weights on {}. Nothing, such as gbar, may "
    "be kept from one learner to the next"
)
OTHER_NO_LEARNING = Mistake(
    "other_no_learning", "what your model predicts has little to do with the targets. {}", "step"
)
OTHER_BATCHES = Mistake("other_batches", "{}")
NO_MATCHING_SHUFFLE_TEMPLATE = (
    "on {}, your weights are not those that any shuffle gives with one update for each batch"
)
NO_SHUFFLE = Mistake("no_shuffle", "every epoch takes the rows in the order in which they came")
SHUFFLED_ONCE = Mistake(
    "shuffled_once", "every epoch takes the rows in the same order, but each needs a new shuffle"
)
ZERO_GRADIENT_MISHANDLED = Mistake(
    "zero_gradient",
    "if a column of X is all zeros, its weight has no gradient and must not move, but {}",
    "step",
)

# The p-value
HARD_CODED_TEST_ROW_COUNT = Mistake(
    "hard_coded_test_size", "your p-value is right only for 150 test rows. Count the errors given"
)
P_VALUE_NOT_RETURNED = Mistake(
    "p_not_returned", "the p-value is worked out, but not returned by itself"
)
OTHER_P_VALUE = Mistake(
    "other_p_value",
    "for errorLearner {} and errorBaseLine {}, your p-value is {}, but should be {}",
)

# Deducted in every part that has them, because that part inherits no work from an earlier one
DEDUCTED_IN_EVERY_PART = {NO_EXPANSION.mistake_id}
