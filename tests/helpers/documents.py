"""Small documents and archives, as students submit them."""

import io
import zipfile

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

WORD_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)


def build_zip(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def build_image(image_format):
    content = io.BytesIO()
    Image.new("RGB", (64, 48), "teal").save(content, image_format)
    return content.getvalue()


def build_pdf(page_count):
    """Return a PDF as Matplotlib writes it."""
    content = io.BytesIO()
    with PdfPages(content) as pdf:
        for _ in range(page_count):
            pdf.savefig(Figure())
    return content.getvalue()


def build_word_parts(**xml_by_part):
    """Return a Word document with the given content in each part, such as `document`."""
    return build_zip(
        {
            f"word/{part}.xml": f"<w:{part} {WORD_NAMESPACES}>{xml}</w:{part}>"
            for part, xml in xml_by_part.items()
        }
    )


def build_docx(text):
    """Return a document with `text`, a tracked deletion, an equation and a picture."""
    body = (
        f"<w:p><w:r><w:t>{text}</w:t></w:r><w:del><w:r><w:t>deleted</w:t></w:r></w:del></w:p>"
        "<w:p><m:oMath><m:sSub><m:e><m:r><m:t>μ</m:t></m:r></m:e>"
        "<m:sub><m:r><m:t>1</m:t></m:r></m:sub></m:sSub></m:oMath></w:p>"
        '<w:p><w:r><w:drawing><a:blip r:embed="rId5"/></w:drawing></w:r></w:p>'
    )
    document = f"<w:document {WORD_NAMESPACES}><w:body>{body}</w:body></w:document>"
    relationship = '<Relationship Id="rId5" Target="media/image1.png"/>'
    return build_zip(
        {
            "word/document.xml": document,
            "word/_rels/document.xml.rels": f"<Relationships>{relationship}</Relationships>",
            "word/media/image1.png": build_image("png"),
        }
    )
