"""Tests the interface that all learners share: input validation, shapes and state."""

import copy

import numpy as np
import pytest

import algorithms as algs
import utilities as utils

PARAMS_BY_CLASS = {
    algs.MeanPredictor: {},
    algs.Regressor: {"seed": 0},
    algs.Classifier: {"seed": 0},
    algs.LinearRegression: {"seed": 0},
    algs.PolynomialRegression: {"seed": 0, "stepsize_approach": "adagrad"},
    algs.LogisticRegression: {"seed": 0},
    algs.PolynomialLogisticRegression: {"seed": 0},
    algs.LeastSquaresPolynomial: {"degree": 3},
    algs.RidgeRegression: {"lambda": 2, "intercept": True},
    algs.BatchLogisticRegression: {"iterations": 50, "alpha": 1e-3},
}


@pytest.fixture(params=PARAMS_BY_CLASS, ids=lambda learner_class: learner_class.__name__)
def case(request):
    """Return (learner, X, y) for each learner class."""
    rng = np.random.RandomState(1)
    X = np.column_stack([rng.randint(0, 20, (30, 2)), np.ones(30)])
    X = X[:, :1] if request.param is algs.LeastSquaresPolynomial else X
    return request.param(PARAMS_BY_CLASS[request.param]), X, rng.randint(0, 2, 30).astype(float)


def learn_and_predict(learner, X, y):
    learner.learn(X, y)
    return learner.predict(X)


def test_predictions_do_not_depend_on_input_type_dtype_or_memory_layout(case):
    learner, X, y = case
    expected = learn_and_predict(learner, X, y)
    assert expected.shape == (30,)
    equivalent_inputs = [
        (X.tolist(), y.tolist()),
        (X.astype(np.uint8), y.astype(np.uint8)),
        (np.asfortranarray(X), y),
        (X.astype(np.float32), y.astype(bool)),
    ]
    for arguments in equivalent_inputs:
        np.testing.assert_array_equal(learn_and_predict(learner, *arguments), expected)
    assert learn_and_predict(learner, X, y[:, None]).tolist() == expected[:, None].tolist()


def test_learn_does_not_mutate_input_or_keep_state_between_calls(case):
    learner, X, y = case
    X.flags.writeable = y.flags.writeable = False
    expected, expected_weights = learn_and_predict(learner, X, y), learner.weights.copy()
    learner.learn(X[:20], 1 - y[:20])
    np.testing.assert_array_equal(learn_and_predict(learner, X, y), expected)
    np.testing.assert_array_equal(learner.weights, expected_weights)


def test_unseeded_learner_supports_deepcopy(case):
    seeded_learner, X, y = case
    learner = type(seeded_learner)()
    learner.learn(X / X.max(axis=0), y)
    np.testing.assert_array_equal(copy.deepcopy(learner).weights, learner.weights)


def test_invalid_input_raises_value_error_that_names_the_defect(case):
    learner, X, y = case
    with pytest.raises(ValueError, match="call learn"):
        learner.predict(X)
    X_with_nan = X.copy()
    X_with_nan[3, 0] = np.nan
    inputs_by_message = {
        "30 rows and y has 29": (X, y[1:]),
        r"X\[3, 0\] is nan": (X_with_nan, y),
        r"\[3\] is nan": (X, X_with_nan[:, 0]),
        "no rows": (X[:0], y[:0]),
        "real numbers": ([["a"]], [1]),
        "complex": (X + 1j, y),
        "one column": (X, np.column_stack([y, y])),
    }
    if learner.classifies:
        inputs_by_message["must be 0 or 1, but they are 1, 2"] = X, y + 1
    for message, arguments in inputs_by_message.items():
        with pytest.raises(ValueError, match=message):
            learner.learn(*arguments)
    learner.learn(X, y)
    with pytest.raises(ValueError, match="column"):
        learner.predict(np.column_stack([X, X]))
    with pytest.raises(ValueError, match="nan"):
        learner.predict(X_with_nan)


def test_constructor_rejects_unknown_parameters_and_invalid_values(case):
    learner_class = type(case[0])
    assert (
        learner_class(PARAMS_BY_CLASS[learner_class]).getparams().items()
        >= PARAMS_BY_CLASS[learner_class].items()
    )
    with pytest.raises(ValueError, match="no parameter 'epoch'"):
        learner_class({"epoch": 3})
    for key in learner_class().params:
        for value in -1, "many", float("nan"):
            with pytest.raises(ValueError, match=key):
                learner_class({key: value})


@pytest.mark.parametrize(
    "learner_class", [algs.PolynomialRegression, algs.PolynomialLogisticRegression]
)
def test_polynomial_learners_reject_missing_ones_column_and_oversized_expansion(learner_class):
    with pytest.raises(ValueError, match="no ones column"):
        learner_class().learn([[1, 2], [3, 4]], [0, 1])
    with pytest.raises(ValueError, match="limit is 4 GiB"):
        learner_class({"degree": 12}).learn(np.ones((100, 30)), np.ones(100))


@pytest.mark.parametrize("rule", ["heuristic", "adagrad"])
def test_overflow_raises_value_error_and_leaves_learner_untrained(rule):
    learner = algs.LinearRegression({"stepsize_approach": rule})
    with pytest.raises(ValueError, match="overflowed"):
        learner.learn([[1e200, 1], [2e200, 1]], [1e200, 1])
    with pytest.raises(ValueError, match="call learn"):
        learner.predict([[1, 1]])


def test_error_measures_do_not_broadcast():
    column, flat = np.array([[1], [0], [1]], dtype=np.uint8), np.array([1, 1, 1], dtype=np.uint8)
    assert utils.squared_errors(column, flat).tolist() == [0, 1, 0]
    assert utils.percent_misclassified(flat, column) == pytest.approx(100 / 3)
    assert utils.risk(column, flat) == pytest.approx(1 / 6)
    with pytest.raises(ValueError, match="equal length"):
        utils.risk([1], flat)


def test_learn_and_predict_accept_keyword_arguments():
    learner = algs.LeastSquaresPolynomial({"degree": 1})
    learner.learn(y=[1, 3], x=[0, 1])
    assert learner.predict(x=[2]) == pytest.approx([5])


def test_replacing_the_code_object_of_learn_takes_effect():
    """Simulate IPython's %autoreload, which replaces the `__code__` of the class's function."""

    class StudentPredictor(algs.MeanPredictor):
        def learn(self, X, y):
            self.weights = np.zeros(1)

    def reloaded_learn(self, X, y):
        self.weights = np.array([len(PARAMS_BY_CLASS) + y.mean()])

    learner = StudentPredictor()
    StudentPredictor.learn.__code__ = reloaded_learn.__code__
    assert learn_and_predict(learner, [[1]], [2]) == [12]
