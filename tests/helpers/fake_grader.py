"""A grader that reads each mistake from a comment, so that whole terms can be tested quickly."""

import re

from grading.checker.parts import ASSIGNMENT_3
from grading.scoring.grader import PartResult
from grading.submissions.discovery import ReviewFlag
from tests.helpers.gradesheets import build_failed_part, build_result

BLANK_SOURCE = "def answer():\n    raise NotImplementedError\n"


def build_source(label, *mistake_ids):
    """Return a distinct answer file. Its mistakes are charged in its first autograded part."""
    return f"def answer():\n    return {label!r}\n" + "".join(f"# {key}\n" for key in mistake_ids)


def grade_from_comments(grader, staged, evaluator_pool=None):
    """Replace `Grader.grade_submission`. The comment "# copied" raises a review flag."""
    part_results, flags = {}, list(staged.review_flags)
    for part in ASSIGNMENT_3.autograded_parts:
        source = staged.answer_sources.get(part.file, b"").decode()
        max_points = grader.rubric.max_points[part.name]
        keys = re.findall(r"^# (\w+)", source, re.MULTILINE) if part.name in ("1a", "2c") else []
        if "copied" in keys:
            keys.remove("copied")
            flags.append(ReviewFlag("a copy", f"{part.file} looks like a copy of the key"))
        if source in ("", BLANK_SOURCE):
            part_results[f"p{part.name}"] = PartResult(
                "fail" if source else "missing", 0, max_points
            )
        elif keys:
            mistakes = [(key, key, grader.rubric.deductions[key]) for key in keys]
            part_results[f"p{part.name}"] = build_failed_part(max_points, *mistakes)
    result = build_result(staged.submission, grader.rubric, **part_results)
    result.notes, result.review_flags = staged.notes, flags
    return result
