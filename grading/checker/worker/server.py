"""The worker's entry point: python server.py SUPPLIED_DIRECTORY [CONTROL_DESCRIPTOR]

The worker serves requests on its standard input and output. With CONTROL_DESCRIPTOR, a socket, this
process is a fork server instead. It forks a worker for each submission, which saves startup time.
"""

import gc
import importlib
import importlib.util
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn
lazy import ctypes

IMPORT_ALLOWANCE_SECONDS = 0.01  # for each module, so that imports do not count against the timeout
INTERACTIVE_VARIABLE = "MLCOURSE_INTERACTIVE_WORKER"  # if not empty, the streams are forwarded
PR_SET_CHILD_SUBREAPER = 36  # from linux/prctl.h
PRIVATE_PACKAGE_NAME = "_grader_worker"


def kill_descendants(pid: int) -> None:
    """Kill every descendant of `pid` on Linux, including those that left its process group."""
    for children_file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child_pid in map(int, children_file.read_text().split()):
                os.kill(child_pid, signal.SIGSTOP)  # so that it cannot fork again
                kill_descendants(child_pid)
                os.kill(child_pid, signal.SIGKILL)


def kill_process_tree(pid: int) -> None:
    """Kill a process and its descendants, with a signal that they cannot catch."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
        return
    with suppress(OSError):
        if pid != os.getpid():
            os.kill(pid, signal.SIGSTOP)
        kill_descendants(pid)
    for send_signal in os.killpg, os.kill:
        with suppress(OSError):
            send_signal(pid, signal.SIGKILL)


def _become_subreaper() -> None:
    """Make orphaned descendants this process's children on Linux, so that they can be killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _import_dispatch(supplied_directory: str) -> Any:
    """Import dispatch.py by its path, so that the student's imports never search this directory."""
    worker_directory = Path(__file__).resolve().parent
    other_entries = [entry for entry in sys.path if Path(entry).resolve() != worker_directory]
    sys.path[:] = [supplied_directory, *other_entries]
    init_path = worker_directory / "__init__.py"
    spec: Any = importlib.util.spec_from_file_location(PRIVATE_PACKAGE_NAME, init_path)
    sys.modules[PRIVATE_PACKAGE_NAME] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{PRIVATE_PACKAGE_NAME}.dispatch")


def _get_cpu_seconds() -> float:
    """Return this process's CPU time, minus the allowance for imports."""
    return time.process_time() - IMPORT_ALLOWANCE_SECONDS * len(sys.modules)


def _serve_requests(dispatch: Any, request_descriptor: int, reply_descriptor: int) -> NoReturn:
    """Reply to each message until the grader disconnects, then kill this process tree.

    A message is a pickled pair: a timeout in CPU seconds, and the requests. A reply is one line
    of JSON.
    """
    deadline, parent_pid = float("inf"), os.getppid()
    sleep = time.sleep  # bound before initialize_process disables it

    def run_watchdog() -> None:
        """Kill this process tree when the deadline passes or the parent process exits."""
        while _get_cpu_seconds() < deadline and os.getppid() == parent_pid:
            sleep(0.05)
        with suppress(OSError):
            os.write(reply_descriptor, b'{"remaining_seconds": 0}\n')
        kill_process_tree(os.getpid())

    try:
        _become_subreaper()
        threading.Thread(target=run_watchdog, daemon=True).start()
        with (
            open(request_descriptor, "rb") as request_stream,
            open(reply_descriptor, "wb") as reply_stream,
            open(os.devnull, "r+", errors="replace") as null_stream,
        ):
            for descriptor in 0, 1, 2:
                os.dup2(null_stream.fileno(), descriptor)
            # On Windows the standard streams write to the console itself, not to the descriptors.
            sys.stdin = sys.stdout = sys.stderr = null_stream
            if os.environ.get(INTERACTIVE_VARIABLE):
                terminal = dispatch.ForwardingStream(request_stream, reply_stream)
                sys.stdin = sys.stdout = sys.stderr = terminal
            else:
                os.environ["PYTHONBREAKPOINT"] = "0"
            while True:
                timeout_seconds, requests = pickle.load(request_stream)
                deadline = _get_cpu_seconds() + timeout_seconds
                reply = dispatch.handle_requests(requests)
                reply["remaining_seconds"] = min(timeout_seconds, deadline - _get_cpu_seconds())
                deadline = float("inf")
                reply_stream.write(json.dumps(reply).encode() + b"\n")
                reply_stream.flush()
    finally:
        kill_process_tree(os.getpid())
        os._exit(0)


def _kill_and_reap_descendants() -> None:
    with suppress(ChildProcessError):
        while True:
            kill_descendants(os.getpid())
            os.wait()


def _run_fork_server(dispatch: Any, control_socket: socket.socket) -> None:
    """Fork a worker for each message on `control_socket`, and reply with its process ID.

    A message is a JSON list of modules to preload. It carries the worker's socket.
    """
    if sys.platform != "linux":
        return
    _become_subreaper()
    with suppress(OSError, ValueError):  # the grader has exited
        while True:
            message, [worker_descriptor], *_ = socket.recv_fds(control_socket, 1000, 1)
            _kill_and_reap_descendants()
            for module_name in json.loads(message):
                importlib.import_module(module_name)
            gc.freeze()  # otherwise a collection in the worker would copy these modules' pages
            pid = os.fork()
            if pid == 0:
                control_socket.close()
                os.setsid()
                os.set_inheritable(worker_descriptor, False)
                _serve_requests(dispatch, os.dup(worker_descriptor), worker_descriptor)
            os.close(worker_descriptor)
            control_socket.send(str(pid).encode())
    _kill_and_reap_descendants()


def main(supplied_directory: str, control_descriptor: str = "") -> None:
    dispatch = _import_dispatch(supplied_directory)
    if control_descriptor:
        _run_fork_server(dispatch, socket.socket(fileno=int(control_descriptor)))
    else:
        _serve_requests(dispatch, os.dup(0), os.dup(1))


if __name__ == "__main__":
    main(*sys.argv[1:])
