"""Recognises the course's tables by the distribution of each feature."""

from typing import NamedTuple

import numpy as np

from utilities import Array


class FeatureProfile(NamedTuple):
    """The statistics of one feature in the real data. The synthetic data has nearly the same."""

    mean: float
    std: float
    minimum: float
    maximum: float
    is_distinctive: bool = False  # unlike, for example, a rating from 1 to 5


ADMISSIONS_PROFILE = (
    FeatureProfile(316.5, 11.3, 290, 340, is_distinctive=True),  # GRE score
    FeatureProfile(107.2, 6.08, 92, 120, is_distinctive=True),  # TOEFL score
    FeatureProfile(3.11, 1.14, 1, 5),  # university rating
    FeatureProfile(3.37, 0.99, 1, 5),  # statement of purpose
    FeatureProfile(3.48, 0.925, 1, 5),  # letter of recommendation
    FeatureProfile(8.58, 0.604, 6.8, 9.92, is_distinctive=True),  # CGPA
    FeatureProfile(0.56, 0.496, 0, 1),  # research
)
SUSY_PROFILE = (
    FeatureProfile(0.99, 0.667, 0.26, 10.1, is_distinctive=True),  # lepton 1 pT
    FeatureProfile(0, 1, -2.1, 2.1),  # lepton 1 eta
    FeatureProfile(0, 1, -1.73, 1.73),  # lepton 1 phi
    FeatureProfile(1.0, 0.652, 0.43, 8.9, is_distinctive=True),  # lepton 2 pT
    FeatureProfile(0, 1, -2.06, 2.06),  # lepton 2 eta
    FeatureProfile(0, 1, -1.73, 1.73),  # lepton 2 phi
    FeatureProfile(0.98, 0.85, 0, 9.5),  # missing energy
    FeatureProfile(0, 1, -1.73, 1.73),  # missing energy phi
)

MOMENT_TOLERANCE = 0.35  # of a mean and a standard deviation, in standard deviations
RANGE_TOLERANCE = 0.1  # in standard deviations
MAX_OUT_OF_RANGE_FRACTION = 0.02
MAX_SAMPLE_ROWS = 10_000


def is_course_dataset(X: Array) -> bool:
    """Return True if each column of X matches a different feature of one of the course's tables.

    At least one must be distinctive. The number of rows and the order of columns do not matter.
    """
    sample = X[:: 1 + (len(X) - 1) // MAX_SAMPLE_ROWS]
    return any(_matches_table(sample, profile) for profile in (ADMISSIONS_PROFILE, SUSY_PROFILE))


def _matches_table(X: Array, profile: tuple[FeatureProfile, ...]) -> bool:
    if X.shape[1] > len(profile):
        return False
    candidates = [
        {index for index, feature in enumerate(profile) if _matches_feature(column, feature)}
        for column in np.ascontiguousarray(X.T)
    ]
    has_distinctive = any(profile[index].is_distinctive for index in set().union(*candidates))
    return has_distinctive and _has_distinct_assignment(sorted(candidates, key=len))


def _matches_feature(column: Array, feature: FeatureProfile) -> bool:
    """Return True if nearly all values are in the feature's range, with its mean and deviation."""
    margin = RANGE_TOLERANCE * feature.std
    values = column[(column >= feature.minimum - margin) & (column <= feature.maximum + margin)]
    if len(values) < (1 - MAX_OUT_OF_RANGE_FRACTION) * len(column):
        return False
    deviation = max(abs(values.mean() - feature.mean), abs(values.std() - feature.std))
    return bool(deviation <= MOMENT_TOLERANCE * feature.std)


def _has_distinct_assignment(candidates: list[set[int]]) -> bool:
    """Return True if a different index can be chosen from each set in `candidates`."""
    if not candidates:
        return True
    first, *remaining = candidates
    return any(
        _has_distinct_assignment([indices - {index} for indices in remaining]) for index in first
    )
