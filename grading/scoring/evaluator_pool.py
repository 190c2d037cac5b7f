"""Worker processes for the grader's own numerical work, which threads would run one at a time."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from grading.checker.process import ProcessLauncher
from grading.checker.worker.server import kill_descendants
from MLCourse import background


class EvaluatorPool:
    """One single-worker executor for each calling thread.

    A shared executor would fail every pending submission when one worker dies.
    """

    def __init__(self, launcher: ProcessLauncher) -> None:
        self._launcher = launcher
        # A killed worker cannot remove its scratch directories, so they are all inside this one.
        self._scratch = tempfile.TemporaryDirectory(prefix="scratch_", ignore_cleanup_errors=True)
        self._executors: dict[int, ProcessPoolExecutor] = {}  # by thread ID
        self._worker_pids: dict[int, int] = {}  # by thread ID
        self._lock = threading.Lock()

    def run_in_worker[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Return `function(launcher, *arguments)`, called with the worker's own launcher."""
        thread_id, launcher = threading.get_ident(), self._launcher
        settings = launcher.supplied_directory, launcher.timeout_seconds, launcher.start_method
        try:
            if thread_id not in self._worker_pids:
                self._worker_pids[thread_id] = self._submit_and_wait(
                    _detach_worker, self._scratch.name
                )
            return self._submit_and_wait(_call_with_launcher, settings, function, arguments)
        except (BrokenExecutor, CancelledError) as error:
            with self._lock:
                self._executors.pop(thread_id, None)
                self._worker_pids.pop(thread_id, None)
            launcher.raise_if_stopped()
            raise OSError("a worker process of the grader was killed by another process") from error

    def _submit_and_wait[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Call `function` in this thread's worker process, which is started if necessary."""
        thread_id = threading.get_ident()
        with self._lock, _exclude_working_directory_from_imports():
            self._launcher.raise_if_stopped()
            if thread_id not in self._executors:
                # A spawned worker inherits this thread's CPU affinity, and none of its locks.
                self._executors[thread_id] = background.create_executor("spawn")
            future = background.submit_call(self._executors[thread_id], function, *arguments)
        return future.result()

    def kill_workers(self) -> None:
        """Kill the workers and the students' processes below them. Stop the launcher first."""
        with self._lock:
            for thread_id, executor in self._executors.items():
                if thread_id in self._worker_pids:
                    kill_descendants(self._worker_pids[thread_id])
                executor.kill_workers()
            self._executors.clear()

    def remove_scratch_directory(self) -> None:
        self._scratch.cleanup()


@contextmanager
def _exclude_working_directory_from_imports() -> Iterator[None]:
    """Set PYTHONSAFEPATH for the processes that multiprocessing spawns in the block.

    They start with `python -c`, so a student's signal.py in the working directory would shadow the
    standard module. `os.putenv` does not change `os.environ`, which other threads may be copying.
    """
    os.putenv("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if "PYTHONSAFEPATH" in os.environ:
            os.putenv("PYTHONSAFEPATH", os.environ["PYTHONSAFEPATH"])
        else:
            os.unsetenv("PYTHONSAFEPATH")


def _detach_worker(scratch_directory: str) -> int:
    """Leave the terminal's process group, use `scratch_directory`, and return the process ID.

    Also undo the startup settings that a student's process would otherwise inherit.
    """
    if sys.platform != "win32":
        os.setsid()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # discards a pending Ctrl-C
        signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.pop("PYTHONSAFEPATH", None)
    tempfile.tempdir = scratch_directory
    return os.getpid()


@cache
def _get_launcher(settings: tuple[Path, float, str]) -> ProcessLauncher:
    return ProcessLauncher(*settings)


def _call_with_launcher[Value](
    settings: tuple[Path, float, str], function: Callable[..., Value], arguments: tuple[Any, ...]
) -> Value:
    return function(_get_launcher(settings), *arguments)
