"""The grader's reference mini-batch SGD, with optional mutations, vectorised over many shuffles.

It does not import algorithms.py, so a change there cannot change a student's points.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import combinations, combinations_with_replacement, pairwise, permutations, product
from typing import Any, NamedTuple

import numpy as np

import utilities as utils
from grading.checker.checks.terms import TermHypothesis
from grading.checker.checks.training_cases import Basis, TrainingCase, append_ones_column
from grading.checker.parts import Part
from MLCourse.checks import InputError
from utilities import Array, Rows

MAX_ENUMERATED_ROWS = 7
MAX_ENUMERATED_OUTCOMES = 5000
SAMPLED_OUTCOME_COUNT = 16
MAX_EPSILON = 1e-3  # that a correct solution may have
BatchRanges = tuple[range, ...]  # for each batch of an epoch, its positions in the shuffled order


class FormulaContext(NamedTuple):
    """The values that a solution may use in a formula, correctly or not."""

    row_count: int
    batch_size: int  # as requested by the caller
    weight_count: int
    is_first_batch: bool = True  # of the epoch


def build_context(case: TrainingCase, terms: TermHypothesis) -> FormulaContext:
    weight_count = sum(terms.copy_counts) + sum(terms.frozen_counts)
    return FormulaContext(len(case.y), case.batch_size, weight_count)


# Update rules


class UpdateRule(NamedTuple):
    """The parameters of one weight update. `get_reference_update` returns the correct values.

    gbar starts at 0. Each update computes

        g = gradient_factor * gradient
        gbar = decay * gbar + increment + epsilon_per_step
        step = factor * g / ((offset + gbar) ** power + outer_epsilon)
    """

    residual: Callable[[Array, Array], Array]  # of the scores x.w and the targets y
    # Takes g, a function that sums an array over the weights, and the context.
    increment: Callable[[Array, Any, FormulaContext], Any]
    offset: float
    power: float
    free_parameter: str  # the constant that is fitted, not prescribed: "", "epsilon", "step size"
    decay: Callable[[FormulaContext], float] = lambda context: 1
    steps_before_increment: bool = False  # if True, the step uses the previous gbar
    factor: float = 1.0
    gradient_factor: float = 1.0
    outer_epsilon: float = 0.0
    epsilon_per_step: float = 0.0

    @property
    def epsilon(self) -> float:
        """The largest of the rule's epsilons, or 0 if the rule allows none."""
        if self.free_parameter != "epsilon":
            return 0.0
        return max(self.offset, self.outer_epsilon, self.epsilon_per_step)

    def add_largest_epsilons(self) -> UpdateRule:
        """Return the rule with MAX_EPSILON inside and outside the root, if it allows an epsilon."""
        if self.free_parameter != "epsilon":
            return self
        return self._replace(offset=MAX_EPSILON, outer_epsilon=MAX_EPSILON)

    def accumulate_gbar(
        self, gbar: Any, g: Array, terms: TermHypothesis, context: FormulaContext
    ) -> Any:
        """Return the value of `gbar` after an update with the gradient `g`."""
        weights_per_term = (
            np.add(terms.copy_counts, terms.frozen_counts)
            if terms.includes_frozen_gradients
            else terms.copy_counts
        )

        def sum_over_weights(values: Array) -> Any:
            return (values @ weights_per_term)[..., None]

        increment = self.increment(g, sum_over_weights, context)
        return self.decay(context) * gbar + increment + self.epsilon_per_step

    def compute_step(self, g: Array, gbar: Any) -> Array:
        return self.factor * g / ((self.offset + gbar) ** self.power + self.outer_epsilon + 1e-300)


HEURISTIC_FORMULA: dict[str, Any] = {
    "increment": lambda g, sum_all, context: sum_all(abs(g)) / context.weight_count,
    "offset": 2.0,  # the handout's initial gbar, plus the 1 in 1 + gbar
    "power": 1.0,
    "free_parameter": "",
}
ADAGRAD_FORMULA: dict[str, Any] = {
    "increment": lambda g, sum_all, context: g**2,
    "offset": 0.0,
    "power": 0.5,
    "free_parameter": "epsilon",
}
STEP_RULE_FORMULAS = {"heuristic": HEURISTIC_FORMULA, "adagrad": ADAGRAD_FORMULA}


@cache
def get_reference_update(part: Part) -> UpdateRule:
    """Return the correct update rule for `part`. Raise InputError if its step rule is unknown."""
    if part.step_rule not in STEP_RULE_FORMULAS:
        raise InputError(
            f"part {part.name} has the step rule {part.step_rule!r}, but the grader supports only "
            f"{' and '.join(STEP_RULE_FORMULAS)}. Add its formula to STEP_RULE_FORMULAS in "
            "grading/diagnosis/reference_sgd.py, or grade the part manually"
        )
    link = utils.sigmoid if part.is_classifier else utils.identity
    return UpdateRule(lambda z, y: link(z) - y, **STEP_RULE_FORMULAS[part.step_rule])


def compute_steps(update: UpdateRule, gradients: Array) -> list[Array]:
    """Return the step for each row of `gradients`, treating the rows as consecutive updates."""
    d = gradients.shape[1]
    terms, context = TermHypothesis((1,) * d), FormulaContext(1, 1, d)
    gbar, steps = 0.0, []
    for g in gradients:
        old_gbar, gbar = gbar, update.accumulate_gbar(gbar, g, terms, context)
        steps.append(update.compute_step(g, old_gbar if update.steps_before_increment else gbar))
    return steps


# Polynomial terms


def evaluate_terms(X: Array, factors: Rows) -> Array:
    """Return one column per row of `factors`: the product of the two columns of `X` it indexes."""
    return X[:, factors].prod(axis=2)


@cache
def build_basis(is_polynomial: bool, feature_count: int) -> Basis:
    """Return the terms up to degree two if `is_polynomial`, and otherwise up to degree one.

    The ones column is the last column of X, at index `feature_count`.
    """
    factors = np.transpose(np.triu_indices(feature_count + 1))
    if not is_polynomial:
        factors = factors[factors[:, 1] == feature_count]
    rng = np.random.RandomState(0)
    shape = len(factors) * 3 // 2 + 8, feature_count
    points = append_ones_column(rng.uniform(-1, 1, shape))
    corners = append_ones_column(rng.randint(-1, 2, shape))
    return Basis(
        factors, points, evaluate_terms(points, factors), corners, evaluate_terms(corners, factors)
    )


def build_design_matrix(case: TrainingCase, terms: TermHypothesis) -> Array:
    """Return the value of each distinct term (column) on each row of `case`."""
    feature_count = case.X.shape[1] - 1
    is_polynomial = len(terms.copy_counts) > feature_count + 1
    return evaluate_terms(case.X, build_basis(is_polynomial, feature_count).factors)


# Batching. In a partition function, n is the row count and b is the batch size.


def build_batch_ranges(boundaries: Iterable[int]) -> BatchRanges:
    """Return the range between each two consecutive `boundaries`."""
    return tuple(range(start, stop) for start, stop in pairwise(boundaries))


def split_batches(n: int, b: int) -> BatchRanges:
    """Split `n` rows into batches of `b` rows. The remainder forms a short last batch."""
    return build_batch_ranges([*range(0, n, b), n])


class Batching(NamedTuple):
    """The parameters of how a solution forms its batches. The defaults are correct."""

    batch_size: Callable[[FormulaContext], int] = lambda context: context.batch_size
    partition: Callable[[int, int], BatchRanges] = split_batches
    # The divisor of a batch's summed gradient, from the batch's length and the context.
    gradient_divisor: Callable[[int, FormulaContext], float] = lambda length, context: length
    # "with replacement" or "without replacement" if each batch is sampled independently.
    sampling: str = ""
    # Takes the permutations (one per row) and the batches. Returns the alternative arrays of
    # indices into y. None means that every row keeps its own label.
    label_indices: Callable[[Rows, BatchRanges], Sequence[Rows]] | None = None


class EpochPlan(NamedTuple):
    """A `Batching` evaluated for one row count and batch size."""

    batch_ranges: BatchRanges
    gradient_scales: tuple[float, ...]  # each update's gradient over its batch's mean gradient
    sampling: str = ""
    label_indices: Any = None

    def collapse_identical_rows(self) -> EpochPlan:
        """Return the equivalent plan for identical rows, in which each batch is the first row."""
        return EpochPlan((range(1),) * len(self.gradient_scales), self.gradient_scales)


@cache  # many batchings share a partition
def _list_batches(partition: Callable[[int, int], BatchRanges], n: int, b: int) -> BatchRanges:
    return tuple(filter(len, partition(n, b)))


@lru_cache(2**17)
def plan_epoch(batching: Batching, context: FormulaContext) -> EpochPlan:
    """Evaluate `batching` at the sizes in `context`, omitting empty batches."""
    batches = _list_batches(batching.partition, context.row_count, batching.batch_size(context))
    scales = tuple(len(batch) / batching.gradient_divisor(len(batch), context) for batch in batches)
    return EpochPlan(batches, scales, batching.sampling, batching.label_indices)


# Row orders. A row order describes one epoch, with its batches concatenated. Its shape is
# (2, position): the indices into X, then the indices into y. A schedule has one row order per
# epoch, so an array of schedules has the shape (schedule, epoch, 2, position).


def _flatten_positions(plan: EpochPlan, n: int) -> Rows:
    """Return the concatenated positions of the plan's batches, modulo the row count `n`."""
    return np.array([position % n for batch in plan.batch_ranges for position in batch], dtype=int)


@lru_cache(4096)
def enumerate_row_orders(plan: EpochPlan, n: int) -> Rows | None:
    """Return every distinct row order of `plan` on `n` rows, or None if there are too many.

    The first is the row order of an unshuffled epoch.
    """
    positions, batches = _flatten_positions(plan, n), plan.batch_ranges
    if not (plan.sampling or plan.label_indices) and set(batches) <= {range(n)}:
        return np.array([[positions, positions]])
    if n > MAX_ENUMERATED_ROWS:
        return None
    if plan.sampling:
        has_replacement = plan.sampling == "with replacement"
        choose_rows = combinations_with_replacement if has_replacement else combinations
        # The choices are counted first, as a large fixed batch size has millions of them.
        choice_counts = [
            math.comb(n + len(batch) - 1 if has_replacement else n, len(batch)) for batch in batches
        ]
        if not 0 < math.prod(choice_counts) <= MAX_ENUMERATED_OUTCOMES:
            return None
        batch_choices = [choose_rows(range(n), len(batch)) for batch in batches]
        rows = np.array([sum(choice, ()) for choice in product(*batch_choices)], dtype=int)
        return np.stack([rows, rows], axis=1)
    shuffles = np.array(list(permutations(range(n))))
    rows = shuffles[:, positions]
    label_alternatives = plan.label_indices(shuffles, batches) if plan.label_indices else [rows]
    if len(label_alternatives) * len(shuffles) > 3 * MAX_ENUMERATED_OUTCOMES:
        return None
    # Each (row, label) pair is encoded as one integer, so that the pairs can be sorted.
    pairs = np.vstack([rows * n + label_rows for label_rows in label_alternatives])
    for start, stop in pairwise(np.cumsum([0, *map(len, batches)])):
        pairs[:, start:stop].sort()  # the order within a batch does not affect the gradient
    unique_indices = np.unique(pairs, axis=0, return_index=True)[1] if positions.size else [0]
    return np.stack(np.divmod(pairs[np.sort(unique_indices)], n), axis=1)


@lru_cache(32)
def sample_row_orders(plan: EpochPlan, n: int, order_count: int) -> Rows:
    """Return `order_count` random row orders of `plan` on `n` rows, from a fixed seed."""
    rng, batches = np.random.default_rng(0), plan.batch_ranges
    shuffles = rng.random((order_count, n)).argsort(axis=1)
    rows = shuffles[:, _flatten_positions(plan, n)]
    if plan.sampling == "with replacement":
        rows = rng.integers(n, size=rows.shape)
    elif plan.sampling:
        samples = [rng.permuted(shuffles, axis=1)[:, np.array(batch) % n] for batch in batches]
        rows = np.hstack([rows[:, :0], *samples])
    label_alternatives = plan.label_indices(shuffles, batches) if plan.label_indices else [rows]
    if len(label_alternatives) == 1:
        label_rows = label_alternatives[0]
    else:
        label_rows = np.roll(label_alternatives, 1, axis=0)
    return np.stack([rows, np.broadcast_to(label_rows, rows.shape)], axis=1)


def enumerate_schedules(row_orders: Rows, epoch_count: int) -> Rows:
    """Return every schedule that uses any one of `row_orders` in each epoch."""
    choices = list(product(range(len(row_orders)), repeat=epoch_count))
    return row_orders[np.array(choices, dtype=int)]


def build_fixed_order_schedules(row_orders: Rows, epoch_count: int) -> Rows:
    """Return one schedule per row order, which repeats that order in every epoch."""
    return np.repeat(row_orders[:, None], epoch_count, axis=1)


# The training loop


def run_sgd(
    update: UpdateRule,
    terms: TermHypothesis,
    plan: EpochPlan,
    case: TrainingCase,
    initial_weights: Any,
    schedules: Rows,
) -> Array:
    """Train on `case` once per schedule. Return the final weights, shaped (schedule, term)."""
    X, copy_counts = build_design_matrix(case, terms), np.array(terms.copy_counts)
    first_context = build_context(case, terms)
    later_context = first_context._replace(is_first_batch=False)
    batch_bounds = list(pairwise(np.cumsum([0, *map(len, plan.batch_ranges)]).tolist()))
    w, gbar = np.tile(initial_weights, (len(schedules), 1)), 0.0
    for rows, label_rows in schedules.transpose(1, 2, 0, 3):  # one iteration per epoch
        X_shuffled, y_shuffled = X.take(rows, axis=0), case.y.take(label_rows)
        for (start, stop), scale in zip(batch_bounds, plan.gradient_scales, strict=True):
            X_batch, y_batch = X_shuffled[:, start:stop], y_shuffled[:, start:stop]
            residuals = update.residual(np.matvec(X_batch, w), y_batch)
            g = np.vecmat(residuals, X_batch) * (update.gradient_factor * scale / (stop - start))
            context = later_context if start else first_context
            old_gbar, gbar = gbar, update.accumulate_gbar(gbar, g, terms, context)
            step = update.compute_step(g, old_gbar if update.steps_before_increment else gbar)
            # Every copy of a repeated term takes the same step, so w holds their sum.
            w = w - copy_counts * step
    return w
