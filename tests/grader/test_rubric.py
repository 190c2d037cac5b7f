"""Loading a rubric, and its agreement with the mistakes that the grader can report."""

import importlib
import pkgutil

import pytest

import grading.checker.checks
import grading.diagnosis
from grading.checker.checks.findings import Mistake
from grading.scoring import rubric
from grading.scoring.mistake_ids import MISTAKE_IDS
from tests.helpers.processes import ROOT
from tests.helpers.submission_variants import MISTAKEN, run_grade, write_submission


def iter_nested_mistakes(value):
    """Yield each Mistake in `value`, which may be a nested collection."""
    if isinstance(value, Mistake):
        yield value
    elif isinstance(value, dict):
        yield from iter_nested_mistakes(list(value.items()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from iter_nested_mistakes(item)


def iter_defined_mistakes(package):
    """Yield each Mistake in the global variables of the modules below `package`."""
    for module_info in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for name, value in vars(importlib.import_module(module_info.name)).items():
            if not name.startswith("__"):
                yield from iter_nested_mistakes(value)


def test_mistake_id_list_equals_the_defined_mistakes():
    defined_ids = {
        mistake.mistake_id
        for package in (grading.checker.checks, grading.diagnosis)
        for mistake in iter_defined_mistakes(package)
    }
    assert sorted(MISTAKE_IDS) == sorted(defined_ids)


def test_mistake_id_list_equals_the_rubric_deductions():
    assert sorted(MISTAKE_IDS) == sorted(rubric.load_rubric().deductions)


def test_custom_rubric_overrides_points_and_deductions(tmp_path):
    write_submission(tmp_path / "a", MISTAKEN["no_root"])
    text = "\ufeff[marks]\r\n1a = 30  # more\r\n[deductions]\r\nno_square_root = 12.5\r\n"
    (tmp_path / "custom.ini").write_bytes(text.encode())
    output = run_grade(tmp_path, "a", "--rubric", "custom.ini")
    assert output.get_line_after("a 1c: ").startswith("fail - 0/10")
    assert output.get_line_after("a total: ") == "85/95"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[marks]\n4a = 5", "no '4a'"),
        ("[points]\n1a = 5", "section"),
        ("[deductions]\nno_shuffle = -1", "at least 0"),
        ("[deductions]\nno_shuffle = 1,5", "must be a number"),
        ("1a = 5", "cannot read"),
        ("", "has no"),
    ],
)
def test_invalid_rubric_is_rejected(tmp_path, text, message):
    (tmp_path / "rubric.ini").write_text(text)
    with pytest.raises(ValueError, match=message):
        rubric.load_rubric(tmp_path / "rubric.ini")


def test_default_rubric_without_a_deduction_is_rejected(tmp_path, monkeypatch):
    text = rubric.DEFAULT_RUBRIC_PATH.read_text().replace("same_batch = 7", "")
    (tmp_path / "rubric.ini").write_text(text)
    monkeypatch.setattr(rubric, "DEFAULT_RUBRIC_PATH", tmp_path / "rubric.ini")
    with pytest.raises(ValueError, match="needs a line for 'same_batch'"):
        rubric.load_rubric()


def test_version_1_rubric_is_applied(grade_submission, tmp_path):
    text = (ROOT / "tests/fixtures/stored_formats/rubric_1.ini").read_text()
    (tmp_path / "old.ini").write_text(text.replace("weights_start = 2", "weights_start = 7"))
    old_rubric = rubric.load_rubric(tmp_path / "old.ini")
    write_submission(tmp_path / "a", MISTAKEN["random_start"], MISTAKEN["smaller_steps"])
    assert grade_submission(tmp_path / "a", rubric=old_rubric).total_points == 76
