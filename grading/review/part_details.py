"""What the page shows for each part, beyond the row's record: source locations and guides."""

from typing import Any

from grading.checker.parts import Assignment
from grading.review.file_listing import ListedFile
from grading.review.source_ranges import find_definitions
from grading.review.supplied_files import SuppliedFiles
from grading.review.written_answers import WrittenAnswer, find_written_answer
from grading.scoring.grader import Deduction, PartResult, SubmissionResult
from grading.submissions.staging import StagedSubmission
from MLCourse.checks import escape_control_characters

# From the handout. They are not in parts.py, because students receive that file.
GRADING_GUIDES = {
    "2a": [
        "H0 says that the two true expected squared errors are equal: mu1 = mu2, or mu1 <= mu2.",
        "H1 has one tail, and says that the polynomial's is the smaller: mu1 > mu2.",
        "Both are about expected errors, not about the errors of one test set.",
    ],
    "2b": [
        "They look at both learners' errors on the test set, for example in histograms.",
        "They say whether the errors are about normal, and whether the variances are about equal.",
        "They conclude whether the paired t-test is sound here, and the conclusion follows.",
    ],
}

type JsonObject = dict[str, Any]


class SourceLocator:
    """Finds the lines that a finding is about, as a range in one of the listed files."""

    def __init__(
        self, files: list[ListedFile], staged: StagedSubmission, result: SubmissionResult
    ) -> None:
        self._files, self._staged, self._result = files, staged, result
        self._definitions: dict[int, dict[str, range]] = {}  # by file index

    def locate(self, message: str, function_names: list[str]) -> JsonObject | None:
        """Return the line of an error that `message` quotes, or else the longest function."""
        quoted_errors = [error for error in self._result.error_locations if error in message]
        for error in sorted(quoted_errors, key=message.index):
            frame = self._result.error_locations[error]
            entry = self._staged.entries_by_path.get(frame.path)
            for index, file in enumerate(self._files):
                if entry and file.entry == entry:
                    return {"file": index, "first": frame.line_number, "last": frame.line_number}
        for index, file in enumerate(self._files):
            if file.preview.kind == "code":
                definitions = self._get_definitions(index)
                ranges = [definitions[name] for name in function_names if name in definitions]
                if line_range := max(ranges, key=len, default=None):
                    return _serialize_location(index, line_range)
        return None

    def locate_deduction(self, deduction: Deduction) -> JsonObject | None:
        return self.locate(deduction.mistake.message, list(deduction.mistake.functions))

    def _get_definitions(self, index: int) -> dict[str, range]:
        if index not in self._definitions:
            self._definitions[index] = find_definitions(self._files[index].preview.text)
        return self._definitions[index]


def build_part_details(
    assignment: Assignment,
    result: SubmissionResult,
    staged: StagedSubmission,
    files: list[ListedFile],
    supplied_files: SuppliedFiles,
) -> dict[str, JsonObject]:
    locator = SourceLocator(files, staged, result)
    details = {}
    for part in assignment.parts:
        part_result = result.part_results.get(part.name, PartResult("manual", None, 0))
        function_names = [*part.answer_functions, f"{part.entry_point}.learn"]
        location = locator.locate(part_result.reason, function_names)
        inherited = [item for item in part_result.deductions if not item.points]
        answer = WrittenAnswer("", [])
        if part.check_type == "manual":
            answer = find_written_answer(part, files, supplied_files)
        details[part.name] = {
            "location": location,
            "deductionLocations": [
                locator.locate_deduction(item) or location
                for item in part_result.deductions
                if item.points
            ],
            "inheritedMistakes": [
                escape_control_characters(str(item))
                for item in inherited
                if not item.mistake.is_unclassified
            ],
            "possiblyInheritedMistakes": [
                {
                    "message": escape_control_characters(item.mistake.feedback_text),
                    "deductedIn": item.deducted_in_part,
                    "location": locator.locate_deduction(item),
                }
                for item in inherited
                if item.mistake.is_unclassified
            ],
            "reviewRequest": part_result.review_request if part_result.points is None else "",
            "allowedVariants": list(map(escape_control_characters, part_result.allowed_variants)),
            "answerSource": answer.source,
            "excerpts": [
                {"location": _serialize_location(file_index, line_range), "text": text}
                for file_index, line_range, text in answer.excerpts
            ],
        }
    return details


def _serialize_location(file_index: int, line_range: range) -> JsonObject:
    return {"file": file_index, "first": line_range[0], "last": line_range[-1]}
