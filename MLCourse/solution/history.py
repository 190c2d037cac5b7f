"""Records the cost and the error at each iteration of P4, and applies the stopping rule."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

import utilities as utils
from utilities import Array

MAX_BLOCK_SIZE = 200  # evaluating this many iterates at once is far faster than one at a time
# A likelihood that is derived from p - y has an absolute error of 1e-16. Below MIN_LIKELIHOOD that
# loses too many digits, and so does a mean cost below MIN_COST.
MIN_LIKELIHOOD, MIN_COST = 1e-3, 1e-2
FACTOR_COUNT = 32  # a product of this many likelihoods is at least 1e-96, so it cannot underflow


class _BlockEvaluator:
    """Computes costs and errors from the residuals p - y that the updates have already computed."""

    def __init__(self, X: Array, y: Array, block_size: int) -> None:
        self.X, self.y = X, y
        padded_row_count = FACTOR_COUNT * math.ceil(len(y) / FACTOR_COUNT)
        self.buffer = np.zeros((block_size, padded_row_count))
        # A probability of exactly 0.5 predicts class 1, which is an error only where y is 0.
        self.min_correct_likelihoods = np.zeros(padded_row_count)
        self.min_correct_likelihoods[: len(y)] = np.where(y == 1, 0.5, np.nextafter(0.5, 1))

    def evaluate(self, weights: Sequence[Array], residuals: Sequence[Array]) -> tuple[Array, Array]:
        """Return the cost and the error of each of `weights`, which have the `residuals`."""
        n, likelihoods = len(self.y), self.buffer[: len(weights)]
        likelihoods[:, :n], likelihoods[:, n:] = residuals, 0
        # The model gives a row's own label the probability 1 - |p - y|.
        np.subtract(1, np.abs(likelihoods, out=likelihoods), out=likelihoods)
        is_wrong = likelihoods < self.min_correct_likelihoods
        error_counts = np.bitwise_count(is_wrong.view(np.uint64)).sum(axis=1)  # 8 rows at a time

        losses = np.zeros(len(weights))
        if likelihoods.min() < MIN_LIKELIHOOD:
            rows = np.flatnonzero(likelihoods.min(axis=0) < MIN_LIKELIHOOD)
            losses += len(rows) * utils.costs_and_errors(self.X[rows], self.y[rows], weights)[0]
            likelihoods[:, rows] = 1
        # A sum of logarithms is the logarithm of a product, which is much cheaper.
        products = likelihoods.reshape(len(weights), FACTOR_COUNT, -1).prod(axis=1)
        losses -= np.log(products).sum(axis=1)
        if not losses.min() >= MIN_COST * n:
            return utils.costs_and_errors(self.X, self.y, weights)
        return losses / n, error_counts / n


def record_descent(
    iterates: Iterator[tuple[Array, Array]],
    should_stop: Callable[[Array, Array], Any],
    X: Array,
    y: Array,
    iteration_limit: int,
    show_progress: Callable[[int], None],
) -> tuple[Array, Array, Array, bool]:
    """Return (final weights, costs, errors, whether `should_stop` ended the descent).

    Iteration i evaluates item i of `iterates`, (w, p - y), and then advances to the next weights.
    `should_stop(costs, previous_costs)` is vectorised over a block of iterations. The descent ends
    with the first iteration for which it is true, or after `iteration_limit` iterations.
    """
    block_size = max(1, min(MAX_BLOCK_SIZE, utils.CACHE_SIZE // len(y)))
    evaluator = _BlockEvaluator(X, y, block_size)
    costs, errors = np.empty(iteration_limit), np.empty(iteration_limit)
    iterate = next(iterates)
    for start in range(0, iteration_limit, block_size):
        stop = min(start + block_size, iteration_limit)
        block = [iterate, *islice(iterates, stop - start)]
        weights, residuals = zip(*block, strict=True)
        costs[start:stop], errors[start:stop] = evaluator.evaluate(weights[:-1], residuals[:-1])
        previous_cost = costs[start - 1] if start > 0 else np.inf
        previous_costs = np.append(previous_cost, costs[start : stop - 1])
        has_converged = should_stop(costs[start:stop], previous_costs)
        if has_converged.any():
            update_count = int(has_converged.argmax()) + 1
            end = start + update_count
            return weights[update_count], costs[:end], errors[:end], True
        iterate = block[-1]
        show_progress(stop)
    return iterate[0], costs, errors, False
