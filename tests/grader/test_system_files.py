"""Files and directories that belong to a submission system, or share a supplied name."""

import json
import shutil

import pytest

from tests.helpers.downloads import build_answer_source, discover_labels
from tests.helpers.submission_variants import MISTAKEN, get_mistake_ids, write_submission


@pytest.fixture
def write_files(tmp_path, monkeypatch):
    """Return a function that writes labelled answers to directories, and text to other files."""
    monkeypatch.chdir(tmp_path)

    def write_labelled_answers(*directories, other_files=()):
        files = {f"{name}/algorithms.py": build_answer_source(name) for name in directories}
        for name, text in (files | dict(other_files)).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write_labelled_answers


def build_settings(**active_versions):
    return {
        f"c/{name}/user_assignment_settings.json": json.dumps({"active_version": version})
        for name, version in active_versions.items()
    }


@pytest.mark.parametrize("layout", [None, "class"])
def test_gradescope_metadata_is_no_student(write_files, layout):
    directories = "c/submission_7", "c/submission_8"
    write_files(*directories, other_files={"c/submission_metadata.yml": "---"})
    assert discover_labels("c", layout=layout) == {name: name for name in directories}


@pytest.mark.parametrize(
    ("argument", "layout"),
    [("c", None), ("c", "class"), ("c/*", None), ("c/*", "student"), ("c.zip", None)],
)
def test_active_version_counts(write_files, argument, layout):
    versions = "c/ann/1", "c/ann/2", "c/ann/3", "c/bob/1", "c/bob/2", "c/cy/1", "c/di/1", "c/di/2"
    write_files(*versions, other_files=build_settings(ann=2, bob=2, cy=1, di=0))
    shutil.make_archive("c", "zip", "c")
    labels = discover_labels(argument, layout=layout)
    assert list(labels.values()) == ["c/ann/2", "c/bob/2", "c/cy/1", "c/di/2?"]


@pytest.mark.parametrize("argument", ["c", "c/ann"])
@pytest.mark.parametrize("layout", [None, "class"])
def test_one_student_with_versions_is_not_a_class(write_files, argument, layout):
    write_files("c/ann/1", "c/ann/2", other_files=build_settings(ann=1))
    assert discover_labels(argument, layout=layout) == {"c/ann": "c/ann/1"}


@pytest.mark.parametrize(("layout", "suffix"), [(None, "?"), ("class", "")])
def test_latest_version_counts_without_settings(write_files, layout, suffix):
    write_files(*(f"c/ann/{number}" for number in range(1, 11)), "c/bob/1", "c/bob/2")
    expected = {"c/ann": f"c/ann/10{suffix}", "c/bob": f"c/bob/2{suffix}"}
    assert discover_labels("c", layout=layout) == expected


def test_numbered_students_are_a_class(write_files):
    write_files("c/1", "c/2", "c/3")
    assert list(discover_labels("c")) == ["c/1", "c/2", "c/3"]


def test_directory_named_like_the_supplied_package_changes_no_mark(grade_submission, tmp_path):
    results = []
    for student, directory in ("ann", "a3"), ("bob", "MLCourse"):
        write_submission(tmp_path / student / directory, MISTAKEN["no_cross"])
        results.append(grade_submission(tmp_path / student))
    comments = [[part.comments for part in result.part_results.values()] for result in results]
    assert comments[0] == comments[1]
    assert get_mistake_ids(results[1]) == {"no_cross_terms"}
