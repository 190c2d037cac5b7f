"""Grades one submission: evaluates each part, then converts the findings into points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grading.checker.checks.findings import (
    DEDUCTED_IN_EVERY_PART,
    Findings,
    Mistake,
    NoAttemptError,
    join_with_and,
)
from grading.checker.parts import ASSIGNMENTS, Assignment, Part
from grading.checker.process import (
    EvaluationTimeoutError,
    NotWrittenError,
    ProcessLauncher,
    TracebackFrame,
)
from grading.diagnosis import mutations
from grading.scoring import deduplication, integrity
from grading.scoring.evaluation import PartFailure, evaluate_submission
from grading.scoring.evaluator_pool import EvaluatorPool
from grading.scoring.rubric import Rubric
from grading.submissions import source_analysis
from grading.submissions.discovery import ReviewFlag, Submission
from grading.submissions.staging import StagedSubmission
from MLCourse.console import NOT_WRITTEN

MANUAL_GRADING_REQUEST = "it could not be judged"


class Deduction(NamedTuple):
    mistake: Mistake
    points: float  # deducted in this part
    deducted_in_part: str = ""  # the first part that has the same mistake, if this is a repeat

    def __str__(self) -> str:
        if self.deducted_in_part and not self.points:
            return f"{self.mistake.feedback_text} (charged in {self.deducted_in_part})"
        return f"{self.mistake.feedback_text} (-{self.points:g})"


@dataclass
class PartResult:
    status: str  # "pass", "fail", "missing", or "open" if the part needs manual grading
    points: float | None  # None if the status is "open"
    max_points: float
    reason: str = ""  # why a part without findings has 0 points or needs manual grading
    review_request: str = ""  # what the TA is asked to do
    deductions: list[Deduction] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)  # feedback that has no deduction
    allowed_variants: list[str] = field(default_factory=list)  # differences from the reference
    timed_out: bool = False

    @property
    def mistakes(self) -> list[Mistake]:
        return [deduction.mistake for deduction in self.deductions]

    @property
    def comments(self) -> list[str]:
        """The feedback on this part: the reason, deductions, advice and allowed variants."""
        advice = [f"no marks lost: {message}" for message in self.advice]
        variants = [f"allowed: {variant}" for variant in self.allowed_variants]
        return [*filter(None, [self.reason]), *map(str, self.deductions), *advice, *variants]


@dataclass
class SubmissionResult:
    submission: Submission
    notes: list[str]
    review_flags: list[ReviewFlag]
    error_locations: dict[str, TracebackFrame] = field(default_factory=dict)  # by error message
    part_results: dict[str, PartResult] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.submission.name

    @property
    def total_points(self) -> float | None:
        """The sum of the parts' points, or None if any part needs manual grading."""
        points = [part_result.points for part_result in self.part_results.values()]
        return None if None in points else sum(filter(None, points))

    @property
    def max_points(self) -> float:
        return sum(part_result.max_points for part_result in self.part_results.values())


class Grader:
    """Grades submissions to one assignment, with one rubric and one seed for the test cases."""

    def __init__(
        self, launcher: ProcessLauncher, assignment: Assignment, rubric: Rubric, seed: int
    ) -> None:
        self.launcher = launcher
        self.assignment = assignment
        self.rubric = rubric
        self.seed = seed
        for part in assignment.autograded_parts:
            if part.check_type == "learner":
                mutations.require_current_catalogue(part)

    def grade_submission(
        self, staged: StagedSubmission, evaluator_pool: EvaluatorPool | None = None
    ) -> SubmissionResult:
        """Evaluate and score every autograded part of `staged`.

        With an `evaluator_pool`, the evaluation runs in a worker process, so that several threads
        can grade in parallel.
        """
        arguments = staged.answer_directories, self.assignment, self.rubric, self.seed
        if evaluator_pool:
            evaluation = evaluator_pool.run_in_worker(evaluate_submission, *arguments)
        else:
            evaluation = evaluate_submission(self.launcher, *arguments)
        review_flags = staged.review_flags + integrity.find_integrity_flags(staged, self.assignment)
        review_flags += self._flag_other_assignment(staged)
        result = SubmissionResult(
            staged.submission, staged.notes, review_flags, evaluation.error_locations
        )
        for part in self.assignment.autograded_parts:
            if part.name in evaluation.findings:
                part_result = self._score_findings(part, evaluation.findings, result.part_results)
            else:
                part_result = self._score_failure(part, staged, evaluation.failures.get(part.name))
            result.part_results[part.name] = part_result
        return result

    def _flag_other_assignment(self, staged: StagedSubmission) -> list[ReviewFlag]:
        """Return a flag if `staged` has answers, but only to another assignment."""
        sources = staged.answer_sources
        answered_assignments = [
            assignment
            for assignment in ASSIGNMENTS
            if any(
                source_analysis.find_part_functions(part, sources.get(part.file, b""))
                for part in assignment.autograded_parts
            )
        ]
        if not answered_assignments or self.assignment in answered_assignments:
            return []
        message = f"it answers only {answered_assignments[0].title}: check your use of --homework1"
        return [ReviewFlag("answers another assignment", message)]

    def _score_failure(
        self, part: Part, staged: StagedSubmission, failure: PartFailure | None
    ) -> PartResult:
        """Return the result of a part without findings. `failure` is None for a missing file."""
        max_points = self.rubric.max_points[part.name]

        def request_manual_grading(reason: str) -> PartResult:
            return PartResult("open", None, max_points, reason, MANUAL_GRADING_REQUEST)

        if failure and not isinstance(failure.error, NotWrittenError | NoAttemptError):
            import_errors = [f"on import: {error}" for error in failure.import_errors[:2]]
            part_result = request_manual_grading("; ".join([str(failure.error), *import_errors]))
            part_result.review_request += _format_install_hint(failure.missing_packages)
            part_result.timed_out = isinstance(failure.error, EvaluationTimeoutError)
            return part_result
        if staged.may_be_in_unread_file(part.file):
            return request_manual_grading(staged.describe_missing_file(part.file))
        if failure is None:
            return PartResult("missing", 0, max_points, staged.describe_missing_file(part.file))
        if isinstance(failure.error, NoAttemptError):
            return PartResult("fail", 0, max_points, str(failure.error))
        unwritten_part_name = str(failure.error)
        if unwritten_part_name == part.name or not source_analysis.find_part_functions(
            part, staged.answer_sources[part.file]
        ):
            return PartResult("fail", 0, max_points, NOT_WRITTEN)
        part_suffix = f" (part {unwritten_part_name})" if unwritten_part_name else ""
        return request_manual_grading(f"it needs code that is {NOT_WRITTEN}{part_suffix}")

    def _score_findings(
        self,
        part: Part,
        findings_by_part: dict[str, Findings],
        earlier_results: dict[str, PartResult],
    ) -> PartResult:
        """Return the result of `part`. A mistake is deducted in the first part that has it."""
        findings = findings_by_part[part.name]
        earlier_deductions = [
            (deduction, part_name)
            for part_name, part_result in earlier_results.items()
            for deduction in part_result.deductions
        ]
        deducted_advisories = [
            advisory
            for advisory in findings.advisories
            if self.rubric.deductions[advisory.mistake_id]
        ]
        deductions = []
        for mistake in findings.mistakes + deducted_advisories:
            mistake = deduplication.narrow_mistake_location(mistake, part, findings_by_part)
            deductions.append(
                self._compute_deduction(mistake, part, earlier_deductions, findings_by_part)
            )
            earlier_deductions.append((deductions[-1], part.name))
        max_points = self.rubric.max_points[part.name]
        return PartResult(
            "fail" if deductions else "pass",
            max(0.0, max_points - sum(deduction.points for deduction in deductions)),
            max_points,
            review_request=_format_confirmation_request(deductions),
            deductions=deductions,
            advice=[
                advisory.feedback_text
                for advisory in findings.advisories
                if advisory not in deducted_advisories
            ],
            allowed_variants=findings.allowed_variants,
        )

    def _compute_deduction(
        self,
        mistake: Mistake,
        part: Part,
        earlier_deductions: Sequence[tuple[Deduction, str]],
        findings_by_part: dict[str, Findings],
    ) -> Deduction:
        """Return the rubric's deduction for `mistake`, less what was already deducted for it.

        `earlier_deductions` holds the (deduction, part name) pairs that have been scored so far.
        """
        full_points = self.rubric.deductions[mistake.mistake_id]
        deduction = Deduction(mistake, full_points)
        if mistake.mistake_id in DEDUCTED_IN_EVERY_PART:
            return deduction
        # The feedback must name a part that lost points, so repeats are compared last.
        for earlier, earlier_part_name in sorted(
            earlier_deductions, key=lambda pair: bool(pair[0].deducted_in_part)
        ):
            earlier_mistake = earlier.mistake
            if not deduplication.is_same_mistake(
                mistake, part.name, earlier_mistake, earlier_part_name, findings_by_part
            ):
                continue
            # New information about a repeated mistake can raise its deduction, but never lower it.
            is_less_specific = mistake.is_unclassified and not earlier_mistake.is_unclassified
            earlier_points = self.rubric.deductions[earlier_mistake.mistake_id]
            extra_points = 0 if is_less_specific else max(0, full_points - earlier_points)
            deduction = Deduction(
                mistake,
                min(deduction.points, extra_points),
                deduction.deducted_in_part or earlier.deducted_in_part or earlier_part_name,
            )
        return deduction


def _format_confirmation_request(deductions: Sequence[Deduction]) -> str:
    """Return the review request for unclassified mistakes, or an empty string if there are none."""
    unclassified = [deduction for deduction in deductions if deduction.mistake.is_unclassified]
    if not unclassified:
        return ""
    if any(deduction.points for deduction in unclassified):
        return "confirm the deduction, as no known mistake gives these numbers"
    return f"confirm that the mistake is the one in {unclassified[0].deducted_in_part}"


def _format_install_hint(missing_packages: list[str]) -> str:
    """Return the suffix of a review request that names `missing_packages`, if there are any."""
    if not missing_packages:
        return ""
    names = join_with_and(missing_packages)
    return f": install {names} and mark again, or ask the student if that is a file of their own"
