"""The catalogue of mutations: known mistakes, as overrides of the reference update and batching.

A mutation classifies a mistake. A mistake that matches none is still detected, and is deducted as
an unclassified mistake of its component. To add a mutation, list it here, add its mistake ID to
grading/scoring/mistake_ids.py, and give that ID a deduction in grading/rubric.ini.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

import utilities as utils
from grading.checker.checks.findings import Mistake
from grading.checker.parts import Part
from grading.diagnosis.reference_sgd import (
    ADAGRAD_FORMULA,
    HEURISTIC_FORMULA,
    Batching,
    BatchRanges,
    build_batch_ranges,
    compute_steps,
    get_reference_update,
    split_batches,
)
from MLCourse.checks import InputError
from utilities import Rows

MutationSet = tuple[Mistake, ...]  # mutations that are applied together
RankKey = Callable[[Sequence[Mistake]], Any]  # sort key; the lowest-ranked mistakes are reported


def build_mutations(mistake_id: str, message: str, field_name: str, *values: Any) -> list[Mistake]:
    """Return one mutation per value, which overrides the field `field_name` with that value.

    The field belongs to `UpdateRule`, `Batching` or `TTest`. If `field_name` is empty, each value
    is a dictionary that overrides several fields.
    """
    if field_name in Batching._fields:
        component = "loop"
    elif field_name == "residual":
        component = "link"
    else:
        component = "step"
    return [
        Mistake(mistake_id, message, component, {field_name: value} if field_name else value)
        for value in values
    ]


def combine_mutations(catalogue: Sequence[Mistake], count: int) -> Iterator[MutationSet]:
    """Yield each set of `count` mutations that share no mistake ID and no overridden field."""
    for mutation_set in combinations(catalogue, count):
        # The ID is wrapped in a tuple so that it cannot equal a field name.
        keys = [
            key
            for mutation in mutation_set
            for key in [(mutation.mistake_id,), *mutation.overrides]
        ]
        if len(set(keys)) == len(keys):
            yield mutation_set


def count_new_mistakes(mutation_set: MutationSet, known_ids: frozenset[str]) -> int:
    """Return the number of mutations whose qualified ID is not in `known_ids`."""
    return sum(mutation.qualified_id not in known_ids for mutation in mutation_set)


def merge_overrides(mutation_set: Sequence[Mistake]) -> dict[str, Any]:
    return {name: value for mutation in mutation_set for name, value in mutation.overrides.items()}


# Mutations of the update. Its factor, its sign and AdaGrad's epsilon are fitted, not enumerated.
# In an increment, `sum_all` sums an array over all the weights.


def reset_gbar(_context: object) -> float:
    """Return the decay that discards gbar at every update."""
    return 0


WRONG_SIGN = Mistake(
    "wrong_sign", "each step goes along the gradient, not against it, so the loss rises", "step"
)
STEP_FACTOR = Mistake("step_factor", "each of your steps is {:.3g} times the handout's", "step")
LARGE_INITIAL_GBAR = Mistake(
    "adagrad_start",
    "AdaGrad's steps are those of a sum under the root that is {:.3g} too large, as when gbar "
    "does not start at 0",
    "step",
)
LARGE_EPSILON = Mistake(
    "adagrad_start",
    "AdaGrad's steps are those of an epsilon of {:.3g}. Up to 0.001 is allowed",
    "step",
)
LINK_MUTATIONS = build_mutations(
    "no_sigmoid", "training leaves out the sigmoid", "residual", np.subtract
)
LINK_MUTATIONS += build_mutations(
    "no_sigmoid",
    "training uses the predicted classes, not the probabilities",
    "residual",
    lambda z, y: (z >= 0) - y,
    lambda z, y: (z > 0) - y,
)
LINK_MUTATIONS += build_mutations(
    "squared_loss",
    "the gradient is that of the squared error, not of the cross-entropy",
    "residual",
    lambda z, y: (utils.sigmoid(z) - y) * utils.dsigmoid(z),
)
GBAR_RESET_MESSAGE = "gbar is reset each {}, but must keep growing"
GBAR_RESET_MUTATIONS = build_mutations(
    "gbar_reset",
    GBAR_RESET_MESSAGE.format("epoch"),
    "decay",
    lambda context: not context.is_first_batch,
)
GBAR_RESET_MUTATIONS += build_mutations(
    "gbar_reset", GBAR_RESET_MESSAGE.format("batch"), "decay", reset_gbar
)
FIXED_DIVISOR_MESSAGE = "{} is divided by a fixed number. Take every size from X and the parameters"
GRADIENT_FACTOR_MUTATIONS = [
    *build_mutations("gradient_factor", "the gradient is doubled", "gradient_factor", 2.0),
    *build_mutations("gradient_factor", "the gradient is halved", "gradient_factor", 0.5),
]

HEURISTIC_MUTATIONS = [
    *GBAR_RESET_MUTATIONS,
    *build_mutations(
        "gbar_reset", GBAR_RESET_MESSAGE.format("batch"), "", {"decay": reset_gbar, "offset": 1}
    ),
    *build_mutations(
        "heuristic_start",
        "the heuristic's step size is too large at first, as when gbar starts at 0, or the 1 is "
        "missing from 1 + gbar",
        "offset",
        1,
        0,
    ),
    *build_mutations(
        "gbar_late", "the step is taken before gbar has grown", "steps_before_increment", True
    ),
    *build_mutations(
        "heuristic_squares",
        "the heuristic's gbar grows by the gradient's squares, not by its absolute values",
        "increment",
        lambda g, sum_all, context: sum_all(g**2) / context.weight_count,
        lambda g, sum_all, context: sum_all(g**2),
        lambda g, sum_all, context: sum_all(g**2) / (context.weight_count + 1),
    ),
    *build_mutations(
        "heuristic_squares",
        "the heuristic's gbar grows by the gradient's Euclidean norm, the root of its summed "
        "squares, not by the mean of its absolute values",
        "increment",
        lambda g, sum_all, context: np.sqrt(sum_all(g**2)) / context.weight_count,
        lambda g, sum_all, context: np.sqrt(sum_all(g**2)) / (context.weight_count + 1),
        lambda g, sum_all, context: np.sqrt(sum_all(g**2)),
    ),
    *build_mutations(
        "heuristic_divisor",
        "the heuristic's gbar grows by the wrong multiple of the sum of |g|. It should grow once "
        "in each update, by that sum over the number of weights, which counts the bias once",
        "increment",
        lambda g, sum_all, context: sum_all(abs(g)),
        lambda g, sum_all, context: sum_all(abs(g)) / (context.weight_count + 1),
        lambda g, sum_all, context: sum_all(abs(g)) / (context.weight_count - 1),
        lambda g, sum_all, context: sum_all(abs(g)) * 2 / context.weight_count,
        lambda g, sum_all, context: sum_all(abs(g)) / context.batch_size,
        lambda g, sum_all, context: sum_all(abs(g)) / context.row_count,
        lambda g, sum_all, context: sum_all(abs(g)) / (context.row_count + 1),
    ),
    *build_mutations(
        "hard_coded_sizes",
        FIXED_DIVISOR_MESSAGE.format("the heuristic's sum of |g|"),
        "increment",
        lambda g, sum_all, context: sum_all(abs(g)) / 8,
        lambda g, sum_all, context: sum_all(abs(g)) / 36,
    ),
    *build_mutations(
        "heuristic_signs",
        "the heuristic's gbar grows by the gradient's entries without their absolute values",
        "increment",
        lambda g, sum_all, context: sum_all(g) / context.weight_count,
    ),
    *GRADIENT_FACTOR_MUTATIONS,
]
ADAGRAD_MUTATIONS = [
    *GBAR_RESET_MUTATIONS,
    *build_mutations(
        "gbar_reset",
        "gbar forgets old gradients, but must keep growing",
        "decay",
        lambda context: 0.9,
        lambda context: 0.99,
    ),
    *build_mutations(
        "gbar_reset",
        "gbar is a moving average, but must keep growing",
        "",
        {"decay": lambda context: 0.9, "increment": lambda g, sum_all, context: 0.1 * g**2},
        {"decay": lambda context: 0.99, "increment": lambda g, sum_all, context: 0.01 * g**2},
    ),
    *build_mutations("no_square_root", "AdaGrad's step has no square root", "power", 1.0),
    *build_mutations(
        "adagrad_scalar",
        "AdaGrad keeps one gbar for all the weights, not one for each",
        "increment",
        lambda g, sum_all, context: sum_all(g**2),
        lambda g, sum_all, context: sum_all(g**2) / context.weight_count,
    ),
    *GRADIENT_FACTOR_MUTATIONS,
]
CONSTANT_STEP_FORMULA = {
    "increment": lambda g, sum_all, context: 0.0,
    "offset": 1.0,
    "power": 1.0,
    "free_parameter": "step size",
}
DECAYING_STEP_FORMULAS = [
    {"increment": increment, "offset": 0.0, "power": power, "free_parameter": "step size"}
    for increment in (
        lambda g, sum_all, context: 1.0,
        lambda g, sum_all, context: float(context.is_first_batch),
    )
    for power in (1.0, 0.5)
]


def _build_rule_substitutions(
    mistake_id: str, expected_rule: str, other_rule: str, other_formula: dict[str, Any]
) -> list[Mistake]:
    """Return the mutations that replace `expected_rule` entirely. The first uses `other_rule`."""
    substitutes = {
        other_rule: [other_formula],
        "a constant step size": [CONSTANT_STEP_FORMULA],
        "a decaying step size": DECAYING_STEP_FORMULAS,
    }
    return [
        mutation
        for actual_rule, formulas in substitutes.items()
        for mutation in build_mutations(
            mistake_id, f"it trains with {actual_rule}, not with {expected_rule}", "", *formulas
        )
    ]


HEURISTIC_SUBSTITUTIONS = _build_rule_substitutions(
    "heuristic_ignored", "the heuristic", "AdaGrad", ADAGRAD_FORMULA
)
ADAGRAD_SUBSTITUTIONS = _build_rule_substitutions(
    "no_adagrad", "AdaGrad", "the heuristic", HEURISTIC_FORMULA
)
LOGISTIC_ADAGRAD_SUBSTITUTIONS = _build_rule_substitutions(
    "logistic_rule", "AdaGrad", "the heuristic", HEURISTIC_FORMULA
)


# The sum of each rule's steps on `CHECKSUM_GRADIENTS`, as of when its mutations were last reviewed
STEP_RULE_CHECKSUMS = {"heuristic": 2.115385, "adagrad": 3.804179}
CHECKSUM_GRADIENTS = np.array([[1.0, -2, 4], [3, 1, -1], [1, 5, 2]])


def require_current_catalogue(part: Part) -> None:
    """Raise InputError if the step rule of `part` no longer matches its checksum.

    A mutation's message describes a difference from the rule, so a new rule can make it false.
    """
    steps = compute_steps(get_reference_update(part), CHECKSUM_GRADIENTS)
    checksum = round(float(np.sum(steps)), 6)
    if STEP_RULE_CHECKSUMS.get(part.step_rule, checksum) != checksum:
        raise InputError(
            f"the {part.step_rule} rule has changed since its mutations were written. In "
            "grading/diagnosis/mutations.py, correct or delete each mutation that no longer "
            f"describes a mistake. Then set STEP_RULE_CHECKSUMS[{part.step_rule!r}] to {checksum}"
        )


@cache
def _list_step_mutation_sets(part: Part) -> list[MutationSet]:
    """Return the sets of up to three mutations of the part's step rule, or of a substitute rule."""
    if part.step_rule not in STEP_RULE_CHECKSUMS:  # the catalogue has no mutations for this rule
        return [()]
    if part.step_rule == "adagrad":
        rule_mutations, other_rule_mutations = ADAGRAD_MUTATIONS, HEURISTIC_MUTATIONS
        substitutions = (
            LOGISTIC_ADAGRAD_SUBSTITUTIONS if part.is_classifier else ADAGRAD_SUBSTITUTIONS
        )
    else:
        rule_mutations, other_rule_mutations = HEURISTIC_MUTATIONS, ADAGRAD_MUTATIONS
        substitutions = HEURISTIC_SUBSTITUTIONS
    mutation_sets: list[MutationSet] = []
    for count in range(4):
        mutation_sets += combine_mutations(rule_mutations, count)
    mutation_sets += [(substitution,) for substitution in substitutions]
    for count in 1, 2:
        for mutation_set in combine_mutations(other_rule_mutations, count):
            mutation_sets.append((substitutions[0], *mutation_set))
    return mutation_sets


@cache
def list_update_mutation_sets(
    part: Part, known_ids: frozenset[str], new_count: int
) -> list[MutationSet]:
    """Return the sets of step and link mutations with `new_count` mistakes not in `known_ids`."""
    link_sets = [(), *combine_mutations(LINK_MUTATIONS if part.is_classifier else [], 1)]
    candidates = [
        step_set + link_set for step_set in _list_step_mutation_sets(part) for link_set in link_sets
    ]
    return [
        candidate
        for candidate in candidates
        if count_new_mistakes(candidate, known_ids) == new_count
    ]


# Mutations of the batching. In a partition function, n is the row count and b is the batch size.


def _split_full_batches(b: int, batch_count: int) -> BatchRanges:
    """Return `batch_count` consecutive batches of `b` positions, which may pass the last row."""
    return build_batch_ranges(range(0, batch_count * b + 1, b))


def _split_evenly(n: int, batch_count: int) -> BatchRanges:
    """Split `n` rows into `batch_count` batches whose lengths differ by at most one."""
    batches = np.array_split(range(n), np.clip(batch_count, 1, n))
    return build_batch_ranges([0, *(batch[-1] + 1 for batch in batches)])


def _make_shifted_partition(start_shift: int, stop_shift: int) -> Any:
    """Return a partition function that shifts the start and the stop of every batch."""
    return lambda n, b: tuple(
        range(k + start_shift, min(n, min(k + b, n) + stop_shift)) for k in range(0, n, b)
    )


# The handout does not specify how to treat the remainder rows, so these are allowed variants and
# have no mistake ID. The keys are their descriptions in the feedback.
ALLOWED_PARTITIONS: dict[str, list[Any]] = {
    "": [split_batches],
    "a short last batch is dropped": [lambda n, b: _split_full_batches(b, n // b)],
    "a short last batch joins the one before": [
        lambda n, b: build_batch_ranges([*range(0, n - b + 1, b), n])
    ],
    "the rows are cut into even batches": [
        lambda n, b: _split_evenly(n, math.ceil(n / b)),
        lambda n, b: _split_evenly(n, n // b),
        lambda n, b: _split_evenly(n, round(n / b)),
    ],
    "a short last batch is filled up": [lambda n, b: _split_full_batches(b, math.ceil(n / b))],
}
ALLOWED_PARTITION_DESCRIPTIONS = {
    partition: description
    for description, partitions in ALLOWED_PARTITIONS.items()
    for partition in partitions
}
ROW_SKIPPED_MESSAGE = "a loop's bounds skip a row of {}"
PARTITION_MUTATIONS = [
    *build_mutations(
        "same_batch",
        "every update of an epoch uses the same batch",
        "partition",
        lambda n, b: (range(min(n, b)),) * (n // b),
        lambda n, b: (range(min(n, b)),) * math.ceil(n / b),
    ),
    *build_mutations(
        "one_batch_an_epoch",
        "each epoch makes one update, from one batch, but must make one for every batch",
        "partition",
        lambda n, b: (range(min(n, b)),),
        lambda n, b: split_batches(n, b)[-1:],
    ),
    *build_mutations(
        "batch_size_ignored",
        "only one row of each batch counts in its gradient",
        "partition",
        lambda n, b: tuple(batch[:1] for batch in split_batches(n, b)),
        lambda n, b: tuple(batch[-1:] for batch in split_batches(n, b)),
    ),
    *build_mutations(
        "batch_size_ignored",
        "every batch holds all the rows",
        "partition",
        lambda n, b: (range(n),) * (n // b),
        lambda n, b: (range(n),) * math.ceil(n / b),
    ),
    *build_mutations(
        "last_batch_lost",
        "a batch of each epoch is left out even when it is full",
        "partition",
        lambda n, b: build_batch_ranges(range(0, n, b)),
        lambda n, b: _split_full_batches(b, n // b - 1),
        lambda n, b: split_batches(n, b)[1:],
        lambda n, b: _split_full_batches(b, n // b)[1:],
    ),
    *build_mutations(
        "batch_count",
        "when the batch size divides the number of rows, you cut them into one batch too many",
        "partition",
        lambda n, b: _split_evenly(n, n // b + 1),
    ),
    *build_mutations(
        "row_skipped",
        ROW_SKIPPED_MESSAGE.format("each batch"),
        "partition",
        _make_shifted_partition(1, 0),
        _make_shifted_partition(0, -1),
    ),
    *build_mutations(
        "row_skipped",
        ROW_SKIPPED_MESSAGE.format("each batch"),
        "partition",
        lambda n, b: tuple(range(k, min(k + b - 1, n)) for k in range(0, n, b)),
        lambda n, b: tuple(batch[1:] for batch in _split_full_batches(b, n // b)),
        lambda n, b: tuple(batch[:-1] for batch in _split_full_batches(b, n // b)),
    ),
    *build_mutations(
        "row_skipped",
        ROW_SKIPPED_MESSAGE.format("each epoch"),
        "partition",
        lambda n, b: build_batch_ranges([*range(1, n, b), n]),
        lambda n, b: split_batches(n - 1, b),
    ),
    *build_mutations(
        "batches_overlap",
        "the batches overlap, but each row must be in one",
        "partition",
        _make_shifted_partition(0, 1),
        lambda n, b: tuple(range(k, min(k + b, n)) for k in range(n // b)),
        lambda n, b: tuple(range(k, min(k + b, n)) for k in range(math.ceil(n / b))),
        lambda n, b: tuple(range(batch.stop) for batch in split_batches(n, b)),
    ),
]
BATCH_SIZE_IGNORED_MESSAGE = "the batch size is ignored: each update uses {}"


def _build_fixed_batch_size_mutation(batch_size: int) -> Mistake:
    message = BATCH_SIZE_IGNORED_MESSAGE.format(f"{batch_size} rows")
    overrides = {"batch_size": lambda context: batch_size}
    return Mistake("hard_coded_sizes", message, "loop", overrides, "batch")


BATCH_SIZE_MUTATIONS = [
    *build_mutations(
        "batch_size_ignored",
        BATCH_SIZE_IGNORED_MESSAGE.format("all the rows"),
        "batch_size",
        lambda context: context.row_count,
    ),
    *build_mutations(
        "batch_size_ignored",
        BATCH_SIZE_IGNORED_MESSAGE.format("one row"),
        "batch_size",
        lambda context: 1,
    ),
    *map(_build_fixed_batch_size_mutation, [32, 50, 64, 128]),
]
# Code that skips a row usually still counts it in the divisor of the mean gradient.
SKIPPED_ROW_DIVISORS = [
    lambda length, context: length + 1,
    lambda length, context: min(length + 1, context.batch_size),
]
DIVISOR_MUTATIONS = [
    *build_mutations(
        "gradient_summed",
        "the gradient is summed over the batch, not averaged",
        "gradient_divisor",
        lambda length, context: 1,
    ),
    *build_mutations(
        "wrong_divisor",
        "the gradient of a short last batch is divided by the batch size, not by its own rows",
        "gradient_divisor",
        lambda length, context: context.batch_size,
    ),
    *build_mutations(
        "wrong_divisor",
        "a batch's gradient is divided by another number than that of the batch's rows",
        "gradient_divisor",
        lambda length, context: context.row_count,
        lambda length, context: context.weight_count,
    ),
    *build_mutations(
        "hard_coded_sizes",
        FIXED_DIVISOR_MESSAGE.format("a batch's gradient"),
        "gradient_divisor",
        lambda length, context: 50,
        lambda length, context: 128,
        lambda length, context: 350,
        lambda length, context: 5000,
    ),
]


def _flatten_positions(batches: BatchRanges, n: int, restart_at_zero: bool = False) -> Rows:
    """Return the concatenated positions of `batches`, modulo the row count `n`.

    With `restart_at_zero`, the positions of every batch count from 0.
    """
    positions = [
        position - batch.start if restart_at_zero else position
        for batch in batches
        for position in batch
    ]
    return np.array(positions, int) % n


SEPARATE_SHUFFLE_MESSAGE = (
    "X and y are not shuffled together, so rows meet the wrong labels: one order must serve both"
)
ROW_SELECTION_MUTATIONS = [
    *build_mutations(
        "sampled_batches",
        "an epoch can repeat a row and miss another, as when batches are drawn at random, or "
        "`random.shuffle` is used on a 2-D array. Each epoch must use every row once",
        "sampling",
        "without replacement",
        "with replacement",
    ),
    *build_mutations(
        "labels_mixed_up",
        SEPARATE_SHUFFLE_MESSAGE,
        "label_indices",
        lambda shuffles, batches: [_flatten_positions(batches, shuffles.shape[1])],
    ),
    *build_mutations(
        "labels_mixed_up",
        "every batch is paired with the first batch's labels",
        "label_indices",
        lambda shuffles, batches: [
            shuffles[:, _flatten_positions(batches, shuffles.shape[1], restart_at_zero=True)]
        ],
        lambda shuffles, batches: [
            _flatten_positions(batches, shuffles.shape[1], restart_at_zero=True)
        ],
    ),
    *build_mutations(
        "labels_mixed_up",
        SEPARATE_SHUFFLE_MESSAGE,
        "label_indices",
        lambda shuffles, batches: shuffles[:, _flatten_positions(batches, shuffles.shape[1])],
    ),
]
BATCH_MUTATIONS = [
    *BATCH_SIZE_MUTATIONS,
    *PARTITION_MUTATIONS,
    *DIVISOR_MUTATIONS,
    *ROW_SELECTION_MUTATIONS,
]
BATCH_QUALIFIED_IDS = {mutation.qualified_id for mutation in BATCH_MUTATIONS}
BATCH_MISTAKE_IDS = {mutation.mistake_id for mutation in BATCH_MUTATIONS} - {"hard_coded_sizes"}


class BatchingCandidate(NamedTuple):
    """A batching, and the mutations that produce it."""

    mistakes: MutationSet
    batching: Batching


@cache
def _enumerate_batchings(mutation_count: int) -> list[BatchingCandidate]:
    """Return every batching with `mutation_count` mutations, under each allowed partition."""
    candidates = []
    for mutation_set in combine_mutations(BATCH_MUTATIONS, mutation_count):
        overrides = merge_overrides(mutation_set)
        if "sampling" in overrides and "label_indices" in overrides:
            continue
        partitions = (
            [overrides["partition"]] if "partition" in overrides else ALLOWED_PARTITION_DESCRIPTIONS
        )
        batchings = [Batching(**overrides | {"partition": partition}) for partition in partitions]
        skips_row = any(mutation.mistake_id == "row_skipped" for mutation in mutation_set)
        if skips_row and "gradient_divisor" not in overrides:
            batchings += [
                Batching(**overrides, gradient_divisor=divisor) for divisor in SKIPPED_ROW_DIVISORS
            ]
        candidates += [BatchingCandidate(mutation_set, batching) for batching in batchings]
    return candidates


@cache
def list_batching_candidates(known_ids: frozenset[str], new_count: int) -> list[BatchingCandidate]:
    """Return the batchings with up to three mistakes, `new_count` of them not in `known_ids`."""
    max_count = min(3, new_count + len(known_ids & BATCH_QUALIFIED_IDS))
    return [
        candidate
        for mutation_count in range(new_count, max_count + 1)
        for candidate in _enumerate_batchings(mutation_count)
        if count_new_mistakes(candidate.mistakes, known_ids) == new_count
    ]
