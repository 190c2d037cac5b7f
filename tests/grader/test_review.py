"""The review page in Chromium, from reading a student's work to releasing the saved marks."""

import json
import os
import re
import shutil
import tarfile

import pytest

from grading.starter.bundle import EARLIER_STARTERS_ARCHIVE
from tests.helpers.documents import build_docx, build_image, build_pdf, build_zip
from tests.helpers.gradesheets import read_feedback, read_rows, read_rows_by_name, save_rows
from tests.helpers.processes import ROOT, run_python
from tests.helpers.starter_answers import fill_stubs
from tests.helpers.submission_variants import (
    CORRECT,
    MISTAKEN,
    NEEDS_MANUAL_GRADING,
    P_VALUE_LINE,
    SHUFFLE_LINE,
    SUBMISSIONS,
    UNCLASSIFIED,
    run_grade,
    write_submission,
)

INJECTION = '</script><img src=x onerror="window.ran = 1">'
HYPOTHESES = f"def state_hypotheses():\n    print({INJECTION!r})\n    # H1\n\n\ndef getPValue"
EDITS_BY_STUDENT = {
    "ann_11": [MISTAKEN["summed"], ("def getPValue", HYPOTHESES)],
    "bo_12": [UNCLASSIFIED["weight_decay"], UNCLASSIFIED["median"]],
    "cy_13": [
        NEEDS_MANUAL_GRADING["syntax_error"],
        (P_VALUE_LINE, "import tools; d = tools.gap(errorLearner)"),
    ],
    "di_14": [CORRECT["own_generator"]],
    "ed_15": [("    return w", "    while link(0) and adagrad: pass\n    return w")],
    "flo_16": [("    return w", "    while n > 300 and adagrad: pass\n    return w")],
}
NOTEBOOK_OUTPUTS = [
    {"text": [INJECTION]},
    {"data": {"text/markdown": ["**H0** holds"], "text/plain": ["<Markdown object>"]}},
    {"ename": "KeyError", "evalue": "'epochs'"},
]
NOTEBOOK = {"cells": [{"cell_type": "code", "source": ["w = 1\n"], "outputs": NOTEBOOK_OUTPUTS}]}
Q1_SOURCE = (ROOT / "script_regress_q1.py").read_text()
OTHER_FILES = {
    "ann_11_801_report.pdf": "%PDF-1.4 draft",
    "ann_11_802_report-1.pdf": "%PDF-1.4",
    "ann_11_803_plot.png": INJECTION,
    "ann_11_804_notes.svg": "<svg xmlns='http://www.w3.org/2000/svg' onload='window.ran = 1'/>",
    "ann_11_805_my_q1.py": Q1_SOURCE.replace("epochs=100", "epochs=500"),
    "cy_13_806_tools.py": "def gap(errors):\n    return errors.absent\n",
    "cy_13_810_plot_tools.py": "def draw():\n    pass\n",
    "gil_17_807_a3.ipynb": json.dumps(NOTEBOOK),
    "gil_17_808_report.doc": "binary",
    "gil_17_text.html": "<p>My answer<script>window.ran = 1</script>",
    "hal_LATE_18_809_algorithms.py": "def learn():\n    raise NotImplementedError\n",
}
IMAGE_FORMATS = "png", "jpeg", "gif", "webp", "bmp"
FLAGS = "--standin", "--num_epochs", 2, "--timeout", 2


def zip_directory(directory, extra_files):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    files = {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
    return build_zip({f"A3/final/{name}": data for name, data in (files | extra_files).items()})


@pytest.fixture(scope="module")
def term(tmp_path_factory, copy_starter):
    """Return a directory with a Canvas download, its marks.csv, its page and draft feedback."""
    root = tmp_path_factory.mktemp("term")
    download = root / "download"
    download.mkdir()
    for index, (name, edits) in enumerate(EDITS_BY_STUDENT.items()):
        for offset, file in enumerate(sorted(write_submission(root / name, *edits).iterdir())):
            file.rename(download / f"{name}_{900 + 10 * index + offset}_{file.name}")
    for name, text in OTHER_FILES.items():
        (download / name).write_text(text)

    edits = ("print('H0')", "pass"), ("        return None", "        return 0.5")
    ivy = fill_stubs(copy_starter(root / "ivy"), *edits)
    with (ivy / "utilities.py").open("a") as file:
        file.write("LIMIT = 30\n")
    files = {
        f"figures/q1_plot{k}.{name}": build_image(name) for k in range(4) for name in IMAGE_FORMATS
    }
    files |= {"report.docx": build_docx("The means are equal"), "answers.txt": "H1: smaller"}
    files |= {"figures/errors.pdf": build_pdf(4), "errors.csv": "1,2\n"}
    (download / "ivy_19_820_a3.zip").write_bytes(zip_directory(ivy, files))
    with tarfile.open(EARLIER_STARTERS_ARCHIVE) as archive:
        archive.extractall(root / "earlier")
    jo = fill_stubs(root / "earlier" / "3", ("self.gbar = 1", "self.gbar = 1.0"))
    with (jo / "script_regress_q2.py").open("a") as file:
        file.write("\n# 2a: the means are equal\n")
    (download / "jo_20_821_a3.zip").write_bytes(zip_directory(jo, {}))

    flags = "--csv", "marks.csv", "--feedback", "draft", "--review", "page", *FLAGS
    result = run_grade(root, "download", *flags)
    assert (result.status, "Traceback" in result.stderr) == (1, False), result.stderr
    return root


@pytest.fixture(scope="module")
def browser():
    program = next(filter(shutil.which, ["chromium", "chromium-browser", "google-chrome"]), None)
    if not program:
        stop = pytest.fail if os.environ.get("NEEDS_BROWSER") else pytest.skip
        stop("needs Chromium, and there is none on the PATH")
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which(program))


@pytest.fixture
def open_tab(browser, term):
    """Return a function that opens a tab at a student's address. The tabs share a new profile."""
    context, errors = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.set_default_timeout(10_000)
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda r: r.url.startswith("http") and errors.append(r.url))

    def open_address(name="", directory=term / "page"):
        tab = context.new_page()
        tab.goto(f"{(directory / 'index.html').as_uri()}#{name}")
        tab.wait_for_selector("h1")
        return tab

    yield open_address
    context.close()
    assert errors == []


def wait_for_student(tab, name):
    tab.wait_for_selector(f"h1:text-is('{name}')")


def press_keys(tab, keys):
    for key in keys.split():
        tab.keyboard.press(key)


def show_file(tab, name, pane="report"):
    tab.locator(".file-list button", has_text=name).first.click()
    return tab.locator(f".{pane} .content")


def show_numbers(tab):
    content = show_file(tab, "Numbers", "code")
    content.locator("table").first.wait_for()
    return content


def save_csv(tab, path):
    with tab.expect_download() as download:
        tab.keyboard.press("Control+s")
    download.value.save_as(path)
    return read_rows_by_name(path)


def make_page(term, directory, pattern, *flags):
    files = sorted(term.glob(f"download/{pattern}"))
    result = run_grade(directory.parent, *files, "--review", directory, *FLAGS, *flags)
    assert result.status in (0, 1), result.stderr
    return directory


def test_marks_entered_by_keyboard_are_released(open_tab, run_release, tmp_path):
    tab = open_tab("bo_12")
    # Settle the inherited mistake, withdraw in 1a, mark 2a and 2b, confirm in 2c, and comment.
    press_keys(tab, "ArrowRight Enter ArrowRight ArrowRight Enter 4 , 5 Enter 9 Enter")
    press_keys(tab, "ArrowRight Enter")
    tab.keyboard.type('=Nice, "Bo"')
    press_keys(tab, "Shift+Enter")
    tab.keyboard.type("See p. 2 ✓")
    press_keys(tab, "Enter")
    wait_for_student(tab, "cy_13")
    press_keys(tab, "Alt+ArrowUp")
    wait_for_student(tab, "bo_12")
    tab.fill("[name=adjustment]", "-2")
    assert tab.inner_text("#total") == "Total 90.5 / 100: finished"
    assert "Not saved to a file" in tab.inner_text("#saved")
    rows = save_csv(tab, tmp_path / "reviewed.csv")
    assert tab.inner_text("#saved") == ""

    stderr = run_release("reviewed.csv").stderr
    assert ("cy_13: 1a is empty" in stderr, "bo_12" in stderr) == (True, False)
    assert run_release([rows["bo_12"]]).status == 0
    feedback = read_feedback("bo_12")
    assert "1a: 20/20\n1b" in feedback
    assert re.search(r"2c: 9/15\n.*your p-value is.*\(-6\)\n3a", feedback)
    assert feedback.endswith('-2\n\nTotal: 90.5/100\n\n=Nice, "Bo"\nSee p. 2 ✓\n')


def test_unedited_page_saves_the_graders_rows(open_tab, term, tmp_path):
    def normalize_row(row):
        return row | {"total": "", "record": json.loads(row["record"]) | {"total": 0}}

    actual = save_csv(open_tab(), tmp_path / "reviewed.csv").values()
    expected = read_rows(term / "marks.csv")
    assert list(map(normalize_row, actual)) == list(map(normalize_row, expected))


def test_withdrawing_a_deduction_keeps_a_manual_mark(open_tab):
    tab = open_tab("bo_12")
    tab.fill("[name='1a']", "17")
    tab.locator("button:text-is('Withdraw')").first.click()
    assert tab.input_value("[name='1a']") == "17"


def test_stored_edits_follow_the_student_but_never_override_carried_ones(open_tab, term, tmp_path):
    tab = open_tab("di_14")
    press_keys(tab, "4 Enter 1 1")
    assert "from 0 to 10" in tab.inner_text(".marks")
    tab.close()
    di = read_rows_by_name(term / "marks.csv")["di_14"]
    previous = save_rows(
        tmp_path / "previous.csv", [di | {"2b": 7}, di | {"submission": "x_1", "record": ""}]
    )
    tab = open_tab("di_14", make_page(term, tmp_path / "page", "di_*", "--previous", previous))
    assert [tab.input_value(f"[name='{name}']") for name in ("2a", "2b")] == ["4", "7"]
    assert tab.inner_text("#total").endswith("needs a person")
    conflict = '2b: the page has "7", but the browser has "11"'
    assert conflict in tab.inner_text(":focus")
    assert conflict in save_csv(tab, tmp_path / "conflict.csv")["di_14"]["to_check"]
    press_keys(tab, "ArrowRight Enter")
    assert tab.inner_text("#total") == "Total 96 / 100: finished"
    press_keys(tab, "Alt+ArrowDown")
    assert "in none of the downloads" in tab.inner_text(".file-list")
    rows = save_csv(tab, tmp_path / "reviewed.csv")
    assert (list(rows), rows["di_14"]["to_check"]) == (["di_14", "x_1"], "")


def test_tabs_of_two_page_versions_keep_each_others_edits(open_tab, term, tmp_path):
    di = read_rows_by_name(term / "marks.csv")["di_14"]
    previous = save_rows(tmp_path / "previous.csv", [di | {"2b": 7}])
    old = open_tab("di_14")
    new = open_tab("di_14", make_page(term, tmp_path / "page", "di_*", "--previous", previous))
    new.fill("[name='2a']", "4")
    new.fill("[name='2b']", "8")
    old.wait_for_selector(".question:has-text('the browser has \"8\"')")
    old.fill("[name='2b']", "2")
    old.fill("[name=comment]", "Good")
    new.wait_for_selector(".question:has-text('the browser has \"2\"')")
    for tab, expected_mark in (old, "2"), (new, "8"), (old, "2"):
        tab.reload()
        wait_for_student(tab, "di_14")
        row = save_csv(tab, tmp_path / "reviewed.csv")["di_14"]
        assert [row[key] for key in ("2a", "2b", "comment")] == ["4", expected_mark, "Good"]


def test_saved_edit_that_previous_lacks_blocks_the_release(open_tab, term, run_release, tmp_path):
    tab = open_tab("di_14")
    tab.fill("[name='2c']", "7")
    di = save_csv(tab, tmp_path / "saved.csv")["di_14"]
    previous = save_rows(tmp_path / "previous.csv", [di | {"2a": 5, "2b": 9, "2c": 15}])
    tab = open_tab("di_14", make_page(term, tmp_path / "page", "di_*", "--previous", previous))
    assert tab.inner_text("#total") == "Total 99 / 100: needs a person"
    assert tab.locator(".question:focus").bounding_box()["y"] < 400
    save_csv(tab, tmp_path / "reviewed.csv")
    assert 'the browser has "7"' in run_release("reviewed.csv").stderr


def test_edits_of_an_earlier_upload_are_offered(open_tab, term, tmp_path):
    open_tab("di_14").fill("[name='2a']", "4")
    report = tmp_path / "di_14_999_report.txt"
    report.write_text("H0: equal")
    download = tmp_path / "download"
    download.mkdir()
    for path in report, *term.glob("download/di_*"):
        shutil.copy(path, download)
    tab = open_tab("di_14", make_page(tmp_path, tmp_path / "page", "di_*"))
    assert tab.input_value("[name='2a']") == ""
    assert '"4", entered for another upload' in tab.inner_text(":focus")
    press_keys(tab, "ArrowRight ArrowRight Enter")
    assert tab.input_value("[name='2a']") == "4"


def test_open_tab_never_shows_the_work_of_a_regenerated_page(open_tab, term, tmp_path):
    directory = shutil.copytree(term / "page", tmp_path / "page")
    tab = open_tab("", directory)
    shutil.rmtree(directory)
    make_page(term, directory, "hal_*")
    tab.click("#start")
    tab.wait_for_selector("main :text('reload it')")
    assert tab.locator(".pane").count() == 0


def test_stray_keys_change_no_other_mark(open_tab):
    tab = open_tab("ann_11")
    tab.keyboard.type("4 points")
    assert tab.inner_text("h1") == "ann_11"
    press_keys(tab, "Alt+ArrowDown")
    wait_for_student(tab, "bo_12")
    press_keys(tab, "5 Enter 8 Enter Enter")
    assert tab.locator(".choice [aria-pressed=true]").count() == 0
    assert (tab.locator(".question:focus").count(), tab.input_value("[name='2a']")) == (1, "")


def test_late_work_needs_an_adjustment(open_tab):
    tab = open_tab("hal_18")
    for name in "1a", "1b", "1c", "2a", "2b", "3a", "3b":
        tab.fill(f"[name='{name}']", "0")
    assert tab.inner_text("#total").endswith("needs a person")
    tab.fill("[name=adjustment]", "0")
    assert tab.inner_text("#total").endswith("finished")


def test_used_comment_lines_are_offered_by_frequency(open_tab):
    for name, comment in ("ann_11", "Rare\nH1 has one tail"), ("bo_12", "H1 has one tail"):
        open_tab(name).fill("[name=comment]", comment)
    tab = open_tab("di_14")
    press_keys(tab, "5 Enter 9 Enter")
    assert tab.locator("[role=option]").all_inner_texts()[0] == "H1 has one tail (used 2 times)"
    press_keys(tab, "ArrowDown Enter r a ArrowDown Enter")
    assert tab.input_value("[name=comment]") == "H1 has one tail\nRare\n"
    press_keys(tab, "Control+z")
    assert tab.input_value("[name=comment]") == "H1 has one tail\nra"
    press_keys(tab, "Enter")
    wait_for_student(tab, "ed_15")


def test_back_and_reload_return_to_the_student(open_tab):
    tab = open_tab("ann_11")
    show_file(tab, "report.pdf")
    for name in "bo_12", "cy_13":
        press_keys(tab, "Alt+ArrowDown")
        wait_for_student(tab, name)
    tab.reload()
    wait_for_student(tab, "cy_13")
    for name in "bo_12", "ann_11":
        tab.evaluate("history.back()")
        wait_for_student(tab, name)


def test_every_file_is_shown_and_none_is_executed(open_tab, term):
    ann, gil = open_tab("ann_11"), open_tab("gil_17")
    assert "report-1.pdf (the latest upload)" in ann.inner_text(".file-list")
    pdf_path = term / "page" / ann.get_attribute("iframe", "src").partition("#")[0]
    assert pdf_path.read_text() == "%PDF-1.4"
    assert ann.inner_text(".marks").count(INJECTION) == 2  # in the function, and in its output
    assert "# H1" in ann.inner_text(".marks")
    assert INJECTION in show_file(ann, "plot.png").inner_text()
    assert show_file(ann, "notes.svg").locator("img").get_attribute("src").startswith("data:")
    notebook = show_file(gil, "a3.ipynb").inner_text()
    assert all(text in notebook for text in (INJECTION, "**H0** holds", "KeyError: 'epochs'"))
    assert "My answer" in show_file(gil, "text.html").inner_text()
    assert re.fullmatch(r"gil_17-\w+\.doc", gil.get_attribute(".file-list a", "download"))
    assert [tab.evaluate("window.ran") for tab in (ann, gil)] == [None, None]
    assert not {file.suffix for file in (term / "page/files").iterdir()} & {".svg", ".html"}


def test_zipped_directory_shows_every_name_and_the_word_report(open_tab):
    tab = open_tab("ivy_19")
    buttons = tab.locator(".file-list button")
    names = [text.partition(" ")[0] for text in buttons.all_inner_texts()]
    assert names[1:5] == ["algorithms.py", "script_regress_q2.py", "report.docx", "answers.txt"]
    assert "final" not in tab.inner_text(".file-list")
    assert all(button.bounding_box()["y"] < 400 for button in buttons.all())
    assert "The means are equal\nμ_(1)" in tab.inner_text(".document")
    box_text = tab.locator("section:has([name='2a'])").text_content()
    assert re.search(r"No answer was found in state_hyp.* in: report.docxanswers", box_text, re.S)
    assert "errors.csv" not in box_text
    for name in "report.docx", *(f"plot0.{image_format}" for image_format in IMAGE_FORMATS):
        show_file(tab, name)
        tab.wait_for_function("() => document.querySelector('.report img').naturalWidth === 64")


def test_report_key_enlarges_the_report_and_returns(open_tab):
    tab = open_tab("ivy_19")
    press_keys(tab, "Alt+Enter")
    assert not tab.is_visible(".code")
    press_keys(tab, "Alt+Enter 3")
    assert (tab.is_visible(".code"), tab.input_value("[name='2a']")) == (True, "3")


def test_pdf_scrolls_by_keyboard(open_tab):
    tab = open_tab("ivy_19")
    show_file(tab, "errors.pdf")
    for _ in range(10):  # the viewer fires no event when it is ready
        tab.focus("[name='2a']")
        for key in "Alt+Enter", "Tab", "PageDown":
            press_keys(tab, key)
            tab.wait_for_timeout(500)
        if scroll_offset := max(frame.evaluate("scrollY") for frame in tab.frames[1:]):
            break
    assert scroll_offset > 0


def test_answer_outside_its_function_is_shown_and_opened(open_tab):
    tab = open_tab("jo_20")
    assert "# 2a: the means are equal" in tab.inner_text("section:has([name='2a']) .excerpt")
    tab.click("section:has([name='2a']) .excerpt button")
    assert "# 2a: the means are equal" in tab.locator(".highlighted").all_inner_texts()


def test_changes_to_supplied_files_are_shown_and_nothing_else(open_tab):
    ann, ivy, jo = (show_numbers(open_tab(name)) for name in ("ann_11", "ivy_19", "jo_20"))
    assert re.search(r"my_q1.py differs from.*regress_q1.*\n\+.*epochs=500", ann.inner_text(), re.S)
    diffs = "\n".join(ivy.locator("pre").all_inner_texts())
    assert re.findall(r"^\+\s*(.*)", diffs, re.MULTILINE) == ["return 0.5", "LIMIT = 30"]
    assert jo.locator("pre").count() == 0  # an earlier starter's files are unchanged too


def test_show_code_opens_the_file_and_line_of_the_error(open_tab):
    tab = open_tab("cy_13")
    assert tab.inner_text(".highlighted") == "def expand(X)"
    tab.locator("section:has([name='2c']) button").click()
    assert tab.inner_text(".highlighted").strip() == "return errors.absent"
    tab = open_tab("ann_11")
    tab.click(".report .enlarge")
    tab.locator("button:text-is('Show code')").first.click()
    assert tab.locator(".highlighted").first.is_visible()


def test_homework_page_has_no_file_of_the_other_assignment(open_tab, term, tmp_path):
    tab = open_tab("jo_20", make_page(term, tmp_path / "page", "jo_*", "--homework1"))
    assert tab.inner_text(".code .pane-bar b") == "algorithms.py"
    assert tab.inner_text(".file-list").count("graded") == 1


def test_enter_goes_through_a_finished_class_in_order(open_tab, term, tmp_path):
    rows = read_rows_by_name(term / "marks.csv")
    marked_rows = [rows[name] | {"2a": 5, "2b": 9, "to_check": ""} for name in ("ann_11", "di_14")]
    previous = save_rows(tmp_path / "previous.csv", marked_rows)
    tab = open_tab("", make_page(term, tmp_path / "page", "di_*", "--previous", previous))
    first_name, second_name = tab.locator("#class a").all_inner_texts()
    press_keys(tab, "Alt+ArrowDown")
    for name in first_name, second_name:
        wait_for_student(tab, name)
        press_keys(tab, "Enter Enter")
    assert tab.inner_text(":focus") == "Save CSV"


def test_numbers_view_describes_each_run(open_tab):
    names = "ann_11", "di_14", "ed_15", "flo_16", "gil_17"
    ann, di, ed, flo, gil = (show_numbers(open_tab(name)) for name in names)
    assert "script_regress_q1.py --standin --num_epochs=2" in ann.inner_text()
    assert "not the numbers that students were asked to report" in ann.inner_text()
    assert (ann.locator("mark").count() > 1, di.locator("mark").count()) == (True, 0)
    assert ["two runs gave different" in view.inner_text() for view in (ann, di)] == [False, True]
    assert ed.inner_text().count("timed out") == 1  # an infinite loop is not run again
    assert re.search(r"Heuristic\t[\d.]+\t.*timed out after 2 s.*Not run", flo.inner_text(), re.S)
    assert ("not read: " in gil.inner_text(), "not written" in gil.inner_text()) == (True, False)


def test_diff_reports_the_numbers_that_seeded_code_really_prints(starter_copy, tmp_path):
    shuffle = SHUFFLE_LINE, "order = list(range(n)); random.shuffle(order)"
    seed = "import numpy as np", "import numpy as np, random\nrandom.seed(1)"
    source = (SUBMISSIONS / "vectorised" / "algorithms.py").read_text()
    (tmp_path / "ann").mkdir()
    for directory in tmp_path / "ann", starter_copy:
        (directory / "algorithms.py").write_text(source.replace(*shuffle).replace(*seed))
    expected = run_python(starter_copy, "script_regress_q1.py", "--no_plots", *FLAGS[:3]).errors
    result = run_grade(tmp_path, "--diff", "ann", *FLAGS[:3])
    for name in "Linear Regression Heuristic", "Polynomial Regression AdaGrad":
        assert f"+Error for {name}: {expected[name]}\n" in result.stdout
    assert "unseeded" not in result.stderr


def test_overview_lists_every_loss_and_links_the_bands(open_tab):
    tab = open_tab()
    assert re.search(r"2c was not handed in\t15\t1", tab.inner_text("main"))
    assert tab.locator("tr", has_text="80 to 84").locator("a").all_inner_texts() == ["ann_11"]
    tab.locator("tr", has_text="The update is wrong, in no known way").locator("a").click()
    wait_for_student(tab, "bo_12")


@pytest.mark.parametrize("width", [500, 1000, 1920])
def test_no_element_overflows_horizontally(open_tab, width):
    count_overflows = """[...document.querySelectorAll("html, main, nav, .student div")]
        .filter((element) => element.scrollWidth > element.clientWidth + 1).length"""
    for name in "", "ivy_19":
        tab = open_tab(name)
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(count_overflows) == 0
    show_numbers(tab)
    assert tab.evaluate(count_overflows) == 0


def test_page_follows_dark_mode(open_tab):
    tab, brightness = open_tab(), []
    for scheme in "light", "dark":
        tab.emulate_media(color_scheme=scheme)
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        brightness.append(int(re.search(r"\d+", colour)[0]))
    assert brightness[0] > 200 > 50 > brightness[1]


def test_draft_feedback_has_no_text_for_staff(term):
    ann, cy = (read_feedback(name, term / "draft") for name in ("ann_11", "cy_13"))
    assert (ann.count("summed"), cy.count("As in 1a")) == (1, 4)
    assert "1b: waits for a person" in cy
    assert not re.search("fail|charged|confirm|Canvas|allowed", ann + cy)
