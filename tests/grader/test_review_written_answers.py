"""Where the review page finds the answer to a manually graded part."""

import pytest

from grading.checker.parts import PARTS
from grading.review.file_listing import ListedFile
from grading.review.file_previews import Preview
from grading.review.supplied_files import SuppliedFiles
from grading.review.written_answers import find_written_answer

[PART] = [part for part in PARTS if part.name == "2a"]
STUB = """import numpy as np


def state_hypotheses():
    raise NotImplementedError("2a")


def getPValue(a, b):
    raise NotImplementedError("2c")


def main():
    state_hypotheses()
"""


@pytest.fixture
def find_excerpts(tmp_path):
    """Return a function that lists the excerpts of a graded script and of other source files."""
    (tmp_path / PART.file).write_text(STUB)

    def list_excerpt_texts(graded_source, *other_sources):
        files = [ListedFile(PART.file, Preview("code", graded_source), answer_file=PART.file)]
        files += [ListedFile("other.py", Preview("code", source)) for source in other_sources]
        answer = find_written_answer(PART, files, SuppliedFiles(tmp_path))
        return [excerpt.text.strip() for excerpt in answer.excerpts]

    return list_excerpt_texts


@pytest.mark.parametrize("answer", ["# H0: equal", '"""H0:\n\nequal"""'])
@pytest.mark.parametrize(
    "next_line", ["import numpy", '    raise NotImplementedError("2c")', "    state_hypotheses()"]
)
def test_text_anywhere_in_the_script_is_found(find_excerpts, answer, next_line):
    indentation = next_line.removesuffix(next_line.lstrip())
    source = STUB.replace(next_line, f"{indentation}{answer}\n{next_line}")
    assert find_excerpts(source) == [answer]


def test_imports_and_autograded_code_are_not_excerpts(find_excerpts):
    source = "import scipy\n" + STUB.replace('raise NotImplementedError("2c")', "return 0.5")
    assert find_excerpts(source, STUB) == []


def test_answer_in_a_copy_of_the_script_is_found_once(find_excerpts):
    copy = STUB.replace('raise NotImplementedError("2a")', 'print("H0")')
    assert find_excerpts(STUB, copy, copy) == ['def state_hypotheses():\n    print("H0")']
    assert find_excerpts(copy, copy) == []


def test_other_source_file_is_quoted_only_if_it_names_the_part(find_excerpts):
    assert find_excerpts(STUB, "# Q2 (a): equal", "x = 12a") == ["# Q2 (a): equal"]
