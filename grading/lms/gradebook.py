"""A gradebook as an LMS exported it, in the form that Canvas and Moodle have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from MLCourse.checks import InputError, format_list


@dataclass(frozen=True, eq=False)
class RosterEntry:
    id: str
    name: str
    cells: list[str]
    skip_reason: str = ""  # "excused" or "locked"

    def __str__(self) -> str:
        return f"{self.name} (id {self.id})"


@dataclass(frozen=True)
class GradebookExport:
    path: Path
    lms: str
    header: list[str]
    roster: list[RosterEntry]
    marks_column: int
    max_points_text: str  # as the file spells it, or empty if it has none
    import_columns: Sequence[int]
    feedback_column: int | None = None
    modified_column: int | None = None  # Moodle's "Last modified (grade)"


def find_column(path: Path, titles: dict[int, str], name: str | None, flag: str) -> int:
    """Return the index among `titles` that `name` selects, or the only one if `name` is None.

    A Canvas title, such as "Quiz (7)", is also selected by "Quiz" or by "7".
    """
    matches = list(titles)
    if name is not None:
        matches = [index for index, title in titles.items() if title == name] or [
            index
            for index, title in titles.items()
            if name.casefold() in map(str.casefold, [title, *title.rstrip(")").rsplit(" (", 1)])
        ]
    if len(matches) != 1:
        choices = format_list(list(titles.values()), 40, 100) or "it has none that suits"
        raise InputError(f"name one of the columns in {path} with {flag}: {choices}")
    return matches[0]
