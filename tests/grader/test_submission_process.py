"""Tests the isolation of a submission's process, and the cleanup after timeouts and signals."""

import contextlib
import errno
import os
import pty
import signal
import sys
import time
from pathlib import Path
lazy import resource

import pytest

from grading.checker import parts
from grading.gradesheet import writer
from tests.helpers.gradesheets import build_result, build_row
from tests.helpers.processes import ROOT, find_surviving_processes, start_process
from tests.helpers.submission_variants import (
    P_VALUE_LINE,
    build_grade_command,
    get_failed_parts,
    grade_directory,
    run_grade,
    write_submission,
)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
START_METHODS = ["fork", "spawn"] if sys.platform == "linux" else ["spawn"]
# Creates a temporary directory and two child processes, then the marker file, and never returns.
INFINITE_LOOP_TEMPLATE = """import subprocess, sys, tempfile; tempfile.mkdtemp()
    for is_new_session in False, True:
        subprocess.Popen(["sleep", "99"], start_new_session=is_new_session)
    open({marker_path!r}, "w").close()
    while True: pass"""


def wait_until(condition, process):
    """Poll `condition` until it returns True. Fail if `process` exits first."""
    while not condition():
        assert process.poll() is None
        time.sleep(0.05)


def list_child_pids(pid):
    children_files = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in children_files for child in file.read_text().split()]


@pytest.mark.parametrize("start_method", START_METHODS)
def test_imports_search_submitted_modules_before_supplied_modules(tmp_path, start_method):
    call_added_function = "np.sqrt(total)", "utils.root(total)"
    print_non_ascii = "def expand", "print('\\u2603')\ndef expand"
    extended_utilities = (ROOT / "utilities.py").read_text() + "\nroot = np.sqrt\n"
    extra_files = {
        "broken_copy": {"utilities.py": "raise SystemExit"},
        "package": {"MLCourse/utilities.py": extended_utilities},
        "flat": {"utilities.py": extended_utilities},
        "subdirectories": {
            "lib/tools.py": "root = eval(open('data/f.txt').read())",
            "data/f.txt": "lambda v: v**0.5",
        },
    }
    write_submission(tmp_path / "broken_copy", print_non_ascii)
    write_submission(tmp_path / "package", call_added_function, print_non_ascii)
    write_submission(tmp_path / "flat", call_added_function)
    write_submission(
        tmp_path / "subdirectories",
        ("np.sqrt(total)", "root(total)"),
        ("def expand", "from lib.tools import root\ndef expand"),
    )
    for name, files in extra_files.items():
        for path, text in files.items():
            (tmp_path / name / path).parent.mkdir(exist_ok=True)
            (tmp_path / name / path).write_text(text)
    names = list(extra_files) if start_method == "fork" else ["broken_copy", "package"]
    result = run_grade(tmp_path, *names, "--start_method", start_method)
    assert result.status == 0, result.stdout
    assert len(result.stdout.splitlines()) >= 7 * len(names)


def test_submission_cannot_import_grader_or_reference_solution(tmp_path):
    for module_name in "grading.checker.parts", "MLCourse.solution.exact", "handlers":
        write_submission(tmp_path / module_name, ("n, d = X.shape", f"import {module_name}"))
    result = run_grade(tmp_path, "*", PYTHONPATH=str(ROOT))
    assert result.stdout.count("1a: open - ?/20 - ModuleNotFoundError") == 3


def test_grader_processes_do_not_import_from_working_directory(tmp_path):
    for name in "ab":
        write_submission(tmp_path / name)
    (tmp_path / "signal.py").write_text("raise SystemExit('imported from the working directory')")
    result = run_grade(tmp_path, "a", "b")
    assert result.status == 0, result.stderr
    assert "working directory" not in result.stderr


@linux_only
def test_submission_has_default_sigint_handling_in_evaluator_pool(tmp_path):
    interrupt = "import signal; signal.raise_signal(signal.SIGINT)"
    write_submission(tmp_path / "a", (P_VALUE_LINE, f"{P_VALUE_LINE}; {interrupt}"))
    write_submission(tmp_path / "b")
    with start_process(build_grade_command("a", "b"), str(tmp_path), cwd=tmp_path) as process:
        assert b"a 2c: open - ?/15 - KeyboardInterrupt" in process.communicate(timeout=60)[0]


@linux_only
def test_allocation_above_memory_limit_fails_only_its_part(tmp_path):
    write_submission(tmp_path / "a", (P_VALUE_LINE, P_VALUE_LINE + "; np.ones(2**29)"))
    result = run_grade(tmp_path, "a")
    assert get_failed_parts(result, "a") == "2c"
    assert "MemoryError" in result.stdout


@linux_only
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
@pytest.mark.parametrize("names", [("a",), ("a", "b")], ids=["in_process", "evaluator_pool"])
@pytest.mark.parametrize(
    ("signal_number", "expected_status"), [(None, 1), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_timeout_or_signal_leaves_no_process_or_scratch_file(
    tmp_path, start_method, names, signal_number, expected_status
):
    marker_path, scratch_directory = tmp_path / "loop_started", tmp_path / "scratch"
    scratch_directory.mkdir()
    infinite_loop = INFINITE_LOOP_TEMPLATE.format(marker_path=str(marker_path))
    write_submission(tmp_path / "a", (P_VALUE_LINE, infinite_loop))
    write_submission(tmp_path / "b")
    timeout_seconds = 60 if signal_number else 1
    command = build_grade_command(
        *names, "--start_method", start_method, "--timeout", timeout_seconds
    )
    environment = {"TMPDIR": str(scratch_directory)}
    with start_process(command, str(tmp_path), cwd=tmp_path, env=environment) as process:
        wait_until(marker_path.exists, process)
        if signal_number:
            os.killpg(process.pid, signal_number)
        stdout, stderr = (output.decode() for output in process.communicate(timeout=60))
    assert process.returncode == expected_status
    assert "Traceback" not in stderr
    assert "Warning" not in stderr
    assert find_surviving_processes(str(tmp_path)) == []
    assert list(scratch_directory.iterdir()) == []
    if not signal_number:
        assert "a 2c: open - ?/15 - timed out after 1 s" in stdout
        assert "a 3a: pass" in stdout


@linux_only
def test_timeout_excludes_blocked_time_and_spawn_reuses_one_worker(tmp_path):
    log_path = tmp_path / "pids"
    log_pid = f"import os\nwith open({str(log_path)!r}, 'a') as log: print(os.getpid(), file=log)\n"
    block_past_timeout = "import select; select.select([], [], [], 1.3)\n"
    write_submission(
        tmp_path / "a",
        ("def expand", log_pid + block_past_timeout + "def expand"),
        ("def getPValue", log_pid + "def getPValue"),
    )
    assert run_grade(tmp_path, "a", "--timeout", 1, "--start_method", "spawn").status == 0
    first_pid, second_pid = log_path.read_text().split()
    assert first_pid == second_pid


def test_infinite_loop_at_module_level_causes_no_deduction(tmp_path):
    write_submission(tmp_path / "a", ("def getPValue", "while True:\n    pass\ndef getPValue"))
    assert run_grade(tmp_path, "a", "--timeout", 0.5).status == 0


@linux_only
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_closed_terminal_leaves_a_page_and_no_scratch_file(tmp_path):
    marker_path, scratch_directory = tmp_path / "loop_started", tmp_path / "scratch"
    scratch_directory.mkdir()
    write_submission(tmp_path / "a")
    infinite_loop = INFINITE_LOOP_TEMPLATE.format(marker_path=str(marker_path))
    write_submission(tmp_path / "b", (P_VALUE_LINE, infinite_loop))
    flags = "--csv", "m.csv", "--review", "page", "--standin", "--num_epochs", 2, "--timeout", 60
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(tmp_path)
        environment = os.environ | {"TMPDIR": str(scratch_directory)}
        os.execve(sys.executable, build_grade_command("a", "b", *flags), environment)
    output = b""
    while b"3b: pass" not in output:
        output += os.read(terminal, 1000)
    os.close(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 128 + signal.SIGHUP
    assert list(scratch_directory.iterdir()) == []
    assert (tmp_path / "page/index.html").exists()


@linux_only
def test_sigint_preserves_results_of_completed_submissions(tmp_path):
    for name in "abd":
        write_submission(tmp_path / "class" / name)
    write_submission(tmp_path / "class/c", (P_VALUE_LINE, "while len(errorLearner): pass"))
    command = build_grade_command("class", "--csv", "m.csv", "--feedback", "out", "--timeout", 60)
    command += ["--review", "page", "--standin", "--num_epochs", "2"]
    completed_names = "abd" if os.process_cpu_count() > 1 else "ab"
    completed_count = len(completed_names)
    with start_process(command, str(tmp_path), cwd=tmp_path) as process:
        wait_until(lambda: len([*tmp_path.glob("page/students/*.js")]) >= completed_count, process)
        os.killpg(process.pid, signal.SIGINT)
        assert f"has {completed_count} of the 4 students" in process.communicate()[1].decode()
    rows = (tmp_path / "m.csv").read_text().splitlines()[1:]
    assert [row[:10] for row in rows] == [f"class/{name},20" for name in completed_names]
    assert (tmp_path / "page/index.html").exists()


@linux_only
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_during_worker_startup_exits_cleanly(tmp_path, signal_number):
    send_signal = os.killpg if signal_number == signal.SIGINT else os.kill
    for index in range(30):
        write_submission(tmp_path / "class" / str(index))
    scratch_directory = tmp_path / "scratch"
    scratch_directory.mkdir()
    command, environment = build_grade_command("class"), {"TMPDIR": str(scratch_directory)}
    for delay_seconds in 0, 0.1, 0.25, 0.5:
        with start_process(command, str(tmp_path), cwd=tmp_path, env=environment) as process:
            assert process.stderr.readline().startswith(b"Read as")
            time.sleep(delay_seconds)
            send_signal(process.pid, signal_number)
            assert process.wait(20) == 128 + signal_number
            stderr = process.stderr.read().decode()
        assert not any(word in stderr for word in ("Error", "Traceback", "Warning")), stderr
        assert find_surviving_processes(str(tmp_path)) == []
        assert list(scratch_directory.iterdir()) == []


@linux_only
@pytest.mark.parametrize(
    ("killed_process", "expected_graded_count"), [("grader", 0), ("evaluator", 2)]
)
def test_sigkill_leaves_no_process_and_killed_evaluator_is_replaced(
    tmp_path, killed_process, expected_graded_count
):
    started_path, resume_path = tmp_path / "started", tmp_path / "resume"
    wait_for_resume = f"""import os
open({str(started_path)!r}, "w").close()
while not os.path.exists({str(resume_path)!r}): pass
def expand"""
    write_submission(tmp_path / "a", ("def expand", wait_for_resume))
    write_submission(tmp_path / "b")
    command, environment = build_grade_command("a", "b"), {"TMPDIR": str(tmp_path)}
    with start_process(command, str(tmp_path), cwd=tmp_path, env=environment) as process:
        wait_until(started_path.exists, process)
        for pid in list_child_pids(process.pid) if killed_process == "evaluator" else [process.pid]:
            os.kill(pid, signal.SIGKILL)
        resume_path.touch()
        stdout = process.communicate(timeout=60)[0].decode()
    assert stdout.count("total: 85/85") == expected_graded_count
    assert find_surviving_processes(str(tmp_path)) == []


def test_submission_is_retried_after_transient_disk_full_error(tmp_path, monkeypatch):
    for name in "ab":
        write_submission(tmp_path / name)
    pending_errors, write_bytes = [OSError(errno.ENOSPC, "full")] * 2, Path.write_bytes

    def write_bytes_or_fail(path, content):
        if pending_errors and "student_" in str(path):
            raise pending_errors.pop()
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_bytes_or_fail)
    assert [result.total_points for result in grade_directory(tmp_path).values()] == [85, 85]
    assert pending_errors == []


@linux_only
def test_failed_csv_write_leaves_only_complete_rows(tmp_path):
    gradesheet = writer.GradesheetWriter(tmp_path / "m.csv", parts.ASSIGNMENT_3)
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    rows = [build_row(build_result(name)) for name in "abc"]
    one_row_limit = 2 * len(rows[0].record.to_json())  # bytes for the header and one quoted row
    cases = zip(rows, [10, one_row_limit, one_row_limit], [0, 2, 2], strict=True)
    for row, max_file_bytes, expected_line_count in cases:
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, original_limits[1]))
        try:
            with contextlib.suppress(OSError):
                gradesheet.add_row(row)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
        line_count = sum(len(file.read_text().splitlines()) for file in tmp_path.iterdir())
        assert line_count == expected_line_count
