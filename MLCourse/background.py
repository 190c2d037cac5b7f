"""Worker processes that ignore Ctrl-C and never outlive the process that started them."""

import io
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from typing import Any
lazy from multiprocessing import resource_tracker

# The linear algebra libraries read these when numpy loads. Their threads busy-wait, so on a
# loaded machine, or in two processes at once, they compete for the cores.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# After SIGTERM, the resource tracker releases an executor's semaphores. That needs no warning.
TRACKER_WARNING_FILTER = "ignore:resource_tracker"


@contextmanager
def run_in_background[Value](function: Callable[[], Value]) -> Iterator[Callable[[], Value]]:
    """Start `function` in a worker process, and yield a function that waits for its result.

    With one core, or if the worker fails, the yielded function calls `function` itself. The
    worker is killed at the end of the `with` block.
    """
    if os.process_cpu_count() == 1:
        yield function
        return
    executor = create_executor()

    def wait_for_result() -> Value:
        with suppress(Exception):
            return future.result()
        return function()

    try:
        future = submit_call(executor, function)
        yield wait_for_result
    finally:
        executor.kill_workers()


def create_executor(start_method: str | None = None) -> futures.ProcessPoolExecutor:
    """Return an executor with one worker process. Pass it to `submit_call`."""
    context = multiprocessing.get_context(start_method)
    if sys.platform != "win32" and context.get_start_method() != "fork":
        if TRACKER_WARNING_FILTER not in sys.warnoptions:
            sys.warnoptions.append(TRACKER_WARNING_FILTER)
        resource_tracker.ensure_running()  # if it started in submit_call, it would unblock SIGINT
    return futures.ProcessPoolExecutor(1, context, _initialize_worker)


def submit_call[Value](
    executor: futures.Executor, function: Callable[..., Value], *arguments: Any
) -> futures.Future[Value]:
    """Submit a call with SIGINT blocked, so that Ctrl-C cannot interrupt a new worker's imports."""
    if sys.platform == "win32":
        return executor.submit(function, *arguments)
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return executor.submit(function, *arguments)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = io.StringIO()  # only the parent process writes to the terminal
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
