"""Documents whose text is extracted: mail, Word and PDF."""

import io
import sys
from email.message import EmailMessage

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st

from onomast.errors import InputError
from ops.bench.samples import docx_of, mail_of, mbox_of, pdf_of
from tests.library.formats.strategies import damaged
from tests.library.formats.test_documents import read, zipped

phrases = st.lists(
    st.sampled_from(["Kel", "Zoë’s", "a=b", "From", "=?", "é" * 30]), min_size=1, max_size=9
).map(" ".join)


@given(
    mails=st.lists(
        st.tuples(phrases, st.lists(phrases, min_size=1, max_size=3).map("\n".join)), min_size=1, max_size=3
    ),
    charset=st.sampled_from(["utf-8", "cp1252"]),
    transfer=st.sampled_from(["quoted-printable", "base64", "8bit"]),
    line_end=st.sampled_from([b"\n", b"\r\n"]),
)
@settings(max_examples=30)
def test_a_mail_gives_its_subject_and_its_body_however_they_are_encoded(
    save, mails, charset, transfer, line_end
):
    packed = mbox_of([mail_of(*mail, charset=charset, transfer=transfer) for mail in mails])
    expected = {f"in:{number}": "\n\n".join(mail) for number, mail in enumerate(mails, 1)}
    assert read(save("in", packed.replace(b"\n", line_end))) == (expected, [])


def test_a_mails_headers_can_be_kept_for_it_and_its_attachments(taken):
    message = EmailMessage()
    message["Subject"], message["From"], message["Date"] = (
        "Kel",
        "Zoë <z@example.org>",
        "3 May 2024 09:30 +0200",
    )
    message.set_content("Ann won.")
    message.add_alternative("<p>Ann <b>won</b>.</p>", subtype="html")
    message.add_attachment("Bo lost.", filename="a.txt")
    document, attached = taken("a.eml", message.as_bytes(), keep=("from", "date")).documents
    assert document.text == "Kel\n\nAnn won."
    assert document.fields == {"from": "Zoë <z@example.org>", "date": "2024-05-03T09:30:00+02:00"}
    assert (attached.id, attached.text, attached.fields) == ("a.eml/a.txt", "Bo lost.\n", document.fields)


def test_a_mail_in_html_alone_gives_its_visible_text(taken):
    mail = "Subject: Kel\nContent-Type: text/html\n\n<style>p {}</style><p>A&amp;<b>B</b> won.<p>Bo lost."
    assert taken("a.eml", mail).texts == {"a.eml": "Kel\n\nA&B won.\n\nBo lost."}


def test_a_memo_with_a_from_line_is_no_mail(taken):
    memo = "From: Ann Quill\nTo: Bo\nSubject: Kel\n\nWe won."
    assert taken("memo.txt", memo).texts == {"memo.txt": memo}


def test_a_word_file_gives_its_paragraphs_and_tables_as_they_are_shown(taken):
    document, out = docx.Document(), io.BytesIO()
    paragraph = document.add_paragraph("Ann Qu")
    paragraph.add_run("ill").bold = True
    paragraph.add_run(" Hidden").font.hidden = True
    for tag, word in (("del", "Bo"), ("ins", "won")):
        paragraph._p.append(
            parse_xml(f"<w:{tag} {nsdecls('w')}><w:r><w:tab/><w:t>{word}</w:t></w:r></w:{tag}>")
        )
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Kel", "Thornby"), strict=True):
        cell.text = text
    document.save(out)
    assert taken("a.docx", out.getvalue()).texts == {"a.docx": "Ann Quill\twon\n\nKel\n\nThornby"}


def test_a_pdf_keeps_its_lines_and_parts_its_paragraphs_and_pages(taken):
    pdf = pdf_of([["Zoë met Ann", "Quill in Thorn-", "by.", "", "Kel won."], ["Bo lost."]])
    corpus = taken("a.pdf", pdf, queries="name,doc_id\nAnn Quill,a.pdf\nThornby,a.pdf\n")
    text = corpus.texts["a.pdf"]
    assert text == "Zoë met Ann\nQuill in Thorn-\nby.\n\nKel won.\n\nBo lost."
    assert [text[query.start : query.end] for query in corpus.items[0].queries] == [
        "Ann\nQuill",
        "Thorn-\nby",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("scan.pdf", pdf_of([[]]), "scan.pdf: the PDF has no text layer, so it may be a scan"),
        ("a.pdf", pdf_of([["Kel"]])[:200], "a.pdf: the PDF is damaged"),
        ("a.docx", zipped({"word/document.xml": "Kel"}), "a.docx: it is damaged or no .docx file"),
        ("a.docx", docx_of([]), "a.docx: it holds no text"),
        ("a.eml", b"Subject: Kel\n\nZo\xeb", "a.eml: the body is not in UTF-8.*--encoding"),
    ],
    ids=range(5),
)
def test_a_file_with_no_text_to_give_is_rejected_by_name(taken, name, content, message):
    with pytest.raises(InputError, match=message):
        taken(name, content)


def test_without_its_extra_a_pdf_is_rejected_and_the_rest_is_read(taken, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    corpus = taken("d.zip", zipped({"a.pdf": pdf_of([["Kel"]]), "b.txt": "Ann"}))
    assert (list(corpus.texts), ["[pdf] extra" in each for each in corpus.reasons]) == (["b.txt"], [True])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pdf", pdf_of([["Ann met", "Bo."]])),
        ("a.docx", docx_of(["Kel"])),
        ("a.mbox", mbox_of([mail_of("Zoë", "Ann met Zoë.")] * 2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@given(data=st.data())
@settings(max_examples=40)
def test_damage_gives_a_message_that_names_the_file(save, name, content, data):
    path = save(name, data.draw(damaged(content)))
    assert all(fault.startswith(str(path)) for fault in read(path)[1])
