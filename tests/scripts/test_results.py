"""The scripts' results as data: the value of `main`, --results, --sweep and --plot_format."""

import csv
import importlib
import sys

import numpy as np
import pytest

import script_regress_q1
from tests.helpers import literal_formulas
from tests.helpers.processes import ROOT, SCRIPTS

QUICK_FLAGS = {
    "q1": ["--num_epochs", 3],
    "q2": ["--num_epochs", 3],
    "q3": ["--num_epochs", 3, "--trainsize", 300, "--testsize", 300],
    "p1": [],
    "p2": ["--max_lambda", 20],
    "p4": ["--iterations", 50],
}
ROW_COUNTS = {"q1": 6, "q2": 2, "q3": 3, "p1": 2 + 11, "p2": 21, "p4": 1}


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("question", QUICK_FLAGS)
def test_main_ignores_sys_argv_and_returns_the_saved_table(question, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["ipykernel_launcher.py", "-f", "kernel.json"])
    script = importlib.import_module(SCRIPTS[question])
    path = tmp_path / "new" / "results.csv"
    results = script.main(["--standin", "--no_plots", "--results", path, *QUICK_FLAGS[question]])
    saved_rows = read_rows(path)
    assert len(saved_rows) == ROW_COUNTS[question]
    for saved_row, row in zip(saved_rows, results.rows, strict=True):
        assert list(saved_row) == list(row)
        for column, value in row.items():
            if isinstance(value, float):
                assert float(saved_row[column]) == pytest.approx(value, rel=1e-11)
            else:
                assert saved_row[column] == ("" if value is None else str(value))


def test_summary_has_the_printed_errors_as_numbers(capsys):
    results = script_regress_q1.main("--standin --no_plots --num_epochs 3")
    lines = capsys.readouterr().out.splitlines()
    for row in results.rows:
        assert results.summary[f"Error for {row['learner']}"] == row["error"]
        assert f"Error for {row['learner']}: {row['error']:.6g}" in lines


def test_trainsize_sweep_matches_the_formulas_on_shared_test_rows(run_script):
    flags = "--sweep", "trainsize", 200, 50, "--runs", 2, "--num_epochs", 3, "--testsize", 100
    result = run_script("q1", *flags, "--results", "results.csv")
    rows = [row for row in read_rows("results.csv") if row["learner"].startswith("Linear")]
    assert len(rows) == 2 * 2 * 2
    table = np.loadtxt(ROOT / "datasets/synthetic_admissions.csv", delimiter=",", skiprows=1)[:, 1:]
    for row in rows:
        seed, trainsize = int(row["seed"]), int(row["trainsize"])
        (X, y), (Xrest, yrest) = literal_formulas.split_table(
            table, trainsize, 300 - trainsize, seed
        )
        w = literal_formulas.run_sgd(X, y, seed, 3, 50, row["stepsize_approach"])
        assert float(row["error"]) == pytest.approx(((Xrest @ w - yrest)[-100:] ** 2).sum())

    assert result.get_line_after("Error by trainsize").split() == ["200", "50"]
    cells = result.get_line_after("Linear Regression AdaGrad").split()
    errors = [float(row["error"]) for row in rows if row["stepsize_approach"] == "adagrad"][2:]
    standard_error = np.std(errors, ddof=1) * np.sqrt(1 / 2 + 100 / 200)
    assert cells[3:] == [f"{np.mean(errors):.6g}", "+-", f"{standard_error:.6g}"]


@pytest.mark.parametrize(("question", "parameter"), [("q1", "degree"), ("q3", "batch_size")])
def test_swept_value_gives_the_errors_of_a_separate_run(run_script, question, parameter, tmp_path):
    flags = QUICK_FLAGS[question]
    swept = run_script(question, *flags, "--sweep", parameter, 1, 3, plots=True)
    for name, error in run_script(question, *flags, f"--{parameter}", 3).errors.items():
        assert swept.get_line_after(f"{name}  ").split()[1] == error
    assert [path.name for path in tmp_path.glob("figures/*")] == [
        f"{question}_sweep_{parameter}.png"
    ]


def test_degree_sweep_leaves_the_linear_learners_unchanged_on_own_data(save_table):
    path = save_table(*np.random.RandomState(0).rand(9, 60))
    results = script_regress_q1.main(["--data", path, "--no_plots", "--sweep", "degree", 1, 4])
    errors = results.summary["Error for Linear Regression AdaGrad"]
    assert errors[1] == errors[4]


def test_last_batch_of_one_row_is_named(run_script):
    stderr = run_script("q1", "--num_epochs", 1, "--sweep", "trainsize", 100, 101).stderr
    assert stderr.count("last batch") == 1
    assert "trainsize 101 and batch_size 50" in stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sweep epochs 1", "NAME must be one of trainsize"),
        ("--sweep degree", "at least one value"),
        ("--sweep degree 2 0", "each value of degree must be"),
        ("--sweep degree 2 --degree=3", "cannot be combined with --degree"),
        ("--sweep degree 2 --weights", "cannot be combined with --weights"),
        ("--sweep degree 2 --sweep trainsize 9", "only once"),
        ("--sweep trainsize 50 500", "the data has 500"),
        ("--results algorithms.py", "must be a .csv file"),
        ("--results a.csv --data ./a.csv", "would overwrite the data"),
    ],
)
def test_invalid_flags_are_rejected_before_any_output(run_script, flags, message):
    result = run_script("q1", *flags.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(("plot_format", "signature"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_plot_format_gives_reproducible_files(run_script, tmp_path, plot_format, signature):
    contents = []
    for _ in range(2):
        run_script("p2", "--max_lambda", 5, "--plot_format", plot_format, plots=True)
        contents.append((tmp_path / "figures" / f"p2_risk.{plot_format}").read_bytes())
    assert contents[0].startswith(signature)
    assert contents[0] == contents[1]


def test_threshold_of_one_percent_prints_one_verdict(run_script):
    result = run_script("q2", "--num_epochs", 3, "--pvalueThreshold", 0.01)
    assert result.stdout.count("at threshold") == 1
