"""P4's worker process, thread count and progress bar, and cleanup when it is terminated."""

import os
import signal
import subprocess
import sys

import pytest

from MLCourse import background
from tests.helpers.processes import (
    ROOT,
    build_script_command,
    find_surviving_processes,
    run_command,
    start_process,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# P4's five runs, with the two long ones set to `iteration_count` iterations.
P4_CODE_TEMPLATE = """
import multiprocessing, sys
sys.path.insert(0, {root!r})
import script_logistic_p4 as p4
multiprocessing.set_start_method({start_method!r})
{setup}
p4.FIVE_RUNS[3:] = [run._replace(iterations={iteration_count}) for run in p4.FIVE_RUNS[3:]]
p4.console.run_main(p4.main)
"""


def build_p4_command(start_method, iteration_count, setup=""):
    """Return a command that executes the statements in `setup`, then P4's five runs."""
    code = P4_CODE_TEMPLATE.format(
        root=str(ROOT), start_method=start_method, iteration_count=iteration_count, setup=setup
    )
    return [sys.executable, "-c", code, "--standin", "--no_plots"]


def test_p4_output_is_identical_with_fork_spawn_and_single_core():
    pin_to_one_core = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    single_core_result = run_command(build_p4_command("fork", 3000, pin_to_one_core))
    assert "Stopped after 3000 updates" in single_core_result.stdout.splitlines()[-2]
    for start_method in "fork", "spawn":
        assert run_command(build_p4_command(start_method, 3000)) == single_core_result


@pytest.mark.skipif(os.process_cpu_count() < 2, reason="needs two cores")
def test_run_in_background_uses_separate_process():
    with background.run_in_background(os.getpid) as wait_for_result:
        assert wait_for_result() != os.getpid()


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
@pytest.mark.parametrize("exit_status", [130, 141, -signal.SIGKILL])
def test_terminated_script_leaves_no_worker_process(tmp_path, start_method, exit_status):
    command = build_p4_command(start_method, 1_000_000 if exit_status == 141 else 20_000_000)
    with start_process(command, str(tmp_path)) as process:
        assert process.stdout.readline().startswith(b"Data:")
        assert process.stdout.readline().startswith(b"Run 1:")
        if exit_status == 130:
            os.killpg(process.pid, signal.SIGINT)
        elif exit_status == 141:
            process.stdout.close()
        else:
            process.kill()
        stderr = process.stderr.read().decode()
    assert process.returncode == exit_status
    assert "Traceback" not in stderr
    assert find_surviving_processes(str(tmp_path)) == []


def test_progress_bar_is_drawn_when_stderr_is_terminal():
    master_fd, slave_fd = os.openpty()
    command = build_script_command("p4", "--standin", "--no_plots", "--iterations", 150_000)
    subprocess.run(command, stderr=slave_fd, stdout=subprocess.DEVNULL, check=True)
    assert b"Descending [#" in os.read(master_fd, 10_000)


def test_p4_limits_blas_to_one_thread():
    code = (
        "import os, runpy, sys; sys.argv[1:] = '--standin', '--no_plots', '--iterations', '9'\n"
        "try: runpy.run_path('script_logistic_p4.py', run_name='__main__')\n"
        "finally: print(len(os.listdir('/proc/self/task')))"
    )
    result = run_command([sys.executable, "-c", code], ROOT, OPENBLAS_NUM_THREADS="2")
    assert result.stdout.endswith("\n1\n")
