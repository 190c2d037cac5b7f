"""Builds the zip archive for Canvas's "Re-upload submissions".

Canvas gives each file to a student under the name of one of their own attachments, so the
feedback is written in that attachment's file type.
"""

import html
import io
import json
import re
import textwrap
import zipfile
from collections.abc import Callable

lazy from matplotlib.figure import Figure

from grading.submissions.lms_filenames import LmsIdentity


def build_zip(files: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def _encode_pdf(text: str) -> bytes:
    lines = [wrapped for line in text.splitlines() for wrapped in textwrap.wrap(line, 95) or [""]]
    page, content = Figure(figsize=(8.5, 1 + len(lines) / 5)), io.BytesIO()
    page.text(0.06, 0.5, "\n".join(lines), va="center", size=10, parse_math=False)
    page.savefig(content, format="pdf")
    return content.getvalue()


def _encode_notebook(text: str) -> bytes:
    cell = {"cell_type": "raw", "metadata": {}, "source": text}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(notebook).encode()


ENCODERS: dict[str, Callable[[str], bytes]] = {  # one for each of attachments.FEEDBACK_SUFFIXES
    ".txt": str.encode,
    ".py": lambda text: textwrap.indent(text, "# ").encode(),
    ".pdf": _encode_pdf,
    ".md": str.encode,
    ".zip": lambda text: build_zip({"feedback.txt": text.encode()}),
    ".html": lambda text: f'<meta charset="utf-8"><pre>{html.escape(text)}</pre>'.encode(),
    ".ipynb": _encode_notebook,
}


def build_feedback_file(identity: LmsIdentity, text: str) -> dict[str, bytes]:
    """Return the feedback by file name, whose first two numbers are the user and attachment IDs."""
    attachment_id, _, extension = identity.attachment.partition(".")
    letters = re.sub(r"[^a-z]", "", identity.name) or "student"
    file_name = f"{letters}_{identity.id}_{attachment_id}_feedback.{extension}"
    return {file_name: ENCODERS[f".{extension}"](text)}
