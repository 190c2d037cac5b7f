"""The starter's check.py."""

import re
import subprocess
import sys

import pytest

from tests.helpers.processes import run_python
from tests.helpers.starter_answers import fill_stubs, parse_part_statuses, run_self_check


def test_check_py_imports_every_shipped_checker_module(starter_copy):
    code = (
        "import check, MLCourse.selfcheck.worker.dispatch, sys; check.main([]); print(*sys.modules)"
    )
    imported_modules = set(run_python(starter_copy, "-c", code).stdout.split())
    shipped_modules = {
        ".".join(path.relative_to(starter_copy).with_suffix("").parts)
        for path in (starter_copy / "MLCourse/selfcheck").rglob("[a-z]*.py")
    }
    assert shipped_modules
    assert shipped_modules <= imported_modules


def test_snapshot_file_is_under_600_kb(starter_directory):
    assert (starter_directory / "MLCourse/selfcheck/snapshots.npz").stat().st_size < 600_000


def test_unmodified_starter_fails_every_part_as_not_written(starter_copy):
    output = run_self_check(starter_copy)
    assert (output.status, output.stdout.count("fail - not written yet")) == (1, 6)


def test_completed_starter_passes(starter_copy):
    assert run_self_check(fill_stubs(starter_copy)).status == 0


def test_failure_shows_a_worked_example_and_a_traceback(starter_copy):
    sums_gradient = "np.mean(abs(g))", "np.sum(abs(g))"
    reads_missing_attribute = "inner.predict(quadratic(X))", "absent"
    stdout = run_self_check(fill_stubs(starter_copy, sums_gradient, reads_missing_attribute)).stdout
    # g is -3 [0.5, -1, 1], whose mean magnitude is 2.5, so the correct step divides it by 4.5.
    assert "X = [[0.5, -1, 1]] and y = [3]" in stdout
    assert "are [0.1579, -0.3158, 0.3158], but should be [0.3333, -0.6667, 0.6667]" in stdout
    assert re.search(r"algorithms.py, line \d+, in predict: return self.absent", stdout)


def test_common_cause_is_reported_once(starter_copy):
    fill_stubs(starter_copy, ("np.mean(abs(g))", "undefined_name"))
    stdout = run_self_check(starter_copy).stdout
    assert stdout.count("NameError") == 1
    assert "1b: fail - the same cause as in 1a\n1c: pass" in stdout


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_single_part_shows_print_output_and_stops_at_a_breakpoint(starter_copy, start_method):
    debug_lines = "print('size', len(g)); breakpoint(); self.gbar = self.gbar +"
    fill_stubs(starter_copy, ("self.gbar = self.gbar +", debug_lines))
    process_path = starter_copy / "MLCourse/selfcheck/process.py"
    process_path.write_text(process_path.read_text().replace('"fork" if', f'"{start_method}" if'))
    command = [sys.executable, "check.py", "1a"]
    commands = "p 6 * 7 + self.gbar\nq\ny\n"
    output = subprocess.run(
        command, cwd=starter_copy, input=commands, text=True, capture_output=True
    )
    assert output.returncode == 130
    assert re.match(r"size \d+\n", output.stdout)
    assert "(Pdb) 43\n" in output.stdout
    output = run_self_check(starter_copy)
    assert (output.status, "size" in output.stdout) == (0, False)


def test_single_part_is_the_only_one_checked(starter_copy):
    output = run_self_check(fill_stubs(starter_copy), "3B")
    assert (output.status, parse_part_statuses(output)) == (0, [("3b", "pass")])
    assert "marked by a person" in run_self_check(starter_copy, "2a").stderr
