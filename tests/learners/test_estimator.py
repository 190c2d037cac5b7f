"""Tests Estimator against scikit-learn, least squares and the scripts' results."""

import pickle
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, linear_model
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import algorithms as algs
import dataloader
from MLCourse.estimator import Estimator
from tests.helpers.processes import ROOT

ESTIMATORS = [
    Estimator(algs.MeanPredictor),
    Estimator(algs.Regressor, seed=0),
    Estimator(algs.Classifier, seed=0),
    Estimator(algs.LinearRegression, seed=0, num_epochs=20),
    Estimator(algs.PolynomialRegression, seed=0, num_epochs=20, stepsize_approach="adagrad"),
    Estimator(algs.LogisticRegression, seed=0, epochs=20),
    Estimator(algs.PolynomialLogisticRegression, seed=0, epochs=20),
    Estimator(algs.RidgeRegression),
    Estimator(algs.BatchLogisticRegression, iterations=500),
]
EXPECTED_FAILURES = {
    algs.Classifier: {"check_classifiers_train": "predict and predict_proba are separate draws"}
}


@pytest.fixture(scope="module")
def diabetes():
    return datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)


@pytest.fixture(scope="module")
def cancer():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return X[:, :4], y


def list_failed_checks(estimator):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* does not inherit from `sklearn")
        results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    return [result for result in results if result["status"] == "failed"]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_estimator_passes_sklearn_checks(estimator):
    failures = {check["check_name"]: check["exception"] for check in list_failed_checks(estimator)}
    assert failures.keys() == EXPECTED_FAILURES.get(estimator.learner_class, {}).keys(), failures


def test_one_variable_learner_fails_only_sklearn_checks_with_several_features():
    for check in list_failed_checks(Estimator(algs.LeastSquaresPolynomial)):
        error = check["exception"]
        assert "X must be one column" in f"{error} {error.__cause__}", check["check_name"]


@pytest.mark.parametrize("params", [{}, {"stepsize_approach": "adagrad", "batch_size": 500}])
def test_sgd_matches_least_squares_on_raw_data(diabetes, params):
    estimator = Estimator(algs.LinearRegression, seed=0, **params)
    expected = cross_val_score(linear_model.LinearRegression(), *diabetes).mean()
    assert cross_val_score(estimator, *diabetes).mean() == pytest.approx(expected, abs=0.01)
    X, y = diabetes
    assert estimator.fit(X, y).score(X, y) == pytest.approx(r2_score(y, estimator.predict(X)))


@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_matches_sklearn(diabetes, intercept):
    X, y = diabetes
    params = {"lambda": 30} if intercept else {"lambda": 30, "intercept": False}
    estimator = Estimator(algs.RidgeRegression, scaling="standard", **params).fit(X, y)
    reference = make_pipeline(StandardScaler(), linear_model.Ridge(30, fit_intercept=intercept))
    assert estimator.predict(X) == pytest.approx(reference.fit(X, y).predict(X))


def test_least_squares_polynomial_matches_sklearn(diabetes):
    X, y = diabetes[0][["bmi"]], diabetes[1]
    reference = make_pipeline(PolynomialFeatures(2), linear_model.LinearRegression()).fit(X, y)
    actual = Estimator(algs.LeastSquaresPolynomial).fit(X, y).predict(X)
    assert actual == pytest.approx(reference.predict(X))


@pytest.mark.parametrize(
    "learner_class",
    [algs.LogisticRegression, algs.PolynomialLogisticRegression, algs.BatchLogisticRegression],
)
def test_classifier_accuracy_is_near_that_of_sklearn(cancer, learner_class):
    params = {"seed": 0} if "seed" in learner_class.defaults else {}
    reference = make_pipeline(StandardScaler(), linear_model.LogisticRegression()).fit(*cancer)
    accuracy = Estimator(learner_class, **params).fit(*cancer).score(*cancer)
    assert accuracy == pytest.approx(reference.score(*cancer), abs=0.025)


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (False, True), (0.5, 2.5), (1, "b")])
@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical])
def test_classifier_takes_any_two_labels(cancer, labels, container):
    X, y = cancer
    estimator = Estimator(algs.LogisticRegression, seed=0, epochs=3)
    expected = clone(estimator).fit(X, y)
    estimator.fit(X, container([labels[index] for index in y]))
    assert estimator.classes_.tolist() == list(labels)
    assert estimator.predict(X).tolist() == [labels[index] for index in expected.predict(X)]
    assert estimator.predict_proba(X).tolist() == expected.predict_proba(X).tolist()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", None], r"y\[2\] is None"),
        (["a", np.nan, "a"], r"y\[1\] is nan"),
        (pd.array(["a", "b", pd.NA]), r"y\[2\] is <NA>"),
        (np.ma.array([0, 1, 1], mask=[0, 0, 1]), "masked"),
        (["a", "b", "c"], "3 classes: a, b, c"),
        (["a", "a", "a"], "only one class"),
        (["a", "b"], "3 rows and y has 2"),
    ],
)
def test_invalid_labels_raise_value_error_and_leave_estimator_unfitted(y, message):
    estimator = Estimator(algs.LogisticRegression, epochs=1).fit([[1], [2]], [0, 1])
    with pytest.raises(ValueError, match=message):
        estimator.fit([[1], [2], [3]], y)
    with pytest.raises(ValueError, match="not fitted"):
        estimator.predict([[1]])


def test_invalid_parameters_raise_value_error(diabetes):
    estimators_by_message = {
        "no parameter 'epoch'": Estimator(algs.LinearRegression).set_params(epoch=3),
        "scaling must be": Estimator(algs.LinearRegression, scaling="unit"),
        "subclass of Learner": Estimator(algs.LinearRegression()),
    }
    for message, estimator in estimators_by_message.items():
        with pytest.raises(ValueError, match=message):
            estimator.fit(*diabetes)


def test_grid_search_runs_in_worker_processes(diabetes):
    grid = {"num_epochs": [1, 30], "scaling": ["auto", "minmax"]}
    search = GridSearchCV(Estimator(algs.LinearRegression, seed=0), grid, cv=2, n_jobs=2)
    assert search.fit(*diabetes).best_params_["num_epochs"] == 30


def test_pickled_predict_matches_columns_by_name(diabetes):
    X, y = diabetes
    estimator = Estimator(algs.LinearRegression, seed=0, num_epochs=2).fit(X, y)
    predict = pickle.loads(pickle.dumps(estimator.predict))
    assert predict(X.iloc[:, ::-1]).tolist() == estimator.predict(X.to_numpy()).tolist()
    with pytest.raises(ValueError, match="different indexes"):
        estimator.score(X, y[::-1])


@pytest.mark.parametrize("is_course_data", [True, False])
def test_estimator_reproduces_q1(run_script, save_table, diabetes, is_course_data):
    data = dataloader.load(dataloader.ADMISSIONS, standin=True)
    X, y = (data.X, data.y) if is_course_data else map(np.asarray, diabetes)
    flags = ["--trainsize", 305, "--testsize", 100, "--seednumber", 3, "--num_epochs", 5]
    errors = run_script("q1", "--data", save_table(X, y), *flags).errors
    train, test, _ = np.split(np.random.RandomState(3).permutation(len(y)), [305, 405])
    for name, learner_class in [
        ("Linear Regression Heuristic", algs.LinearRegression),
        ("Polynomial Regression Heuristic", algs.PolynomialRegression),
    ]:
        estimator = Estimator(learner_class, seed=3, num_epochs=5).fit(X[train], y[train])
        error = np.sum((estimator.predict(X[test]) - y[test]) ** 2)
        assert error == pytest.approx(float(errors[name]), rel=1e-5)


def test_estimator_imports_no_test_dependency():
    code = """
import sys
import algorithms
from MLCourse.estimator import Estimator
Estimator(algorithms.LogisticRegression).fit([[0], [1]], ["a", "b"]).score([[1]], ["b"])
assert not {"sklearn", "pandas", "joblib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("heading", ["Your own data: Estimator", "The learners themselves"])
def test_reference_examples_print_values_in_their_comments(
    heading, find_real_file, monkeypatch, capsys
):
    section = (ROOT / "docs" / "reference.md").read_text().split(f"### {heading}\n")[1]
    code = "\n".join(re.findall(r"```python\n(.*?)```", section.split("\n### ")[0], re.DOTALL))
    if "load_grad_admission" in code:
        real_path = find_real_file(dataloader.ADMISSIONS.real_file_name)
        monkeypatch.setattr(dataloader, "DATA_DIR", real_path.parent)
    exec(code, {})
    expected = re.findall(r"^print.*  # (.*)$", code, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == expected != []


def test_probability_scorers_accept_a_classifier():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = Estimator(algs.LogisticRegression, epochs=20, seed=0)
    assert cross_val_score(model, X, y, scoring="roc_auc", error_score="raise").mean() > 0.98
    restored = pickle.loads(pickle.dumps(model.fit(X, y).predict_proba))
    assert np.array_equal(restored(X), model.predict_proba(X))
