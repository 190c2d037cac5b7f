"""Work that was written in an earlier starter keeps its marks, whichever files are submitted."""

import shutil
import tarfile

import pytest

from grading.checker.parts import ANSWER_FILES
from grading.starter.bundle import EARLIER_STARTERS_ARCHIVE
from tests.helpers.submission_variants import write_submission

IMPORTS = (
    "from MLCourse import checks, console, diagnostics, figures, flags, plotfcns\n"
    "from MLCourse.comparison import Comparison, Learners\n"
    "from MLCourse.learner import Learner\n"
    "import dataloader\n"
)


@pytest.fixture(scope="module")
def starters(tmp_path_factory):
    directory = tmp_path_factory.mktemp("earlier_starters")
    with tarfile.open(EARLIER_STARTERS_ARCHIVE) as archive:
        archive.extractall(directory)
    return directory


@pytest.mark.parametrize("version", ["1", "2", "3"])
@pytest.mark.parametrize("pattern", ["none", "*.py", "MLCourse/[lp]*.py", "**/*.py"])
def test_submitted_helpers_import_their_own_starter(
    starters, grade_submission, tmp_path, version, pattern
):
    directory = write_submission(tmp_path / "student")
    for name in ANSWER_FILES:
        (directory / name).write_text(IMPORTS + (directory / name).read_text())
    for path in (starters / version).glob(pattern):
        if path.name not in ANSWER_FILES:
            copy = directory / path.relative_to(starters / version)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
    result = grade_submission(directory)
    comments = [comment for part in result.part_results.values() for comment in part.comments]
    assert result.total_points == 85
    assert not [comment for comment in comments if "on import" in comment]
