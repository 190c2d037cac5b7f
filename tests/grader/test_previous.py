"""--previous carries manual edits into a new grading, and shows those that no longer apply."""

import json
import shutil
from pathlib import Path

import pytest

from grading.scoring.rubric import DEFAULT_RUBRIC_PATH
from tests.helpers.downloads import write_download
from tests.helpers.fake_grader import build_source
from tests.helpers.gradesheets import (
    finish_row,
    read_feedback,
    read_rows,
    read_rows_by_name,
    save_rows,
)
from tests.helpers.processes import ROOT

STORED_FORMATS = ROOT / "tests" / "fixtures" / "stored_formats"
ON_TIME = {
    "ann_11_901_algorithms.py": build_source("ann", "gradient_summed", "other_update"),
    "bo_12_902_algorithms.py": build_source("bo", "copied"),
    "bo_12_903_script_regress_q2.py": build_source("bo"),
}
ANN_LATE = {"ann_LATE_11_904_script_regress_q2.py": build_source("ann")}


@pytest.fixture
def regrade(run_fake_grading):
    """Return a function that grades downloads after the given sheets, and returns the new rows."""
    write_download(Path("first"), ON_TIME)

    def grade_with_previous(downloads, *sheets, flags=()):
        paths = [save_rows(f"{index}.csv", rows) for index, rows in enumerate(sheets)]
        Path("new.csv").unlink(missing_ok=True)
        previous = ["--previous", *paths] if paths else []
        result = run_fake_grading(*downloads, "--csv", "new.csv", *flags, *previous)
        assert result.status in (0, 1), result.stderr
        return read_rows("new.csv")

    return grade_with_previous


def decide(row, decision):
    record = json.loads(row["record"])
    record["decisions"] = {record["parts"]["1a"]["deductions"][1]["key"]: decision}
    return row | {"record": json.dumps(record)}


def test_marks_for_a_missing_file_are_shown_but_not_carried_once_it_arrives(regrade, run_release):
    ann, bo = regrade(["first"])
    ann = finish_row(
        ann, p1a=13, p2a=0, p2b=0, to_check="", comment="Hi", notes=ann["notes"] + " x"
    )
    write_download(Path("late"), ANN_LATE)
    ann, _ = regrade(["first", "late"], [ann, bo])
    assert [ann[key] for key in ("1a", "2a", "2b", "2c", "comment")] == ["13", "", "", "15", "Hi"]
    assert "not carried: 2a 0/5, 2b 0/10" in ann["to_check"]
    assert ("late: " in ann["to_check"], "confirm" in ann["to_check"]) == (True, False)
    assert ann["notes"].endswith(". x")
    [again, _] = regrade(["first", "late"], [ann, bo])
    assert (again["to_check"], again["notes"]) == (ann["to_check"], ann["notes"])
    assert "`adjustment` is empty" in run_release([finish_row(ann, to_check="")]).stderr
    bonus = [finish_row(ann, to_check="", adjustment=10)]
    assert "--extra_credit ann_11" in run_release(bonus).stderr
    assert run_release(bonus, "--extra_credit", "ann_11").status == 0
    assert "Total: 103/100" in read_feedback("ann_11")


@pytest.mark.parametrize("is_settled", [False, True])
@pytest.mark.parametrize("file", ["algorithms.py", "script_regress_q2.py"])
def test_a_question_is_asked_until_it_is_settled_for_the_current_upload(regrade, file, is_settled):
    ann, bo = regrade(["first"])
    bo = bo | {"to_check": ""} if is_settled else bo
    assert bool(regrade(["first"], [ann, bo])[1]["to_check"]) != is_settled
    write_download(Path("late"), {f"bo_12_905_{file}": build_source("new")})
    to_check = regrade(["first", "late"], [ann, bo])[1]["to_check"]
    assert "a new upload" in to_check
    assert ("copy of the key" in to_check) == (not is_settled or file != "algorithms.py")


def test_a_new_rubric_changes_automatic_marks_and_keeps_decisions(regrade):
    ann, bo = regrade(["first"])
    ann = decide(finish_row(ann, p1a=16, p2a=4, to_check=""), "withdrawn")
    Path("new.ini").write_text("[marks]\n2a = 10\n[deductions]\ngradient_summed = 1")
    ann, _ = regrade(["first"], [ann, bo], flags=["--rubric", "new.ini"])
    assert (ann["1a"], ann["2a"]) == ("19", "4")
    assert ann["to_check"] == "2a was 4/5, and is now out of 10: check the mark"


def test_a_conflict_between_two_tas_empties_the_cell_and_shows_both_values(regrade):
    ann, bo = regrade(["first"])
    ann, _ = regrade(["first"], [ann | {"2a": 4, "2b": 9}, bo], [ann | {"2a": 3}])
    assert (ann["2a"], ann["2b"]) == ("", "9")
    assert "2a is 4 in 0.csv, but 3 in 1.csv" in ann["to_check"]


def test_added_renamed_and_undownloaded_rows_are_kept(regrade, run_release):
    ann, bo = regrade(["first"])
    added = dict.fromkeys(ann, "") | dict.fromkeys(list(ann)[1:9], "0") | {"submission": "cy_13"}
    sheet = [finish_row(ann, submission="ann_17"), finish_row(bo, p2a=1, to_check=""), added]
    write_download(Path("only_ann"), dict(list(ON_TIME.items())[:1]))
    ann, bo, cy = regrade(["only_ann"], sheet)
    assert [row["submission"] for row in (ann, bo, cy)] == ["ann_17", "bo_12", "cy_13"]
    assert run_release([bo, cy]).status == 0
    assert ("96/100" in read_feedback("bo_12"), "0/100" in read_feedback("cy_13")) == (True, True)
    write_download(Path("late"), {"cy_13_906_algorithms.py": build_source("cy")})
    regrade(["first", "late"], [ann, bo, cy])
    cy = read_rows_by_name("new.csv")["cy_13"]
    assert (cy["1a"], cy["2a"]) == ("20", "0")
    assert "not carried: 1a 0/20" in cy["to_check"]


def test_a_missing_earlier_download_is_pointed_out(regrade):
    write_download(Path("late"), ANN_LATE)
    ann, _ = regrade(["late"], regrade(["first"]))
    assert "make sure that you named every download" in ann["to_check"]


@pytest.mark.parametrize(("order", "expected"), [("ab", "20"), ("ba", "16"), ("aba", "16")])
def test_the_later_argument_counts_if_the_lms_records_no_order(regrade, order, expected):
    downloads = [f"download{index}" for index in range(len(order))]
    for download, version in zip(downloads, order, strict=True):
        source = build_source(version, *["gradient_summed"] * (version == "a"))
        write_download(Path(download), {"Ann_11_assignsubmission_file/algorithms.py": source})
    [ann] = regrade(downloads)
    assert ann["1a"] == expected
    assert f"the later argument counts: {downloads[-1]}" in ann["to_check"]


def test_a_repeated_download_is_no_new_upload(regrade):
    write_download(Path("a"), {"Ann_11_assignsubmission_file/algorithms.py": build_source("a")})
    [ann] = regrade(["a", shutil.copytree("a", "b")], regrade(["a"]))
    assert ann["to_check"] == ""


def test_directories_are_matched_after_a_move_and_merged_after_a_rename(regrade):
    files = {f"{name}/algorithms.py": build_source(name) for name in ("ann", "bo")}
    write_download(Path("class"), files)
    rows = [finish_row(row, p2a=3) for row in regrade(["class"])]
    Path("class").rename("moved")
    rows = regrade(["moved"], rows)
    assert [(row["submission"], row["2a"]) for row in rows] == [
        ("moved/ann", "3"),
        ("moved/bo", "3"),
    ]
    write_download(Path("mail/ann"), {"script_regress_q2.py": build_source("ann")})
    downloads = ["moved/ann", "moved/bo", "mail/ann"]
    *rows, mailed = regrade(downloads, rows)
    assert "may be the same student as moved/ann" in mailed["to_check"]
    rows.append(mailed | {"submission": "moved/ann"})
    for _ in range(2):
        rows = regrade(downloads, rows)
        assert [row["total"] for row in rows] == ["85", "83"]
        assert "same student" not in rows[0]["to_check"]
        assert "changed" not in rows[0]["to_check"]


def test_version_3_keeps_the_edits_to_unchanged_files(run_fake_grading, run_release):
    """The stored file is of ON_TIME's algorithms.py for ann_11, with no Q2, and with edits."""
    sheet = STORED_FORMATS / "marks_3.csv"
    assert run_release(sheet).status == 0
    assert "1a: 16/20\n  It sums (-4)\n1b: 18/20" in read_feedback("ann_11")
    write_download(Path("all"), ON_TIME | ANN_LATE)
    run_fake_grading("all", "--csv", "new.csv", "--previous", sheet)
    ann = read_rows_by_name("new.csv")["ann_11"]
    assert [ann[key] for key in ("1b", "2a", "adjustment", "comment")] == ["18", "", "-1", "Hello"]
    assert "not carried: 2a 0/5, 2b 0/10" in ann["to_check"]
    assert "seen by Di" in ann["notes"]


@pytest.mark.parametrize(("version", "name", "points"), [(1, "a_1", "18"), (2, "ann_11", "16")])
def test_versions_1_and_2_are_carried_with_a_question(run_fake_grading, version, name, points):
    files = {
        f"{name}_90{k}_{file}.py": build_source(name)
        for k, file in enumerate(["algorithms", "script_regress_q2"])
    }
    write_download(Path("all"), files)
    sheet = STORED_FORMATS / f"marks_{version}.csv"
    run_fake_grading("all", "--csv", "new.csv", "--previous", sheet)
    rows = read_rows_by_name("new.csv")
    assert rows.keys() == read_rows_by_name(sheet).keys()
    assert (rows[name]["1a"], rows[name]["2b"]) == (points, "10")
    assert "does not say which upload" in rows[name]["to_check"]


def test_an_invalid_edit_stops_the_grading(regrade, run_fake_grading):
    save_rows("bad.csv", [row | {"2a": "five"} for row in regrade(["first"])])
    result = run_fake_grading("first", "--csv", "out.csv", "--previous", "bad.csv")
    assert (result.status, "2a is 'five'" in result.stderr) == (2, True)
    assert not Path("out.csv").exists()


def test_forgotten_rubric_is_rejected_until_a_rubric_is_named(regrade, run_fake_grading):
    Path("new.ini").write_text("[deductions]\ngradient_summed = 1")
    rows = regrade(["first"], flags=["--rubric", "new.ini"])
    result = run_fake_grading("first", "--csv", "out.csv", "--previous", "new.csv")
    assert (result.status, Path("out.csv").exists()) == (2, False)
    assert f"--rubric {DEFAULT_RUBRIC_PATH}" in result.stderr
    ann, _ = regrade(["first"], rows, flags=["--rubric", DEFAULT_RUBRIC_PATH])
    assert (rows[0]["1a"], ann["1a"], "--rubric" in ann["to_check"]) == ("14", "11", False)


def test_changed_automatic_mark_is_flagged_if_the_earlier_rubric_is_unknown(regrade):
    Path("new.ini").write_text("[deductions]\ngradient_summed = 1")
    ann, _ = regrade(["first"], flags=["--rubric", "new.ini"])
    ann["record"] = json.dumps(json.loads(ann["record"]) | {"rubric_digest": ""})
    for _ in range(2):
        ann, _ = regrade(["first"], [ann])
        assert ann["to_check"].count("1a was 14/20, but the grader now gives") == 1
    ann, _ = regrade(["first"], [ann], flags=["--rubric", "new.ini"])
    assert "1a was" not in ann["to_check"]


def test_row_without_a_download_is_flagged_when_the_rubric_changes(regrade):
    Path("new.ini").write_text("[deductions]\ngradient_summed = 1")
    write_download(Path("only_bo"), dict(list(ON_TIME.items())[1:]))
    _, ann = regrade(["only_bo"], regrade(["first"]), flags=["--rubric", "new.ini"])
    assert "still those of another rubric" in ann["to_check"]


def test_mark_above_a_new_maximum_is_emptied_and_the_output_is_reusable(regrade):
    Path("new.ini").write_text("[marks]\n1a = 10")
    rows = [row | {"1a": 15} for row in regrade(["first"])]
    for _ in range(2):
        rows = regrade(["first"], rows, flags=["--rubric", "new.ini"])
        assert rows[0]["1a"] == ""
        assert rows[0]["to_check"].count("1a was 15/20, and is now out of 10") == 1


def test_questions_do_not_accumulate_when_a_download_is_omitted_and_named_again(regrade):
    write_download(Path("late"), ANN_LATE)
    rows = regrade(["first", "late"], [finish_row(row) for row in regrade(["first"])])
    for downloads in ["first"], ["first"], ["first", "late"]:
        rows = regrade(downloads, rows)
        to_check = rows[0]["to_check"]
        assert (to_check.count("a new upload"), to_check.count("not carried")) == (1, 1)
        assert ("now has none" in to_check) == ("late" not in downloads)


def test_settled_duplicate_stays_settled_after_a_move(regrade):
    write_download(Path("class"), {f"{name}/algorithms.py": build_source("x") for name in "ab"})
    rows = regrade(["class"])
    assert "same text" in rows[0]["to_check"]
    Path("class").rename("moved")
    rows = regrade(["moved"], [rows[0] | {"to_check": ""}, rows[1]])
    assert [row["to_check"] for row in rows] == [
        "",
        "its required functions have the same text as those of moved/a",
    ]


def test_namesake_question_stays_while_the_rows_are_separate(regrade):
    write_download(Path(), {f"{name}/ann/algorithms.py": build_source(name) for name in "ab"})
    rows = regrade(["a/ann"])
    for _ in range(2):
        rows = regrade(["a/ann", "b/ann"], rows)
        assert ["same student" in row["to_check"] for row in rows] == [False, True]


def test_separately_marked_member_is_flagged_after_each_group_upload(regrade):
    path = "Red_7_assignsubmission_file/algorithms.py"
    write_download(Path(), {f"{name}/{path}": build_source(name) for name in "abc"})
    [group] = regrade(["a"])
    member = finish_row(group, submission="Bo_12", record="", total="")
    group, member = regrade(["a"], [group, member])
    assert member["to_check"] == ""
    for downloads in "ab", "abc":
        group, member = regrade(downloads, [group, member | {"to_check": ""}])
        assert "a new upload from Red_7" in member["to_check"]


def test_carried_member_row_is_released_only_with_the_marks_that_it_shows(regrade, run_release):
    write_download(Path("a"), {"Red_7_assignsubmission_file/algorithms.py": build_source("a")})
    group = finish_row(regrade(["a"])[0])
    rows = regrade(["a"], [group | {"1a": 12}, group | {"submission": "Bo_12"}])
    assert (rows[1]["1a"], rows[1]["total"]) == ("20", "")
    assert "1a is 20 (group: 12)" in run_release(rows).stderr
    assert run_release(rows, "--own_marks", "Bo_12").status == 0
    assert "1a: 20/20" in read_feedback("Bo_12")


@pytest.mark.parametrize("prefix", ["ann_11", "ann_LATE_11"])
def test_release_rejects_a_download_with_a_newer_upload(regrade, run_release, prefix):
    Path("export.csv").write_text("Student,ID,Section,A3 (5)\nPoints Possible,,,100\nAnn,11,A,\n")
    rows = [finish_row(row, to_check="") for row in regrade(["first"])]
    write_download(Path("late"), {f"{prefix}_904_report.txt": "x"})
    result = run_release(rows, "late", "--gradebook", "export.csv")
    assert "ann_11: the download has a newer upload" in result.stderr
    assert (result.status, "--previous 0.csv" in result.stderr) == (2, True)
    assert run_release(rows, "first", "--gradebook", "export.csv").status == 0


def test_emptied_adjustment_is_reported_with_both_files(regrade, run_release):
    write_download(Path("late"), ANN_LATE)
    [ann] = regrade(["late"], [finish_row(regrade(["late"])[0], adjustment=-10, to_check="")])
    stderr = run_release([ann], [ann | {"adjustment": ""}]).stderr
    assert "`adjustment` is empty in 1.csv, which replaces the -10 in 0.csv" in stderr


def test_download_after_previous_is_rejected_with_advice(regrade, run_fake_grading):
    regrade(["first"])
    result = run_fake_grading("first", "--csv", "out.csv", "--previous", "new.csv", "first")
    assert (result.status, "Name a download before --previous" in result.stderr) == (2, True)


def test_printed_questions_are_the_open_ones(regrade, run_fake_grading):
    save_rows("old.csv", [row | {"to_check": ""} for row in regrade(["first"])])
    write_download(Path("late"), ANN_LATE)
    stdout = run_fake_grading("first", "late", "--csv", "out.csv", "--previous", "old.csv").stdout
    assert "ann_11 for a person: a new upload" in stdout
    assert ("confirm" in stdout, "bo_12 for a person" in stdout) == (False, False)


def write_gradescope_export(directory, submissions):
    """Write an export. `submissions` maps each directory's number to (submitter fields, code)."""
    files, metadata = {}, "---\n"
    for number, (fields, source) in submissions.items():
        files[f"submission_{number}/algorithms.py"] = source
        metadata += f"submission_{number}:\n  :submitters:\n  - {'\n    '.join(fields)}\n"
        metadata += "  :history:\n  - :submitters:\n    - :name: Other\n      :sid: '1'\n"
    write_download(Path(directory), files | {"submission_metadata.yml": metadata})


def test_gradescope_resubmission_replaces_the_students_row(regrade):
    ann = ":name: Ann", ":sid: '11'", ":email: ann@example.edu"
    bo = ":name: Bo", ":sid: ", ":email: bo@example.edu"
    write_gradescope_export("a", {7: (ann, build_source("a")), 8: (bo, build_source("b"))})
    write_gradescope_export("b", {9: (bo, build_source("c")), 10: (ann, build_source("d"))})
    rows = [row | {"comment": row["submission"]} for row in regrade(["a"])]
    comments = {row["submission"]: row["comment"] for row in regrade(["b"], rows)}
    assert comments == {"b/submission_9": "a/submission_8", "b/submission_10": "a/submission_7"}
