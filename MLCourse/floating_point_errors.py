"""Records numpy's floating-point warnings, so that an error can locate a nan or an infinity."""

import sys
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

LIBRARY_MODULES = {
    "MLCourse",
    "utilities",
    "dataloader",
    "numpy",
    "scipy",
    *sys.stdlib_module_names,
}
# The first warning at each source location, since the last outside call of a learner's method.
recorded_warnings: dict[str, str] = {}


def _record_warning(warning: str, _status_flag: int) -> None:
    """Record `warning` at the innermost stack frame outside LIBRARY_MODULES."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in LIBRARY_MODULES:
        frame = frame.f_back
    if frame and frame.f_code.co_name not in ("<module>", "main", "run_experiment"):
        location = f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno}"
        recorded_warnings.setdefault(location, warning)


def record_warnings() -> Any:
    """Return a context manager in which numpy's warnings are recorded instead of printed."""
    return np.errstate(
        call=_record_warning, divide="call", invalid="call", over="call", under="ignore"
    )


def format_warning_locations() -> str:
    """Return the first three warnings as a suffix for "nan or infinite", or "" if none."""
    first_warnings = list(recorded_warnings.items())[:3]
    locations = [f"{location} ({warning})" for location, warning in first_warnings]
    return f" at {' and at '.join(locations)}" if locations else ""
