"""Processes a class's submissions on all cores, and cleans up every process and scratch file."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from grading.checker.process import ProcessLauncher
from grading.scoring.evaluator_pool import EvaluatorPool
from grading.submissions.discovery import Submission
from grading.submissions.staging import StagedSubmission, stage_submission
from MLCourse import console

MAX_WORKERS = 8
TERMINATION_SIGNALS = [n for n in signal.Signals if n.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def _pin_thread_to_core(core_indices: Iterator[int]) -> None:
    """Pin this thread, and the processes that it starts, to the next core.

    They run alternately, which is a fifth faster on one core than across several.
    """
    if sys.platform == "linux" and len(cores := sorted(os.sched_getaffinity(0))) <= MAX_WORKERS:
        with suppress(OSError):
            os.sched_setaffinity(0, [cores[next(core_indices) % len(cores)]])


class GradingSession:
    """A context manager that owns the threads and the processes of one command.

    `supplied_directory` holds the starter's modules, which a submission may import.
    """

    def __init__(self, supplied_directory: Path, timeout_seconds: float, start_method: str) -> None:
        self.launcher = ProcessLauncher(supplied_directory, timeout_seconds, start_method)
        self.evaluator_pool = EvaluatorPool(self.launcher)
        self._threads = ThreadPoolExecutor(
            max_workers=min(MAX_WORKERS, os.process_cpu_count() or 1),
            initializer=_pin_thread_to_core,
            initargs=(count(os.getpid()),),
        )

    def __enter__(self) -> GradingSession:
        self._previous_handlers: dict[int, Any] = {
            number: signal.getsignal(number) for number in TERMINATION_SIGNALS
        }
        for number, handler in self._previous_handlers.items():
            if callable(handler):
                signal.signal(number, self._handle_signal)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    def _handle_signal(self, number: int, frame: object) -> None:
        self.launcher.is_stopped = True  # an exception alone can be suppressed
        self._previous_handlers[number](number, frame)

    def stop(self) -> None:
        """Kill all processes, cancel the pending submissions and remove the scratch files."""
        for number in TERMINATION_SIGNALS:  # a second signal must not interrupt the cleanup
            signal.signal(number, signal.SIG_IGN)
        self.launcher.stop()
        self.evaluator_pool.kill_workers()
        self._threads.shutdown(cancel_futures=True)
        self.evaluator_pool.remove_scratch_directory()

    def map_submissions[Value](
        self,
        function: Callable[[StagedSubmission], Value],
        submissions: Sequence[Submission],
        progress_label: str = "Grading",
    ) -> Iterator[Value]:
        """Stage each submission, and yield the results of `function` in the submissions' order.

        Another student's code may fill the disk temporarily. So a call that raises OSError is
        retried once, when no other call is running.
        """

        def stage_and_call(submission: Submission, is_last_attempt: bool) -> Value:
            with stage_submission(submission, is_last_attempt) as staged:
                return function(staged)

        progress = console.ProgressBar(progress_label, len(submissions))
        futures = [self._threads.submit(stage_and_call, item, False) for item in submissions]
        for index, future in enumerate(futures):
            while not wait([future], timeout=0.5).done:  # on Windows a plain wait misses Ctrl-C
                self.launcher.raise_if_stopped()
            if isinstance(future.exception(), OSError):
                wait(futures)
                future = self._threads.submit(stage_and_call, submissions[index], True)
            yield future.result()
            progress.draw(index + 1)
        progress.clear()
