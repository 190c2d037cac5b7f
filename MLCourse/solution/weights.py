"""The output of --weights: each learner's weights by term, and the scaling that they assume."""

from collections import Counter
from itertools import combinations_with_replacement

import numpy as np

from MLCourse.checks import truncate_text
from MLCourse.comparison import Comparison
from MLCourse.console import note, number, say
from MLCourse.datatypes import Dataset, Split


def _format_column_name(name: str) -> str:
    """Return the column name truncated, and with non-ASCII characters escaped."""
    return truncate_text(name).encode("ascii", "backslashreplace").decode()


def _format_scaling_formula(name: str, shift: float, scale: float) -> str:
    shifted = f"(x {'-' if shift > 0 else '+'} {number(abs(shift), '.15g')})" if shift else "x"
    return f"  {_format_column_name(name)}: {shifted} / {number(scale, '.10g')}"


def _format_term(names: list[str], column_indices: tuple[int, ...]) -> str:
    """Return the name, such as "a^2*b", of the product of the columns at `column_indices`."""
    powers = Counter(j for j in column_indices if j < len(names))  # the ones column has no name
    factors = [names[j] if power == 1 else f"{names[j]}^{power}" for j, power in powers.items()]
    return "*".join(factors) or "constant"


def _print_scaling(data: Dataset, split: Split, scaling: str) -> None:
    """Print the formula that scales each feature of `split`, and the target of a regression."""
    say(f"The weights are the first run's, and apply after this scaling (--scaling {scaling}):")
    scaler = split.scaler
    for name, shift, scale in zip(data.feature_names, scaler.shift, scaler.scale, strict=True):
        say(_format_scaling_formula(name, shift, scale))
    if not data.classes:
        shift, scale = float(split.target_scaler.shift), float(split.target_scaler.scale)
        say(_format_scaling_formula(f"the target, {data.target_name}", shift, scale))


def _print_weights(name: str, learner: object, data: Dataset) -> None:
    """Print the weight of each polynomial term of `learner`, under the heading `name`."""
    feature_names = [_format_column_name(feature_name) for feature_name in data.feature_names]
    degree = getattr(learner, "params", {}).get("degree", 1)
    terms = list(combinations_with_replacement(range(len(feature_names) + 1), degree))
    weights = np.ravel(getattr(learner, "weights", []))
    if len(weights) != len(terms):
        note(f"Note: {name} does not have one weight for each term, so none are printed.")
        return
    say(f"Weights for {name}:")
    for column_indices, weight in zip(terms, weights, strict=True):
        say(f"  {_format_term(feature_names, column_indices)}: {number(round(weight, 12))}")


def print_all_weights(comparison: Comparison) -> None:
    """Print the scaling of the first run of `comparison`, and each learner's weights."""
    learners = comparison.get_trained_learners()
    if learners:
        split = next(iter(learners.values())).split
        _print_scaling(comparison.data, split, comparison.args.scaling)
    for name, monitored_learner in learners.items():
        _print_weights(name, monitored_learner.learner, comparison.data)
