"""Files that the tests write from their parts."""

import io
import zipfile

import openpyxl
from reportlab.pdfgen.canvas import Canvas

TRANSITIONAL = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)
STRICT = (
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
)


def xlsx_of(sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def word_of(body, parts, namespaces=TRANSITIONAL):
    """The body and each part, by its kind, are WordprocessingML."""
    main, kinds = namespaces

    def related(targets):
        listed = (f'<Relationship Type="{kinds}/{kind}" Target="{path}"/>' for kind, path in targets.items())
        return f"<Relationships>{''.join(listed)}</Relationships>"

    with zipfile.ZipFile(out := io.BytesIO(), "w") as package:
        package.writestr("_rels/.rels", related({"officeDocument": "word/document.xml"}))
        package.writestr("word/_rels/document.xml.rels", related({kind: f"{kind}.xml" for kind in parts}))
        for kind, content in {"document": body, **parts}.items():
            package.writestr(f"word/{kind}.xml", f'<w:{kind} xmlns:w="{main}">{content}</w:{kind}>')
    return out.getvalue()


def drawn(*pages):
    """A PDF. A page is a function that draws on it, or its strings as (x, y, text) or (x, y, text, size)."""
    canvas = Canvas(out := io.BytesIO())
    for page in pages:
        for x, y, text, size in [] if callable(page) else ((*each, 10)[:4] for each in page):
            canvas.setFont("Helvetica", size)
            canvas.drawString(x, y, text)
        if callable(page):
            page(canvas)
        canvas.showPage()
    canvas.save()
    return out.getvalue()
