"""Parses the file names in downloads from Canvas, Moodle, Blackboard and Brightspace."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

CANVAS_ANONYMOUS_PATTERN = re.compile(
    r"(LATE_)?anon_(LATE_)?(?P<id>[A-Za-z\d]{5})_"
    r"((?P<attachment_id>\d+)_(?P<file>.+)|(text|link)\.html)"
)
CANVAS_TEXT_OR_LINK_PATTERN = re.compile(
    r"(?P<name>.+?)(_LATE)?_(?P<id>[1-9]\d*)_(text|link)\.html"
)
# Matches after the student's name. It is a lookahead, so that matches can overlap.
CANVAS_ATTACHMENT_PATTERN = re.compile(
    r"(?=(?P<late>_LATE)?_(?P<id>[1-9]\d*)_(?P<attachment_id>[1-9]\d*)_(?P<file>.+))"
)
MOODLE_PATTERN = re.compile(r"(?P<student>.+?)_assignsubmission_[a-z]+_?(?P<file>.*)")
BLACKBOARD_PATTERN = re.compile(
    r"(?P<student>.+)_attempt_(?P<time>\d{4}(-\d\d){5})(_(?P<file>.+)|\.txt)"
)
BRIGHTSPACE_PATTERN = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) - (?P<date>[^-]*\d{4}) (?P<time>\d{3,4}(\s[AP]M)?)"
    r"( - (?P<file>.+))?"
)


@dataclass(frozen=True)
class LmsIdentity:
    """Identifies a student or a group in an LMS. The field names are stored as JSON keys."""

    lms: str = ""  # empty for a plain directory or zip archive
    name: str = ""
    id: str = ""
    attachment: str = ""  # the ID and suffix of the Canvas attachment that carries the feedback


def parse_identity(submission_name: str) -> LmsIdentity:
    """Parse the last path component of `submission_name` as `NAME_ID`, a numeric ID or a name.

    An anonymous submission's `anon_ID` is a name, even if its ID is numeric.
    """
    base_name = re.split(r"[/\\]", submission_name)[-1].removesuffix(".zip")
    if match := re.fullmatch(r"(?!anon_)(.+)_(\d+)", base_name):
        return LmsIdentity(name=match[1], id=match[2])
    return LmsIdentity(id=base_name) if base_name.isdecimal() else LmsIdentity(name=base_name)


class Upload(NamedTuple):
    """The fields that an LMS encodes in the name of one file or directory."""

    lms: str
    submission_name: str  # ends in the student's ID, if the LMS provides one
    original_file_name: str  # empty for a student's directory, and for a receipt from the LMS
    order: float = 0  # an attachment ID or a timestamp, so larger if later; 0 if unknown
    is_late: bool = False

    @property
    def identity(self) -> LmsIdentity:
        if self.lms == "Blackboard":  # provides a user name, but no ID
            return LmsIdentity(self.lms, self.submission_name)
        return replace(parse_identity(self.submission_name), lms=self.lms)


def parse_upload_names(names: Iterable[str]) -> dict[str, Upload]:
    """Return the `Upload` for each of `names` that matches the naming scheme of an LMS.

    A Canvas name can be ambiguous, since a group name may end in a number and a file name may
    begin with one. The other names are used to select among its candidate parses.
    """
    candidates_by_name = {
        name: candidates for name in names if (candidates := _list_candidate_parses(name))
    }
    # Attachment IDs are unique, so a number that occurs in several names is not one.
    order_counts = Counter(
        order
        for candidates in candidates_by_name.values()
        for order in {upload.order for upload in candidates}
    )
    for name, candidates in candidates_by_name.items():
        if unique_candidates := [
            upload for upload in candidates if order_counts[upload.order] == 1
        ]:
            candidates_by_name[name] = unique_candidates
    unambiguous_uploads = [
        upload
        for upload, *alternatives in candidates_by_name.values()
        if not alternatives and upload.lms == "Canvas" and upload.identity.id
    ]
    first_identities = {
        upload.submission_name: upload.identity for upload, *_ in candidates_by_name.values()
    }
    prefix_counts = Counter(identity.name for identity in first_identities.values())
    return {
        name: _select_likeliest_parse(candidates, unambiguous_uploads, prefix_counts)
        for name, candidates in candidates_by_name.items()
    }


def _select_likeliest_parse(
    candidates: list[Upload], unambiguous_uploads: list[Upload], prefix_counts: Counter[str]
) -> Upload:
    """Return the one of a name's `candidates` that is most consistent with the other names.

    `prefix_counts` counts the students by the prefix of their name up to its first number.
    """
    if len(candidates) == 1:
        return candidates[0]
    for candidate in candidates:
        if any(
            candidate.submission_name == upload.submission_name for upload in unambiguous_uploads
        ):
            return candidate
    if attachments := [upload for upload in unambiguous_uploads if upload.order]:
        # Canvas takes user IDs from one sequence and attachment IDs from another, so the IDs of
        # each kind have similar magnitudes.
        median_attachment_id = statistics.median(upload.order for upload in attachments)
        median_user_id = statistics.median(int(upload.identity.id) for upload in attachments)
        return min(
            candidates,
            key=lambda candidate: (
                abs(math.log(candidate.order / median_attachment_id))
                + abs(math.log(int(candidate.identity.id) / median_user_id))
            ),
        )
    first_identity = candidates[0].identity
    group_number_limit = 1000 if prefix_counts[first_identity.name] > 1 else 10
    is_group_number = int(first_identity.id) < group_number_limit
    return candidates[1] if is_group_number else candidates[0]


def _list_candidate_parses(name: str) -> list[Upload]:
    """Return every valid parse of `name`, in order of increasing length of the student's name."""
    is_late = "LATE_" in name
    if match := MOODLE_PATTERN.fullmatch(name):
        return [Upload("Moodle", match["student"], match["file"])]
    if match := BLACKBOARD_PATTERN.fullmatch(name):
        order = float(match["time"].replace("-", ""))
        return [Upload("Blackboard", match["student"], match["file"] or "", order)]
    if match := BRIGHTSPACE_PATTERN.fullmatch(name):
        order = 0
        with suppress(ValueError):  # if the date is not in English, the order stays unknown
            timestamp = f"{match['date']} {match['time']:0>7}"
            upload_time = datetime.strptime(timestamp, "%b %d, %Y %I%M %p")
            order = (upload_time - datetime.min).total_seconds()
        return [Upload("Brightspace", f"{match['name']}_{match['id']}", match["file"] or "", order)]
    if match := CANVAS_ANONYMOUS_PATTERN.fullmatch(name):
        order = int(match["attachment_id"] or 0)
        return [Upload("Canvas", f"anon_{match['id']}", match["file"] or name, order, is_late)]
    candidates = [
        Upload(
            "Canvas",
            submission_name=f"{student_name}_{match['id']}",
            original_file_name=match["file"],
            order=int(match["attachment_id"]),
            is_late=bool(match["late"]),
        )
        for match in CANVAS_ATTACHMENT_PATTERN.finditer(name)
        if (student_name := name[: match.start()]) and student_name == student_name.lower()
    ]
    if not candidates and (match := CANVAS_TEXT_OR_LINK_PATTERN.fullmatch(name)):
        return [Upload("Canvas", f"{match['name']}_{match['id']}", name, 0, is_late)]
    return candidates
