"""The synthetic datasets that learners are trained on. The last column of X is the ones column."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from utilities import Array, Rows

SNAPSHOT_SEED = 2**32 - 5  # selects the cases of check.py
BooleanMask = Any  # a numpy array of bool


class CourseSizes(NamedTuple):
    """The sizes that the course's script uses, which a solution may have hard-coded."""

    feature_count: int
    row_count: int
    batch_size: int
    test_row_count: int


# A multiple of the scatter of the reference shuffles. Correct code is within about 3.
MAX_SCATTER_RATIO = 6
# Indexed by `is_classifier`
COURSE_SIZES = {
    False: CourseSizes(feature_count=7, row_count=350, batch_size=50, test_row_count=150),  # Q1
    True: CourseSizes(feature_count=8, row_count=5000, batch_size=128, test_row_count=5000),  # Q3
}


@dataclass(frozen=True, eq=False)
class TrainingCase:
    """The input of one training run, apart from the epoch count."""

    X: Array
    y: Array
    batch_size: int
    seed: int  # for the learner's random number generators

    def select_rows(self, row_indices: Any) -> TrainingCase:
        return replace(self, X=self.X[row_indices], y=self.y[row_indices])

    def __str__(self) -> str:
        n = len(self.y)
        batches_text = "one batch" if self.batch_size >= n else f"batches of {self.batch_size}"
        return f"a test problem of {n} row{'s' if n > 1 else ''} in {batches_text}"


class Basis(NamedTuple):
    """A model's expected terms, and sample points for recovering its coefficients from scores."""

    factors: Rows  # for each term, the indices of the two columns of X whose product it is
    points: Array  # the rows at which the learner is asked to predict
    terms: Array  # the value of each term at `points`
    corners: Array  # rows with entries -1, 0 and 1, at which each term equals its own sign
    corner_terms: Array  # the value of each term at `corners`

    def get_term_name(self, term_index: int) -> str:
        """Return the term's name for feedback, such as "x1*x2"."""
        ones_index = self.points.shape[1] - 1
        names = [f"x{column + 1}" for column in self.factors[term_index] if column != ones_index]
        return "*".join(names) or "the ones column"


def append_ones_column(features: Any) -> Array:
    """Return `features` with a ones column, rounded to be exact in single precision too."""
    return np.column_stack([features.astype(np.float32), np.ones(len(features))])


def is_close(expected: Any, actual: Any, relative_tolerance: float = 1e-5) -> bool:
    """Return True if no error exceeds `relative_tolerance` times the largest expected magnitude."""
    max_error = np.abs(np.subtract(expected, actual)).max()
    return bool(max_error <= relative_tolerance * np.abs(expected).max())


def is_within_scatter(actual: Array, sample: Array, absolute_tolerance: float) -> bool:
    """Return True if `actual` is about as close to the mean row of `sample` as its rows are.

    The scatter is the rows' RMS distance from their mean. `absolute_tolerance` covers rounding.
    """
    sample_mean = sample.mean(axis=0)
    scatter = np.sqrt(np.mean(np.sum((sample - sample_mean) ** 2, axis=1)))
    distance = np.linalg.norm(actual - sample_mean)
    return bool(distance <= MAX_SCATTER_RATIO * scatter + absolute_tolerance)


class TrainingCaseFactory(NamedTuple):
    """Builds and caches training cases of `n` rows. Each `variant` of a case has different data.

    The default case decides whether a part passes. The others are diagnostic cases, which help to
    explain a failure.
    """

    seed: int
    feature_count: int
    is_classifier: bool

    @cache  # noqa: B019
    def make_default_case(self, n: int, batch_size: int) -> TrainingCase:
        """Return distinct rows with noisy targets, on which SGD converges in tens of epochs."""
        d = self.feature_count
        rng = np.random.RandomState([self.seed, 4])
        true_weights = rng.uniform(0.7, 1.4, d) * np.resize([1, -1, 1], d)
        X = append_ones_column(rng.uniform(-0.65, 1, (n, d)))  # scaled like the course's data
        signal = X[:, :-1] @ true_weights + 0.3 * X[:, 0] * X[:, -2] + 0.6 * rng.randn(n)
        y = 2 + signal
        if self.is_classifier:
            noisy_signal = signal + rng.randn(n)
            y = np.where(noisy_signal > np.quantile(noisy_signal, 0.2), 1.0, 0.0)
        return TrainingCase(X, y, batch_size, self.seed)

    @cache  # noqa: B019
    def make_near_minus_one_case(self, n: int, batch_size: int) -> TrainingCase:
        """Return rows whose features are all near -1, so that every term is near 1 or -1."""
        rng = np.random.RandomState([self.seed, 8])
        X = append_ones_column(rng.uniform(-1, -0.999, (n, self.feature_count)))
        y = rng.uniform(2, 3, n)
        if self.is_classifier:
            y = np.where(np.arange(n) % 8 == 3, 0.0, 1.0)
        return TrainingCase(X, y, batch_size, self.seed)

    @cache  # noqa: B019
    def make_identical_rows_case(self, n: int, batch_size: int, variant: int = 0) -> TrainingCase:
        """Return `n` copies of one row, so that no shuffle or mismatch of rows has any effect.

        The features are small, so that a few updates neither converge nor saturate the sigmoid.
        """
        d = self.feature_count
        rng = np.random.RandomState([self.seed, 1, variant])
        magnitudes = rng.permutation(np.linspace(0.15, 0.4, d)) * rng.uniform(0.9, 1.1)
        signs = np.resize([-1, -1, 1] if variant else [1, -1], d)
        row = magnitudes * signs * (1 + variant / 3)
        target = 1.0 if self.is_classifier else float(rng.randint(20, 30) / (1 + variant))
        X = append_ones_column(np.tile(row, (n, 1)))
        return TrainingCase(X, np.full(n, target), batch_size, self.seed)

    @cache  # noqa: B019
    def make_few_rows_case(self, n: int, batch_size: int, variant: int = 0) -> TrainingCase:
        """Return distinct rows whose gradients never cancel, to avoid 0 / 0 in AdaGrad's step."""
        d = self.feature_count
        rng = np.random.RandomState([self.seed, 2, n, batch_size, variant])
        X = rng.uniform(0.12, 0.35, (n, d)) * rng.choice([-1, 1], d)
        y: Array = 1 + 4 * (rng.permutation(n) + rng.rand(n)) / n
        if self.is_classifier:
            y = np.where(rng.permutation(n) < max(1, n // 6), 0.0, 1.0)
            X[y == 0] /= 4
        return TrainingCase(append_ones_column(X), y, batch_size, int(rng.randint(2**31)))
