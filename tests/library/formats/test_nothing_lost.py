"""Wherever prose can stand in a file, it is read, or else counted as left out."""

import json
import re
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import stringWidth

from onomast.errors import InputError
from onomast.formats.documents.omissions import omissions
from onomast.text.markup import readable, without_fillers
from ops.bench.samples import docx_of, mail_of, pdf_of
from tests.library.formats.samples import STRICT, TRANSITIONAL, drawn, word_of, xlsx_of

NAMES = [
    f"{first} {last}" for first in ("Ann", "Zoë", "Piet") for last in ("Quill", "O’Dell", "Okker", "Frost")
]
STORY = (
    "The council met on Monday to discuss the budget for the coming year, and {} spoke about it at length."
)
FILLING = STORY.format("the clerk")
few = settings(max_examples=30)


def placed(places):
    """A few of the places, in any order, each with a name of its own."""
    chosen = st.lists(st.sampled_from(list(places)), min_size=1, max_size=6)
    return st.builds(lambda some, names: list(zip(some, names, strict=False)), chosen, st.permutations(NAMES))


def written(pairs, between=""):
    return between.join(place.replace("{}", name) for place, name in pairs)


def blocks(corpus):
    """What the linker is given, cut where no name can run on."""
    shown = "\n\n".join(without_fillers(readable(document)) for document in corpus.documents)
    return [" ".join(block.split()) for block in re.split("\n\n|\u2029", shown)]


def missing(corpus, pairs):
    assert corpus.reasons == []
    shown = "|".join(blocks(corpus))
    return [(place, name) for place, name in pairs if not re.search(rf"(?<!\w){name}(?!\w)", shown)]


def left_out(corpus):
    return {each.kind: each.number for each in corpus.reading.left_out}


SECTIONS = [
    *(
        f'<section id="{id}"><h2>Part</h2><p>{STORY}</p></section>'
        for id in ("shareholders", "credit-risk", "related-party-transactions", "cookies", "informed-consent")
    ),
    f'<div class="recommendations"><p>{STORY}</p></div>',
    "<div><h2>Other business</h2><p>It was {} who left.</p></div>",
    '<section class="shareholders"><ul><li>{}</ul></section>',
    f'<section id="public-comments"><p>{STORY}</p></section>',
    f"<article><h2>Later</h2><p>{STORY}</p></article>",
    "<h2>A word from {}</h2>",
    '<ul><li><a href="/a">{}</a></li><li><a href="/b">The report that the clerk wrote in the spring</a></ul>',
    "<table><tr><td>{}<td>12</table>",
    "<figure><figcaption>{} at the bridge.</figcaption></figure>",
    "<blockquote><p>Said&nbsp{}; and&nbspBo; too</p></blockquote>",
    "<details><summary>More</summary><p>Then {} left.</p></details>",
    f'<div role="tabpanel" style="display: none"><p>{STORY}</p></div>',
    f'<div hidden id="S:1"><p>{STORY}</p></div>',
]


@given(placed(SECTIONS), st.sampled_from(["main", "article"]), st.integers(1, 20), st.booleans())
@settings(max_examples=100)
def test_a_page_loses_only_its_furniture_and_says_so(taken, pairs, holder, paragraphs, story_first):
    parts = [f"<div>{f'<p>{FILLING}</p>' * paragraphs}</div>", written(pairs)][:: 1 if story_first else -1]
    page = (
        f'<html><nav><a href="/">Daily Kel</a></nav><{holder}><h1>Minutes</h1>{"".join(parts)}'
        f'<div id="comments"><p>{STORY.format("Priya Nair")}</p></div></{holder}><footer>Kel Media</footer>'
    )
    corpus = taken("a.html", page)
    assert missing(corpus, pairs) == []
    assert not re.search("nbsp|Daily Kel|Priya Nair|Kel Media", str(blocks(corpus)))
    assert list(omissions(corpus.reading)) == [
        "1 web page's menus, teasers, comments and footers. --whole-page links those too"
    ]


@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ('<meta charset="windows-1252">', "cp1252"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-1">', "cp1252"),
        ('<meta charset="iso-8859-1">', "utf-8"),
        ('<meta charset="windows-1252">', "utf-16"),
    ],
)
def test_a_page_is_read_in_the_encoding_that_it_declares(taken, head, encoding):
    page = f"<html>{head}<p>Zoë O’Dell"
    assert taken("a.html", page.encode(encoding)).texts == {"a.html": page}


MARKDOWN = [
    "---\n{} spoke.\n\n---", "+++\nabout: {}\n+++", "# {}", "- [ ] {}", "> {}", "| {} |\n|-|",
    "Ask <{}> now.", "[{}](https://example.org)", "<div>\n{}\n</div>", "Kel[^1]\n\n[^1]: {}",
]  # fmt: skip
FRONT_MATTER = [
    "---\nlayout: post\ntitle: {}\n---",
    '+++\ntitle = "{}"\n+++',
    "---\nsummary: >\n  by {}\n---",
    "---\n{}\n---",
]


@given(placed(MARKDOWN), st.sampled_from(FRONT_MATTER), st.sampled_from(["\n", "\r\n"]))
def test_markdown_loses_nothing(taken, pairs, front, line_end):
    pairs = [(front, "Lena Varley"), *pairs]
    corpus = taken("a.md", written(pairs, "\n\n").replace("\n", line_end))
    assert missing(corpus, pairs) == []
    assert "layout" not in str(blocks(corpus))


FIELD = [
    "Write to <{}> now.", "If x<y then {} won.", "Use the <title> tag, said {}.", "<b>{}</b> won.", "<p>{}",
    "A <script> tag, said {}.", '<a href="/x?a>b">{}</a>', "Mail <ann@example.org> or {}.",
    "An arrow <!-- for {}.", "A<b and {} is > 2.",
]  # fmt: skip


@given(placed(FIELD))
def test_a_field_with_some_html_loses_nothing_and_shows_no_tag(taken, pairs):
    corpus = taken("d.jsonl", json.dumps({"text": written(pairs, "<br>") + "<br>"}))
    assert missing(corpus, pairs) == []
    assert not re.search("href|<br|</|<p", str(blocks(corpus)))


NESTINGS = {
    "articles": lambda text: [{"text": text}],
    "data": lambda text: {"docs": [{"id": text, "body": text}]},
    "extended": lambda text: {"full_text": text},
    "notes": lambda text: [text],
    "lead": lambda text: text,
}


@given(placed(NESTINGS), st.sampled_from(["OK", FILLING]), st.sampled_from([0, 1, 2100]))
@few
def test_prose_anywhere_in_json_is_read_or_named_with_the_option_that_reads_it(taken, pairs, text, before):
    pairs = list(dict(pairs).items())
    record = {"text": text} | {key: NESTINGS[key](STORY.format(name)) for key, name in pairs}
    content = '{"text": "Kel"}\n' * before + json.dumps(record)
    corpus = taken("d.jsonl", content)
    lost, unread = missing(corpus, pairs), corpus.reading.unread_fields
    assert {key for key, _ in lost} == {field.partition(".")[0] for field in unread}
    assert missing(taken("d.jsonl", content, text_fields=("text", *unread)), lost) == []


def test_an_envelope_with_a_word_for_its_text_gives_its_records(taken):
    corpus = taken("d.json", json.dumps({"text": "OK", "articles": [{"id": 7, "text": FILLING}]}))
    assert corpus.texts == {"7": FILLING, "d.json:2": "OK"}


def _alternatives(plain, html):
    def add(message, name):
        message.attach(part := EmailMessage())
        part.set_content(plain.format(name))
        part.add_alternative(html.format(name), subtype="html")

    return add


def _attached(file_name, write):
    return lambda message, name: message.add_attachment(
        write(name), "application", "octet-stream", filename=file_name
    )


def _forwarded(message, name):
    inner = EmailMessage()
    inner["Subject"] = "Inner"
    inner.set_content("See the file.")
    inner.add_attachment(name, filename="notes.txt", charset="cp1252")
    message.add_attachment(inner)


MAIL = {
    "line": lambda message, name: message.add_attachment(
        f"Hello.\n\nFrom 9:30 to 10:30\nWho: {name}", disposition="inline", cte="8bit"
    ),
    "plain stub": _alternatives("View this in your browser.", "<p>{} won."),
    "html stub": _alternatives("{} won.", "<p>Your program shows no HTML."),
    "forwarded": _forwarded,
    "word": _attached("a.docx", lambda name: word_of(f"<w:p><w:r><w:t>{name}</w:t></w:r></w:p>", {})),
    "pdf": _attached("a.pdf", lambda name: pdf_of([[name]])),
    "table": _attached("a.xlsx", lambda name: xlsx_of({"S": [["id", "text"], [1, name]]})),
    "unread slides": _attached("a.pptx", str.encode),
    "unread table": _attached("b.csv", lambda name: f"who,when\n{name},May\n".encode()),
}


@given(
    placed(MAIL),
    st.sampled_from([b"From \n", b"From - Fri May  3 09:30:00 2024\n", b"From ann@example.org\n"]),
)
@few
def test_mail_loses_only_the_attachments_that_it_counts(taken, pairs, separator):
    messages = []
    for some in (pairs[::2], pairs[1::2]):
        message = EmailMessage()
        message["Subject"] = "News"
        message.set_content("Hello.")
        message.make_mixed()
        for place, name in some:
            MAIL[place](message, name)
        messages.append(separator + message.as_bytes() + b"\n")
    corpus = taken("inbox", b"".join(messages))
    unread = [pair for pair in pairs if pair[0].startswith("unread")]
    assert (missing(corpus, pairs), left_out(corpus).get("attachments", 0)) == (unread, len(unread))
    assert [id for id in corpus.texts if "/" not in id] == ["inbox:1", "inbox:2"]


@pytest.mark.parametrize(
    ("headers", "body", "text"),
    [
        ("text/plain; charset=us-ascii", "O’Dell".encode("cp1252"), "O’Dell"),
        ("text/plain; charset=us-ascii", "O’Dell".encode(), "O’Dell"),
        ("text/plain; charset=gb2312", "朱镕基".encode("gbk"), "朱镕基"),
        ("text/plain; charset=iso-2022-jp", "東京".encode("iso-2022-jp"), "東京"),
        ("multipart/mixed; boundary=x", b"--y\nContent-Transfer-Encoding: base64\n\nS2Vs\n--y--\n", "Kel"),
        ("multipart/mixed; boundary=x", b"Kel", "Kel"),
    ],
)
def test_a_mail_with_a_loose_label_or_a_wrong_boundary_is_read(taken, headers, body, text):
    assert taken("a.eml", f"Content-Type: {headers}\n\n".encode() + body).texts == {"a.eml": text}


def test_a_subject_is_decoded_as_a_body_is(taken):
    mail = b"Subject: =?gb2312?B?1uzpRrv5?= Zo\xeb\nContent-Type: text/plain; charset=us-ascii\n\n"
    assert taken("a.eml", mail).texts == {"a.eml": "朱镕基 Zoë"}


def test_mail_that_is_forwarded_too_deeply_is_counted(taken):
    corpus = taken("a.eml", b"Subject: Fw\nContent-Type: message/rfc822\n\n" * 30 + mail_of("Kel", "Ann"))
    assert (len(corpus.texts), left_out(corpus)) == (11, {"attachments": 1})


_RUN = "<w:r><w:t>{}</w:t></w:r>"
_RAISED = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>12</w:t></w:r>'
WORD = {
    "document": [
        f"<w:p>{_RUN}{_RAISED}</w:p>",
        f"<w:tbl><w:tr><w:tc><w:p>{_RUN}</w:p></w:tc></w:tr></w:tbl>",
        f"<w:p><w:r><w:txbxContent><w:p>{_RUN}</w:p></w:txbxContent></w:r></w:p>",
        f"<w:sdt><w:sdtContent><w:p><w:hyperlink>{_RUN}</w:hyperlink></w:p></w:sdtContent></w:sdt>",
    ],
    **{
        kind: [f"<w:p>{_RUN}</w:p>"]
        for kind in ("header", "footer", "footnotes", "endnotes", "comments", "diagramData")
    },
}


@given(
    placed((kind, xml) for kind, some in WORD.items() for xml in some),
    st.sampled_from([TRANSITIONAL, STRICT]),
)
def test_a_word_file_loses_nothing(taken, pairs, namespaces):
    parts = {kind: written((xml, name) for (its, xml), name in pairs if its == kind) for kind in WORD}
    assert missing(taken("a.docx", word_of(parts.pop("document"), parts, namespaces)), pairs) == []


def test_what_a_word_file_embeds_is_counted(taken):
    assert left_out(taken("a.docx", word_of(_RUN, {"oleObject": ""}))) == {"attachments": 1}
    assert left_out(taken("a.docx", docx_of(["Kel"]))) == {}


_LINE = "and then the members heard a long speech by"


def _scan(stamp):
    def draw(canvas):
        canvas.drawImage(ImageReader(Image.new("L", (2, 2))), 0, 0, 595, 842)
        canvas.drawString(500, 20, stamp)

    return draw


PDF = {
    "columns": lambda first, last: [
        [
            (50, 700, f"{_LINE} {first}"), (320, 700, f"{_LINE} Lena"),
            (50, 688, f"{last}, who spoke of the bridge."), (320, 688, "Varley, who spoke of the ferry."),
        ]
    ],
    "columns out of step": lambda first, last: [
        [
            (50, 700, f"{_LINE} {first}"), (320, 694, f"{_LINE} Lena"),
            (50, 688, f"{last}, who spoke of the bridge."), (320, 682, "Varley, who spoke of the ferry."),
        ]
    ],
    "page break": lambda first, last: [
        [(50, 130, f"{_LINE} {first}"), (50, 110, "1 A note in small type.", 7)],
        [(50, 730, f"{last}, who left.")],
    ],
    "note": lambda first, last: [
        [(50, 700, f"{first} {last}"), (50 + stringWidth(f"{first} {last}", "Helvetica", 10), 704, "17", 6)]
    ],
    "form": lambda *name: [lambda canvas: canvas.acroForm.textfield(value=" ".join(name), x=50, y=500)],
    "comment": lambda *name: [lambda canvas: canvas.textAnnotation(" ".join(name), (50, 50, 90, 90))],
    "scan": lambda *_: [_scan("")],
    "stamped scan": lambda *_: [_scan("KEL-0042")],
}  # fmt: skip


@given(placed(PDF))
@few
def test_a_pdf_loses_only_the_scans_that_it_counts(taken, pairs):
    pairs = [(place, name.replace("’", "").replace("ë", "e")) for place, name in pairs]
    pages = [[(50, 600, "The cover.")]] * 2 + [
        page for place, name in pairs for page in PDF[place](*name.split())
    ]
    framed = [
        page if callable(page) else [(50, 800, f"Kel Media, page {n}"), *page, (290, 40, str(n))]
        for n, page in enumerate(pages, 1)
    ]
    corpus = taken("a.pdf", drawn(*framed))
    scans = [pair for pair in pairs if "scan" in pair[0]]
    assert (missing(corpus, pairs), left_out(corpus).get("scans", 0)) == (scans, len(scans))
    assert corpus.texts["a.pdf"].count("Kel Media") == 1


def test_the_cells_of_a_table_in_a_pdf_do_not_run_together(taken):
    rows = [(50, 700, "Ann Quill"), (200, 700, "Kel"), (50, 688, "Iran"), (200, 688, "Thornby")]
    assert blocks(taken("a.pdf", drawn(rows))) == ["Ann Quill", "Kel", "Iran", "Thornby"]
    assert blocks(taken("a.pdf", drawn([*rows, (200, 676, "Rovers")])))[-1] == "Thornby Rovers"


CUES = [
    "{} won.",
    "<i>{}</i>",
    "<v {}>We won.",
    "{\\an8}{}",
    '<font color="Red">{}</font>',
    "<c.Loud>{}</c>",
    "- No.\n- {}?",
]


@given(placed(CUES), st.booleans(), st.sampled_from(["\n", "\r\n"]))
def test_subtitles_give_their_words_and_nothing_else(taken, pairs, is_vtt, line_end):
    opening = "WEBVTT\nKind: Markup\n\nNOTE Markup\n\nSTYLE\n::cue(Markup) {}\n\n" if is_vtt else ""
    times = "Markup\n00:01.000 --> 00:02.000 align:Markup" if is_vtt else "1\n00:00:01,000 --> 00:00:02,000"
    cues = [*(written([pair]) for pair in pairs), "We met Lena", "Varley there."]
    corpus = taken("a", (opening + "".join(f"{times}\n{cue}\n\n" for cue in cues)).replace("\n", line_end))
    assert missing(corpus, [*pairs, ("two cues", "Lena Varley")]) == []
    assert not re.search(r"WEBVTT|Markup|Red|Loud|[\d<{]", " ".join(blocks(corpus)))


def test_a_rolling_caption_is_read_once(taken):
    cues = ["Ann<00:00:00.500><c> Quill</c>", "Ann Quill", "Ann Quill\nwon<00:00:03.000><c> it</c>"]
    content = "WEBVTT\n\n" + "".join(f"00:00.000 --> 00:02.000\n{cue}\n\n" for cue in cues)
    assert " ".join(blocks(taken("a.vtt", content))).strip() == "Ann Quill won it"


def test_a_note_beside_a_workbooks_table_spoils_no_row(taken):
    corpus = taken("a.xlsx", xlsx_of({"S": [["id", "text"], [1, "Kel", None, FILLING]]}))
    assert (corpus.texts, corpus.reading.unread_fields) == ({"1": "Kel"}, ("column 4",))


def test_a_formula_with_no_saved_value_is_refused_if_its_column_is_read(taken):
    book = xlsx_of({"S": [[None, "id", "text", "size"], [None, 1, "Kel", "=LEN(C2)"]]})
    assert taken("a.xlsx", book).texts == {"1": "Kel"}
    with pytest.raises(InputError, match="cell D2 holds a formula with no saved value"):
        taken("a.xlsx", book, keep=("size",))
    with pytest.raises(InputError, match="cell A3 holds"):
        taken("a.xlsx", xlsx_of({"S": [["text"], ["Kel"], ["=A2"], ["=A3"]]}))


def test_a_formula_on_another_sheet_or_above_the_header_spoils_no_workbook(taken):
    totals, table = [["Rows"], ["=COUNTA(S!A:A)"]], [[], ["=TODAY()"], [], ["text", "id"], ["Kel", 1]]
    assert taken("a.xlsx", xlsx_of({"Totals": totals, "S": table})).texts == {"1": "Kel"}
    with pytest.raises(InputError, match="sheet R&D: cell A6 holds"):
        taken("a.xlsx", xlsx_of({"Totals": totals, "R&D": [*table, ["=A5", 2]]}))


def test_a_kept_value_that_is_nested_too_deeply_costs_only_its_record(taken):
    deep = '{"id": "a", "text": "Kel", "day": ' + "[" * 600 + "]" * 600 + "}"
    corpus = taken("a.jsonl", deep + '\n{"id": "b", "text": "Ann"}\n', keep=("day",))
    assert corpus.texts == {"b": "Ann"}
    assert 'line 1: document "a" has a value that is nested too deeply' in corpus.reasons[0]
