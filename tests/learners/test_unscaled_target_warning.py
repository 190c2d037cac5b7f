"""Tests the warning of an SGD regressor that fits an unscaled target worse than its mean."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import algorithms as algs
from MLCourse import learner as learner_module
from MLCourse.estimator import Estimator
from MLCourse.learner import UnscaledTargetWarning

FEATURES, TARGET = load_diabetes(return_X_y=True)
X = np.column_stack([FEATURES, np.ones(len(FEATURES))])
PARAMS = {"seed": 0, "num_epochs": 2}


@pytest.mark.parametrize("learner_class", [algs.LinearRegression, algs.PolynomialRegression])
def test_warning_names_the_outermost_learner_and_points_to_the_caller(learner_class):
    with pytest.warns(UnscaledTargetWarning) as records:
        learner_class(PARAMS).learn(X, TARGET)
    [record] = records
    assert str(record.message).startswith(learner_class.__name__)
    assert f"Estimator({learner_class.__name__})" in str(record.message)
    assert record.filename == __file__


def test_warning_omits_estimator_if_its_module_is_absent(monkeypatch, tmp_path):
    monkeypatch.setattr(learner_module, "__file__", str(tmp_path / "learner.py"))
    with pytest.warns(UnscaledTargetWarning) as records:
        algs.LinearRegression(PARAMS).learn(X, TARGET)
    assert "Estimator" not in str(records[0].message)


@pytest.mark.filterwarnings("error")
def test_no_warning_for_scaled_target_good_fit_or_baseline():
    Estimator(algs.LinearRegression, scaling="none", **PARAMS).fit(100 * FEATURES, TARGET)
    algs.LinearRegression({"seed": 0}).learn(20 * FEATURES, 60 * FEATURES[:, 0])
    algs.Regressor({"seed": 0}).learn(X, TARGET)
