"""The automatic result for one student, which the CSV stores as JSON in its `record` cell.

A row is complete with it: a release needs neither the rubric nor the download, and any cell that
differs from it is a manual edit.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from grading.submissions.digests import UploadDigests
from grading.submissions.lms_filenames import LmsIdentity

FORMAT_VERSION = 4

# Manual edits by key: a part's name, a column's name, or the key of a deduction or review item.
# None stands for an edit that was undone, and "" for a part whose cell was emptied.
type EditValue = float | str | None
type Edits = dict[str, EditValue]


@dataclass(frozen=True)
class RecordedDeduction:
    key: str  # for the decision on it: "confirmed" or "withdrawn"
    message: str
    points: float
    needs_confirmation: bool = False


@dataclass(frozen=True)
class PartRecord:
    max_points: float
    auto_points: float | None = None  # None if the part needs manual grading
    is_missing: bool = False  # no file was submitted for it
    reason: str = ""  # why it has 0 or no points, if it has no deductions
    deductions: list[RecordedDeduction] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ReviewItem:
    """One question in the `to_check` cell."""

    key: str  # for the edit that settles it
    message: str
    category: str
    parts: list[str] = field(default_factory=list)  # empty if it concerns the whole upload
    # On the review page, filling these columns settles it. Without any, it has a button.
    settled_by: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GradingRecord:
    submission: str  # the name in the download, before any correction
    identity: LmsIdentity
    parts: dict[str, PartRecord]
    total: float | None = None  # as the grader or the review page last wrote it in the row
    notes: str = ""  # the automatic text of the `notes` cell
    review_items: list[ReviewItem] = field(default_factory=list)
    digests: UploadDigests = field(default_factory=UploadDigests)
    rubric_digest: str = ""  # of the last run's rubric; empty for a migrated or added row
    is_late: bool = False
    class_size: int = 0  # the number of students who were graded together
    merged_submissions: list[str] = field(default_factory=list)  # this student's other names
    is_copy: bool = False  # the row was copied from a group's row, for one member
    revision: int = 0  # the number of times that --previous has carried the row
    carried_edits: Edits = field(default_factory=dict)  # as the last --previous wrote them
    decisions: Edits = field(default_factory=dict)  # on deductions, which have no column

    @property
    def max_points(self) -> float:
        return sum(part.max_points for part in self.parts.values())

    def has_same_file(self, other: GradingRecord, file: str) -> bool:
        """Return True if this record is known to have the answer `file` that `other` has."""
        return self.digests.answer_files.get(file) == other.digests.answer_files[file]

    def to_json(self) -> str:
        """Return ASCII text, which no spreadsheet's choice of encoding can change."""
        return json.dumps({"version": FORMAT_VERSION, **asdict(self)}, separators=(",", ":"))


def decode_record(data: dict[str, Any]) -> GradingRecord:
    """Return the record for the parsed JSON of the current version, without its "version"."""
    parts = {
        name: PartRecord(
            **part | {"deductions": [RecordedDeduction(**item) for item in part["deductions"]]}
        )
        for name, part in data["parts"].items()
    }
    nested_fields: dict[str, Any] = {
        "identity": LmsIdentity(**data["identity"]),
        "parts": parts,
        "review_items": [ReviewItem(**item) for item in data["review_items"]],
        "digests": UploadDigests(**data["digests"]),
    }
    return GradingRecord(**data | nested_fields)
