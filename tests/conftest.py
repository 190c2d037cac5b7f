import importlib
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import grade
from MLCourse import background, console
from tests.helpers.gradesheets import save_rows
from tests.helpers.processes import SCRIPTS, CommandResult


def pytest_configure():
    # The tests run in several processes, whose libraries' threads would compete for the cores.
    os.environ.update(background.SINGLE_THREAD_ENVIRONMENT)
    # Hundreds of processes are started, and each would compile the whole bundle again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_addoption(parser):
    parser.addoption(
        "--real-data",
        metavar="DIRECTORY",
        type=lambda text: Path(text).resolve(),
        help="contains the real files, directly or in datasets/, samples/ and nist/",
    )
    parser.addoption(
        "--rewrite-expected", action="store_true", help="write tests/expected/ from the scripts"
    )


@pytest.fixture(scope="session")
def find_real_file(request):
    """Return a function that finds a real data file by name, or skips the test."""
    directory = request.config.getoption("--real-data")

    def find_file(name):
        if directory is None:
            pytest.skip(f"{name} is not in the repository: pass --real-data=DIRECTORY")
        if not directory.is_dir():
            pytest.fail(f"--real-data: {directory} is not a directory")
        matches = [*directory.glob(name), *directory.glob(f"*/{name}")]
        return matches[0] if matches else pytest.skip(f"{name} is not in {directory}")

    return find_file


@pytest.fixture
def call_main(capsys, monkeypatch, tmp_path):
    """Return a function that runs a module's `main` in this process, in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def call_with_arguments(module, *arguments):
        monkeypatch.setattr(sys, "argv", [module.__name__, *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            console.run_main(module.main)
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    return call_with_arguments


@pytest.fixture
def run_script(call_main, tmp_path):
    """Return a function that runs a question's script with no downloaded data."""

    def run_question(question, *flags, plots=False, status=0):
        script = importlib.import_module(SCRIPTS[question])
        plot_flags = [] if plots else ["--no_plots"]
        result = call_main(script, "--data_dir", tmp_path, *flags, *plot_flags)
        assert result.status == status, result.stderr
        return result

    return run_question


@pytest.fixture
def save_table(tmp_path):
    """Return a function that saves columns of numbers as a CSV file."""

    def save_columns(*columns, header="", name="table.csv"):
        rows = np.column_stack(columns)
        np.savetxt(tmp_path / name, rows, "%.17g", ",", header=header, comments="")
        return tmp_path / name

    return save_columns


@pytest.fixture
def run_release(call_main):
    """Return a function that runs --release. An argument that is a list of rows becomes a CSV."""

    def release_into(*arguments, output_directory="out"):
        arguments = [
            save_rows(f"{index}.csv", argument) if isinstance(argument, list) else argument
            for index, argument in enumerate(arguments)
        ]
        result = call_main(grade, "--feedback", output_directory, "--release", *arguments)
        assert result.status == 0 or not any(Path(output_directory).glob("*"))
        return result

    return release_into
