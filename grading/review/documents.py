"""Extracts the text and the pictures of a Word document, a notebook or an HTML file, in order."""

import base64
import html.parser
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from grading.review.word_documents import extract_docx

type Block = str | bytes  # text, or the content of a picture file

HTML_BLOCK_TAGS = {"p", "br", "div", "li", "tr", "pre", "h1", "h2", "h3"}
HTML_TAG_PREFIXES = {"td": "\t", "th": "\t", "sup": "^", "sub": "_"}
ANSI_ESCAPE = re.compile(r"\x1b\[[\d;]*m")


def extract_notebook(content: bytes) -> Iterator[Block]:
    for number, cell in enumerate(json.loads(content)["cells"], 1):
        yield f"\n\n# ---- Cell {number}, {cell['cell_type']}\n{''.join(cell['source'])}\n"
        for attachment in cell.get("attachments", {}).values():
            yield from _extract_mime_bundle(attachment)
        for output in cell.get("outputs", []):
            yield "\n# ---- Output\n"
            if "ename" in output:
                yield f"{output['ename']}: {output.get('evalue', '')}\n"
            yield ANSI_ESCAPE.sub("", "".join(output.get("text", "")))
            yield from _extract_mime_bundle(output.get("data", {}))


def _extract_mime_bundle(bundle: dict[str, Any]) -> Iterator[Block]:
    """Yield the richest of the representations that a notebook stores for one output."""
    image_types = sorted(key for key in bundle if key.startswith("image/"))
    text_types = ["text/markdown", "text/latex", "text/html", "text/plain"]
    mime_type = next((key for key in [*image_types, *text_types] if key in bundle), None)
    if mime_type is None:
        return
    text = "".join(bundle[mime_type])
    if mime_type == "image/svg+xml":
        yield text.encode()
    elif mime_type in image_types:
        yield base64.b64decode(text)
    elif mime_type == "text/html":
        yield from extract_html(text.encode(errors="replace"))
    else:
        yield text


def extract_html(content: bytes) -> Iterator[Block]:
    parser = _HtmlExtractor()
    parser.feed(content.decode("utf-8-sig", "replace"))
    parser.close()
    yield from parser.blocks


class _HtmlExtractor(html.parser.HTMLParser):
    """Collects the text, the link targets and the embedded pictures."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._is_in_code = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_in_code = tag in ("style", "script")
        self.blocks.append("\n" if tag in HTML_BLOCK_TAGS else HTML_TAG_PREFIXES.get(tag, ""))
        attributes = dict(attrs)
        if tag == "a" and attributes.get("href"):
            self.blocks.append(f"[{attributes['href']}] ")
        if tag == "img":  # Canvas stores an equation's formula as its description
            self.blocks.append(f"[picture: {attributes.get('alt') or 'no description'}]")
            if data := (attributes.get("src") or "").partition(";base64,")[2]:
                with suppress(ValueError):
                    self.blocks.append(base64.b64decode(data))

    def handle_endtag(self, tag: str) -> None:
        self._is_in_code = False

    def handle_data(self, data: str) -> None:
        if not self._is_in_code:
            self.blocks.append(data)


EXTRACTORS: dict[str, Callable[[bytes], Iterator[Block]]] = {
    ".docx": extract_docx,
    ".ipynb": extract_notebook,
    ".html": extract_html,
    ".htm": extract_html,
}
