"""Reads who made each submission in a Gradescope export, whose directories are only numbered."""

import re

from grading.submissions.lms_filenames import LmsIdentity

METADATA_FILE_NAME = "submission_metadata.yml"
# A top-level key and its indented lines. The list of submitters is the first value under it.
SUBMITTERS_PATTERN = re.compile(r"(?m)^(submission_\d+):\n  :submitters:\n((?:  [- ] .*\n?)+)")
FIELD_PATTERN = re.compile(r"""(?m):(name|sid|email): *['"]?(.*?)['"]?$""")


def parse_submitters(metadata: bytes) -> dict[str, LmsIdentity]:
    """Return the identity of each directory's submitters, which a resubmission keeps."""
    text = "\n".join(metadata.decode(errors="replace").splitlines())
    identities = {}
    for directory_name, block in SUBMITTERS_PATTERN.findall(text):
        submitters = [dict(FIELD_PATTERN.findall(item)) for item in block.split("  - ")[1:]]
        names = sorted(submitter.get("name", "") for submitter in submitters)
        ids = sorted(submitter.get("sid") or submitter.get("email", "") for submitter in submitters)
        if ids and all(ids):
            identities[directory_name] = LmsIdentity("Gradescope", ", ".join(names), ", ".join(ids))
    return identities
