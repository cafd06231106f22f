"""Mail, as one message or an mbox: its subject, its body and its attachments, decoded."""

import base64
import codecs
import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import parsedate_to_datetime
from typing import IO, Any, NamedTuple

from onomast.formats.charsets import declared_encoding, decoded
from onomast.formats.faults import printable
from onomast.formats.limits import LARGEST_MESSAGE
from onomast.formats.tables.rows import FieldError
from onomast.records import Document
from onomast.text.markup import readable, without_fillers

FIELDS = ("date", "from", "to", "cc", "subject", "message_id")

_POLICY = email.policy.default.clone(refold_source="none")
_HEADER = re.compile(r"^(from|to|date|subject|message-id|mime-version|received|return-path):", re.I | re.M)
_ONLY_HEADERS = re.compile(r"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)++(?:\r?\n|.*\Z)")
_USUAL_SEPARATOR = re.compile(r"From (?:-?\s*$|\S* .*\d:\d\d.* \d{4})")
_ESCAPED_FROM = re.compile(rb">+From ")
_BOUNDARY = re.compile(rb"^--([!#-~][ !#-~]{0,200}?)[ \t\r]*+\nContent-", re.I | re.M)
_LABEL = re.compile(r"(?<==\?)[\w-]+(?=\?[BbQq]\?)")
"""That of an encoded word in a header."""
_WORD = re.compile(r"[^\W_]+")
_OPENING = 1 << 16


class Mail(NamedTuple):
    text: str
    fields: dict[str, Any]
    attachments: dict[str, bytes]
    """By file name. Those that are text are in UTF-8. A forwarded mail is one too."""


def _header_names(opening: str) -> set[str]:
    headers = _ONLY_HEADERS.match(opening)
    return {name.lower() for name in _HEADER.findall(headers[0])} if headers else set()


def is_mbox(opening: str) -> bool:
    """A body's line may start with "From " too, but no mail's headers follow that."""
    first, _, rest = opening.partition("\n")
    if not first.startswith("From "):
        return False
    return bool(_ONLY_HEADERS.match(rest)) if _USUAL_SEPARATOR.match(first[:200]) else is_message(rest)


def is_message(opening: str) -> bool:
    """A memo has From and Subject lines too, so it takes a header that only mail programs write."""
    names = _header_names(opening)
    return len(names) > 1 and bool(names - {"from", "to", "date", "subject"})


def mbox_messages(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each message with its first line. The standard library's mbox reads only files that are on disk."""
    held, first = bytearray(), 1
    for line, piece in _from_lines(stream):
        if is_mbox(piece[:_OPENING].decode("utf-8-sig", "replace")):
            if held.strip():
                yield first, bytes(held)
            held, first = piece.partition(b"\n")[2], line
        elif len(held) <= LARGEST_MESSAGE:
            held += piece
    if held.strip():
        yield first, bytes(held)


def _from_lines(stream: IO[bytes]) -> Iterator[tuple[int, bytearray]]:
    """The file, cut before each line that starts with "From "."""
    held, number, first, whole = bytearray(), 0, 1, True
    while line := stream.readline(_OPENING):
        number += whole
        if whole and line.startswith(b"From "):
            yield first, held
            held, first = bytearray(), number
        if len(held) <= LARGEST_MESSAGE + _OPENING:
            held += line[1:] if whole and _ESCAPED_FROM.match(line) else line
        whole = line.endswith(b"\n")
    yield first, held


def read_message(content: bytes, encoding: str) -> Mail:
    """`encoding` is for a part that declares none."""
    if len(content) > LARGEST_MESSAGE:
        reason = f"the message is larger than the limit of {LARGEST_MESSAGE:,} bytes. Save its text alone."
        raise FieldError(reason, "too-large")
    attachments: dict[str, bytes] = {}
    try:
        message = _parsed(content.removeprefix(codecs.BOM_UTF8).lstrip())
        if message.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
            raise FieldError("the message is encrypted. Save it decrypted.", "password")
        fields = {field: _header(message, field, encoding) for field in FIELDS}
        body = _body(message, encoding, attachments)
    except FieldError:
        raise
    except Exception as error:  # The parser of headers raises errors of many kinds on malformed ones.
        reason = f"the message cannot be parsed ({type(error).__name__}). Save it again."
        raise FieldError(reason, "damaged") from None
    return Mail("\n\n".join(filter(None, [fields["subject"], body])), fields, attachments)


def _parsed(content: bytes) -> EmailMessage:
    return email.message_from_bytes(content, EmailMessage, policy=_POLICY)


def _header(message: EmailMessage, field: str, encoding: str) -> Any:
    name = field.replace("_", "-")
    raw = next((value for key, value in message.raw_items() if key.lower() == name), None)
    if raw is None:
        return None
    raw = decoded(raw.encode(errors="surrogateescape"), encoding, message.get_content_charset()) or raw
    raw = _LABEL.sub(lambda label: declared_encoding(b"", label[0]) or label[0], raw)
    # Read as free text, since the parsers of addresses and ids give up on many real ones.
    value = " ".join(str(message.policy.header_fetch_parse("subject", raw)).replace("\x00", "").split())
    if field != "date":
        return value
    try:
        return parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None


def _body(part: Any, encoding: str, attachments: dict[str, bytes]) -> str:
    """The text that a part shows. What it holds besides is added to `attachments`."""
    kind = part.get_content_type()
    if kind.startswith("multipart/") and not part.is_multipart():
        return _body(_with_its_own_boundary(part), encoding, attachments)
    if kind.startswith("multipart/"):
        bodies = [body for each in part.get_payload() if (body := _body(each, encoding, attachments))]
        return "\n\n".join(_without_repeats(bodies) if kind == "multipart/alternative" else bodies)
    if kind in ("text/plain", "text/html") and not part.is_attachment():
        return _shown(part, kind, encoding)
    if not kind.endswith("-signature"):
        name = _file_name(part, kind, len(attachments) + 1)
        attachments[f"{len(attachments) + 1}-{name}" if name in attachments else name] = _file(part, encoding)
    return ""


def _with_its_own_boundary(part: EmailMessage) -> EmailMessage:
    """A multipart whose boundary stands nowhere in it. With none at all, it is plain text."""
    content = _payload(part)
    boundary = _BOUNDARY.search(content)
    if boundary and boundary[1].decode() != part.get_boundary():
        kind = b'%s; boundary="%s"' % (part.get_content_type().encode(), boundary[1])
    else:
        kind = b"text/plain; charset=" + part.get_content_charset("us-ascii").encode()
    return _parsed(b"Content-Type: %s\n\n%s" % (kind, content))


def _without_repeats(alternatives: list[str]) -> Iterator[str]:
    """The first, and each paragraph of the others with a word that it lacks. Any of them may be a stub."""
    seen: set[str] = set()
    for text in alternatives:
        new = [each for each in text.split("\n\n") if not seen.issuperset(_WORD.findall(each.lower()))]
        yield from new if seen else [text]
        seen.update(_WORD.findall(text.lower()))


def _payload(part: EmailMessage) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _text(part: EmailMessage, encoding: str) -> str | None:
    return decoded(_payload(part), encoding, part.get_content_charset())


def _shown(part: EmailMessage, kind: str, encoding: str) -> str:
    if (text := _text(part, encoding)) is None:
        charset = part.get_content_charset(encoding).upper()
        raise FieldError(f"the body is not in {charset}. Name its encoding with --encoding.", "encoding")
    if kind == "text/html":
        shown = without_fillers(readable(Document("", text, syntax="html")))
        return "\n\n".join(filter(None, (" ".join(block.split()) for block in shown.split("\n\n"))))
    text = text.replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed" and str(part.get_param("delsp")).lower() == "yes":
        text = text.replace(" \n", "")
    return text.strip("\n")


def _file_name(part: EmailMessage, kind: str, number: int) -> str:
    """With the extension that tells its format."""
    given = "".join(filter(str.isprintable, printable(part.get_filename() or "").replace("/", "_")))
    name = given.strip()[-100:] or str(number)
    if kind == "message/rfc822":
        return name if name.lower().endswith(".eml") else f"{name}.eml"
    return name if "." in name else name + (mimetypes.guess_extension(kind) or "")


def _file(part: Any, encoding: str) -> bytes:
    if part.is_multipart():
        content = b"".join(each.as_bytes() for each in part.get_payload())
        return base64.b64decode(content) if part.get("content-transfer-encoding") == "base64" else content
    text = _text(part, encoding) if part.get_content_maintype() == "text" else None
    return _payload(part) if text is None else text.encode(errors="replace")
