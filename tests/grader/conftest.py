"""Expensive resources that the grader's tests share: one starter, and one process launcher."""

import compileall
import fcntl
import functools
import shutil
from contextlib import nullcontext

import pytest

import grade
from grading.checker.parts import ASSIGNMENT_3, HOMEWORK_1
from grading.checker.process import ProcessLauncher
from grading.scoring.grader import Grader
from grading.scoring.rubric import load_rubric
from grading.starter import bundle
from grading.submissions import discovery, staging
from tests.helpers.fake_grader import grade_from_comments
from tests.helpers.submission_variants import run_grade


@pytest.fixture(scope="session")
def get_starter(request, tmp_path_factory):
    """Return a function that gives an assignment's starter, built once for all xdist workers."""
    run_directory = tmp_path_factory.getbasetemp()
    if hasattr(request.config, "workerinput"):
        run_directory = run_directory.parent

    def build_once(assignment):
        directory = run_directory / assignment.title
        with open(directory.with_suffix(".lock"), "w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if not directory.exists():
                flags = ["--homework1"] if assignment == HOMEWORK_1 else []
                output = run_grade(run_directory, "--starter", directory, *flags)
                assert output.status == 0, output.stderr
        return directory

    return build_once


@pytest.fixture(scope="session")
def starter_directory(get_starter):
    """Return the starter of assignment 3. Do not modify it."""
    return get_starter(ASSIGNMENT_3)


@pytest.fixture(scope="session")
def copy_starter(get_starter, tmp_path_factory):
    """Return a function that copies a starter to a new directory, and returns that directory.

    The copy includes the bytecode of MLCourse, which every subprocess would otherwise compile.
    """

    @functools.cache
    def compile_starter(assignment):
        directory = tmp_path_factory.mktemp("compiled") / "starter"
        shutil.copytree(get_starter(assignment), directory)
        assert compileall.compile_dir(directory / "MLCourse", quiet=1)
        return directory

    def copy_to(directory, assignment=ASSIGNMENT_3):
        return shutil.copytree(compile_starter(assignment), directory)

    return copy_to


@pytest.fixture
def starter_copy(copy_starter, tmp_path):
    return copy_starter(tmp_path / "work")


@pytest.fixture(scope="session")
def grade_submission():
    """Return a function that grades one submission directory, and returns its SubmissionResult.

    All calls share one launcher, so its fork server imports numpy and scipy only once.
    """

    def grade_with_shared_launcher(directory, seed=0, rubric=None, assignment=ASSIGNMENT_3):
        grader = Grader(launcher, assignment, rubric or load_rubric(), seed)
        with staging.stage_submission(discovery.load_submission(directory)) as staged:
            return grader.grade_submission(staged)

    with bundle.create_supplied_directory(ASSIGNMENT_3, load_rubric()) as supplied_directory:
        launcher = ProcessLauncher(supplied_directory, 10)
        yield grade_with_shared_launcher
        launcher.stop()


@pytest.fixture
def run_fake_grading(call_main, monkeypatch, tmp_path):
    """Return a function that runs grade.py in this process, without running any submission."""
    monkeypatch.setattr(Grader, "grade_submission", grade_from_comments)
    monkeypatch.setattr(bundle, "create_supplied_directory", lambda *_: nullcontext(tmp_path))
    return lambda *arguments: call_main(grade, *arguments)
