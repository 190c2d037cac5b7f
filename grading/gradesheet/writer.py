"""Writes the CSV of marks, one row at a time."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from grading.checker.parts import Assignment
from grading.gradesheet.csv_io import encode_csv, escape_formula, format_number, read_csv
from grading.gradesheet.row import GradesheetRow
from MLCourse import console
from MLCourse.checks import InputError

TRAILING_COLUMNS = ("total", "notes", "comment", "adjustment", "to_check", "record")
BYTE_ORDER_MARK = "\ufeff".encode()  # Excel needs it to read UTF-8

type Cells = dict[str, str]  # by column name


def get_column_names(assignment: Assignment) -> list[str]:
    return ["submission", *(part.name for part in assignment.parts), *TRAILING_COLUMNS]


def build_row_cells(row: GradesheetRow, assignment: Assignment) -> Cells:
    """Return the cells of `row`. Its record stores its edits as the baseline for later ones."""
    is_complete = all(row.points[part.name] is not None for part in assignment.autograded_parts)
    # The total of a member's copy depends on the group's row, which its empty cells follow.
    has_total = is_complete and not row.record.is_copy
    deductions = [item for part in row.record.parts.values() for item in part.deductions]
    record = replace(
        row.record,
        total=row.total if has_total else None,
        carried_edits=row.edits,
        decisions={item.key: row.edits[item.key] for item in deductions if row.edits.get(item.key)},
    )
    return {
        "submission": escape_formula(row.name),
        **{name: format_number(points) for name, points in row.points.items()},
        "total": format_number(record.total),
        "notes": escape_formula(". ".join(filter(None, [record.notes, row.get_text("notes")]))),
        "comment": escape_formula(row.get_text("comment")),
        "adjustment": format_number(row.adjustment),
        "to_check": escape_formula(". ".join(item.message for item in row.open_items)),
        "record": record.to_json(),
    }


class GradesheetWriter:
    """A new CSV file, to which each student's row is appended as soon as it is graded.

    A TA may open the file meanwhile, and save it without the rows that were appended since. Those
    rows are appended again, and the TA's edits are kept.
    """

    def __init__(self, path: Path, assignment: Assignment) -> None:
        self.path, self._assignment = path, assignment
        self._rows: dict[str, Cells] = {}
        self._expected_content = b""  # of the file, unless another program has saved it
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._rows)

    def add_row(self, row: GradesheetRow) -> None:
        """Append `row`. If the disk is full, raise OSError and leave the file unchanged."""
        cells = build_row_cells(row, self._assignment)
        with self._lock:
            if row.name in self._rows:
                return
            if not self._rows:
                self._append_or_roll_back(self._encode_file([cells]), "xb")
                self._expected_content = self._encode_file([cells])
            elif self._is_unmodified():
                line = encode_csv([list(cells.values())])
                with suppress(PermissionError):  # Excel locks the file, and `finish` handles that
                    self._append_or_roll_back(line)
                self._expected_content += line
            self._rows[row.name] = cells

    def finish(self, names: Iterable[str]) -> None:
        """Sort the rows as `names` are. If the file was modified, append its missing rows."""
        rows = [self._rows[name] for name in names if name in self._rows]
        if not rows:
            return
        if self._is_unmodified():
            temporary_path = self.path.with_name(f"{self.path.name}.{os.getpid()}.tmp")
            with suppress(OSError):  # on a full disk the rows stay unsorted
                temporary_path.write_bytes(self._encode_file(rows))
                temporary_path.replace(self.path)
            temporary_path.unlink(missing_ok=True)
            return
        try:
            self._append_missing_rows(rows)
        except OSError, InputError, ValueError:
            candidates = (self.path.with_stem(f"{self.path.stem}-{number}") for number in count(2))
            fallback_path = next(path for path in candidates if not path.exists())
            fallback_path.write_bytes(self._encode_file(rows))
            console.note(
                f"{self.path} was changed or locked during grading, so every row is in "
                f"{fallback_path}. Give both files to --release."
            )

    def _append_missing_rows(self, rows: list[Cells]) -> None:
        header, saved_rows, separator = read_csv(self.path)
        saved_records = {row[header.index("record")] for row in saved_rows}
        missing_rows = [row for row in rows if row["record"] not in saved_records]
        lines = [[row.get(name, "") for name in header] for row in missing_rows]
        line_ending = b"" if self.path.read_bytes().endswith(b"\n") else b"\r\n"
        self._append_or_roll_back(line_ending + encode_csv(lines, separator))
        console.note(
            f"{self.path} was saved during grading. It has every row now: close it without "
            "saving, and open it again."
        )

    def _encode_file(self, rows: list[Cells]) -> bytes:
        header = get_column_names(self._assignment)
        return BYTE_ORDER_MARK + encode_csv([header, *(list(row.values()) for row in rows)])

    def _is_unmodified(self) -> bool:
        with suppress(OSError):
            return self.path.read_bytes() == self._expected_content
        return False

    def _append_or_roll_back(self, content: bytes, mode: str = "ab") -> None:
        """Write all of `content`, or restore the file's previous size and raise OSError."""
        with self.path.open(mode, buffering=0) as file:
            previous_size = file.tell()
            try:
                while content:
                    content = content[file.write(content) :]
            except OSError:
                file.truncate(previous_size)
                if not previous_size:
                    file.close()
                    self.path.unlink()
                raise
