"""Makes a termination signal run a command's cleanup, which the default action would skip."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from grading.scoring.session import TERMINATION_SIGNALS


def _raise_system_exit(signal_number: int, _: object) -> NoReturn:
    if signal.Signals(signal_number).name == "SIGHUP":  # writing to a closed terminal would fail
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        for descriptor in 1, 2:
            os.dup2(null_descriptor, descriptor)
    sys.exit(128 + signal_number)


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Raise SystemExit if SIGTERM or SIGHUP arrives during the block, unless it is ignored."""
    numbers = [n for n in TERMINATION_SIGNALS if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _raise_system_exit)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
