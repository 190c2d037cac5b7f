"""Converts one submitted file into text and copies that a browser can show safely."""

import base64
import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from grading.gradesheet.feedback import write_file
from grading.review.documents import EXTRACTORS, Block
from grading.review.source_ranges import normalize_text
from grading.submissions.entries import ARCHIVE_SUFFIXES, DATA_SUFFIXES

# A picture is recognised by its first bytes, as its name may be wrong.
IMAGE_SIGNATURES = {
    ".png": rb"\x89PNG",
    ".jpg": rb"\xff\xd8\xff",
    ".gif": rb"GIF8[79]a",
    ".webp": rb"RIFF....WEBP",
    ".avif": rb"....ftypavi[fs]",
    ".bmp": rb"BM....\0\0\0\0",
    ".ico": rb"\0\0\x01\0",
    ".svg": rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<svg[^>]*xmlns=",
}
# A browser executes none of these. Any other download is stored with the suffix .bin.
DOWNLOAD_SUFFIXES = {".docx", ".doc", ".odt", ".rtf", ".pages", ".pptx", ".xlsx", ".heic", ".tif"}
DOWNLOAD_SUFFIXES |= {".tiff", *ARCHIVE_SUFFIXES}
MAX_TEXT_LENGTH, MAX_DATA_BYTES = 300_000, 20_000


@dataclass
class Preview:
    kind: str  # "code", "text", "document", "pdf", "image", "download" or "name" (nothing to show)
    text: str = ""
    blocks: list[dict[str, str]] = field(default_factory=list)  # of a document: "text" or "image"
    link: str = ""  # to a copy of the file
    remark: str = ""


class PreviewBuilder:
    """Builds the previews of one student's files, and writes the copies into `page_directory`."""

    def __init__(self, page_directory: Path, student_name: str) -> None:
        self._page_directory, self._student_name = page_directory, student_name

    def build_preview(self, suffix: str, content: bytes) -> Preview:
        if content.lstrip().startswith(b"%PDF"):
            return Preview("pdf", link=self._write_copy(content, ".pdf"))
        if link := self._store_image(content):
            return Preview("image", link=link)
        if suffix in EXTRACTORS:
            with suppress(Exception):  # a damaged document fails in many ways, and is shown raw
                blocks = self._convert_blocks(EXTRACTORS[suffix](content))
                return Preview(
                    "document", blocks=blocks, link=self._write_download(content, suffix)
                )
        if suffix in DATA_SUFFIXES - DOWNLOAD_SUFFIXES and len(content) > MAX_DATA_BYTES:
            return Preview("name", remark="data, which is in the download")
        is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell's > writes
        if suffix in DOWNLOAD_SUFFIXES or (b"\0" in content[:8000] and not is_utf16):
            return Preview("download", link=self._write_download(content, suffix))
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
        preview = Preview(
            "code" if suffix == ".py" else "text", normalize_text(text[:MAX_TEXT_LENGTH])
        )
        if len(text) > MAX_TEXT_LENGTH:
            preview.link, preview.remark = self._write_copy(content, ".txt"), "only the beginning"
        return preview

    def _convert_blocks(self, blocks: Iterable[Block]) -> list[dict[str, str]]:
        """Join adjacent texts, and store each picture."""
        converted = []
        for block_type, group in groupby(blocks, key=type):
            adjacent_blocks = list(group)
            if block_type is str:
                text = re.sub(r"\n\s*\n", "\n\n", "".join(map(str, adjacent_blocks))).strip("\n")
                if len(text) > MAX_TEXT_LENGTH:
                    text = (
                        f"{text[:MAX_TEXT_LENGTH]}\n[more text, which only the file itself shows]"
                    )
                converted.append({"text": normalize_text(text)})
            for picture in (block for block in adjacent_blocks if isinstance(block, bytes)):
                link = self._store_image(picture)
                placeholder = {"text": "[a picture, which only the file itself shows]"}
                converted.append({"image": link} if link else placeholder)
        return converted

    def _store_image(self, content: bytes) -> str:
        """Return the address of a picture that a browser can show, or "" if it is none."""
        for suffix, signature in IMAGE_SIGNATURES.items():
            if not re.match(signature, content[:4096], re.DOTALL):
                continue
            if suffix == ".svg":  # as a file beside the page, it could run scripts when opened
                return f"data:image/svg+xml;base64,{base64.b64encode(content).decode()}"
            return self._write_copy(content, suffix)
        return ""

    def _write_download(self, content: bytes, suffix: str) -> str:
        if suffix in (".html", ".htm"):
            return self._write_copy(content, ".txt")
        is_safe = suffix in {*DOWNLOAD_SUFFIXES, ".txt", ".ipynb"}
        return self._write_copy(content, suffix if is_safe else ".bin")

    def _write_copy(self, content: bytes, suffix: str) -> str:
        """Write a copy that is named by its student and its content, and return its address.

        A page that opens from disk cannot rename a download, so the name must be readable.
        """
        student = re.sub(r"[^\w-]+", "_", self._student_name)[-40:]
        digest = hashlib.sha256(self._student_name.encode() + b"\0" + content).hexdigest()[:16]
        link = f"files/{student}-{digest}{suffix}"
        write_file(self._page_directory / link, content)
        return link
