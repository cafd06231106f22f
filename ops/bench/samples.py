"""Files of each format that Onomast reads, made from given texts."""

import io
from collections.abc import Sequence
from email.message import EmailMessage

import docx


def pdf_of(pages: Sequence[Sequence[str]]) -> bytes:
    """Each page is its lines, set in Helvetica. An empty line leaves a gap."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for lines in pages:
        shown = " ".join(f"<{line.encode('cp1252', 'replace').hex()}> Tj T*" for line in lines)
        content = f"BT /F1 10 Tf 12 TL 50 800 Td {shown} ET"
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F1 3 0 R >> >> "
            f"/Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    out, offsets = io.StringIO(), []
    out.write("%PDF-1.4\n")
    for number, body in enumerate(objects, 1):
        offsets.append(out.tell())
        out.write(f"{number} 0 obj\n{body}\nendobj\n")
    index, size = out.tell(), len(objects) + 1
    out.write(f"xref\n0 {size}\n0000000000 65535 f \n")
    out.writelines(f"{offset:010} 00000 n \n" for offset in offsets)
    out.write(f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{index}\n%%EOF\n")
    return out.getvalue().encode()


def docx_of(paragraphs: Sequence[str]) -> bytes:
    document, out = docx.Document(), io.BytesIO()
    last = document.add_paragraph()
    for paragraph in paragraphs:
        last.insert_paragraph_before(paragraph)
    document.save(out)
    return out.getvalue()


def mail_of(subject: str, body: str, *, charset: str = "utf-8", transfer: str = "quoted-printable") -> bytes:
    message = EmailMessage()
    message["From"] = "Ann Quill <ann@example.org>"
    message["Date"] = "Fri, 03 May 2024 09:30:00 +0200"
    message["Subject"] = subject
    message.set_content(body, charset=charset, cte=transfer)
    return message.as_bytes()


def mbox_of(messages: Sequence[bytes]) -> bytes:
    separator = b"From ann@example.org Fri May  3 09:30:00 2024\n"
    return b"".join(separator + message.replace(b"\nFrom ", b"\n>From ") + b"\n" for message in messages)
