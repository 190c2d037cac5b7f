"""Terminal output: number format, notes, progress and exit status. Only results go to stdout."""

import io
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn, SupportsFloat

from MLCourse import checks, floating_point_errors
from MLCourse.datatypes import Dataset

NOT_WRITTEN = "not written yet"  # the status of a part that raises NotImplementedError

_line_handler: ContextVar[Callable[[str], None] | None] = ContextVar("line_handler", default=None)


def number(value: SupportsFloat, format_spec: str = ".6g") -> str:
    """Format `value` for the script's output. Write -0 as 0, and reject nan and infinity."""
    checks.check_no_overflow("a result", float(value))
    return format(float(value) + 0.0, format_spec)


def say(line: str) -> None:
    """Print a result to standard output, and flush it."""
    if handle_line := _line_handler.get():
        handle_line(line)
    else:
        ProgressBar.clear()
        print(line, flush=True)


@contextmanager
def redirect_results(handle_line: Callable[[str], None]) -> Iterator[None]:
    """Make `say` pass each line to `handle_line` instead of printing it."""
    with _line_handler.set(handle_line):
        yield


def note(text: str) -> None:
    """Print a hint or a warning to standard error."""
    ProgressBar.clear()
    print(text, file=sys.stderr)


def print_dataset_notes(data: Dataset) -> None:
    """Print to standard error which file was read, and what was assumed or dropped."""
    if data.download_hint:
        note(data.download_hint)
    note(f"{data.file_name}: {'; '.join(data.notes)}.")
    for warning in data.warnings:
        note(f"Warning: {warning}.")


def warn_if_worse_than_baseline(
    learner_name: str, error: float, baseline_error: float, data: Dataset
) -> bool:
    """Warn if a learner is worse than the best constant prediction, or a classifier equals it.

    Return True if the learner is worse.
    """
    baseline = "the majority class" if data.classes else "the training mean"
    is_worse = error > baseline_error * (1 + 1e-9)
    is_equal = not is_worse and error >= baseline_error * (1 - 1e-9)
    if is_worse and math.isfinite(error):
        both_errors = f"{error:.6g} against {baseline_error:.6g}"
        note(f"Warning: {learner_name} loses to always predicting {baseline} ({both_errors}).")
    elif is_equal and data.classes and baseline_error > 0:
        note(f"Warning: {learner_name} only equals always predicting {baseline} ({error:.6g}).")
    return is_worse


class ProgressBar:
    """A bar on standard error, if that is a terminal, for work that lasts over 0.2 seconds."""

    _drawn_width = 0  # the length of the bar that is currently on the screen

    def __init__(self, label: str, total: int) -> None:
        self.label, self.total = label, total
        self.next_draw_time = time.monotonic() + 0.2

    def update(self, completed_count: int) -> None:
        """Redraw the bar, at most once every 0.1 seconds."""
        if time.monotonic() >= self.next_draw_time:
            self.next_draw_time = time.monotonic() + 0.1
            self.draw(completed_count)

    def draw(self, completed_count: int) -> None:
        """Redraw the bar immediately."""
        if sys.stderr.isatty():
            filled = "#" * (20 * completed_count // self.total)
            bar = f"{self.label} [{filled:20}] {completed_count / self.total:4.0%}"
            print("\r" + bar.ljust(ProgressBar._drawn_width), end="", file=sys.stderr, flush=True)
            ProgressBar._drawn_width = len(bar)

    @staticmethod
    def clear() -> None:
        """Erase the bar, if one is on the screen."""
        if ProgressBar._drawn_width:
            print("\r" + " " * ProgressBar._drawn_width, end="\r", file=sys.stderr, flush=True)
            ProgressBar._drawn_width = 0


@contextmanager
def skip_if_not_written() -> Iterator[None]:
    """Catch NotImplementedError from a part that a student has not written, and print one line."""
    try:
        yield
    except NotImplementedError as error:
        say(f"This is {describe_not_written(error)}")


def describe_not_written(error: NotImplementedError) -> str:
    """Return NOT_WRITTEN, followed by the part that `error` names, if any."""
    return f"{NOT_WRITTEN} (part {error})" if str(error) else NOT_WRITTEN


def run_main(main: Callable[[list[str]], object]) -> NoReturn:
    """Call `main` with the command-line arguments, and exit without printing a traceback.

    If `main` returns an integer, that is the exit status.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # write the same bytes on Windows
        sys.stdout.reconfigure(newline="\n", errors="backslashreplace")
    exit_status = 0
    try:
        # numpy's warnings need not be printed, because `number` rejects non-finite results.
        with skip_if_not_written(), floating_point_errors.record_warnings():
            result = main(sys.argv[1:])
            exit_status = result if isinstance(result, int) else 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        exit_status = 141
    except (checks.InputError, OSError, MemoryError) as error:
        note(f"error: {str(error) or 'out of memory'}")
        exit_status = 2
    except KeyboardInterrupt:
        note("Interrupted.")
        exit_status = 130
    sys.exit(exit_status)
