"""Writes the files of a simulated LMS download."""

from grading.checker.parts import ALGORITHMS_FILE
from grading.submissions import discovery, staging


def build_answer_source(label):
    """Return the source of a minimal answer file, whose only function returns `label`."""
    return f"def learn():\n    return {label!r}\n"


def write_download(directory, files):
    """Write `files`, which maps relative paths to text or bytes, under `directory`."""
    for relative_path, content in files.items():
        path = directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def discover_labels(*arguments, layout=None):
    """Return the label in each submission's selected algorithms.py, by submission name.

    The label is "open" if the answers may be in an unread file, and "missing" if there are none.
    Any label but "open" ends in "?" if the submission has a review flag.
    """
    labels = {}
    for submission in discovery.discover_submissions(arguments, layout):
        with staging.stage_submission(submission) as staged:
            if staged.may_be_in_unread_file(ALGORITHMS_FILE):
                labels[staged.name] = "open"
                continue
            label = "missing"
            if directory := staged.answer_directories.get(ALGORITHMS_FILE):
                label = (directory / ALGORITHMS_FILE).read_text().split("'")[1]
            labels[staged.name] = f"{label}?" if staged.review_flags else label
    return labels
