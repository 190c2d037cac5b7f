"""Runs a submission in a worker process, and exchanges requests and replies with it."""

import json
import math
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from MLCourse.background import SINGLE_THREAD_ENVIRONMENT
from MLCourse.checks import escape_control_characters

from .parts import ANSWER_FILES
from .worker import server
from .worker.submission_calls import INTERNAL_ERROR_PREFIX

DEFAULT_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
WORKER_ENVIRONMENT = SINGLE_THREAD_ENVIRONMENT | {"MPLBACKEND": "Agg", "PYTHONHASHSEED": "0"}
# In a process group of its own, a worker gets no Ctrl-C. The grader does, and then cleans up.
PROCESS_GROUP_OPTIONS: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    PROCESS_GROUP_OPTIONS = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
DEADLINE_MESSAGE = "the time for the whole submission ran out before this part was finished"
MAX_REPLY_BYTES = 2**24
# These are slow to import, so the fork server preloads one once a submission contains its keyword.
PRELOADED_MODULES_BY_KEYWORD = {
    b"TStudent": "scipy.special",
    b"stats": "scipy.stats",
    b"integrate": "scipy.integrate",
    b"statistics": "statistics",
    b"pyplot": "matplotlib.pyplot",
}
WorkerRequest = tuple[Any, ...]  # a key of dispatch.HANDLERS, followed by the handler's arguments


class TracebackFrame(NamedTuple):
    """A traceback entry that lies in the student's files."""

    path: str
    line_number: int
    function: str
    code: str

    def __str__(self) -> str:
        return escape_control_characters(
            f"{Path(self.path).name}, line {self.line_number}, in {self.function}: {self.code}"[
                :200
            ]
        )


class StudentCodeError(Exception):
    """The student's code raised an exception, or returned an invalid value."""


class NotWrittenError(Exception):
    """The code raised NotImplementedError. The message is the part that it names, if any."""


class EvaluationError(Exception):
    """The part cannot be evaluated: for example, its file does not load or its process died."""


class EvaluationTimeoutError(EvaluationError):
    """The student's code exceeded the CPU timeout or the wall-clock timeout."""


class InternalError(EvaluationError):
    """The checker's own code raised an exception, so no check may count it as the student's."""


def wrap_internal_error(error: Exception) -> InternalError:
    """Return the InternalError that reports `error`, which a check raised in this process."""
    if isinstance(error, InternalError):
        return error
    return InternalError(f"{INTERNAL_ERROR_PREFIX}{error!r}")


class WorkerConnection(NamedTuple):
    """A running worker process, and the streams that carry its requests and replies."""

    pid: int
    request_stream: IO[bytes]
    reply_stream: IO[bytes]


class ProcessLauncher:
    """Starts and kills worker processes.

    `supplied_directory` holds the starter's modules, which a submission may import. If
    `is_interactive` is set, the workers use this process's standard input and output.
    """

    def __init__(
        self,
        supplied_directory: Path,
        timeout_seconds: float,
        start_method: str = DEFAULT_START_METHOD,
    ) -> None:
        self.supplied_directory = supplied_directory
        self.timeout_seconds = timeout_seconds
        self.start_method = start_method
        self.resource_limits: dict[str, int] = {}  # for handlers.initialize_process
        self.deadline = math.inf  # the `time.monotonic()` at which all students' code is stopped
        self.is_interactive = False
        self.is_stopped = False
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._fork_server_sockets: dict[int, socket.socket] = {}  # by thread ID
        self._lock = threading.Lock()

    def start_worker(self, preloaded_modules: list[str], cleanup: ExitStack) -> WorkerConnection:
        """Start a worker process, which is killed when `cleanup` is closed."""
        self.raise_if_stopped()
        if self.start_method == "spawn":
            process = self._spawn_server(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            cleanup.callback(self._kill_process, process)
            assert process.stdin
            assert process.stdout
            return WorkerConnection(process.pid, process.stdin, process.stdout)
        grader_socket, worker_socket = socket.socketpair()
        with grader_socket, worker_socket:
            pid = self._fork_worker(preloaded_modules, worker_socket)
            stream: Any = cleanup.enter_context(grader_socket.makefile("rwb"))
        cleanup.callback(server.kill_process_tree, pid)
        return WorkerConnection(pid, stream, stream)

    def _fork_worker(self, preloaded_modules: list[str], worker_socket: socket.socket) -> int:
        """Ask this thread's fork server for a worker on `worker_socket`, and return its PID."""
        thread_id, control_sockets = threading.get_ident(), self._fork_server_sockets
        message = json.dumps(preloaded_modules).encode()
        for _ in range(2):  # the previous submission may have killed the fork server
            if thread_id not in control_sockets:
                control_sockets[thread_id], server_socket = socket.socketpair()
                with server_socket:
                    descriptor = server_socket.fileno()
                    self._spawn_server(str(descriptor), pass_fds=[descriptor])
            with suppress(OSError, ValueError):
                socket.send_fds(control_sockets[thread_id], [message], [worker_socket.fileno()])
                return int(control_sockets[thread_id].recv(20))
            control_sockets.pop(thread_id).close()
        raise EvaluationError("no process could be started for it")

    def _spawn_server(self, *arguments: str, **popen_options: Any) -> subprocess.Popen[bytes]:
        """Run worker/server.py in a new interpreter, which `stop` will kill."""
        mode = {server.INTERACTIVE_VARIABLE: "1" if self.is_interactive else ""}
        with self._lock:
            self.raise_if_stopped()
            process = subprocess.Popen(
                [sys.executable, server.__file__, str(self.supplied_directory), *arguments],
                env=os.environ | WORKER_ENVIRONMENT | mode,
                **PROCESS_GROUP_OPTIONS,
                **popen_options,
            )
            self._processes.add(process)
            return process

    def _kill_process(self, process: subprocess.Popen[bytes]) -> None:
        with self._lock:
            self._processes.discard(process)
        with suppress(OSError), process:
            server.kill_process_tree(process.pid)

    def raise_if_stopped(self) -> None:
        if self.is_stopped:
            raise KeyboardInterrupt

    def stop(self) -> None:
        """Kill every process and its descendants, and reject later attempts to start one."""
        with self._lock:
            self.is_stopped = True
            for process in self._processes:
                server.kill_process_tree(process.pid)
                process.wait()
            self._processes.clear()


class SubmissionProcess(ExitStack):
    """A context manager for one submission's worker, which restarts after a crash or a timeout.

    `answer_directories` maps the name of each answer file to the directory that contains it.
    """

    def __init__(
        self,
        launcher: ProcessLauncher,
        answer_directories: dict[str, Path],
        preloaded_modules: Sequence[str] = (),
    ) -> None:
        super().__init__()
        self.launcher = launcher
        self.answer_directories = answer_directories
        self.scratch_directory = self.enter_context(
            tempfile.TemporaryDirectory(prefix="scratch_", ignore_cleanup_errors=True)
        )
        self._worker_cleanup = ExitStack()
        self.callback(self._kill_worker)
        self._worker: WorkerConnection | None = None
        self._import_errors: dict[str, list[str]] = {}  # by file that the current worker has loaded
        self._load_failures: dict[str, str] = {}  # the reason, by file that cannot be loaded
        self._definitions_only = False
        self.tracebacks: dict[str, list[TracebackFrame]] = {}  # by error message
        self.missing_packages: list[str] = []  # imported by the submission, but not installed
        source = b"".join(
            (directory / file_name).read_bytes()
            for file_name, directory in answer_directories.items()
        )
        self._preloaded_modules = [
            *(name for keyword, name in PRELOADED_MODULES_BY_KEYWORD.items() if keyword in source),
            *preloaded_modules,
        ]

    @property
    def is_running(self) -> bool:
        return self._worker is not None

    def load_answer_file(self, file_name: str) -> list[str]:
        """Import an answer file once, and return the errors of its top-level statements."""
        while file_name not in self._import_errors:
            if file_name in self._load_failures:
                raise EvaluationError(self._load_failures[file_name])
            directory = self.answer_directories[file_name]
            request = "load_answer_file", directory, file_name, self._definitions_only
            try:
                with self.limit_time():
                    [errors] = self.send_requests(request)
                self._import_errors[file_name] = [
                    escape_control_characters(str(error)) for error in errors
                ]
            except (StudentCodeError, EvaluationError) as failure:
                if self._definitions_only or isinstance(failure, StudentCodeError):
                    self._load_failures[file_name] = str(failure)
                else:  # a top-level statement timed out, or terminated the process
                    self._definitions_only = True
        return self._import_errors[file_name]

    @contextmanager
    def limit_time(self, timeout_seconds: float = 0) -> Iterator[None]:
        """Start the worker if necessary, and limit the total CPU time of the block's requests.

        A `timeout_seconds` of 0 selects the launcher's timeout. The wall-clock timeout is only for
        code that blocks, and is so long that a loaded machine does not reach it.
        """
        seconds_to_deadline = self.launcher.deadline - time.monotonic()
        if seconds_to_deadline <= 0:
            raise EvaluationTimeoutError(DEADLINE_MESSAGE)
        self._timeout_seconds = timeout_seconds or self.launcher.timeout_seconds
        self._remaining_seconds = self._timeout_seconds
        self._no_response_error = EvaluationError("the process died without a result")
        is_new_worker = self._worker is None
        if self._worker is None:
            self._worker = self.launcher.start_worker(self._preloaded_modules, self._worker_cleanup)
        pid = self._worker.pid
        wall_clock_seconds = 60 + 10 * self._timeout_seconds
        message = f"it gave no result in {wall_clock_seconds:g} s"
        if seconds_to_deadline < wall_clock_seconds:
            wall_clock_seconds, message = seconds_to_deadline, DEADLINE_MESSAGE

        def kill_unresponsive_worker() -> None:
            self._no_response_error = EvaluationTimeoutError(message)
            server.kill_process_tree(pid)

        timer = threading.Timer(wall_clock_seconds, kill_unresponsive_worker)
        timer.daemon = True
        if not self.launcher.is_interactive:  # a person may stay in the debugger
            timer.start()
        try:
            if is_new_worker:
                limits = self.launcher.resource_limits
                request = "initialize_process", self.scratch_directory, limits, ANSWER_FILES
                self.send_requests(request)
            yield
        finally:
            timer.cancel()

    def send_requests(self, *requests: WorkerRequest) -> list[Any]:
        """Return the worker's result for each request. Call this inside `limit_time`."""
        self._send_message((self._remaining_seconds, requests))
        reply = self._receive_message()
        while self.launcher.is_interactive and reply.keys() & {"output", "input"}:
            if "output" in reply:
                print(reply["output"], end="", flush=True)
            else:
                self._send_message(sys.stdin.readline())
            reply = self._receive_message()
        if self.launcher.is_interactive and reply.get("has_quit_debugger"):
            raise KeyboardInterrupt
        self.launcher.raise_if_stopped()
        self._remaining_seconds = reply.get("remaining_seconds", 0)
        if self._remaining_seconds <= 0:
            self._kill_worker()
            if not reply:
                raise self._no_response_error
            raise EvaluationTimeoutError(f"timed out after {self._timeout_seconds:g} s")
        if reply.get("missing_packages"):
            self.missing_packages = [
                escape_control_characters(str(name))[:50] for name in reply["missing_packages"][:5]
            ]
        if "not_written" in reply:
            raise NotWrittenError(escape_control_characters(reply["not_written"]))
        if "error" in reply:
            message = escape_control_characters(reply["error"])
            self.tracebacks[message] = [TracebackFrame(*frame) for frame in reply["traceback"]]
            is_internal = message.startswith(INTERNAL_ERROR_PREFIX)
            raise InternalError(message) if is_internal else StudentCodeError(message)
        return list(reply["results"])

    def _send_message(self, message: object) -> None:
        assert self._worker
        with suppress(OSError, ValueError):  # the worker has died, so no reply will follow
            self._worker.request_stream.write(pickle.dumps(message))
            self._worker.request_stream.flush()

    def _receive_message(self) -> dict[str, Any]:
        """Return the worker's next message, or an empty one if it has died."""
        assert self._worker
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._worker.reply_stream.readline(MAX_REPLY_BYTES)))
        return {}

    def _kill_worker(self) -> None:
        with suppress(OSError):  # a request that was never read cannot be flushed
            self._worker_cleanup.close()
        self._worker, self._import_errors = None, {}
