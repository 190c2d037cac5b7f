"""Splits a parameter sweep into a default sample and an exhaustive remainder."""

import pytest


def mark_exhaustive_except(values, sample):
    """Return `values` as pytest parameters, marked exhaustive unless they are in `sample`."""
    values = list(values)
    assert all(value in values for value in sample), "sample has a value that is not in values"
    return [
        pytest.param(value, marks=() if value in sample else pytest.mark.exhaustive)
        for value in values
    ]
