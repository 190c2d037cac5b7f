"""The text that the review page extracts from a Word document keeps its meaning."""

import pytest

from grading.review.word_documents import extract_docx
from tests.helpers.documents import build_word_parts

X = "<m:e><m:r><m:t>x</m:t></m:r></m:e>"


def extract_text(**xml_by_part):
    return "".join(extract_docx(build_word_parts(**xml_by_part)))


def build_paragraph(text, run_properties="", paragraph_properties=""):
    run = f"<w:r><w:rPr>{run_properties}</w:rPr><w:t>{text}</w:t></w:r>"
    return f"<w:p><w:pPr>{paragraph_properties}</w:pPr>{run}</w:p>"


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ("<w:strike/>", "[struck out: m]"),
        ('<w:strike w:val="0"/>', "m"),
        ('<w:rStyle w:val="Derived"/>', "[struck out: m]"),
        ("<w:vanish/>", "[hidden: m]"),
        ('<w:vertAlign w:val="superscript"/>', "^(m)"),
        ('<w:rFonts w:ascii="Symbol"/>', "μ"),
    ],
)
def test_formatting_that_changes_the_meaning_is_written_out(properties, expected):
    styles = (
        '<w:style w:styleId="Base"><w:rPr><w:dstrike/></w:rPr></w:style>'
        '<w:style w:styleId="Derived"><w:basedOn w:val="Base"/></w:style>'
    )
    assert extract_text(document=build_paragraph("m", properties), styles=styles) == f"{expected}\n"


@pytest.mark.parametrize(
    ("equation", "expected"),
    [
        (f'<m:acc><m:accPr><m:chr m:val="\u0305"/></m:accPr>{X}</m:acc>', "x\u0305"),
        (f"<m:acc>{X}</m:acc>", "x\u0302"),
        (f'<m:d><m:dPr><m:begChr m:val="|"/><m:endChr m:val="|"/></m:dPr>{X}</m:d>', "|x|"),
        (f'<m:nary><m:naryPr><m:chr m:val="∑"/></m:naryPr><m:sub/><m:sup/>{X}</m:nary>', "∑x"),
        (f"<m:m><m:mr>{X}{X}</m:mr><m:mr>{X}{X}</m:mr></m:m>", "x, x; x, x"),
    ],
)
def test_equations_are_written_in_linear_notation(equation, expected):
    assert extract_text(document=equation) == expected


def test_list_items_have_their_numbers():
    levels = "".join(
        f'<w:lvl w:ilvl="{index}"><w:start w:val="{start}"/><w:numFmt w:val="{number_format}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for index, start, number_format, label in [
            (0, 2, "decimal", "%1."),
            (1, 1, "lowerLetter", "%1(%2)"),
        ]
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    document = "".join(
        build_paragraph("", "", f'<w:numPr><w:ilvl w:val="{index}"/><w:numId w:val="1"/></w:numPr>')
        for index in (0, 1, 1, 0, 1)
    )
    labels = extract_text(document=document, numbering=numbering).split()
    assert labels == ["2.", "2(a)", "2(b)", "3.", "3(a)"]


def test_header_is_shown_unless_it_is_empty():
    parts = {"header1": build_paragraph("With Zed"), "footer1": build_paragraph("")}
    assert extract_text(document="", **parts) == "\n[header]\nWith Zed\n"
