"""One student's row: the automatic record, the manual edits, and the one rule for final marks."""

from dataclasses import dataclass, field, replace

from grading.gradesheet.record import Edits, GradingRecord, RecordedDeduction, ReviewItem
from grading.submissions.lms_filenames import LmsIdentity, parse_identity

WITHDRAWN, SETTLED = "withdrawn", "settled"
TOTAL_TOLERANCE = 0.0051  # a spreadsheet may save a number rounded to two decimals


class RowValidationError(Exception):
    """One student's row cannot be used. The message does not repeat the student's name."""


@dataclass(frozen=True)
class GradesheetRow:
    record: GradingRecord
    edits: Edits = field(default_factory=dict)
    manual_totals: tuple[float, ...] = ()  # edited `total` cells that are not their row's sum
    path: str = ""  # of the CSV that it was read from
    predates_adjustments: bool = False  # that CSV has neither `adjustment` nor `record`

    @property
    def name(self) -> str:
        return self.get_text("submission") or self.record.submission

    @property
    def identity(self) -> LmsIdentity:
        """The student in the LMS, after any correction of the row's name."""
        original = self.record.identity
        if self.name == self.record.submission:
            return original
        corrected = replace(parse_identity(self.name), lms=original.lms)
        attachment = original.attachment if corrected.id == original.id else ""
        return replace(corrected, attachment=attachment)

    @property
    def adjustment(self) -> float | None:
        value = self.edits.get("adjustment")
        return None if value is None else float(value)

    @property
    def open_items(self) -> list[ReviewItem]:
        return [item for item in self.record.review_items if not self.edits.get(item.key)]

    @property
    def points(self) -> dict[str, float | None]:
        return {name: self.get_final_points(name) for name in self.record.parts}

    @property
    def numbers(self) -> dict[str, float | None]:
        """The points of each part and the adjustment, by column."""
        return self.points | {"adjustment": self.adjustment}

    @property
    def subtotal(self) -> float:
        return round(sum(filter(None, self.points.values())), 6)

    @property
    def total(self) -> float:
        return round(self.subtotal + (self.adjustment or 0), 6)

    def get_text(self, column: str) -> str:
        return str(self.edits.get(column) or "")

    def get_final_points(self, part_name: str) -> float | None:
        """Return the manual points if there are any, and otherwise the automatic points."""
        manual_points = self.edits.get(part_name)
        if manual_points is None:
            return self.get_auto_points(part_name)
        return None if manual_points == "" else float(manual_points)

    def get_auto_points(self, part_name: str) -> float | None:
        """Return the grader's points for a part, without the deductions that were withdrawn."""
        part, deductions = self.record.parts[part_name], self.list_active_deductions(part_name)
        if len(deductions) == len(part.deductions):
            return part.auto_points
        return round(max(0, part.max_points - sum(item.points for item in deductions)), 6)

    def list_active_deductions(self, part_name: str) -> list[RecordedDeduction]:
        deductions = self.record.parts[part_name].deductions
        return [item for item in deductions if self.edits.get(item.key) != WITHDRAWN]

    def matches_total(self, total: float) -> bool:
        """Return True if `total` is this row's sum, with or without the adjustment."""
        return any(abs(total - value) < TOTAL_TOLERANCE for value in (self.total, self.subtotal))
