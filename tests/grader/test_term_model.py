"""Random terms against an independent model: a release has the model's marks, or is rejected."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.helpers.downloads import write_download
from tests.helpers.fake_grader import BLANK_SOURCE, build_source
from tests.helpers.gradesheets import read_rows, read_rows_by_name, save_rows

ALGORITHMS, Q2 = "algorithms.py", "script_regress_q2.py"
MAX_POINTS = {"1a": 20, "1b": 20, "1c": 10, "2a": 5, "2b": 10, "2c": 15, "3a": 15, "3b": 5}
FILES = {part: Q2 if part.startswith("2") else ALGORITHMS for part in MAX_POINTS}
MISTAKE_IDS = {ALGORITHMS: "gradient_summed", Q2: "wrong_tail"}
NAMES = {11: "ann", 12: "bo", 13: "cy"}
DISPUTED = "disputed"


@dataclass
class StudentModel:
    """`has_mistake` has an entry for each answer file that counts."""

    has_mistake: dict = field(default_factory=dict)
    manual: dict = field(default_factory=dict)  # by column, as of the last grading
    edits: tuple = field(default_factory=lambda: ({}, {}))  # each TA's, since the last grading
    is_late: bool = False
    has_question: bool = False

    def get_auto_value(self, column, deductions):
        if column not in MAX_POINTS or column in ("2a", "2b"):
            return None
        file = FILES[column]
        if file not in self.has_mistake:
            return 0
        is_charged = column in ("1a", "2c") and self.has_mistake[file]
        return MAX_POINTS[column] - is_charged * deductions[file]

    def get_initial_value(self, column, deductions):
        return self.manual.get(column, self.get_auto_value(column, deductions))

    def get_value(self, column, deductions):
        initial = self.get_initial_value(column, deductions)
        changed = {edits[column] for edits in self.edits if column in edits} - {initial}
        return DISPUTED if len(changed) > 1 else next(iter(changed), initial)

    def get_total(self, deductions):
        """Return the total, or None if the student must not be released."""
        marks = [self.get_value(part, deductions) for part in MAX_POINTS]
        adjustment = self.get_value("adjustment", deductions)
        if self.has_question or None in marks or DISPUTED in [*marks, adjustment]:
            return None
        total = sum(marks) + (adjustment or 0)
        return None if total < 0 or (self.is_late and adjustment is None) else total

    def absorb_edits(self, deductions):
        for column in [*MAX_POINTS, "adjustment"]:
            value = self.get_value(column, deductions)
            if value == DISPUTED:
                self.manual[column], self.has_question = None, True
            elif value != self.get_initial_value(column, deductions):
                self.manual[column] = value
                if value == self.get_auto_value(column, deductions):
                    del self.manual[column]
        self.edits = ({}, {})


class Term:
    def __init__(self, seed, run_grade):
        self.rng, self.run_grade = random.Random(seed), run_grade
        self.is_canvas = seed % 2 == 0
        self.students, self.downloads, self.sheets = {}, [], []
        self.deductions = {ALGORITHMS: 4, Q2: 5}
        self.counter, self.release_count = 900, 0

    def make_name(self, prefix):
        self.counter += 1
        return f"{prefix}{self.counter}"

    def write_upload(self, student_id, sources):
        self.downloads.append(self.make_name("download"))
        is_late = self.is_canvas and len(self.downloads) > len(NAMES) and self.rng.random() < 0.5
        name, files = NAMES[student_id], {}
        for file, source in sources.items():
            canvas_prefix = f"{name}_{'LATE_' * is_late}{student_id}_{self.make_name('')}_"
            moodle_prefix = f"{name}_{student_id}_assignsubmission_file/"
            files[(canvas_prefix if self.is_canvas else moodle_prefix) + file] = source
        write_download(Path(self.downloads[-1]), files)
        return is_late

    def upload(self, student_id=None):
        """Submit one answer file or both. A blank starter may come with the one that is written."""
        student_id = student_id or self.rng.choice(list(NAMES))
        is_resubmission = student_id in self.students
        student = self.students.setdefault(student_id, StudentModel())
        student.absorb_edits(self.deductions)
        sources = {}
        for file in self.rng.choice([[ALGORITHMS], [Q2], [ALGORITHMS, Q2]]):
            has_mistake = student.has_mistake[file] = self.rng.random() < 0.5
            sources[file] = build_source(self.make_name("v"), *[MISTAKE_IDS[file]] * has_mistake)
            student.manual = {c: v for c, v in student.manual.items() if FILES.get(c) != file}
        if ALGORITHMS in student.has_mistake and self.rng.random() < 0.5:
            sources.setdefault(ALGORITHMS, BLANK_SOURCE)
        student.is_late |= self.write_upload(student_id, sources)
        student.has_question |= is_resubmission
        if is_resubmission:
            self.release_with_separate_sheet()
            self.regrade()

    def release_with_separate_sheet(self):
        """Grade the last download by itself, which must not be released beside the others."""
        path = self.make_name("late") + ".csv"
        self.run_grade(self.downloads[-1], "--csv", path)
        cells = {"2a": "5", "2b": "10", "adjustment": "0", "to_check": ""}
        save_rows(path, [row | cells for row in read_rows(path)])
        result = self.run_grade("--release", *self.sheets, path, "--feedback", "rejected")
        assert (result.status, Path("rejected").exists()) == (2, False)
        assert f"--previous {' '.join(self.sheets)} {path}" in result.stderr

    def change_rubric(self):
        for student in self.students.values():
            student.absorb_edits(self.deductions)
        self.deductions = {file: self.rng.randint(1, 8) for file in self.deductions}
        self.regrade()

    def regrade(self):
        for student in self.students.values():
            student.absorb_edits(self.deductions)
        lines = [f"{MISTAKE_IDS[file]} = {points}" for file, points in self.deductions.items()]
        Path("rubric.ini").write_text("\n".join(["[deductions]", *lines]))
        path = self.make_name("marks") + ".csv"
        previous = ["--previous", *self.rng.sample(self.sheets, 2)] if self.sheets else []
        result = self.run_grade(*self.downloads, "--csv", path, "--rubric", "rubric.ini", *previous)
        assert result.status in (0, 1), result.stderr
        self.sheets = [save_rows(f"{ta}_{path}", read_rows(path)) for ta in ("first", "second")]

    def write_cell(self, ta_index, student_id, column, value):
        rows = read_rows_by_name(self.sheets[ta_index])
        rows[f"{NAMES[student_id]}_{student_id}"][column] = value
        save_rows(self.sheets[ta_index], self.rng.sample(list(rows.values()), len(rows)))
        self.students[student_id].edits[ta_index][column] = value

    def edit(self):
        column = self.rng.choice(["1a", "1a", "2a", "2c", "adjustment"])
        value = self.rng.randint(-3, 0) + MAX_POINTS.get(column, 0) - 3 * (column == "1a")
        self.write_cell(self.rng.randrange(2), self.rng.choice(list(self.students)), column, value)

    def finish(self):
        """Fill what is empty and settle every question, each by either TA."""
        for student_id, student in self.students.items():
            for column in [*MAX_POINTS, *["adjustment"] * student.is_late]:
                if student.get_value(column, self.deductions) is None:
                    value = MAX_POINTS.get(column, 0) - self.rng.randint(0, 2)
                    self.write_cell(self.rng.randrange(2), student_id, column, value)
            self.write_cell(self.rng.randrange(2), student_id, "to_check", "")
            student.has_question = False

    def release(self):
        directory = Path(self.make_name("out"))
        result = self.run_grade("--release", *self.sheets, "--feedback", directory)
        expected = {
            f"{NAMES[key]}_{key}": student.get_total(self.deductions)
            for key, student in self.students.items()
        }
        if None in expected.values():
            assert (result.status, directory.exists()) == (2, False)
            return
        assert result.status == 0, result.stderr
        lines = {path.stem: path.read_text().splitlines()[-1] for path in directory.iterdir()}
        assert lines == {name: f"Total: {total}/100" for name, total in expected.items()}
        self.release_count += 1


def run_terms(seeds, run_grade, monkeypatch, directory):
    release_count = 0
    for seed in seeds:
        (directory / str(seed)).mkdir()
        monkeypatch.chdir(directory / str(seed))
        term = Term(seed, run_grade)
        for student_id in NAMES:
            term.upload(student_id)
        term.regrade()
        events = [term.upload, term.edit, term.change_rubric, term.regrade, term.finish]
        for event in term.rng.choices(events, [2, 6, 1, 1, 3], k=20):
            event()
            term.release()
        release_count += term.release_count
    assert release_count > 2 * len(seeds)  # the property is not met by rejecting everything


def test_releases_match_the_model(run_fake_grading, monkeypatch, tmp_path):
    run_terms(range(12), run_fake_grading, monkeypatch, tmp_path)


@pytest.mark.exhaustive
def test_releases_match_the_model_on_many_terms(run_fake_grading, monkeypatch, tmp_path):
    run_terms(range(12, 200), run_fake_grading, monkeypatch, tmp_path)
