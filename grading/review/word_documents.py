"""Extracts the text and the pictures of a Word document, in order."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from grading.review.word_formatting import WordFormatting, get_value

MAX_MEMBER_BYTES = 50 * 2**20
SECONDARY_PART = re.compile(r"word/((header|footer|footnotes|endnotes|comments)\d*)\.xml")
# The text before and after an element, by its tag
DELIMITERS = {
    "br": ("\n", ""),
    "cr": ("\n", ""),
    "tab": ("\t", ""),
    "tr": ("", "\n"),
    "tc": ("", " | "),
    "noBreakHyphen": ("-", ""),
    "sub": ("_(", ")"),
    "sup": ("^(", ")"),
    "num": ("(", ")/"),
    "den": ("(", ")"),
    "deg": ("[degree ", "]"),
    "lim": ("[", "]"),
    "rad": ("\N{SQUARE ROOT}(", ")"),
    "chart": ("[a chart, which only the file itself shows]", ""),
    "relIds": ("[a diagram, which only the file itself shows]", ""),
    "altChunk": ("[embedded text, which only the file itself shows]", ""),
    "contentPart": ("[handwriting, which only the file itself shows]", ""),
}
OPTIONAL_MATH_TAGS = {"sub", "sup", "deg"}  # Word stores them even if they are empty
# The text between the operands of an equation's element: a matrix, its row, and stacked equations
OPERAND_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; "}
# Tracked deletions, paragraph properties, and the second copy of a drawing for older programs
SKIPPED_TAGS = {"del", "moveFrom", "pPr", "Fallback"}
RUN_ANNOTATIONS = {"strike": "struck out", "dstrike": "struck out", "vanish": "hidden"}
# Word stores a Greek letter of the Symbol font as the Latin letter in its position.
SYMBOL_FONT = dict(zip(b"abcdemsxl\xa3\xb3\xb9", "αβχδεμσξλ≤≥≠", strict=True))
SYMBOL_FONT |= {code: chr(code) for code in b" 0123456789<>=+-()[].,:;/"}


def extract_docx(content: bytes) -> Iterator[str | bytes]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    formatting = WordFormatting(_parse_part(archive, "styles"), _parse_part(archive, "numbering"))
    archive.getinfo("word/document.xml")  # raises KeyError for any other zip file
    yield from _PartExtractor(archive, "document", formatting).extract()
    for match in filter(None, map(SECONDARY_PART.fullmatch, sorted(archive.namelist()))):
        blocks = list(_PartExtractor(archive, match[1], formatting).extract())
        if any(block.strip() for block in blocks):
            yield f"\n[{match[2]}]\n"
            yield from blocks


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
        raise ValueError(f"{name} is larger than {MAX_MEMBER_BYTES} bytes")
    return archive.read(name)


def _parse_part(archive: zipfile.ZipFile, part: str) -> Element:
    """Return the XML of `part` without namespaces, or an empty element if there is none."""
    if f"word/{part}.xml" not in archive.namelist():
        return Element(part)
    root = ElementTree.fromstring(_read_member(archive, f"word/{part}.xml"))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    return root


def _decode_symbol(code: int, font: str) -> str:
    return SYMBOL_FONT.get(code % 256, "[symbol]") if font == "Symbol" else "[symbol]"


class _PartExtractor:
    """Converts one XML part, such as the body or a header, into text and pictures."""

    def __init__(self, archive: zipfile.ZipFile, part: str, formatting: WordFormatting) -> None:
        self._archive, self._part, self._formatting = archive, part, formatting

    def extract(self) -> Iterator[str | bytes]:
        return self._iter_blocks(_parse_part(self._archive, self._part), ())

    def _iter_blocks(
        self, element: Element, ancestors: tuple[Element, ...]
    ) -> Iterator[str | bytes]:
        """Yield the blocks of `element`. `ancestors` begins with its parent."""
        tag = element.tag
        if tag in SKIPPED_TAGS or (tag in OPTIONAL_MATH_TAGS and element.find(".//t") is None):
            return
        before, after = self._get_delimiters(element, ancestors)
        yield before
        match tag:
            case "t":
                font = self._formatting.find_property("rPr/rFonts", ancestors[0])
                if font is not None and font.get("ascii") == "Symbol":
                    yield from (_decode_symbol(ord(item), "Symbol") for item in element.text or "")
                else:
                    yield element.text or ""
            case "sym":
                yield _decode_symbol(int(element.get("char", "0"), 16), element.get("font", ""))
            case "blip" | "imagedata":
                yield self._read_picture(element.get("embed") or element.get("id", ""))
        separator = OPERAND_SEPARATORS.get(tag, "")
        if tag == "d":
            separator = get_value(element, "dPr/sepChr", "|")
        operands = [child for child in element if child.tag in ("e", "mr")]
        for child in element:
            if child in operands[1:]:
                yield separator
            yield from self._iter_blocks(child, (element, *ancestors))
        yield after

    def _get_delimiters(self, element: Element, ancestors: tuple[Element, ...]) -> tuple[str, str]:
        match element.tag:
            case "p":
                is_in_cell = any(ancestor.tag == "tc" for ancestor in ancestors)
                return self._formatting.advance_list(element), " " if is_in_cell else "\n"
            case "r":
                paragraphs = [ancestor for ancestor in ancestors if ancestor.tag == "p"]
                return self._get_run_delimiters(element, *paragraphs[:1])
            case "d":
                return get_value(element, "dPr/begChr", "("), get_value(element, "dPr/endChr", ")")
            case "nary":
                return get_value(element, "naryPr/chr", "\N{INTEGRAL}"), ""
            case "acc" | "bar":  # a combining character follows its base
                accent = get_value(element, "accPr/chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
                if element.tag == "bar":
                    is_above = get_value(element, "barPr/pos") == "top"
                    accent = "\N{COMBINING OVERLINE}" if is_above else "\N{COMBINING LOW LINE}"
                base = "".join(text.text or "" for text in element.iter("t"))
                return ("", accent) if len(base) == 1 else ("(", f"){accent}")
        return DELIMITERS.get(element.tag, ("", ""))

    def _get_run_delimiters(self, *run_and_paragraph: Element) -> tuple[str, str]:
        """Return the notation for the formatting that changes what a run of text means."""
        alignment = self._formatting.find_property("rPr/vertAlign", *run_and_paragraph)
        tag = {"subscript": "sub", "superscript": "sup"}.get(get_value(alignment, "."), "")
        if not any(child.tag in ("t", "sym") for child in run_and_paragraph[0]):
            return "", ""
        before, after = DELIMITERS.get(tag, ("", ""))
        for name, annotation in RUN_ANNOTATIONS.items():
            if self._formatting.is_enabled(f"rPr/{name}", *run_and_paragraph):
                return f"[{annotation}: {before}", f"{after}]"
        return before, after

    def _read_picture(self, relationship_id: str) -> str | bytes:
        with suppress(KeyError):
            relationships = _read_member(self._archive, f"word/_rels/{self._part}.xml.rels")
            for item in ElementTree.fromstring(relationships):
                if item.get("Id") == relationship_id:
                    target = posixpath.normpath(posixpath.join("/word", item.attrib["Target"]))
                    return _read_member(self._archive, target.lstrip("/"))
        return "[a picture that is not stored in the document]"
