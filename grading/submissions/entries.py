"""Lists the contents of directories and zip archives as flat sequences of `FileEntry`."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# Limits per submission
MAX_SUBMISSION_BYTES = 200 * 2**20
MAX_SUBMISSION_FILES = 5000
MAX_PATH_DEPTH = 12

IN_MEMORY_ZIP_THRESHOLD_BYTES = 2**20
IGNORED_FILE_PATTERN = re.compile(r"\._.*|\.(?!.*_assignsubmission_).*|Thumbs\.db|desktop\.ini")
IGNORED_DIRECTORY_PATTERN = re.compile(
    r"__MACOSX|__pycache__|site-packages|\.(git|hg|svn|idea|vs(code)?|v?env|.*cache|Trash.*"
    r"|ipynb_checkpoints|spyproject)"
)
VIRTUAL_ENVIRONMENT_NAMES = {"pyvenv.cfg", "bin", "include", "lib", "lib64", "scripts", "share"}
# Programs read these files, so none is a student's answer or report.
METADATA_SUFFIXES = {".ini", ".toml", ".json", ".yml", ".yaml"}
DATA_SUFFIXES = {".csv", ".tsv", ".mat", ".npy", ".npz", ".xlsx", ".pyc", *METADATA_SUFFIXES}
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif"}
ARCHIVE_SUFFIXES = {".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".rar", ".7z"}


class Argument(NamedTuple):
    """The download or directory on the command line from which a file comes."""

    position: int = 0
    name: str = ""


@dataclass(frozen=True)
class FileEntry:
    """A file or a directory, on disk or in a zip archive."""

    parts: tuple[str, ...]  # the components of its relative path
    size: int = 0  # in bytes
    read: Callable[[], bytes] | None = None  # None for a directory
    disk_path: Path | None = None  # None for a member of an archive
    upload_order: float = 0  # larger for a later upload; 0 if the LMS records no order
    argument: Argument = field(default_factory=Argument)

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def suffix(self) -> str:
        """The lowercase extension: ".csv" also for a gzipped CSV file, and "" for a directory."""
        name = self.name.lower().replace(".csv.gz", ".csv")
        return PurePosixPath(name).suffix if self.read else ""

    def matches_answer_file(self, answer_file: str) -> bool:
        """Return True if this is a Python file whose name contains the stem of `answer_file`."""
        return self.suffix == ".py" and answer_file.removesuffix(".py") in self.name.lower()

    def read_or_empty(self) -> bytes:
        """Return the file's content, or no bytes if it cannot be read, which staging reports."""
        with suppress(Exception):  # a corrupt archive can raise many types of exception
            return self.read() if self.read else b""
        return b""

    def replace_root(self, *root_parts: str) -> FileEntry:
        """Return a copy whose first path component is replaced by `root_parts`."""
        return replace(self, parts=(*root_parts, *self.parts[1:]))


def list_disk_entries(path: Path, parts: tuple[str, ...]) -> Iterator[FileEntry]:
    """Yield an entry for `path`, named `parts`, and one for each descendant that is not ignored."""
    if path.is_file():
        yield FileEntry(parts, path.stat().st_size, path.read_bytes, path)
    elif path.is_dir() and len(parts) >= 2 * MAX_PATH_DEPTH:
        # Represent the subtree as an oversized file, so that staging reports it as unread.
        yield FileEntry(parts, MAX_SUBMISSION_BYTES + 1, bytes)
    elif path.is_dir():
        yield FileEntry(parts)
        skipped_names = VIRTUAL_ENVIRONMENT_NAMES if (path / "pyvenv.cfg").exists() else ()
        for child in sorted(path.iterdir()):
            if not (
                _is_symlink_to_ancestor(child)
                or _is_ignored_name(child.name, child.is_dir())
                or child.name.lower() in skipped_names
            ):
                yield from list_disk_entries(child, (*parts, child.name))


def list_zip_entries(zip_entry: FileEntry) -> list[FileEntry]:
    """Return a directory entry in place of `zip_entry`, followed by the archive's members."""
    assert zip_entry.read
    if zip_entry.size > MAX_SUBMISSION_BYTES and not zip_entry.disk_path:
        raise ValueError(f"it is over {MAX_SUBMISSION_BYTES >> 20} MiB")
    # A small archive is read into memory, to avoid one open file descriptor per student.
    is_in_memory = zip_entry.size < IN_MEMORY_ZIP_THRESHOLD_BYTES or not zip_entry.disk_path
    source = io.BytesIO(zip_entry.read()) if is_in_memory else str(zip_entry.disk_path)
    try:  # Debian's zip writes UTF-8 names without setting the UTF-8 flag
        archive = zipfile.ZipFile(source, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(source)
    entries = [replace(zip_entry, size=0, read=None, disk_path=None)]
    for member in archive.infolist():
        parts = [part for part in re.split(r"[/\\]", member.filename) if part.strip(".")]
        is_directory = member.filename.endswith(("/", "\\"))
        directory_mask = [True] * (len(parts) - 1) + [is_directory]
        if parts and not any(map(_is_ignored_name, parts, directory_mask, strict=True)):
            entries.append(
                FileEntry(
                    (*zip_entry.parts, *parts),
                    member.file_size,
                    read=None if is_directory else partial(archive.read, member),
                    upload_order=zip_entry.upload_order,
                    argument=zip_entry.argument,
                )
            )
    return entries


def _is_ignored_name(name: str, is_directory: bool) -> bool:
    pattern = IGNORED_DIRECTORY_PATTERN if is_directory else IGNORED_FILE_PATTERN
    return bool(pattern.fullmatch(name))


def _is_symlink_to_ancestor(path: Path) -> bool:
    if not path.is_symlink():
        return False
    directory = path.parent.resolve()
    return path.resolve() in [directory, *directory.parents]
