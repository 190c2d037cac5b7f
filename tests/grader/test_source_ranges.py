"""The lines that the review page shows for a student's function."""

import pytest

from grading.review.source_ranges import find_definitions, get_lines

FIRST = '''# about first
def first():
    print("""
H0: equal
""")
    # after the code

    # still indented
# directly below'''
SECOND = """# about second

# more
@cache
def second():
    pass"""


@pytest.mark.parametrize("prefix", ["", "import os\n\n"])
def test_comments_and_unindented_strings_stay_with_their_function(prefix):
    source = f"{prefix}{FIRST}\n\n\n{SECOND}\n"
    ranges = find_definitions(source)
    assert [get_lines(source, ranges[name]) for name in ("first", "second")] == [FIRST, SECOND]


def test_file_with_a_syntax_error_is_split_by_indentation():
    source = "class A:\n    def learn(self)\n        pass\n# about b\ndef b():\n    pass"
    assert find_definitions(source) == {"A": range(1, 4), "A.learn": range(2, 4), "b": range(4, 7)}
