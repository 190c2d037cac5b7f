"""Tests submission discovery and staging, on LMS downloads and on plain directories and zips."""

import io
import random
import uuid
import zipfile
from typing import NamedTuple

import pytest

from grading.submissions import discovery, entries, staging
from MLCourse.checks import InputError
from tests.helpers.downloads import build_answer_source, discover_labels, write_download
from tests.helpers.submission_variants import (
    SUBMISSIONS,
    get_failed_parts,
    run_grade,
    snapshot_directory,
)

CORRECT_SOURCES = {path.name: path.read_text() for path in (SUBMISSIONS / "course").glob("*.py")}
STUB_SOURCE = "def learn():\n    raise NotImplementedError\n"
ALGORITHMS_FILE, Q2_FILE = "algorithms.py", "script_regress_q2.py"


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def build_zipped_answer(label):
    return build_zip({ALGORITHMS_FILE: build_answer_source(label)})


@pytest.fixture(autouse=True)
def change_to_tmp_path(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def list_upload_cases(label, has_upload_order):
    """Return pairs of one student's attempts, in chronological order, and the expected label."""
    source = build_answer_source(label)
    nested_zip = build_zip({"a3/x/Algorithms.py": source, "__MACOSX/._a.py": "x"})
    cases = [
        ([{ALGORITHMS_FILE: source, Q2_FILE: "", "report.pdf": "%PDF"}], label),
        ([{ALGORITHMS_FILE: source}, {Q2_FILE: ""}], label),
        ([{"a3.zip": nested_zip}], label),
        ([{"a3.zip": build_zip({"q: 1?/final /algorithms.py": source})}], label),
        ([{ALGORITHMS_FILE: source}, {"algorithms (1).py": STUB_SOURCE}], label),
        ([{"2021_report.pdf": "%PDF"}], "open"),
        ([{"a3.ipynb": "{}"}], "open"),
        ([{"a3.tar.gz": "x"}], "open"),
        ([{"algorithms.py.txt": source}], "open"),
        ([{"algorithm.py": source}], "open"),
        ([{ALGORITHMS_FILE: STUB_SOURCE, "a3.ipynb": "{}"}], "open"),
        ([{"a3.zip": b"PK not a zip"}], "open"),
        ([{"rows.csv": "1,2"}], "missing"),
    ]
    if has_upload_order:
        old_zip, new_zip = build_zipped_answer("old"), build_zipped_answer(label)
        cases += [
            ([{ALGORITHMS_FILE: build_answer_source("old")}, {ALGORITHMS_FILE: source}], label),
            ([{"a3-16.zip": old_zip}, {"a3.zip": new_zip}], label),
        ]
    return cases


STUDENT_NAMES = ["ann", "van_bo", "zoe\u0308", "team_2", ".dot", "o-hara", "li"]


class UploadedFile(NamedTuple):
    student_name: str
    user_id: int
    attempt_index: int
    file_name: str
    attachment_id: int
    is_late: bool


# Each formatter returns the expected submission name, and the path of `upload` in the download.
def format_canvas_names(upload):
    file_name = upload.file_name
    if upload.attempt_index and file_name == ALGORITHMS_FILE:
        suffix = uuid.UUID(int=upload.attachment_id) if upload.is_late else upload.attempt_index
        file_name = f"algorithms-{suffix}.py"
    student_name = upload.student_name.lstrip(".")
    late_prefix = "LATE_" if upload.is_late else ""
    path = f"{student_name}_{late_prefix}{upload.user_id}_{upload.attachment_id}_{file_name}"
    return f"{student_name}_{upload.user_id}", path


def format_anonymous_canvas_names(upload):
    name = f"anon_Ab{upload.user_id}"
    late_prefix = "LATE_" if upload.is_late else ""
    return name, f"{late_prefix}{name}_{upload.attachment_id}_{upload.file_name}"


def make_moodle_formatter(separator):
    def format_moodle_names(upload):
        name = f"{upload.student_name.title()} X_{upload.user_id}"
        return name, f"{name}_assignsubmission_file{separator}{upload.file_name}"

    return format_moodle_names


def format_blackboard_names(upload):
    name = f"A 3_{upload.student_name}{upload.user_id}"
    timestamp = f"2025-10-{9 + upload.attempt_index:02}-10-22-01"
    return name, f"{name}_attempt_{timestamp}_{upload.file_name}"


def make_brightspace_formatter(separator):
    def format_brightspace_names(upload):
        timestamp = ["Oct 1, 2025 1159 AM", "Oct 1, 2025 122 PM"][upload.attempt_index]
        prefix = f"{upload.user_id}-77 - {upload.student_name} Y - {timestamp}"
        return f"{upload.student_name} Y_{upload.user_id}", f"{prefix}{separator}{upload.file_name}"

    return format_brightspace_names


def format_directory_names(upload):
    name = f"a3_2021_{upload.user_id:04}_x"
    return name, f"{name}/{upload.file_name}"


# Each layout's formatter, and whether its names record the upload order. A key's text before the
# comma must occur in the note that `discover_submissions` prints.
DOWNLOAD_LAYOUTS = {
    "Canvas": (format_canvas_names, True),
    "Canvas, anonymous": (format_anonymous_canvas_names, True),
    "Moodle": (make_moodle_formatter("/"), False),
    "Moodle, before 4.1": (make_moodle_formatter("_/"), False),
    "Moodle, flat": (make_moodle_formatter("_"), False),
    "Blackboard": (format_blackboard_names, True),
    "Brightspace": (make_brightspace_formatter("/"), True),
    "Brightspace, flat": (make_brightspace_formatter(" - "), True),
    "folders": (format_directory_names, False),
}


def generate_download(layout, seed):
    """Return the files of a random class in `layout`, and the expected label of each submission."""
    rng = random.Random(seed)
    format_names, has_upload_order = DOWNLOAD_LAYOUTS[layout]
    files, expected_labels = {}, {}
    attachment_id = 90_000
    for user_id, student_name in enumerate(rng.sample(STUDENT_NAMES, rng.randint(2, 7)), 101):
        attempts, expected_label = rng.choice(list_upload_cases(f"w{user_id}", has_upload_order))
        is_late = rng.random() < 0.3
        for attempt_index, attempt in enumerate(attempts):
            for file_name, content in attempt.items():
                attachment_id += 1
                upload = UploadedFile(
                    student_name, user_id, attempt_index, file_name, attachment_id, is_late
                )
                submission_name, path = format_names(upload)
                files[path] = content
                expected_labels[submission_name] = expected_label
                if layout == "Blackboard":
                    files[path.removesuffix(f"_{file_name}") + ".txt"] = "receipt"
    if "Brightspace" in layout:
        files["index.html"] = "x"
    return files, expected_labels


@pytest.mark.parametrize("layout", DOWNLOAD_LAYOUTS)
@pytest.mark.parametrize("seed", range(12))
def test_each_student_gets_one_submission_with_expected_answer_file(tmp_path, capsys, layout, seed):
    files, expected_labels = generate_download(layout, seed)
    write_download(tmp_path / "class", files)
    archives = {
        "class.zip": build_zip(files),
        "outer/c.zip": build_zip(files),
        "wrapped.zip": build_zip({f"submissions/{path}": files[path] for path in files}),
    }
    write_download(tmp_path, archives)
    initial_snapshot = snapshot_directory(tmp_path)
    for argument in "class", "class.zip", "outer", "wrapped.zip":
        labels = discover_labels(argument)
        assert {name.split("/")[-1]: label for name, label in labels.items()} == expected_labels
        layout_note = capsys.readouterr().err.splitlines()[-1]
        assert layout.split(",")[0] in layout_note
        assert layout_note.endswith(f": {len(expected_labels)} students.")
    assert snapshot_directory(tmp_path) == initial_snapshot


def test_canvas_sections_with_text_entries_are_discovered_by_directory_or_glob(tmp_path):
    first_section = {
        "a_1_901_algorithms.py": build_answer_source("a"),
        "b_LATE_2_text.html": "x",
        "c_3_link.html": "x",
    }
    second_section = {"d_4_904_algorithms.py": build_answer_source("d"), "e_5_905_a3.tar.gz": "x"}
    archives = {
        "submissions.zip": build_zip(first_section),
        "submissions (1).zip": build_zip(second_section),
    }
    write_download(tmp_path / "all", archives)
    write_download(
        tmp_path / "flat", first_section | second_section | {ALGORITHMS_FILE: "the TA's"}
    )
    expected_labels = {"a_1": "a", "b_2": "open", "c_3": "open", "d_4": "d", "e_5": "open"}
    for argument in "all", "all/*", "flat", "flat/*":
        assert discover_labels(argument) == expected_labels


def test_moodle_default_group_is_a_submission_with_a_review_flag(tmp_path):
    files = {
        "A_1_assignsubmission_file/algorithms.py": build_answer_source("A"),
        "Default group_assignsubmission_file/algorithms.py": build_answer_source("D"),
    }
    write_download(tmp_path / "class", files)
    assert discover_labels("class") == {"A_1": "A", "Default group": "D?"}


@pytest.mark.parametrize("file_names", [["algorithms.py"], ["algorithms.py", "report.pdf"]])
@pytest.mark.parametrize(
    "file_prefixes_by_student",
    [
        {"leeann_48211": "20231187_", "kimbo_48390": "20230042_"},
        {"leeann_48211": "20231187_", "kimbo_48390": ""},
        {"team_2_48211": "", "team_13_48390": ""},
        {"team_2_48211": "20231187_", "kimbo_48390": ""},
    ],
)
def test_numbers_in_group_and_file_names_are_not_parsed_as_canvas_ids(
    tmp_path, file_prefixes_by_student, file_names
):
    attachment_ids = iter(range(5310020, 5310030))
    for student, prefix in file_prefixes_by_student.items():
        files = {
            f"{student}_{next(attachment_ids)}_{prefix}{file_name}": build_answer_source(student)
            for file_name in file_names
        }
        write_download(tmp_path / "class", files)
    assert discover_labels("class") == {student: student for student in file_prefixes_by_student}


def test_later_upload_that_redefines_an_answer_is_flagged_unless_imported(tmp_path):
    files = {
        "a_1_901_algorithms.py": build_answer_source("a"),
        "a_1_950_a3_fixed.py": build_answer_source("fixed"),
        "b_2_902_algorithms.py": "import tools\n" + build_answer_source("b"),
        "b_2_903_tools.py": build_answer_source("t"),
    }
    write_download(tmp_path / "class", files)
    assert discover_labels("class") == {"a_1": "a?", "b_2": "b"}


def test_section_in_which_only_one_student_has_code_is_split(tmp_path):
    files = {
        "one/ann/algorithms.py": build_answer_source("ann"),
        "one/bo/algorithms.py": build_answer_source("bo"),
        "two/cy/algorithms.py": build_answer_source("cy"),
        "two/di/a3.pdf": "x",
    }
    write_download(tmp_path / "class", files)
    assert discover_labels("class") == {
        "class/one/ann": "ann",
        "class/one/bo": "bo",
        "class/two/cy": "cy",
        "class/two/di": "open",
    }


@pytest.mark.parametrize("late_names", [["ann"], ["ann", "bo"]])
@pytest.mark.parametrize("file_name", [Q2_FILE, "report.pdf"])
def test_possible_class_beside_a_class_is_flagged(tmp_path, late_names, file_name):
    files = {f"first/{name}/{ALGORITHMS_FILE}": build_answer_source(name) for name in "abc"}
    files |= {f"late/{name}/{file_name}": "x" for name in late_names}
    write_download(tmp_path, files | {f"di/{Q2_FILE}": "x", "di/my notes.pdf": "x"})
    *_, late, di = discovery.discover_submissions(["first", "late", "di"])
    [flag] = late.review_flags
    assert ("ann" in flag.message, "--layout class" in flag.message) == (True, True)
    assert di.review_flags == []


def test_layout_class_accepts_a_class_of_one(tmp_path):
    write_download(tmp_path, {f"late/ann/{ALGORITHMS_FILE}": build_answer_source("ann")})
    assert discover_labels("late", layout="class") == {"late/ann": "ann"}


def test_blackboard_text_entry_needs_manual_grading(tmp_path):
    receipt_template = "Name: A\n\nSubmission Field:\n{}\n\nComments:\nNone"
    no_text_entry = "There is no student submission text data for this assignment."
    attempt = "attempt_2025-10-10-10-22-01"
    files = {
        f"A3_a_{attempt}.txt": receipt_template.format("def learn(): ..."),
        f"A3_b_{attempt}.txt": receipt_template.format(no_text_entry),
        f"A3_b_{attempt}_rows.csv": "1",
        f"A3_c_{attempt}.txt": receipt_template.format("My code is ..."),
        f"A3_c_{attempt}_rows.csv": "1",
    }
    write_download(tmp_path / "class", files)
    assert discover_labels("class") == {"A3_a": "open", "A3_b": "missing", "A3_c": "open"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_non_ascii_zip_member_names_are_decoded_without_utf8_flag(tmp_path, encoding):
    encoded_name = "zoé".encode(encoding)
    placeholder = "#" * len(encoded_name)
    archive = build_zip({f"{placeholder}_1_901_algorithms.py": build_answer_source("z")})
    write_download(tmp_path, {"class.zip": archive.replace(placeholder.encode(), encoded_name)})
    assert discover_labels("class.zip") == {"zoé_1": "z"}


def test_resubmitted_module_is_staged_under_its_original_name(tmp_path):
    names = ["a_1_901_algorithms.py", "a_1_902_tools.py", f"a_1_903_tools-{uuid.uuid4()}.py"]
    write_download(tmp_path / "class", {name: build_answer_source(name) for name in names})
    with staging.stage_submission(discovery.discover_submissions(["class"])[0]) as staged:
        assert "903" in (staged.answer_directories[ALGORITHMS_FILE] / "tools.py").read_text()


def test_class_of_directories_and_archives_has_one_submission_per_stem(tmp_path):
    files = {
        "017/algorithms.py": build_answer_source("a"),
        "017/figure_1_2_loss.png": "",
        "017/pyvenv.cfg": "",
        "017/lib/pandas/algorithms.py": build_answer_source("pandas"),
        "018/a3/src/algorithms (1).py": build_answer_source("b"),
        "018/plots_1_2_a.png": "",
        "019.zip": build_zip({"a3/algorithms.py": build_answer_source("zip")}),
        "019.pdf": "%PDF",
        "020/algorithms.py": build_answer_source("c"),
        "020/algorithms_final.py": build_answer_source("d"),
        "022/algorithms.py": build_answer_source("e"),
        "022/algorithms-2.py": build_answer_source("f"),
        "023.tar.gz": "x",
        ".25/algorithms.py": build_answer_source("i"),
        "final/algorithms.py": build_answer_source("j"),
        "024/ann/algorithms.py": build_answer_source("g"),
        "024/new/algorithms.py": build_answer_source("h"),
    }
    write_download(tmp_path / "class", files)
    (tmp_path / "class/021").mkdir()
    expected_labels = {
        "class/017": "a",
        "class/018": "b",
        "class/019.pdf": "zip",
        "class/020": "c?",
        "class/021": "missing",
        "class/022": "f?",
        "class/023.tar.gz": "open",
        "class/024": "g?",
        "class/.25": "i",
        "class/final": "j",
    }
    assert discover_labels("class") == expected_labels
    assert discover_labels("class/*", "class/.25") == expected_labels
    assert discover_labels("class/019.zip") == {"class/019.zip": "zip"}


def test_single_submission_with_subdirectories_is_not_split(tmp_path):
    files = {
        "one/code/algorithms.py": build_answer_source("a"),
        "one/data.zip": build_zip({"rows.csv": "1"}),
        "one/report.pdf": "x",
        "two/my work/algorithms.py": build_answer_source("a"),
        "two/my plots/loss.png": "x",
    }
    write_download(tmp_path, files)
    assert discover_labels("one") == {"one": "a"}
    assert discover_labels("two") == {"two": "a"}


@pytest.mark.parametrize(
    "files",
    [
        {"ann/algorithms.py": build_answer_source("a"), "bo.pdf": "x"},
        {
            "ann_algorithms.py": build_answer_source("a"),
            "bo_algorithms.py": build_answer_source("b"),
        },
        {name: build_zipped_answer(name) for name in ["a3.zip", "a3 (1).zip"]},
        {name: build_zipped_answer(name) for name in ["hw_3_21_a.zip", "hw_3_21_b.zip"]},
        {
            "ann/algorithms.py": build_answer_source("a"),
            "bo/algorithms.py": build_answer_source("b"),
            ALGORITHMS_FILE: build_answer_source("c"),
        },
    ],
)
def test_ambiguous_layout_is_rejected_unless_layout_is_specified(tmp_path, files):
    write_download(tmp_path / "ambiguous", files)
    with pytest.raises(InputError, match=r"cannot determine.*--layout student.*--layout class"):
        discover_labels("ambiguous")
    assert len(discover_labels("ambiguous", layout="student")) == 1
    assert len(discover_labels("ambiguous", layout="class")) == 2


def test_submissions_with_identical_written_functions_are_flagged(tmp_path):
    files = {
        "a/algorithms.py": "# Ann\n" + build_answer_source("x"),
        "b/algorithms.py": build_answer_source("x"),
        "c/algorithms.py": build_answer_source("y"),
        "d/algorithms.py": STUB_SOURCE,
        "e/algorithms.py": STUB_SOURCE,
    }
    write_download(tmp_path / "class", files)
    submissions = discovery.discover_submissions(["class"])
    staging.flag_duplicate_submissions(submissions)
    duplicate_names = [
        [flag.message.rpartition(" ")[2] for flag in submission.review_flags]
        for submission in submissions
    ]
    assert duplicate_names == [["class/b"], ["class/a"], [], [], []]


def test_zip_extraction_prevents_path_traversal_and_enforces_size_limit(tmp_path):
    traversal_members = dict.fromkeys(
        ["../../../x.py", f"{tmp_path}/y.py", "..\\z.py", "C:/w.py"], "out"
    )
    files = {
        "a_1_1_a.zip": build_zip({ALGORITHMS_FILE: build_answer_source("a"), **traversal_members}),
        "b_2_2_b.zip": build_zip({ALGORITHMS_FILE: bytes(entries.MAX_SUBMISSION_BYTES + 1)}),
    }
    write_download(tmp_path, {"class.zip": build_zip(files)})
    assert discover_labels("class.zip") == {"a_1": "a", "b_2": "open"}
    assert [path.name for path in tmp_path.iterdir()] == ["class.zip"]


def test_grade_reports_missing_and_unread_files_in_result_lines_and_csv(tmp_path):
    files = {
        f"one_1_1{index}_{name}": source
        for index, (name, source) in enumerate(CORRECT_SOURCES.items())
    }
    files["two_LATE_2_20_Algorithms.py"] = CORRECT_SOURCES[ALGORITHMS_FILE]
    files["three_3_30_a3.ipynb"] = "{}"
    write_download(tmp_path, {"class.zip": build_zip(files)})
    result = run_grade(tmp_path, "class.zip", "absent", "--csv", "marks.csv")
    assert get_failed_parts(result, "one_1") == ""
    assert get_failed_parts(result, "two_2") == "2c"
    assert (
        result.get_line_after("two_2 2c: ")
        == "missing - 0/15 - script_regress_q2.py was not handed in"
    )
    assert result.get_line_after("two_2 note: ") == "late"
    assert "no such file or folder" in result.get_line_after("absent 1a: missing")
    assert "not read: a3.ipynb" in result.get_line_after("three_3 1a: open")
    csv_text = (tmp_path / "marks.csv").read_text()
    assert len(csv_text.splitlines()) == 5
    assert "\nthree_3,,,,,,,,,," in csv_text
