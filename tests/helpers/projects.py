"""Copies of the project, for the tests that edit it."""

import shutil

from tests.helpers.processes import ROOT


def copy_project(project_directory, *edits):
    """Copy the project's source to `project_directory`, edit it, and return that directory.

    Each edit is (file, old, new). If `old` is empty, the file is created.
    """
    for package in "MLCourse", "grading", "datasets":
        shutil.copytree(ROOT / package, project_directory / package)
    for path in ROOT.glob("*.py"):
        shutil.copy(path, project_directory)
    for file_name, old, new in edits:
        path = project_directory / file_name
        path.parent.mkdir(exist_ok=True)
        text = path.read_text() if old else ""
        assert old in text, (file_name, old)
        path.write_text(text.replace(old, new))
    return project_directory
