"""Runs commands in subprocesses, and parses their output."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = {path.stem[-2:]: path.stem for path in sorted(ROOT.glob("script_*.py"))}
ADMISSIONS = "Admission_Predict_Ver1.1.csv"
REAL_FILES = {
    "q1": ADMISSIONS,
    "q2": ADMISSIONS,
    "q3": "susy_sample.csv",
    "p1": "problem1.mat",
    "p2": "problem2.mat",
    "p4": "dataset4.mat",
}


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def errors(self):
        """Each learner's printed error, by learner name."""
        return dict(re.findall(r"^Error for (.*?): (.*)$", self.stdout, re.MULTILINE))

    def get_line_after(self, prefix):
        """Return the rest of the first line of stdout that begins with `prefix`."""
        lines = self.stdout.splitlines()
        return next(line.removeprefix(prefix) for line in lines if line.startswith(prefix))


def build_script_command(question, *flags):
    return [sys.executable, str(ROOT / f"{SCRIPTS[question]}.py"), *map(str, flags)]


def run_command(command, cwd=None, **environment):
    """Run `command` in a subprocess, without translating its line endings."""
    process = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, timeout=200
    )
    return CommandResult(
        process.returncode, process.stdout.decode(), process.stderr.decode(errors="replace")
    )


def run_python(cwd, *arguments):
    return run_command([sys.executable, *map(str, arguments)], cwd)


def find_surviving_processes(marker):
    """Return the IDs of the processes whose environment still contains `marker` after 5 s."""
    for _ in range(100):
        process_ids = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if marker.encode() in (process / "environ").read_bytes():
                    process_ids.append(process.name)
        if not process_ids:
            break
        time.sleep(0.05)
    return process_ids


def start_process(command, marker, **options):
    """Start `command` as a terminal does: in a new process group, with SIGINT enabled."""
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TEST_MARKER": marker} | options.pop("env", {}),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )
