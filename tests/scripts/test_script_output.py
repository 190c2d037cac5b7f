"""The scripts' standard output: byte-exact snapshots, and the numbers that the docs quote."""

import re
import shlex
import sys
from itertools import product

import pytest

import dataloader
from tests.helpers.processes import (
    ADMISSIONS,
    REAL_FILES,
    ROOT,
    SCRIPTS,
    build_script_command,
    run_command,
)

EXPECTED_DIRECTORY = ROOT / "tests" / "expected"
DEFAULT_ENVIRONMENT = "one thread, C locale"
ENVIRONMENTS = {
    DEFAULT_ENVIRONMENT: {"OPENBLAS_NUM_THREADS": "1", "LC_ALL": "C", "PYTHONUTF8": "0"},
    "two threads, German": {"OPENBLAS_NUM_THREADS": "2", "LC_ALL": "de_DE.UTF-8"},
}
SLOW_QUESTIONS = {"q2", "q3", "p4"}
# The opening comments of the paragraphs of answers.md's Python example that take several seconds.
SLOW_EXAMPLE_PARAGRAPHS = ("# Q2: resample", "# P2: the best lambda")


def read_expected_output(question, dataset="real"):
    """Return the snapshot of a script's output, with CRLF converted to LF."""
    return (EXPECTED_DIRECTORY / f"{question}_{dataset}.txt").read_text("ascii")


def pytest_generate_tests(metafunc):
    """Parametrize the snapshot test, and mark the repeated runs of slow scripts as exhaustive."""
    if metafunc.function is not test_script_output_matches_snapshot:
        return
    is_rewriting = metafunc.config.getoption("--rewrite-expected")  # must reach every snapshot
    cases = []
    for question, dataset, environment in product(SCRIPTS, ["standin", "real"], ENVIRONMENTS):
        if environment == DEFAULT_ENVIRONMENT:
            is_exhaustive = (question, dataset) == ("p4", "real") and not is_rewriting
        else:
            is_exhaustive = question in SLOW_QUESTIONS
        marks = [pytest.mark.exhaustive] if is_exhaustive else []
        cases.append(pytest.param(question, dataset, environment, marks=marks))
    metafunc.parametrize(("question", "dataset", "environment"), cases)


def test_script_output_matches_snapshot(
    request, find_real_file, tmp_path, question, dataset, environment
):
    data_flags = ["--standin"]
    if dataset == "real":
        data_flags = ["--data", find_real_file(REAL_FILES[question])]
    command = build_script_command(question, *data_flags, "--no_plots")
    result = run_command(command, tmp_path, **ENVIRONMENTS[environment])
    assert result.status == 0, result.stderr
    if request.config.getoption("--rewrite-expected"):
        snapshot_path = EXPECTED_DIRECTORY / f"{question}_{dataset}.txt"
        snapshot_path.write_bytes(result.stdout.encode("ascii"))
    assert result.stdout == read_expected_output(question, dataset)


@pytest.mark.parametrize(
    ("question", "values"),
    {
        "q1": "2.93581 1374.63 1.05236 1.05622 0.843226 0.832887",
        "q2": "0.951752 0.700531 0.613, 4.47091, 7.6691e-06",
        "q3": "49.84 23.36 22.22",
        "p1": "2.12661e+22, 1.85771e+22 9.86254e+20, 1.38608e+21 3.43412e+23 8 7",
        "p2": "61.2838, 66.1215 1000 60.7291",
    }.items(),
)
def test_script_output_contains_independently_computed_values(
    run_script, find_real_file, question, values
):
    result = run_script(question, "--data", find_real_file(REAL_FILES[question]))
    tokens = iter(result.stdout.split())  # `in` consumes the iterator, so the order is checked too
    assert [value for value in values.split() if value not in tokens] == []


def test_p4_snapshot_matches_45_published_lines_and_weights():
    text = read_expected_output("p4")  # test_script_output_matches_snapshot ties it to the script
    assert text.endswith("Weights: -14.46400209 35.8759321 20.4542973\n")
    long_run = ".17/.04 .13/.02 .11/.015 .09/.01 .08/.01 .08/.01 .07/.01 .07/.01 .06/.01 .06/.01"
    published = f"""
        .69/.815
        .69/.8 .65/.12 .62/.125 .59/.125 .57/.125 .55/.125 .53/.12 .52/.12 .51/.12 .50/.12 .49/.12
        .69/.5 .49/.12 .43/.12 .40/.12 .39/.125 .37/.125 .36/.125 .35/.135 .34/.14 .34/.14 .33/.13
        .69/.5 {long_run} .69/.505 {long_run}"""
    actual_pairs = re.findall(r"Cost +(\S+), Classification Error (\S+)", text)
    assert [tuple(map(float, pair)) for pair in actual_pairs] == [
        tuple(map(float, pair.split("/"))) for pair in published.split()
    ]


def test_full_batch_q1_prints_row_order_independent_errors(run_script, find_real_file):
    errors = run_script("q1", "--data", find_real_file(ADMISSIONS), "--batch_size", 400).errors
    assert list(errors.values())[2:] == ["1.11375", "1.11329", "0.908333", "0.915085"]


def test_importing_scripts_produces_no_output():
    result = run_command([sys.executable, "-c", f"import {', '.join(SCRIPTS.values())}"], ROOT)
    assert result == (0, "", "")


def collect_doc_transcripts():
    """Yield the command line and output lines of each script run in the docs' console blocks.

    The command line omits "python script_". An output line of "..." stands for omitted lines.
    """
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
            for transcript in block.split("$ python script_")[1:]:
                command_line, *expected_lines = transcript.splitlines()
                yield pytest.param(command_line, expected_lines, id=f"{page.name}: {command_line}")


@pytest.mark.parametrize(("command_line", "expected_lines"), list(collect_doc_transcripts()))
def test_doc_transcript_matches_script_output(
    run_script, find_real_file, command_line, expected_lines
):
    script, *flags = shlex.split(command_line)
    question = script[-5:-3]
    if flags[:1] == ["--data"]:
        flags = flags[2:]
    if "--standin" not in flags and flags:
        flags += ["--data", find_real_file(REAL_FILES[question])]
    text = run_script(question, *flags).stdout if flags else None
    actual_lines = iter((text or read_expected_output(question)).splitlines())
    assert [line for line in expected_lines if line != "..." and line not in actual_lines] == []


@pytest.mark.parametrize(
    ("page", "skipped_paragraphs"),
    [
        pytest.param("reference.md", (), id="reference.md"),
        pytest.param("lecture.md", (), id="lecture.md"),
        pytest.param("answers.md", SLOW_EXAMPLE_PARAGRAPHS, id="answers.md, fast paragraphs"),
        pytest.param("answers.md", (), id="answers.md", marks=pytest.mark.exhaustive),
    ],
)
def test_doc_python_example_prints_values_in_its_comments(
    find_real_file, monkeypatch, capsys, page, skipped_paragraphs
):
    monkeypatch.setattr(dataloader, "DATA_DIR", find_real_file(ADMISSIONS).parent)
    for file_name in "problem1.mat", "problem2.mat":
        find_real_file(file_name)  # skips the test if the file is missing
    text = (ROOT / "docs" / page).read_text()
    paragraphs = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1].split("\n\n")
    selected = [
        paragraph for paragraph in paragraphs if not paragraph.startswith(skipped_paragraphs)
    ]
    assert len(selected) == len(paragraphs) - len(skipped_paragraphs)
    code = "\n\n".join(selected)
    exec(code, {})
    expected = re.findall(r"^print.*  # (.*)$", code, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == expected != []
