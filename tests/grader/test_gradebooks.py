"""A released mark reaches the right student, and replaces nothing unasked."""

import csv
import html
import os
import random
import re
import zipfile
from pathlib import Path

import pytest

from grading.lms import canvas_reupload
from grading.submissions import attachments, discovery
from tests.helpers.downloads import build_answer_source, write_download
from tests.helpers.gradesheets import (
    MISTAKES,
    build_cells,
    build_failed_part,
    finish_row,
    read_feedback,
    read_rows,
)

CANVAS = """Student,ID,SIS User ID,Section,Quiz (7),Assignment 3 (55),Current Score
    Points Possible,,,,10.00,100.00,(read only)
"One, Ann",11,s1,A,9,,90
"Two, Bo",12,s2,A,8,,80
"Three, Cy",99,s3,A,8,,80
"""
MOODLE = (
    "Kennung,Name,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,"
    """Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar,Marker 1
Teilnehmer/in11,Ann One,x,,"100,00",Ja,"Montag, 3. März 2025, 10:22",-,,
Teilnehmer/in12,Bo Two,x,,"100,00",Ja,-,-,Früher,
Teilnehmer/in99,Cy Three,x,,"100,00",Ja,-,-,,
"""
)
COLUMN_FLAG = "--column", "assignment 3"


def build_finished_rows(*files):
    """Return a finished row for each student in a download that has these files."""
    write_download(Path("download"), {name: build_answer_source(name) for name in files})
    submissions = discovery.discover_submissions(["download"])
    return [
        finish_row(build_cells(item), p2a=4.5 - index) for index, item in enumerate(submissions)
    ]


@pytest.fixture
def release_to_canvas(run_release):
    default_files = "oneann_11_901_a.py", "twobo_12_902_b.pdf", "di_13_903_c.py"

    def release_files(export, *flags, files=default_files):
        Path("export.csv").write_text(export)
        return run_release(build_finished_rows(*files), "--gradebook", "export.csv", *flags)

    return release_files


@pytest.fixture
def release_to_moodle(release_to_canvas):
    def release_students(export, *flags, names=("Ann One_11", "Bo Two_12")):
        files = [f"{name}_assignsubmission_file/a.py" for name in names]
        return release_to_canvas(export, *flags, files=files)

    return release_students


def read_imported_rows():
    with open("out/gradebook.csv", newline="") as file:
        return list(csv.reader(file))[1:]


def test_canvas_release_writes_import_and_reupload_zip(release_to_canvas):
    assert "Quiz (7), Assignment 3 (55)" in release_to_canvas(CANVAS).stderr
    stderr = release_to_canvas(CANVAS, *COLUMN_FLAG).stderr
    assert "column 'Assignment 3 (55)'" in stderr
    assert "Not in the gradebook: di_13" in stderr
    assert "Not in the marks: Three, Cy" in stderr
    assert read_imported_rows() == [
        ["One, Ann", "11", "s1", "A", "98.5"],
        ["Two, Bo", "12", "s2", "A", "97.5"],
    ]
    with zipfile.ZipFile("out/reupload.zip") as archive:
        assert compile(archive.read("oneann_11_901_feedback.py"), "", "exec").co_names == ()
        assert archive.read("twobo_12_902_feedback.pdf").startswith(b"%PDF")
    assert Path("export.csv").read_text() == CANVAS


@pytest.mark.parametrize(("suffix", "start"), [(".zip", b"PK"), (".ipynb", b"{")])
def test_a_download_can_name_the_attachments(run_release, suffix, start):
    Path(f"oneann_11_777_a3{suffix}").write_text("x")
    Path("export.csv").write_text(CANVAS)
    header = "submission,1a,1b,1c,2a,2b,2c,3a,3b,total,notes"
    Path("old.csv").write_text(f"{header}\noneann_11,20,20,10,5,10,15,15,5,85,")
    flags = "--gradebook", "export.csv", *COLUMN_FLAG
    result = run_release("old.csv", *flags, f"oneann_11_777_a3{suffix}")
    assert "does not say which upload was marked" in result.stderr
    with zipfile.ZipFile("out/reupload.zip") as archive:
        assert archive.read(f"oneann_11_777_feedback{suffix}").startswith(start)


def test_canvas_with_two_columns_for_the_name(release_to_canvas):
    export = "LastName,FirstName,ID,Section,A3 (5)\nPoints Possible,,,,100\nOne,Ann,11,A,\n"
    assert release_to_canvas(export).status == 0
    assert read_imported_rows() == [["One", "Ann", "11", "A", "98.5"]]


def test_existing_mark_is_replaced_only_on_request(release_to_canvas):
    export = CANVAS.replace("9,,90", "9,EX,90").replace("12,s2,A,8,", "12,s2,A,8,70")
    assert (
        "Two, Bo (id 12) has 70 in 'Assignment 3 (55)'"
        in release_to_canvas(export, *COLUMN_FLAG).stderr
    )
    assert (
        "Left alone, as excused: One, Ann"
        in release_to_canvas(export, *COLUMN_FLAG, "--replace").stderr
    )
    assert [row[1::3] for row in read_imported_rows()] == [["12", "97.5"]]
    with zipfile.ZipFile("out/reupload.zip") as archive:
        assert len(archive.namelist()) == 1


def test_releasing_again_sends_only_what_changed(release_to_canvas):
    assert release_to_canvas(CANVAS.replace("9,,90", "9,98.50,90"), *COLUMN_FLAG).status == 0
    assert [row[1] for row in read_imported_rows()] == ["12"]


def test_other_maximum_is_rejected_or_rescaled(release_to_moodle):
    fifty = MOODLE.replace('"100,00"', "50")
    assert "out of 100, but 'Bewertung' is out of 50" in release_to_moodle(fifty).stderr
    assert release_to_moodle(fifty, "--rescale").status == 0
    assert [row[3] for row in read_imported_rows()] == ["49.75", "49.25"]


def test_translated_worksheet_is_filled_in(release_to_moodle):
    assert release_to_moodle(MOODLE).status == 0
    ann, bo = read_imported_rows()
    assert (ann[0], ann[3], bo[3], ann[9]) == ("Teilnehmer/in11", "99,5", "98,5", "")
    assert ann[8].endswith("<br>\nTotal: 99.5/100")
    assert bo[8].endswith("Earlier feedback:<br>\nFrüher")


def test_individual_submission_overrides_group_row(release_to_moodle):
    export = MOODLE.replace("Status", "Gruppe").replace(",x,", ",Rot,")
    assert release_to_moodle(export, names=["Bo Two_12", "Rot_11"]).status == 0
    assert [row[3] for row in read_imported_rows()] == ["98,5", "99,5", "98,5"]


def test_a_locked_row_gets_neither_mark_nor_feedback(release_to_moodle):
    assert (
        "as locked: Bo Two"
        in release_to_moodle(MOODLE.replace("Ja,-,-,Früher", "Nein,-,-,")).stderr
    )
    assert [row[1] for row in read_imported_rows()] == ["Ann One"]


def test_a_total_of_zero_is_listed_for_moodle(run_release):
    Path("export.csv").write_text(MOODLE)
    [row] = build_finished_rows("Ann One_11_assignsubmission_file/a.py")
    stderr = run_release([row | {"adjustment": -99.5}], "--gradebook", "export.csv").stderr
    assert "skip a mark of 0, so check these after the import: Ann One" in stderr


@pytest.mark.parametrize(
    ("export", "names", "message"),
    [
        (MOODLE.replace('"100,00"', '"schlecht\ngut"'), ["Ann One_11"], "scale"),
        (MOODLE, ["Ann One_12"], "its id is that of Bo Two (id 12), but its name that of Ann One"),
        (MOODLE, ["Al Two_12"], "who has another name"),
        (MOODLE, ["Team Red_12"], "who has another name"),
        (MOODLE, ["Ann One_11", "Bo Two_500"], "id 500 is not in export.csv"),
        (MOODLE, ["Ann One_11", "Ann  One_11"], "has the row Ann  One_11 too"),
        (MOODLE.replace("in99", "in11"), ["Ann One_11"], "has the id 11 twice"),
    ],
)
def test_unverified_match_is_rejected(release_to_moodle, export, names, message):
    result = release_to_moodle(export, names=names)
    assert (result.status, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("value", ["N/A", "complete", "incomplete"])
def test_canvas_column_that_takes_no_number_is_rejected(release_to_canvas, value):
    result = release_to_canvas(CANVAS.replace("9,,90", f"9,{value},90"), *COLUMN_FLAG, "--replace")
    assert (result.status, f"holds '{value}'" in result.stderr) == (2, True)


def test_second_row_for_a_canvas_group_is_rejected(run_release):
    Path("export.csv").write_text(CANVAS)
    first, second = build_finished_rows("red_11_901_a.py", "red_12_902_a.py")
    flags = "--gradebook", "export.csv", *COLUMN_FLAG
    assert "are rows of one group" in run_release([first, second], *flags).stderr
    copy = first | {"submission": "twobo_12", "adjustment": -5}
    assert "Assign grades to each student" in run_release([first, copy], *flags).stderr


@pytest.mark.parametrize(
    ("group_cells", "member_cells", "needs_confirmation", "expected"),
    [
        ({"1a": 8}, {"1a": ""}, False, ["87,5", "87,5"]),
        ({"1a": 8}, {"1a": 8}, False, ["87,5", "87,5"]),
        ({"adjustment": -12}, {}, False, ["87,5", "87,5"]),
        ({"1a": 8}, {}, True, ["87,5", "99,5"]),
        ({"1a": 8}, {"1a": "", "adjustment": -5}, True, ["87,5", "82,5"]),
        ({}, {"1a": 8}, True, ["99,5", "87,5"]),
        ({"2b": 7}, {}, True, ["96,5", "99,5"]),
        ({"adjustment": -10}, {"adjustment": -30}, True, ["89,5", "69,5"]),
    ],
)
def test_copied_row_follows_its_moodle_group_or_needs_confirmation(
    run_release, group_cells, member_cells, needs_confirmation, expected
):
    Path("export.csv").write_text(MOODLE.replace("Status", "Gruppe").replace(",x,", ",Rot,"))
    [group] = build_finished_rows("Rot_7_assignsubmission_file/a.py")
    rows = [group | {"submission": "Bo Two_12"} | member_cells, group | group_cells]
    flags = ["--gradebook", "export.csv"]
    confirmed_flags = [*flags, "--own_marks", "Bo Two_12"]
    rejected = run_release(rows, *(flags if needs_confirmation else confirmed_flags))
    assert (rejected.status, "--own_marks" in rejected.stderr) == (2, True)
    result = run_release(rows, *(confirmed_flags if needs_confirmation else flags))
    assert result.status == 0, result.stderr
    assert ("Own marks of Bo Two_12" in result.stderr) == needs_confirmation
    assert [row[3] for row in read_imported_rows()[:2]] == expected


def test_moodle_import_has_a_parsable_date_and_escaped_earlier_feedback(run_release):
    Path("export.csv").write_text(MOODLE.replace("-,Früher", '"4. März 2025, 9:00","a < b\nc"'))
    os.utime("export.csv", (0, 1_800_000_000))
    rows = build_finished_rows("Bo Two_12_assignsubmission_file/a.py")
    assert run_release(rows, "--gradebook", "export.csv").status == 0
    [row] = read_imported_rows()
    assert row[6:8] == ["-", "2027-01-15T08:00:00+00:00"]
    exported = html.unescape(re.sub(r"<[^>]*>", "", row[8]))  # as Moodle's export does
    assert exported == read_feedback("Bo Two_12") + "\nEarlier feedback:\na < b\nc"


@pytest.mark.parametrize(("name", "has_feedback"), [("Analyse", True), ("none", False)])
def test_unproved_feedback_column_must_be_named(release_to_moodle, name, has_feedback):
    export = MOODLE.replace("Feedback als Kommentar", "Analyse")
    assert "--feedback_column NAME" in release_to_moodle(export).stderr
    assert release_to_moodle(export, "--feedback_column", name).status == 0
    assert ("Total" in read_imported_rows()[0][8]) == has_feedback


def test_every_feedback_suffix_has_an_encoder():
    assert tuple(canvas_reupload.ENCODERS) == attachments.FEEDBACK_SUFFIXES


# The property: each person gets exactly their own mark, or nothing is written.

PEOPLE = ["Ann Lee", "Ann Lee", "Bo van Dam", "Zoë O'Hara", "Li Na", "Cy Lee", "明 王", "Di Fox"]


def build_canvas_term(rng, people):
    prefix = rng.choice(["", "20231187_"])
    files, rows = {}, ["Student,ID,Section,A3 (5)", "Points Possible,,,100"]
    for k, (key, name) in enumerate(people.items()):
        first, last = name.split(" ", 1)
        joined_name = "".join(filter(str.isalpha, last + first)).lower()
        files[
            f"{joined_name}_{rng.choice(['', 'LATE_'])}{key}_{5310020 + k}_{prefix}algorithms.py"
        ] = [key]
        rows.append(f'"{last}, {first}",{key},A,')
    return files, rows


def build_moodle_term(rng, people):
    ending = rng.choice(["/", "_/", "_"])
    files = {
        f"{n}_{key}_assignsubmission_file{ending}algorithms.py": [key] for key, n in people.items()
    }
    rows = [f"Participant {key},{name},,100.00,Yes,-," for key, name in people.items()]
    header = "Identifier,Full name,Grade,Maximum Grade,Grade can be changed,Last modified (grade),"
    return files, [header + "Feedback comments", *rows]


def build_moodle_group_term(rng, people):
    """Give each group an ID that is also a participant's."""
    keys, files = list(people), {}
    rows = [f"Kennung,Name,Status,{rng.choice(['Group', 'Gruppe'])},Bewertung,Bestwertung,Datum"]
    for number, (k, group_id) in enumerate(zip(range(0, len(keys), 2), keys[::-1], strict=False)):
        files[f"Team {number}_{group_id}_assignsubmission_file/algorithms.py"] = keys[k : k + 2]
        rows += [
            f"Teilnehmer {key},{people[key]},x,Team {number},,100,-" for key in keys[k : k + 2]
        ]
    return files, rows


def build_directory_term(rng, people):
    return {f"{key}/algorithms.py": [key] for key in people}, build_canvas_term(rng, people)[1]


def build_brightspace_term(rng, people):
    files = {f"{k}-7 - {n} - Oct 1, 2025 122 PM/algorithms.py": [k] for k, n in people.items()}
    return files, build_canvas_term(rng, people)[1]


@pytest.mark.parametrize(
    "build_term",
    [
        build_canvas_term,
        build_moodle_term,
        build_moodle_group_term,
        build_directory_term,
        build_brightspace_term,
    ],
)
@pytest.mark.parametrize("seed", range(25))
def test_each_person_gets_their_own_mark_or_nothing_is_written(run_release, build_term, seed):
    rng = random.Random(seed)
    people = dict(
        zip(
            rng.sample(range(40_000, 40_020), 8),
            rng.sample(PEOPLE, rng.randint(6, 8)),
            strict=False,
        )
    )
    files, export = build_term(rng, people)
    late = rng.sample(list(files), rng.choice([0, 2]) * (len(files) > 3))
    write_download(Path("first"), {name: name for name in files if name not in late})
    write_download(Path("late"), {name: name for name in late})

    expected, sheets, is_disputed = {}, [[], [], []], False
    for directory in "first", "late":
        for submission in (
            discovery.discover_submissions([directory]) if Path(directory).exists() else []
        ):
            [file] = [entry.read().decode() for entry in submission.entries if entry.read]
            mistakes = rng.sample(MISTAKES, rng.randint(0, 3))
            row = build_cells(submission, p1a=build_failed_part(20, *mistakes))
            first, second, penalty = rng.randint(0, 5), rng.randint(0, 10), rng.randint(-9, 0)
            expected |= dict.fromkeys(
                files[file], 85 - sum(s[2] for s in mistakes) + first + second + penalty
            )
            edits = {"2a": first, "adjustment": penalty, "to_check": ""}, {"2b": second}
            if rng.random() < 0.03:
                edits[1]["2a"], is_disputed = (first + 1) % 6, True
            sheets[0 if directory == "first" else 2].append(row | edits[0])
            sheets[1].append(row | edits[1])

    has_shifted_ids = (
        build_term is build_moodle_term and rng.random() < 0.3
    )  # the worksheet of another assignment
    if has_shifted_ids:
        ids = [line.partition(",")[0] for line in export[1:]]
        export[1:] = [f"{ids[k - 1]},{line.partition(',')[2]}" for k, line in enumerate(export[1:])]
    Path("export.csv").write_text("\n".join(export))
    shuffled = [rng.sample(rows, len(rows)) for rows in rng.sample(sheets, 3) if rows]
    result = run_release(*shuffled, "--gradebook", "export.csv")
    assert result.status == (2 if is_disputed or has_shifted_ids else 0), result.stderr
    if result.status == 0:
        actual = {}
        for row in read_rows("out/gradebook.csv"):
            key = row.get("ID") or next(iter(row.values())).split()[1]
            actual[int(key)] = float(row.get("A3 (5)") or row.get("Grade") or row["Bewertung"])
        assert actual == expected
