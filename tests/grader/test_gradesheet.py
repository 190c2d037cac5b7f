"""Every manual edit in the marks CSV is released, or rejected with its row and its cause."""

import dataclasses
import json
import os
import signal
from pathlib import Path

import pytest

from grading.checker.parts import ASSIGNMENT_3
from grading.gradesheet.writer import GradesheetWriter
from grading.scoring.grader import PartResult
from grading.submissions.discovery import ReviewFlag, Submission
from tests.helpers.gradesheets import (
    MISTAKES,
    RUBRIC,
    UNCLASSIFIED_MISTAKE,
    build_cells,
    build_failed_part,
    build_result,
    build_row,
    finish_row,
    read_feedback,
    read_rows,
    save_rows,
)
from tests.helpers.processes import ROOT

STORED_FORMATS = ROOT / "tests" / "fixtures" / "stored_formats"
OPEN_PART = PartResult("open", None, 15, "NameError: a guess", "it could not be judged")
ANN = build_cells("ann_11", p1a=build_failed_part(20, *MISTAKES))
BO = build_cells(
    "bo_12", p1a=build_failed_part(20, MISTAKES[0], UNCLASSIFIED_MISTAKE), p3a=OPEN_PART
)
CY = build_cells("cy_13")
ANN_REASONS = ["It sums (-4)", "No shuffle (-3)", "Late (-2)"]


def test_adjustment_and_comment_are_released_but_notes_are_not(run_release):
    comment = 'Très\xa0bien ;\n"see" me, 1, 2'
    row = finish_row(ANN, adjustment="-7,5", comment=comment, notes="1a: he copied (-3)")
    assert run_release(save_rows("m.csv", [row], ";")).status == 0
    assert read_feedback("ann_11").endswith(f"Adjustment: -7.5\n\nTotal: 83.5/100\n\n{comment}\n")
    assert "copied" not in read_feedback("ann_11")


@pytest.mark.parametrize(
    ("row", "part", "points", "expected"),
    [
        (ANN, "1a", 11, ANN_REASONS),
        (ANN, "1a", 13, [*ANN_REASONS, "Your TA changed this mark (+2)"]),
        (ANN, "1a", 20, []),
        (CY, "1a", 18, ["Your TA changed this mark (-2)"]),
        (BO, "1a", 11, ["It sums (-4)", "Your weight is off (-5)"]),
        (BO, "1a", 16, ["It sums (-4)"]),
        (BO, "3a", 14, []),
    ],
)
def test_feedback_reasons_follow_the_final_points(run_release, row, part, points, expected):
    assert run_release([finish_row(row, p3a=15, to_check="") | {part: points}]).status == 0
    lines = read_feedback(row["submission"]).partition(f"\n{part}: ")[2].splitlines()[1:]
    assert lines[: len(expected)] == [f"  {line}" for line in expected]
    assert not lines[len(expected)].startswith(" ")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"2b": ""}, "ann_11: 2b is empty"),
        ({"1b": ""}, "ann_11: 1b is empty"),
        ({"1a": "21"}, "1a is '21', not a number from 0 to 20"),
        ({"3a": "nan"}, "3a is 'nan'"),
        ({"total": "81"}, "total is 81, but the marks add up to 91"),
        ({"adjustment": "-10%"}, "adjustment is '-10%'"),
        ({"adjustment": "-95"}, "below 0"),
        ({"late": "-5"}, "column 'late' that would be lost, filled in for ann_11"),
        ({"comment": "#NAME?"}, "took the comment for a formula"),
        ({"comments": "Good"}, "column 'comments'"),
        ({"to_check": "ask the office"}, "settled this: ask the office"),
        ({"record": ANN["record"][:-9]}, "`record` cell was changed"),
        ({"record": ANN["record"].replace('"version":4', '"version":5')}, "a later version"),
        ({"record": CY["record"]}, "`record` cell is cy_13's"),
        ({"submission": "cy_13", "record": CY["record"]}, "cy_13: it has a second row"),
    ],
)
def test_invalid_cell_is_rejected(run_release, cells, message):
    result = run_release([finish_row(ANN) | cells, finish_row(CY)])
    assert (result.status, message in result.stderr) == (2, True), result.stderr


def test_swapped_records_are_rejected(run_release):
    rows = [finish_row(ANN, record=CY["record"]), finish_row(CY, record=ANN["record"])]
    assert "Were only some columns sorted" in run_release(rows).stderr


@pytest.mark.parametrize(
    "cells", [{"total": 91}, {"total": ""}, {"late": ""}, {"comment": "x" * 160_000}]
)
def test_correct_total_empty_column_and_large_cell_are_accepted(run_release, cells):
    assert run_release([finish_row(ANN) | cells]).status == 0


def test_unconfirmed_deduction_blocks_the_release(run_release):
    row = finish_row(BO, p3a=15)
    assert "bo_12: empty `to_check` once you have settled this: 1a" in run_release([row]).stderr
    del row["to_check"]
    assert "settled this" in run_release([row]).stderr


@pytest.mark.parametrize("last_comment", ["", 'A 5"'])
def test_unclosed_quote_is_rejected(run_release, last_comment):
    lines = ["submission,1a,1b,1c,2a,2b,2c,3a,3b,total,notes,comment"]
    comments = '"See me', "Good", last_comment
    lines += [f"s_{k},20,20,10,5,10,15,15,5,85,,{comment}" for k, comment in enumerate(comments)]
    Path("m.csv").write_text("\n".join(lines))
    result = run_release("m.csv")
    assert (result.status, "s_0" in result.stderr, "quote" in result.stderr) == (2, True, True)


def test_maxima_come_from_the_record(run_release):
    halved = {name: points / 2 for name, points in RUBRIC.max_points.items()}
    row = build_cells("ann_11", dataclasses.replace(RUBRIC, max_points=halved))
    assert run_release([finish_row(row, p2a=2.5, p2b=5)]).status == 0
    assert "Total: 50/50" in read_feedback("ann_11")
    result = run_release([finish_row(row, p2a=2.5, p2b=5)], [ANN], output_directory="mixed")
    assert "--previous 0.csv 1.csv" in result.stderr


def test_edits_of_two_tas_are_merged(run_release):
    first = [ANN | {"2a": 4, "1a": 13, "comment": "H0?"}, BO | {"2a": 5, "3a": 9, "to_check": ""}]
    second = [BO | {"2b": 7}, ANN | {"2b": 10, "comment": "Skew?"}, finish_row(CY)]
    assert run_release(first, "--release", save_rows("second.csv", second)).status == 0
    assert read_feedback("ann_11").endswith("Total: 92/100\n\nH0?\n\nSkew?\n")
    assert "Total: 82/100" in read_feedback("bo_12")
    assert "Total: 100/100" in read_feedback("cy_13")
    result = run_release(first, [finish_row(ANN, p2a=4, p1a=12)], output_directory="again")
    assert "ann_11: 1a is 13 in 0.csv, but 12 in 1.csv" in result.stderr


def test_two_tas_can_each_settle_their_own_question(run_release):
    flags = [ReviewFlag("a", "a copy"), ReviewFlag("b", "it uses scikit-learn")]
    row = finish_row(build_cells(Submission("di_14", review_flags=flags)))
    first, second = (row | {"to_check": flag.message} for flag in flags)
    assert "settled this: a copy\n" in run_release([first], [row]).stderr
    assert run_release([first], [second]).status == 0


@pytest.mark.parametrize("other_decision", ["withdrawn", None])
def test_confirmation_conflicts_with_another_tas_higher_mark(run_release, other_decision):
    def build_sheet(decision, points):
        record = json.loads(BO["record"])
        record["decisions"] = {record["parts"]["1a"]["deductions"][1]["key"]: decision}
        return [finish_row(BO, p1a=points, p3a=0, to_check="", record=json.dumps(record))]

    stderr = run_release(build_sheet("confirmed", 11), build_sheet(other_decision, 16)).stderr
    assert ("11 in 0.csv" in stderr, "16 in 1.csv" in stderr) == (True, True)


def test_renamed_row_is_one_student_and_a_copy_is_another(run_release):
    rows = [
        finish_row(ANN, submission="ann_12"),
        finish_row(CY),
        finish_row(CY, submission="di_14"),
    ]
    assert run_release(rows, [ANN | {"adjustment": -1}]).status == 0
    assert sorted(file.stem for file in Path("out").iterdir()) == ["ann_12", "cy_13", "di_14"]
    assert "Total: 90/100" in read_feedback("ann_12")


def test_feedback_file_names_do_not_depend_on_row_order(run_release):
    names = "one/ann", "two/ann", "two/Ann", "con"
    rows = [finish_row(build_cells(name), p2a=index) for index, name in enumerate(names)]
    assert run_release(rows).status == 0
    assert run_release(rows[::-1], output_directory="reversed").status == 0
    files = {file.name: file.read_text() for file in Path("out").iterdir()}
    assert files == {file.name: file.read_text() for file in Path("reversed").iterdir()}
    assert len({name.lower() for name in files}) == 4
    assert "2a: 0/5" in files["one_ann.txt"]
    assert "2a: 3/5" in files["_con.txt"]


def test_saving_the_csv_during_grading_loses_no_row_or_edit(tmp_path):
    path = tmp_path / "m.csv"
    writer = GradesheetWriter(path, ASSIGNMENT_3)
    first, second, *other_rows = (build_row(build_result(name)) for name in "abcd")
    writer.add_row(first)
    [opened_row] = read_rows(path)
    writer.add_row(second)
    save_rows(path, [opened_row | {"2a": "4"}], ";")
    for row in other_rows:
        writer.add_row(row)
    writer.finish("abcd")
    rows = [line.split(";") for line in path.read_text("utf-8-sig").splitlines()[1:]]
    assert [(row[0], row[4]) for row in rows] == [("a", "4"), ("b", ""), ("c", ""), ("d", "")]


@pytest.mark.parametrize("status", [2, 143])
def test_full_disk_or_sigterm_leaves_no_file(run_release, monkeypatch, status):
    write_bytes = Path.write_bytes

    def write_and_fail(path, content):
        write_bytes(path, content[:5])
        if "cy" in path.name and status == 143:
            os.kill(os.getpid(), signal.SIGTERM)
        elif "cy" in path.name:
            raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_and_fail)
    assert run_release([finish_row(ANN), finish_row(CY)]).status == status
    assert os.listdir() == ["0.csv"]


@pytest.mark.parametrize(
    "arguments",
    [["theirs.xlsx"], ["absent"], ["--timeout", 3], ["--homework1"], ["--extra_credit", "ann_11"]],
)
def test_unused_argument_is_rejected(run_release, arguments):
    Path("theirs.xlsx").write_bytes(b"PK")
    result = run_release([finish_row(ANN)], *arguments)
    assert (result.status, arguments[0] in result.stderr.splitlines()[-1]) == (2, True)


def test_directory_is_rejected_as_a_csv(run_release):
    Path("download").mkdir()
    assert "download is a directory, not a CSV file" in run_release("download").stderr


def test_spreadsheet_is_not_reported_as_a_submission(run_release):
    Path("theirs.xlsx").write_bytes(b"PK")
    Path("export.csv").write_text("Student,ID,Section,A3 (5)\nPoints Possible,,,100\nAnn,11,A,\n")
    result = run_release([finish_row(ANN)], "theirs.xlsx", "--gradebook", "export.csv")
    assert result.stderr.startswith("error: nothing was released, as theirs.xlsx")


def test_students_graded_with_different_rubrics_are_rejected(run_release):
    rubric = dataclasses.replace(RUBRIC, deductions=RUBRIC.deductions | {"no_shuffle": 1.0})
    result = run_release([finish_row(ANN)], [finish_row(build_cells("cy_13", rubric))])
    assert "different rubrics" in result.stderr
    assert (result.status, "--previous 0.csv 1.csv" in result.stderr) == (2, True)


@pytest.mark.parametrize("notes", ["late", "late. Canvas file: 9.py", "For a person: x. late. y"])
def test_late_work_in_versions_1_and_2_is_reported(run_release, notes):
    header = "submission,1a,1b,1c,2a,2b,2c,3a,3b,total,notes"
    row = f"a_1,20,20,10,5,10,15,15,5,85,{notes}"
    Path("old.csv").write_text(f"{header}\n{row}")
    result = run_release("old.csv", output_directory="unadjusted")
    assert (result.status, "a_1 was late, and gets no penalty" in result.stderr) == (0, True)
    Path("old.csv").write_text(f"{header},adjustment\n{row},")
    assert "`adjustment` is empty in old.csv" in run_release("old.csv").stderr
    Path("old.csv").write_text(f"{header},adjustment\n{row},-10")
    assert run_release("old.csv").status == 0
    assert "Total: 90/100" in read_feedback("a_1")


def test_version_1_is_released(run_release):
    assert run_release(STORED_FORMATS / "marks_1.csv").status == 0
    assert "Total: 98/100" in read_feedback("a_1")
    assert "wrong" not in read_feedback("a_1")
    assert "Total: 96/100" in read_feedback("b_2")
    assert read_feedback("b_2").count("summed") == 1


def test_version_2_is_released(run_release):
    Path("export.csv").write_text("Student,ID,Section,A3 (5)\nPoints Possible,,,100\nAnn,11,A,\n")
    assert run_release(STORED_FORMATS / "marks_2.csv", "--gradebook", "export.csv").status == 0
    assert Path("out/reupload.zip").read_bytes().count(b"ann_11_901_feedback.py") == 2
    for text in "random values, not at zero (-2)", "(-4)", "(+2)", "cross terms (-6)", "90/100":
        assert read_feedback("ann_11").count(text) == 1
    assert "Total: 87/100" in read_feedback("bo_12")
    assert "IndexError" not in read_feedback("bo_12")
    assert "was not handed in\n" in read_feedback("cy_13")
    assert "See me." in read_feedback("cy_13")
    assert "office" not in read_feedback("cy_13")


def test_legacy_csv_needs_its_rubric_and_keeps_its_total(run_release):
    header = "submission,1a,1b,1c,2a,2b,2c,3a,3b,total,notes,comment\n"
    Path("half.csv").write_text(header + "a,10,20,10,5,10,15,15,5,75,,")
    assert "seems to have 1a out of 10, not 20" in run_release("half.csv").stderr
    Path("late.csv").write_text(header + "a,20,20,10,5,10,15,15,5,90,,")
    assert "total is 90, but the marks add up to 100" in run_release("late.csv").stderr
    Path("mine.ini").write_text("[marks]\n1a = 10")
    assert run_release("half.csv", "--rubric", "mine.ini").status == 0
    assert "Total: 90/90" in read_feedback("a")
