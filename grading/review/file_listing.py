"""Lists everything that one student submitted, with a preview and remarks for each file."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from grading.checker.parts import ALGORITHMS_FILE, Assignment
from grading.review.file_previews import DOWNLOAD_SUFFIXES, Preview, PreviewBuilder
from grading.review.supplied_files import SuppliedFiles, diff_supplied_code
from grading.submissions.discovery import remove_resubmission_suffix
from grading.submissions.entries import DATA_SUFFIXES, FileEntry
from grading.submissions.staging import StagedSubmission
from MLCourse.checks import escape_control_characters

# The order of the files that may be the report, the likeliest first
KIND_ORDER = ("pdf", "document", "text", "download", "code", "image", "name")
SCRIPT_PLOT_PATTERN = re.compile(r"[qp]\d_\w+\.(png|svg|pdf)")  # as the scripts name their plots
MATPLOTLIB_PDF_HEADER = re.compile(rb"%PDF-[\d.]+\n%\xac\xdc \xab\xba")


@dataclass
class ListedFile:
    path: str  # without the directories that all the files have in common
    preview: Preview
    entry: FileEntry | None = None
    remarks: list[str] = field(default_factory=list)
    answer_file: str = ""  # the answer file as which it was graded
    original_path: str = ""  # of the supplied file of which it is a version
    may_be_report: bool = True  # not supplied code, data, or a plot of the scripts
    is_plot: bool = False  # a PDF that is only a figure


@dataclass
class FileListing:
    files: list[ListedFile] = field(default_factory=list)
    unchanged_paths: list[str] = field(default_factory=list)  # of the starter's files
    changes: list[dict[str, str]] = field(default_factory=list)  # "title" and "diff"


def build_file_listing(
    staged: StagedSubmission,
    assignment: Assignment,
    supplied_files: SuppliedFiles,
    preview_builder: PreviewBuilder,
) -> FileListing:
    graded_files = {part.file for part in assignment.parts}
    answer_files = {e: file for file, e in staged.answer_entries.items() if file in graded_files}
    prefix_length = _count_common_directories(staged.files)
    listing = FileListing()
    for entry in sorted(staged.files, key=lambda entry: (-entry.upload_order, entry.parts)):
        path = escape_control_characters("/".join(entry.parts[prefix_length:]))
        content = entry.read_or_empty()
        is_generated = "selfcheck" in entry.parts and entry.suffix == ".npz"
        if entry.size and not content:
            listing.files.append(ListedFile(path, Preview("name", remark="could not be read")))
        elif entry not in answer_files and (
            is_generated or supplied_files.is_unchanged(entry.name, content)
        ):
            listing.unchanged_paths.append(path)
        else:
            preview = preview_builder.build_preview(entry.suffix, content)
            file = ListedFile(path, preview, entry, answer_file=answer_files.get(entry, ""))
            file.remarks = [
                "graded" if file.answer_file else "",
                _describe_upload_order(entry, staged),
            ]
            _compare_with_starter(file, entry.name, content, supplied_files, listing)
            file.is_plot = bool(MATPLOTLIB_PDF_HEADER.match(content))
            if (
                file.answer_file
                or entry.suffix in DATA_SUFFIXES - DOWNLOAD_SUFFIXES
                or SCRIPT_PLOT_PATTERN.fullmatch(entry.name)
            ):
                file.may_be_report = False
            listing.files.append(file)
    listed_names = {entry.name for entry in staged.files}
    listing.files += [
        ListedFile(escape_control_characters(name), Preview("name", remark="could not be read"))
        for name in staged.unread_files
        if name not in listed_names
    ]
    listing.files.sort(
        key=lambda file: (
            not file.answer_file,
            file.answer_file != ALGORITHMS_FILE,
            not file.may_be_report,
            KIND_ORDER.index("image" if file.is_plot else file.preview.kind),
        )
    )
    return listing


def _count_common_directories(entries: list[FileEntry]) -> int:
    levels = zip(*(entry.parts[:-1] for entry in entries), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def _compare_with_starter(
    file: ListedFile, name: str, content: bytes, supplied_files: SuppliedFiles, listing: FileListing
) -> None:
    """Update `file`, and add to `listing.changes` if it changes or replaces supplied code."""
    original = supplied_files.find_original(name, content) if file.preview.text else None
    if original:
        file.original_path = original.path
        file.may_be_report = file.preview.kind != "code"  # a student may answer in the README
    if original and (diff := diff_supplied_code(original, file.preview.text)):
        title = f"{file.path} differs from the starter's {original.path}"
        listing.changes.append({"title": title, "diff": diff})
        file.remarks.append("differs from the starter's")
    elif not original and file.preview.kind == "code" and supplied_files.list_versions(name):
        file.remarks.append("not based on the starter's")


def _describe_upload_order(entry: FileEntry, staged: StagedSubmission) -> str:
    """Say which upload `entry` is among the versions of its file, or the documents of its type."""

    def get_original_path(file: FileEntry) -> list[str]:
        return [remove_resubmission_suffix(part).lower() for part in file.parts]

    versions = [
        file for file in staged.files if get_original_path(file) == get_original_path(entry)
    ]
    if len(versions) > 1:
        orders = {file.upload_order for file in versions}
        if len(orders) == 1:
            return "no record of which is later"
        return "the latest upload" if entry.upload_order == max(orders) else "an earlier upload"
    if entry.suffix in {".pdf", ".ipynb", *DOWNLOAD_SUFFIXES}:
        same_type = sorted({f.upload_order for f in staged.files if f.suffix == entry.suffix})
        if len(same_type) > 1:
            return f"upload {same_type.index(entry.upload_order) + 1} of {len(same_type)}"
    return ""
