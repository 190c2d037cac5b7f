"""Recognises the files of the starter, in this release and in the earlier ones, by their paths."""

import tarfile
from functools import cache
from pathlib import Path

from grading.checker.parts import ANSWER_FILES, SUPPLIED_FILES

# The text files of each released starter, as VERSION/PATH. Submissions may contain some of them.
EARLIER_STARTERS_ARCHIVE = Path(__file__).with_name("earlier_starters.tar.xz")
CHECKER_DIRECTORY = Path(__file__).resolve().parent.parent / "checker"
# Students upload these without their directories.
TOP_LEVEL_NAMES = {*ANSWER_FILES, *SUPPLIED_FILES["."], "check.py", "readme.md", "download.py"}


@cache
def _list_package_paths() -> set[tuple[str, ...]]:
    """Return the path components of each file that any starter has in its MLCourse package."""
    paths = [Path(directory, name) for directory, names in SUPPLIED_FILES.items() for name in names]
    paths += [
        Path("MLCourse", "selfcheck", path.relative_to(CHECKER_DIRECTORY))
        for path in CHECKER_DIRECTORY.rglob("*.py")
    ]
    with tarfile.open(EARLIER_STARTERS_ARCHIVE) as archive:
        paths += [Path(name.partition("/")[2]) for name in archive.getnames()]
    return {path.parts for path in paths if path.parts[:1] == ("MLCourse",)}


def is_starter_file(path_parts: tuple[str, ...]) -> bool:
    """Return True if `path_parts` ends with the path of a file of a starter."""
    return path_parts[-1].lower() in TOP_LEVEL_NAMES or any(
        path_parts[index:] in _list_package_paths()
        for index, name in enumerate(path_parts)
        if name == "MLCourse"
    )
