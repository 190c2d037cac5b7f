"""Selects a submission's answer files, and copies the submission to a scratch directory."""

import errno
import hashlib
import ntpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from grading.checker.parts import ALGORITHMS_FILE, ANSWER_FILES, AUTOGRADED_PARTS
from grading.submissions.discovery import (
    PATH_NOT_FOUND,
    RESUBMISSION_SUFFIX,
    UPLOAD_DIRECTORY,
    ReviewFlag,
    Submission,
    get_name_stem,
    remove_resubmission_suffix,
)
from grading.submissions.entries import (
    ARCHIVE_SUFFIXES,
    DATA_SUFFIXES,
    IMAGE_SUFFIXES,
    MAX_PATH_DEPTH,
    MAX_SUBMISSION_BYTES,
    MAX_SUBMISSION_FILES,
    FileEntry,
    list_zip_entries,
)
from grading.submissions.source_analysis import find_written_functions, get_top_level_name
from grading.submissions.starter_files import is_starter_file
from MLCourse.checks import format_list

AMBIGUOUS_ANSWER_CATEGORY = "another file could be the answer"
READ_ERROR_CATEGORY = "a file cannot be read"
UNSUPPORTED_FORMAT_CATEGORY = "a file was not read"
DUPLICATE_CATEGORY = "the same answers as another student"
UUID_RESUBMISSION_NUMBER = 99  # ranks a UUID suffix as high as the largest counter


@dataclass
class StagedSubmission:
    """A submission with its archives expanded and its answer files selected.

    The three `answer_` dictionaries are keyed by the names in `ANSWER_FILES`.
    """

    submission: Submission
    notes: list[str]
    review_flags: list[ReviewFlag]
    files: list[FileEntry] = field(default_factory=list)
    unread_files: list[str] = field(default_factory=list)  # not graded, but may contain answers
    answer_entries: dict[str, FileEntry] = field(default_factory=dict)
    answer_sources: dict[str, bytes] = field(default_factory=dict)
    answer_directories: dict[str, Path] = field(default_factory=dict)  # under `scratch_directory`
    scratch_directory: Path = Path()
    entries_by_path: dict[str, FileEntry] = field(default_factory=dict)  # of each written file
    is_last_attempt: bool = True  # False if the caller retries after an OSError

    @property
    def name(self) -> str:
        return self.submission.name

    def may_be_in_unread_file(self, answer_file: str) -> bool:
        """Return True if `answer_file` is missing or has no answers, and there are unread files."""
        is_blank = _is_blank(answer_file, self.answer_sources.get(answer_file, b""))
        return bool(self.unread_files) and (is_blank or answer_file not in self.answer_directories)

    def describe_missing_file(self, answer_file: str) -> str:
        """Return the reason why `answer_file` cannot be graded."""
        if self.unread_files:
            if answer_file in self.answer_entries:
                reason = f"no answers were found in {answer_file}"
            else:
                reason = f"no {answer_file} was sent"
            return f"{reason}; not read: {format_list(self.unread_files, 5, 120)}"
        if PATH_NOT_FOUND in self.review_flags:
            return PATH_NOT_FOUND.message
        return f"{answer_file} was not handed in"


def select_answer_files(submission: Submission) -> StagedSubmission:
    """Expand the archives of `submission` and select its answer files, without writing to disk."""
    staged = StagedSubmission(submission, list(submission.notes), list(submission.review_flags))
    _collect_files(submission.entries, staged)
    for answer_file in ANSWER_FILES:
        _select_answer_file(answer_file, staged)
    other_files = [
        entry for entry in staged.files if not any(map(entry.matches_answer_file, ANSWER_FILES))
    ]
    staged.unread_files += [entry.name for entry in other_files if _may_contain_answers(entry)]
    unsupported_names = [
        entry.name for entry in other_files if entry.suffix in {".ipynb", *ARCHIVE_SUFFIXES}
    ]
    if unsupported_names:
        message = f"not read: {format_list(unsupported_names, 5)}"
        staged.review_flags.append(ReviewFlag(UNSUPPORTED_FORMAT_CATEGORY, message))
    for entry in other_files:
        if entry.suffix == ".py" and _is_alternative_answer_file(entry, staged):
            message = f"{entry.name} was not marked, but has answers too"
            staged.review_flags.append(ReviewFlag(AMBIGUOUS_ANSWER_CATEGORY, message))
    return staged


def flag_duplicate_submissions(submissions: Sequence[Submission]) -> None:
    """Add a review flag to each submission whose written functions equal another's in text."""
    submissions_by_digest = defaultdict(list)
    for submission in submissions:
        sources = select_answer_files(submission).answer_sources
        functions_by_file = {
            answer_file: find_written_functions(answer_file, source) or {}
            for answer_file, source in sources.items()
        }
        # The p-value function alone is so short that independent answers can be identical.
        if functions_by_file.get(ALGORITHMS_FILE):
            text = "".join(
                function.text
                for functions in functions_by_file.values()
                for function in functions.values()
            )
            submissions_by_digest[hashlib.sha256(text.encode()).digest()].append(submission)
    for duplicates in submissions_by_digest.values():
        for submission in duplicates:
            if other_names := [other.name for other in duplicates if other is not submission]:
                formatted_names = format_list(other_names, 5, 200)
                message = f"its required functions have the same text as those of {formatted_names}"
                key_text = "/".join([DUPLICATE_CATEGORY, *sorted(map(get_name_stem, other_names))])
                submission.review_flags.append(ReviewFlag(DUPLICATE_CATEGORY, message, key_text))


@contextmanager
def stage_submission(
    submission: Submission, is_last_attempt: bool = True
) -> Iterator[StagedSubmission]:
    """Copy `submission` to a scratch directory, which is removed when the context exits.

    If the disk is full, raise OSError so that the caller can retry. With `is_last_attempt`, record
    the affected files as unread instead.
    """
    staged = select_answer_files(submission)
    staged.is_last_attempt = is_last_attempt
    with tempfile.TemporaryDirectory(prefix="student_", ignore_cleanup_errors=True) as directory:
        staged.scratch_directory = Path(directory).resolve()
        # Python files are written first. A resubmitted module overwrites its earlier version.
        for entry in sorted(
            staged.files,
            key=lambda entry: (entry.suffix != ".py", entry.upload_order, -len(entry.name)),
        ):
            file_names = {entry.name}
            if entry.suffix == ".py":
                file_names.add(remove_resubmission_suffix(entry.name))
            for file_name in file_names:
                _write_entry(entry, file_name, staged)
        for answer_file, entry in staged.answer_entries.items():
            if path := _write_entry(entry, answer_file, staged):
                staged.answer_directories[answer_file] = path.parent
        yield staged


def _write_entry(entry: FileEntry, file_name: str, staged: StagedSubmission) -> Path | None:
    """Write `entry` as `file_name` in the scratch directory. Return its path, or None on error."""
    parts = map(_sanitize_path_component, [*entry.parts[:-1], file_name])
    path = staged.scratch_directory.joinpath(*parts)
    try:
        assert entry.read
        path.parent.mkdir(parents=True, exist_ok=True)
        # A case-insensitive file system would otherwise keep the case of the existing name.
        path.unlink(missing_ok=True)
        path.write_bytes(entry.read())
    except Exception as error:  # a corrupt archive can raise many types of exception
        is_disk_full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)
        if is_disk_full and not staged.is_last_attempt:
            raise
        with suppress(OSError):
            path.unlink()
        _record_read_error(entry, type(error).__name__, staged)
        return None
    staged.entries_by_path[str(path)] = entry
    return path


def _sanitize_path_component(name: str) -> str:
    """Escape a `name` that Windows reserves, on every platform, so that scores are portable."""
    return "_" + re.sub(r"[^\w.]|\.$", "_", name) if ntpath.isreserved(f"./{name}") else name


def _record_read_error(entry: FileEntry, reason: str, staged: StagedSubmission) -> None:
    """Add `entry` to the unread files. Only a submission's first error gets a review flag."""
    staged.unread_files.append(entry.name)
    if not any(flag.category == READ_ERROR_CATEGORY for flag in staged.review_flags):
        message = f"{entry.name[:80]} cannot be read: {reason[:100]}"
        staged.review_flags.append(ReviewFlag(READ_ERROR_CATEGORY, message))


def _collect_files(entries: list[FileEntry], staged: StagedSubmission) -> None:
    """Add the files in `entries` to `staged.files`, expanding zip archives breadth first.

    A file that exceeds a submission limit is recorded as unread. Python files have priority.
    """
    pending_entries = list(entries)
    remaining_bytes = MAX_SUBMISSION_BYTES
    while pending_entries:
        files = [entry for entry in pending_entries if entry.read]
        pending_entries = []
        for entry in sorted(files, key=lambda entry: (entry.suffix != ".py", len(entry.parts))):
            if (
                entry.size > remaining_bytes
                or len(staged.files) >= MAX_SUBMISSION_FILES
                or len(entry.parts) > MAX_PATH_DEPTH
            ):
                limits = (
                    f"{MAX_SUBMISSION_BYTES >> 20} MiB in {MAX_SUBMISSION_FILES} files, "
                    f"{MAX_PATH_DEPTH} directories deep"
                )
                _record_read_error(entry, f"the limit is {limits}", staged)
                continue
            remaining_bytes -= entry.size
            if entry.suffix != ".zip":
                staged.files.append(entry)
                continue
            try:
                pending_entries += list_zip_entries(entry)
            except Exception as error:
                _record_read_error(entry, str(error), staged)


def _may_contain_answers(entry: FileEntry) -> bool:
    """Return False only for an empty file, data, a starter file or a plot that a script saves."""
    is_plot = entry.suffix in IMAGE_SUFFIXES and re.match(r"([qp]\d|plot)_", entry.name)
    is_supplied = is_starter_file((*entry.parts[:-1], remove_resubmission_suffix(entry.name)))
    return not (entry.suffix in DATA_SUFFIXES or is_plot or is_supplied or entry.size == 0)


def _is_blank(answer_file: str, source: bytes) -> bool:
    """Return True if `source` is valid Python without any written function."""
    return find_written_functions(answer_file, source) == {}


def _select_answer_file(answer_file: str, staged: StagedSubmission) -> None:
    """Select the submitted version of `answer_file` to grade, and store it in `staged`.

    A blank version is selected only if all are blank. If the selection is not obvious, it is
    reported in a note or a review flag.
    """
    sources = {}
    for entry in [entry for entry in staged.files if entry.matches_answer_file(answer_file)]:
        try:
            sources[entry] = entry.read() if entry.read else b""
        except Exception as error:
            _record_read_error(entry, str(error), staged)
            staged.files.remove(entry)
    if not sources:
        return

    non_blank_entries = [entry for entry in sources if not _is_blank(answer_file, sources[entry])]
    candidates = non_blank_entries or list(sources)
    selected = max(
        sorted(candidates, key=lambda entry: entry.parts),
        key=lambda entry: _compute_selection_priority(entry, answer_file),
    )
    staged.answer_entries[answer_file] = selected
    staged.answer_sources[answer_file] = sources[selected]
    alternatives = [
        entry
        for entry in candidates
        if entry.upload_order >= selected.upload_order and sources[entry] != sources[selected]
    ]
    selected_path = selected.path.removeprefix(f"{UPLOAD_DIRECTORY}/")
    if alternatives:
        alternative_path = alternatives[0].path.removeprefix(f"{UPLOAD_DIRECTORY}/")
        message = f"{selected_path} was marked, but {alternative_path} could be the answer too"
        staged.review_flags.append(ReviewFlag(AMBIGUOUS_ANSWER_CATEGORY, message))
    elif len(set(sources.values())) > 1:
        staged.notes.append(f"{selected_path} was marked, as the latest that has answers")
    elif selected.name != answer_file:
        staged.notes.append(f"{selected_path} was marked as {answer_file}")


def _compute_selection_priority(
    entry: FileEntry, answer_file: str
) -> tuple[bool, float, int, list[int]]:
    """Return a sort key: exact name, then latest upload, shallowest path, latest resubmission."""
    has_exact_name = remove_resubmission_suffix(entry.name).lower() == answer_file
    resubmission_numbers = [_parse_resubmission_number(part) for part in entry.parts]
    return has_exact_name, entry.upload_order, -len(entry.parts), resubmission_numbers


def _parse_resubmission_number(name: str) -> int:
    """Return 2 for a `name` such as "a3 (2).zip", and 0 if it has no resubmission suffix."""
    match = RESUBMISSION_SUFFIX.search(name)
    return int(match[1] or match[2] or UUID_RESUBMISSION_NUMBER) if match else 0


def _is_alternative_answer_file(entry: FileEntry, staged: StagedSubmission) -> bool:
    """Return True if no answer file imports the module `entry`, and it defines an answer's name.

    Such a name is a part's entry point, or one that an answer file uploaded earlier defines.
    """
    module_name = remove_resubmission_suffix(entry.name).removesuffix(".py")
    import_pattern = re.compile(
        rb"^.*\b(import|from)\b.*\b%b\b" % re.escape(module_name.encode(errors="replace")),
        re.MULTILINE,
    )
    is_imported = any(import_pattern.search(source) for source in staged.answer_sources.values())
    if not (staged.answer_entries and entry.read and _may_contain_answers(entry)) or is_imported:
        return False
    answer_names = {part.entry_point for part in AUTOGRADED_PARTS}
    for answer_file, source in staged.answer_sources.items():
        if entry.upload_order > staged.answer_entries[answer_file].upload_order:
            functions = find_written_functions(answer_file, source) or {}
            answer_names.update(map(get_top_level_name, functions))
    with suppress(Exception):  # `stage_submission` reports a file that cannot be read
        text = entry.read().decode(errors="replace")
        defined_names = re.findall(r"^(?:class|def) +(\w+)", text, re.MULTILINE)
        return not answer_names.isdisjoint(defined_names)
    return False
