"""Compatibility with the course's scripts and learners, and the documented extension points."""

import re
import shutil
import sys

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

import algorithms as algs
import MLCourse.dataloader as dtl
import MLCourse.utilities as utils
from tests.helpers.processes import ROOT, SCRIPTS, run_command

SUBMISSIONS = ROOT / "tests" / "fixtures" / "submissions"


def read_expected_output(question):
    return (ROOT / "tests" / "expected" / f"{question}_standin.txt").read_text()


@pytest.fixture
def project_copy(tmp_path):
    """Return a directory with a copy of the scripts, their modules and the data sets."""
    for file in ROOT.glob("*.py"):
        shutil.copy(file, tmp_path)
    for directory in "datasets", "MLCourse":
        shutil.copytree(ROOT / directory, tmp_path / directory)
    return tmp_path


def run_copied_script(project_copy, question):
    return run_command(
        [sys.executable, f"{SCRIPTS[question]}.py", "--standin", "--no_plots"], project_copy
    )


@pytest.mark.parametrize("style", ["vectorised", "course"])
@pytest.mark.parametrize("question", ["q1", "q2", "q3"])
def test_correct_submission_reproduces_expected_script_output(project_copy, style, question):
    shutil.copy(SUBMISSIONS / style / "algorithms.py", project_copy)
    assert run_copied_script(project_copy, question).stdout == read_expected_output(question)


def test_course_q2_script_runs_on_reference_modules(project_copy):
    shutil.copy(SUBMISSIONS / "course" / "script_regress_q2.py", project_copy)
    result = run_command([sys.executable, "script_regress_q2.py"], project_copy)
    assert result.stdout.startswith("The p-value")
    assert result.stdout in read_expected_output("q2")
    assert (project_copy / "figures" / "plot_histograms.png").exists()


def test_course_q3_loop_runs_on_reference_modules():
    (X, y), (Xtest, ytest) = dtl.load_susy(5000, 5000, path=ROOT / "datasets/synthetic_susy.csv.gz")
    y, ytest = y.reshape(-1, 1), ytest.reshape(-1, 1)
    for name, learner_class, params in [
        ("Random", algs.Classifier, []),
        ("Logistic Regression", algs.LogisticRegression, {"epochs": 200, "batch_size": 128}),
    ]:
        np.random.seed(1234550)
        learner = learner_class(params)
        learner.learn(X, y)
        error = 100 - np.sum(ytest == learner.predict(Xtest)) / len(ytest) * 100
        assert f"Error for {name}: {error:.6g}\n" in read_expected_output("q3")
    assert 0 < learner.predict(Xtest, threshold=0.9).sum() < learner.predict(Xtest).sum()
    assert algs.MeanPredictor([]).getparams() == algs.Regressor([]).getparams() == {}


def test_course_utility_functions_return_expected_values():
    assert utils.threshold_probs([0.2, 0.7], threshold=0.1).tolist() == [[1], [1]]
    assert utils.update_dictionary_items({"a": 1, "b": 2}, {"b": 3, "c": 4}) == {"a": 1, "b": 3}
    assert utils.update_dictionary_items({"a": 1}, None) == {"a": 1}


def test_documented_step_size_rule_and_learner_extensions_run(project_copy):
    section = (ROOT / "docs" / "reference.md").read_text().split("### Adding a step")[1]
    classes, entries = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    with (project_copy / "algorithms.py").open("a") as file:
        file.write(classes)
    script, dict_opening = project_copy / "script_regress_q1.py", "learners: Learners = {\n"
    script.write_text(script.read_text().replace(dict_opening, dict_opening + entries))
    result = run_copied_script(project_copy, "q1")
    assert result.status == 0, result.stderr
    errors = result.errors
    assert float(errors["Linear Regression Adam"]) < float(errors["Mean Predictor"]) / 2
    (X, y), (Xtest, ytest) = dtl.load_grad_admission(
        path=ROOT / "datasets/synthetic_admissions.csv"
    )
    expected_predictions = KNeighborsRegressor(10).fit(X, y).predict(Xtest)
    assert errors["Nearest Neighbours"] == f"{sum((expected_predictions - ytest) ** 2):.6g}"


def test_script_does_not_modify_global_process_state():
    code = f"""
import csv, gc, os, sys, numpy as np
def get_state():
    return (
        gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), csv.field_size_limit(),
        np.geterr(), dict(os.environ),
    )
before = get_state()
import {", ".join(SCRIPTS.values())}
script_regress_q1.main(["--standin", "--no_plots", "--num_epochs", "1"])
assert get_state() == before
"""
    result = run_command([sys.executable, "-c", code], ROOT)
    assert result.status == 0, result.stderr
