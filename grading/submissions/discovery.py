"""Splits the paths on the command line into submissions, with every file in exactly one.

A directory or a zip archive has one of three layouts: an LMS download, a class with a directory
or an archive per student, or a single submission. If the last two cannot be distinguished,
`InputError` is raised to request `--layout`.

In this module a container is a directory or an archive, and a section is a class that is nested
in another container. A node contains code if it contains a version of algorithms.py.
"""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from grading.checker.parts import ALGORITHMS_FILE, ANSWER_FILES
from grading.submissions.entries import (
    ARCHIVE_SUFFIXES,
    DATA_SUFFIXES,
    IMAGE_SUFFIXES,
    Argument,
    FileEntry,
    list_disk_entries,
    list_zip_entries,
)
from grading.submissions.gradescope_metadata import METADATA_FILE_NAME, parse_submitters
from grading.submissions.lms_filenames import (
    LmsIdentity,
    Upload,
    parse_identity,
    parse_upload_names,
)
from grading.submissions.upload_order import order_by_argument
from grading.submissions.versions import SETTINGS_FILE_NAME, find_versions
from MLCourse import console
from MLCourse.checks import InputError, escape_control_characters, format_list

LAYOUTS = ("class", "student")
LATE_NOTE = "late"
MULTIPLE_STUDENTS_CATEGORY = "may be several students' work"
UPLOAD_ORDER_CATEGORY = "the order of the uploads is not recorded"
NAMESAKE_CATEGORY = "may have two rows"
MAX_NESTING_DEPTH = 8
UPLOAD_DIRECTORY = "files"  # the virtual directory that holds a student's separate uploads
# The counter or UUID that Canvas or a browser appends to the stem of a duplicate file name
RESUBMISSION_SUFFIX = re.compile(
    r"(?:-(\d{1,2})| ?\((\d{1,2})\)|-[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4})(?=\.\w+$)"
)
EXTENSION_PATTERN = re.compile(r"(\.tar)?\.\w+$")
# Names that describe the content, and therefore do not identify a student
GENERIC_NAME_PATTERN = re.compile(
    r"(?i)(code|src|source|lib|scripts?|tests?|reports?|write.?up|answers?|solutions?|readme|docs?"
    r"|figures?|plots?|images?|results?|outputs?|data(sets?)?|old|backup|draft|final|mlcourse"
    r"|\.?venv|(a|assignment|hw|homework|q|question|part|v)\W?\d|submission)"
)
# Matches a Blackboard receipt whose submission field is not empty
BLACKBOARD_TEXT_ENTRY_PATTERN = re.compile(
    rb"Submission Field:\s*+(?!There is no student submission|Comments:)\S"
)


class ReviewFlag(NamedTuple):
    """A reason to review a submission manually."""

    category: str  # the heading under which submissions with this kind of flag are grouped
    message: str
    key_text: str = ""  # identifies the flag, if `message` has paths that may vary between runs


PATH_NOT_FOUND = ReviewFlag("not found", "there is no such file or folder")
# These describe how one run read its arguments, so they never carry over to another run.
DISCOVERY_CATEGORIES = (
    LATE_NOTE,
    MULTIPLE_STUDENTS_CATEGORY,
    NAMESAKE_CATEGORY,
    PATH_NOT_FOUND.category,
    UPLOAD_ORDER_CATEGORY,
)


@dataclass
class Submission:
    """The files that one student or group submitted."""

    name: str
    entries: list[FileEntry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    review_flags: list[ReviewFlag] = field(default_factory=list)
    layout_description: str = "folders and zips"
    attachments: dict[int, str] = field(default_factory=dict)  # suffix by Canvas attachment ID
    upload: Upload | None = None  # any one of its uploads, if it is from an LMS download
    submitter: LmsIdentity | None = None  # if a metadata file beside the submission records it

    @property
    def identity(self) -> LmsIdentity:
        return self.upload.identity if self.upload else self.submitter or parse_identity(self.name)


@dataclass
class FileNode:
    """A file, a directory or a zip archive, as a node in a file tree."""

    path: str
    entries: list[FileEntry]  # the node and its descendants; each path begins with the node's name

    @property
    def name(self) -> str:
        return self.entries[0].parts[0]

    @property
    def stem(self) -> str:
        """A file's name without its resubmission suffix and extension, or a directory's name."""
        if self.file is None:
            return self.name
        return EXTENSION_PATTERN.sub("", remove_resubmission_suffix(self.name))

    @property
    def file(self) -> FileEntry | None:
        """The node's own entry, or None if the node is a directory."""
        first_entry = self.entries[0]
        return first_entry if len(first_entry.parts) == 1 and first_entry.read else None

    @property
    def is_container(self) -> bool:
        return self.file is None or self.file.suffix in ARCHIVE_SUFFIXES

    @property
    def has_generic_name(self) -> bool:
        return bool(GENERIC_NAME_PATTERN.fullmatch(self.stem))

    @property
    def is_auxiliary_file(self) -> bool:
        """True for a data file, and for the index page that Brightspace adds to a download."""
        return bool(self.file) and (
            self.entries[0].suffix in DATA_SUFFIXES or self.name == "index.html"
        )

    @property  # not cached, because every student's archive would then stay in memory
    def children(self) -> list[FileNode]:
        entries = self.entries
        if self.file and self.file.suffix == ".zip":
            with suppress(Exception):  # staging opens the archive again, and reports the error
                entries = list_zip_entries(self.file)
        entries_by_child = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: entry.parts):
            if len(entry.parts) > 1:
                entries_by_child[entry.parts[1]].append(entry.replace_root())
        return [
            FileNode(f"{self.path}/{name}", child_entries)
            for name, child_entries in entries_by_child.items()
        ]

    def iter_leaves(self, max_depth: int = MAX_NESTING_DEPTH) -> Iterator[FileEntry]:
        """Yield the files and empty directories down to `max_depth`, also inside zip archives."""
        children = self.children if max_depth else []
        if not children:
            yield self.file or FileEntry((self.name,))
        for child in children:
            yield from child.iter_leaves(max_depth - 1)

    @property
    def has_version_settings(self) -> bool:
        """True for a directory that a system marks as holding one student's versions."""
        return any(entry.parts[1:] == (SETTINGS_FILE_NAME,) for entry in self.entries)

    def matches_answer_file(self, answer_file: str) -> bool:
        return self.file is not None and self.file.matches_answer_file(answer_file)

    def contains_code(self) -> bool:
        return any(leaf.matches_answer_file(ALGORITHMS_FILE) for leaf in self.iter_leaves())

    def contains_only_data(self) -> bool:
        return all(leaf.suffix in IMAGE_SUFFIXES | DATA_SUFFIXES for leaf in self.iter_leaves())

    def to_submission(self) -> Submission:
        return Submission(self.path, self.entries)


def remove_resubmission_suffix(file_name: str) -> str:
    """Return "tools.py" for a name such as "tools-2.py" or "tools (1).py"."""
    return RESUBMISSION_SUFFIX.sub("", file_name)


def get_name_stem(submission_name: str) -> str:
    """Return the part of `submission_name` that stays the same when its directory is moved."""
    return re.split(r"[/\\]", submission_name)[-1].removesuffix(".zip").casefold()


def load_submission(path: Path) -> Submission:
    """Return everything under `path` as a single submission, without layout detection."""
    return Submission(path.name, list(list_disk_entries(path, (path.name,))))


def discover_submissions(arguments: Sequence[str], layout: str | None = None) -> list[Submission]:
    """Return `list_submissions(arguments, layout)`, and print their layout and their number."""
    submissions = list_submissions(arguments, layout)
    layouts = " and ".join(sorted({submission.layout_description for submission in submissions}))
    student_count = len(submissions)
    console.note(f"Read as {layouts}: {student_count} student{'' if student_count == 1 else 's'}.")
    return submissions


def list_submissions(arguments: Sequence[str], layout: str | None = None) -> list[Submission]:
    """Return one submission per student in `arguments`, which are paths or glob patterns.

    `layout` is one of `LAYOUTS` and applies to every argument. If it is None, the layout is
    detected. An argument that matches no path becomes an empty submission with `PATH_NOT_FOUND`.
    """
    # A Windows shell does not expand glob patterns.
    paths_by_argument = {
        argument: [argument] if os.path.exists(argument) else glob.glob(argument)
        for argument in arguments
    }
    nodes = _build_file_nodes(
        [path for paths in paths_by_argument.values() for path in sorted(paths)]
    )
    submissions = _split_by_layout(nodes, layout)
    if not submissions:
        raise InputError(f"no submissions were found in {', '.join(arguments)}")
    for submission in submissions:
        if not submission.upload:
            _select_version(submission, is_layout_known=layout is not None)

    submissions += [
        Submission(argument, review_flags=[PATH_NOT_FOUND])
        for argument, paths in paths_by_argument.items()
        if not paths
    ]
    return _merge_by_name(submissions)


def _select_version(submission: Submission, is_layout_known: bool) -> None:
    """Keep the active one of the numbered versions in `submission`, or else all, in their order."""
    if not (versions := find_versions(submission.entries)):
        return
    version_count = len(versions.entries)
    if active_version := versions.read_active_version():
        submission.entries = versions.entries[active_version]
        submission.notes.append(f"version {active_version} is the active one")
        return
    submission.entries = [entry for entries in versions.entries.values() for entry in entries]
    if versions.settings:
        message = f"{SETTINGS_FILE_NAME} selects none of its versions, so the latest was marked"
        submission.review_flags.append(ReviewFlag(UPLOAD_ORDER_CATEGORY, message))
    elif not is_layout_known:
        message = (
            f"its directories 1 to {version_count} were taken for one student's versions, and the "
            "latest was marked. If they are students, grade again and name each of them"
        )
        submission.review_flags.append(ReviewFlag(MULTIPLE_STUDENTS_CATEGORY, message))


def _build_file_nodes(paths: list[str]) -> list[FileNode]:
    """Return a node for each distinct file or directory in `paths`."""
    paths_by_absolute_path = {os.path.abspath(path): path for path in paths}
    nodes = []
    arguments: dict[Path, Argument] = {}
    for absolute_path, path in paths_by_absolute_path.items():
        name = Path(absolute_path).name
        # The files that a shell pattern lists from one LMS download count as one argument.
        source = Path(absolute_path).parent if parse_upload_names([name]) else Path(absolute_path)
        argument = arguments.setdefault(source, Argument(len(arguments), source.name))
        entries = [replace(e, argument=argument) for e in list_disk_entries(Path(path), (name,))]
        if entries:
            nodes.append(FileNode(path.rstrip("/\\") or path, entries))
    return nodes


def _split_by_layout(nodes: list[FileNode], layout: str | None) -> list[Submission]:
    """Split the command line's `nodes` into submissions, of which several may share a name."""
    if layout == "student":
        return [node.to_submission() for node in nodes]
    if layout == "class":
        return [
            submission
            for node in nodes
            for submission in _split_class(_list_class_members(node), detect_sections=False)
        ]
    if len(nodes) == 1:
        return _split_lms_download(nodes) or _split_single_argument(nodes[0])
    if sorted(node.name for node in nodes) == sorted(ANSWER_FILES):
        entries = [
            entry.replace_root(UPLOAD_DIRECTORY, entry.name)
            for node in nodes
            for entry in node.entries
        ]
        return [Submission(nodes[0].path, entries)]
    return _split_lms_download(nodes) or _split_class(nodes)


def _merge_by_name(submissions: list[Submission]) -> list[Submission]:
    submissions_by_name = defaultdict(list)
    for submission in submissions:
        submissions_by_name[submission.name].append(submission)
    return [
        # Outside an LMS, bob.zip and bob.pdf are two parts of one upload.
        merge_submissions(group, are_uploads=group[0].upload is not None)
        for group in submissions_by_name.values()
    ]


def merge_submissions(submissions: Sequence[Submission], are_uploads: bool = True) -> Submission:
    """Return the first of one student's `submissions`, with the files of all of them.

    With `are_uploads`, the command line's order decides wherever the LMS records none.
    """
    merged, *others = submissions
    for submission in others:
        merged.entries = [*merged.entries, *submission.entries]
        merged.attachments |= submission.attachments
        merged.notes = sorted({*merged.notes, *submission.notes})
        merged.review_flags = list(dict.fromkeys(merged.review_flags + submission.review_flags))
    if others and are_uploads:
        merged.entries, explanation = order_by_argument(merged.entries)
        if explanation:
            merged.notes.append(explanation)
            flag = ReviewFlag(UPLOAD_ORDER_CATEGORY, explanation, key_text=UPLOAD_ORDER_CATEGORY)
            merged.review_flags.append(flag)
    return merged


def _make_ambiguous_layout_error(input_description: str, reason: str) -> InputError:
    return InputError(
        escape_control_characters(
            f"cannot determine whether {input_description} is one submission or a class: "
            f"{reason}. Pass the directory or zip archive with --layout student, or with "
            "--layout class if each entry in it is one student's submission"
        )
    )


def _unwrap_container(node: FileNode) -> FileNode:
    """Descend from `node` while its only child is a container that is not an LMS upload."""
    for _ in range(MAX_NESTING_DEPTH):
        children = [child for child in node.children if not child.is_auxiliary_file]
        if node.has_version_settings:
            break
        if len(children) != 1 or not children[0].children or _split_lms_download(children):
            break
        node = children[0]
    return node


def _list_class_members(node: FileNode) -> list[FileNode]:
    """Return a node per student in `node`, which is known to be a class, possibly of one."""
    inner_node = _unwrap_container(node)
    if inner_node.has_version_settings:
        return [inner_node]
    children = inner_node.children
    has_nested_code = any(child.is_container and child.contains_code() for child in children)
    is_submission = any(child.name in ANSWER_FILES for child in children) and not has_nested_code
    return [inner_node] if is_submission and inner_node is not node else children


def _list_possible_students(node: FileNode) -> list[str]:
    """Return the names in `node` that would be students if it were a class."""
    inner_node = _unwrap_container(node)
    children = inner_node.children
    names = [
        child.name
        for child in children
        if not (child.has_generic_name or child.contains_only_data())
    ]
    if len(names) > 1 and not _has_answer_file(children):
        return names
    is_wrapped = inner_node.stem != node.stem and not inner_node.has_generic_name
    return [inner_node.name] if is_wrapped else []


def _has_answer_file(nodes: list[FileNode]) -> bool:
    return any(node.matches_answer_file(file) for node in nodes for file in ANSWER_FILES)


def _split_single_argument(node: FileNode) -> list[Submission]:
    """Detect the layout of `node`, the only argument, and return the submissions in it."""
    inner_node = _unwrap_container(node)
    if inner_node.has_version_settings:
        return [inner_node.to_submission()]
    children = inner_node.children
    if submissions := _split_lms_download(children):
        return submissions
    # A candidate is a child that could be a student's submission.
    candidates = [
        child for child in children if not (child.has_generic_name or child.contains_only_data())
    ]
    container_stems = {child.stem for child in candidates if child.is_container}
    code_nodes = [child for child in children if child.is_container and child.contains_code()]
    has_top_level_answer = _has_answer_file(children)
    # Code in a generic directory such as src implies a single submission, unless at least two
    # candidates also contain code.
    stems_with_code = {child.stem for child in code_nodes if child in candidates}
    is_single_submission = has_top_level_answer or (
        len(stems_with_code) < 2 and any(child not in candidates for child in code_nodes)
    )
    has_multiple_downloads = len(code_nodes) > 1 and all(map(_is_lms_download, code_nodes))
    if has_multiple_downloads or (len(container_stems) > 1 and not is_single_submission):
        return _split_class(children)

    code_files = [child for child in children if child.matches_answer_file(ALGORITHMS_FILE)]
    if all(child.stem.lower() != "algorithms" for child in code_files):
        code_nodes += code_files  # such as ann_algorithms.py and bo_algorithms.py
    if len({child.name.removesuffix(".zip") for child in code_nodes}) > 1:
        raise _make_ambiguous_layout_error(
            node.path, f"{code_nodes[0].name} and {code_nodes[-1].name} both contain code"
        )
    candidate_files = [
        child
        for child in candidates
        if child.stem not in container_stems and not child.is_auxiliary_file
    ]
    candidate_count = len(container_stems) + len(candidate_files)
    if candidate_files and not is_single_submission and candidate_count > 1:
        raise _make_ambiguous_layout_error(
            node.path, f"{candidate_files[0].name} may be a separate submission"
        )
    if len(code_nodes) == 1 and not has_top_level_answer:
        nested_submissions = _split_single_argument(code_nodes[0])
        if len(nested_submissions) > 1:
            return nested_submissions
    return [node.to_submission()]


def _is_lms_download(node: FileNode) -> bool:
    return any(submission.upload for submission in _split_section(node))


def _split_lms_download(nodes: list[FileNode]) -> list[Submission]:
    """Return one submission per upload in `nodes`, or [] if they are not an LMS download.

    In a download, the nodes that the LMS did not name are split as a class.
    """
    uploads = parse_upload_names(node.name for node in nodes)
    if not _is_canvas_download(nodes, uploads):
        uploads = {name: upload for name, upload in uploads.items() if upload.lms != "Canvas"}
    if not uploads:
        return []
    attempts_with_files = {
        (upload.submission_name, upload.order)
        for upload in uploads.values()
        if upload.original_file_name
    }
    submissions = [
        _convert_upload_to_submission(node, uploads[node.name], attempts_with_files)
        for node in nodes
        if node.name in uploads
    ]
    return submissions + _split_class([node for node in nodes if node.name not in uploads])


def _is_canvas_download(nodes: list[FileNode], uploads: dict[str, Upload]) -> bool:
    """Return True if Canvas named the `nodes` that match its pattern. Raise if that is ambiguous.

    Any file name can match the pattern by accident, as figure_1_2_loss.png does. So the matching
    nodes must also be the ones that contain the students' work.
    """
    canvas_nodes = [
        node for node in nodes if node.name in uploads and uploads[node.name].lms == "Canvas"
    ]
    if not any(
        node.file and node.file.suffix not in IMAGE_SUFFIXES | DATA_SUFFIXES
        for node in canvas_nodes
    ):
        return False
    other_code_nodes = [node for node in nodes if node.name not in uploads and node.contains_code()]
    is_single_student = len({uploads[node.name].submission_name for node in canvas_nodes}) == 1
    if not other_code_nodes and not is_single_student:
        return True  # without opening every student's archive
    canvas_code_nodes = [node for node in canvas_nodes if node.contains_code()]
    if other_code_nodes and len(other_code_nodes) >= len(canvas_code_nodes):
        return False
    if is_single_student:
        original_names = {
            remove_resubmission_suffix(uploads[node.name].original_file_name).lower()
            for node in canvas_code_nodes
        }
        if len(original_names) > 1 and all(node.is_container for node in canvas_code_nodes):
            raise _make_ambiguous_layout_error(
                f"the set of files named like {canvas_nodes[0].name}",
                "the names may or may not be from Canvas",
            )
    return True


def _convert_upload_to_submission(
    node: FileNode, upload: Upload, attempts_with_files: set[tuple[str, float]]
) -> Submission:
    """Return a submission with the files of `node`, under their original names.

    All uploads of a student share `UPLOAD_DIRECTORY`, so that separately uploaded modules can
    import each other. `attempts_with_files` holds the submission name and order of each attempt
    that has a file. The receipt of such an attempt is dropped, unless it contains a text entry.
    """
    root_parts = [UPLOAD_DIRECTORY]
    is_receipt = node.file and not upload.original_file_name
    if is_receipt:
        root_parts.append(f"text entry {upload.order:.0f}.txt")
    elif upload.original_file_name:
        root_parts.append(upload.original_file_name)
    entries = [
        replace(entry.replace_root(*root_parts), upload_order=upload.order)
        for entry in node.entries
    ]
    attempt = upload.submission_name, upload.order
    if is_receipt and attempt in attempts_with_files and not _has_text_entry(node):
        entries = []
    submission = Submission(
        upload.submission_name,
        entries,
        layout_description=f"a {upload.lms} download",
        upload=upload,
    )
    if upload.lms == "Canvas" and upload.order and node.file:
        submission.attachments[int(upload.order)] = node.file.suffix
    if upload.is_late:
        submission.notes.append(LATE_NOTE)
    if upload.lms == "Moodle" and not re.search(r"_\d+$", upload.submission_name):
        message = "Moodle gave it no id, and it may be the work of several students"
        submission.review_flags.append(ReviewFlag(MULTIPLE_STUDENTS_CATEGORY, message))
    return submission


def _has_text_entry(receipt: FileNode) -> bool:
    """Return True if the Blackboard `receipt` contains text that the student entered."""
    read_bytes = receipt.entries[0].read or bytes
    return bool(BLACKBOARD_TEXT_ENTRY_PATTERN.search(read_bytes()))


def _split_class(nodes: list[FileNode], detect_sections: bool = True) -> list[Submission]:
    """Return one submission per node.

    With `detect_sections`, a node that is itself a class or an LMS download is split further.
    """
    metadata_files = [node.file for node in nodes if node.file and node.name == METADATA_FILE_NAME]
    submitters = parse_submitters(b"\n".join(file.read_or_empty() for file in metadata_files))
    nodes = _exclude_non_submissions([node for node in nodes if node.name != METADATA_FILE_NAME])
    sections = [_split_section(node) if detect_sections else [] for node in nodes]
    student_counts = [len({submission.name for submission in section}) for section in sections]
    counts_with_code = [
        len({submission.name for submission in section if _submission_contains_code(submission)})
        for section in sections
    ]
    download_mask = [bool(section) and section[0].upload is not None for section in sections]
    # Two directories with code may be one student's drafts, unless every node looks like a section.
    min_count_with_code = 2 if all(sections) else 3
    confirmed_mask = [
        (is_download and student_count > 1) or count_with_code >= min_count_with_code
        for is_download, student_count, count_with_code in zip(
            download_mask, student_counts, counts_with_code, strict=True
        )
    ]
    # A download of late work may hold one student. Each of its uploads still has an ID of its own.
    uploads = {section[0].upload for section in sections if section}
    if all(download_mask) and (len(uploads) > 1 or all(u and u.lms != "Canvas" for u in uploads)):
        confirmed_mask = download_mask
    submissions: list[Submission] = []
    names_by_stem: dict[str, str] = {}
    for index, (node, section) in enumerate(zip(nodes, sections, strict=True)):
        # If one section is confirmed, a node in which only one student has code can be another.
        is_section = confirmed_mask[index] or all(sections) or download_mask[index]
        if section and any(confirmed_mask) and is_section:
            submissions += section
            continue
        # bob.zip, bob.pdf and the directory bob get the same name, and are merged later.
        stem = EXTENSION_PATTERN.sub("", node.path) if node.file else node.path
        submission = Submission(names_by_stem.setdefault(stem, node.path), node.entries)
        if submitter := submitters.get(node.name):
            submission.submitter, submission.layout_description = submitter, "a Gradescope export"
        container_names = [
            member.name.rpartition("/")[2] for member in section if _submission_is_container(member)
        ]
        possible_students = []
        if any(confirmed_mask) and not node.has_version_settings:
            # A sibling of a class may be another, whatever files it has.
            possible_students = _list_possible_students(node)
        elif len(container_names) > 1 and counts_with_code[index] < 2:
            possible_students = container_names
        if possible_students:
            message = (
                f"it was taken for one student, but may be a class, of "
                f"{format_list(possible_students, 3)}. If so, grade again without this row, and "
                "name each student's directory or add --layout class"
            )
            submission.review_flags.append(ReviewFlag(MULTIPLE_STUDENTS_CATEGORY, message))
        submissions.append(submission)
    return submissions


def _exclude_non_submissions(nodes: list[FileNode]) -> list[FileNode]:
    """Return `nodes` without auxiliary files and unowned answer files, with a note for each."""
    names = [node.name for node in nodes]
    remaining_nodes = []
    for node in nodes:
        is_unowned_answer_file = node.name in ANSWER_FILES and names.count(node.name) == 1
        if node.is_auxiliary_file or is_unowned_answer_file:
            note = f"Note: {node.path} was skipped, because it belongs to no submission."
            console.note(escape_control_characters(note))
        else:
            remaining_nodes.append(node)
    return remaining_nodes


def _submission_contains_code(submission: Submission) -> bool:
    entries = submission.entries
    return bool(entries) and FileNode(submission.name, entries).contains_code()


def _submission_is_container(submission: Submission) -> bool:
    entries = submission.entries
    return bool(entries) and FileNode(submission.name, entries).is_container


def _split_section(node: FileNode) -> list[Submission]:
    """Return the submissions in `node` if it looks like a class or an LMS download, or else []."""
    if find_versions(node.entries):
        return []
    children = _unwrap_container(node).children
    with suppress(InputError):
        if submissions := _split_lms_download(children):
            return submissions
    if any(child.matches_answer_file(ALGORITHMS_FILE) for child in children):
        return []
    candidates = [child for child in children if not child.has_generic_name]
    has_code = any(child.is_container and child.contains_code() for child in candidates)
    student_stems = {child.stem for child in candidates if not child.contains_only_data()}
    return _split_class(children) if has_code and len(student_stems) > 1 else []
