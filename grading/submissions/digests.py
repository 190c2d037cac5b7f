"""Digests of a student's files, which tell whether two gradings saw the same work."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import product

from grading.checker.parts import ANSWER_FILES
from grading.submissions.staging import StagedSubmission

type AnswerVersions = dict[str, set[bytes]]  # each answer file's content in all the uploads


@dataclass(frozen=True)
class UploadDigests:
    """A field is empty if the record's format version did not store it."""

    upload: str = ""  # of every submitted file
    answer_files: dict[str, str] = field(default_factory=dict)  # "" for a file that is missing
    answers: str = ""  # of the answer files together
    upload_order: float = 0  # of the latest upload, where the LMS records that

    def matches(self, other: UploadDigests) -> bool:
        """Return True if both describe the same uploads, by the fields that both have."""
        if self.upload and other.upload:
            return (self.upload, self.answers) == (other.upload, other.answers)
        return (self.answers, self.upload_order) == (other.answers, other.upload_order)


def compute_digests(staged: StagedSubmission) -> UploadDigests:
    """Return digests that depend on no directory name, so a repeated download has the same."""
    sources = staged.answer_sources
    files = {f"{entry.name} {_hash_bytes(entry.read_or_empty())}" for entry in staged.files}
    listing = "\n".join(sorted({*files, *staged.unread_files}))
    return UploadDigests(
        upload=_hash_bytes(listing.encode(errors="replace")),
        answer_files={file: _hash_source(sources.get(file)) for file in ANSWER_FILES},
        answers=_hash_answers(sources.values()),
        upload_order=max((entry.upload_order for entry in staged.submission.entries), default=0),
    )


def list_answer_versions(staged: StagedSubmission) -> AnswerVersions:
    return {
        file: {entry.read_or_empty() for entry in staged.files if entry.matches_answer_file(file)}
        for file in ANSWER_FILES
    }


def recover_file_digests(
    digests: UploadDigests, versions: AnswerVersions, missing_files: Collection[str]
) -> dict[str, str]:
    """Return the digest of each answer file that an earlier format version graded, where known.

    Version 3 stored one digest of both files, which is searched for among the `versions`. Before
    that there is none, and a file is assumed to be unchanged if it has only one version.
    """
    options: dict[str, list[bytes | None]] = {
        file: [None] if file in missing_files else [*versions[file]] or [None]
        for file in ANSWER_FILES
    }
    if not digests.answers:
        return {file: _hash_source(options[file][0]) for file in options if len(options[file]) == 1}
    for sources in product(*([*versions[file], None] for file in ANSWER_FILES)):
        if _hash_answers(sources) == digests.answers:
            return dict(zip(ANSWER_FILES, map(_hash_source, sources), strict=True))
    return {}


def _hash_answers(sources: Iterable[bytes | None]) -> str:
    return _hash_bytes(b"".join(filter(None, sources)))


def _hash_source(source: bytes | None) -> str:
    return "" if source is None else _hash_bytes(source)


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
