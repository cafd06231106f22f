"""Mail, as one message or an mbox: its subject and its body, decoded."""

import codecs
import email
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import parsedate_to_datetime
from typing import IO, Any

from onomast.formats.limits import LARGEST_MESSAGE
from onomast.formats.tables.rows import FieldError
from onomast.records import Document
from onomast.text.markup import readable, without_fillers

FIELDS = ("date", "from", "to", "cc", "subject", "message_id")

_HEADER = re.compile(r"^(from|to|date|subject|message-id|mime-version|received|return-path):", re.I | re.M)
_ONLY_HEADERS = re.compile(r"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)++(?:\r?\n|.*\Z)")
_SEPARATOR = re.compile(rb"From \S* .*\d:\d\d")
_ESCAPED_FROM = re.compile(rb">+From ")


def is_mbox(opening: str) -> bool:
    first, _, rest = opening.partition("\n")
    return bool(_SEPARATOR.match(first.encode()) and _ONLY_HEADERS.match(rest))


def is_message(opening: str) -> bool:
    """A memo has From and Subject lines too, so it takes a header that only mail programs write."""
    headers = _ONLY_HEADERS.match(opening)
    names = {name.lower() for name in _HEADER.findall(headers[0])} if headers else set()
    return len(names) > 1 and bool(names - {"from", "to", "date", "subject"})


def mbox_messages(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each message with its first line. The standard library's mbox reads only files that are on disk."""
    held, number, first, whole = bytearray(), 0, 1, True
    while line := stream.readline(1 << 16):
        number += whole
        if whole and _SEPARATOR.match(line):
            if held.strip():
                yield first, bytes(held)
            held, first = bytearray(), number
        elif len(held) <= LARGEST_MESSAGE:
            held += line[1:] if whole and _ESCAPED_FROM.match(line) else line
        whole = line.endswith(b"\n")
    if held.strip():
        yield first, bytes(held)


def read_message(content: bytes, encoding: str) -> tuple[str, dict[str, Any]]:
    """Its text and its fields. `encoding` is for a body that declares none. Attachments are not read."""
    if len(content) > LARGEST_MESSAGE:
        raise FieldError(
            f"the message is larger than the limit of {LARGEST_MESSAGE:,} bytes. Save its text alone."
        )
    try:
        message = email.message_from_bytes(
            content.removeprefix(codecs.BOM_UTF8).lstrip(), policy=email.policy.default
        )
        fields = {field: _header(message, field) for field in FIELDS}
        bodies = [_decoded(part, encoding) for part in _bodies(message)]
    except FieldError:
        raise
    except Exception as error:  # The parser of headers raises errors of many kinds on malformed ones.
        raise FieldError(f"the message cannot be parsed ({type(error).__name__}). Save it again.") from None
    if not bodies and message.get_content_subtype() in ("encrypted", "pkcs7-mime", "x-pkcs7-mime"):
        raise FieldError("the message is encrypted. Save it decrypted.")
    return "\n\n".join(filter(None, [fields["subject"], *bodies])), fields


def _header(message: EmailMessage, field: str) -> Any:
    name = field.replace("_", "-")
    raw = next((value for key, value in message.raw_items() if key.lower() == name), None)
    if raw is None:
        return None
    # Read as free text, since the parsers of addresses and ids give up on many real ones.
    value = " ".join(str(message.policy.header_fetch_parse("subject", raw)).replace("\x00", "").split())
    if field != "date":
        return value
    try:
        return parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None


def _bodies(part: Any) -> Iterator[EmailMessage]:
    """The text in order. Of alternatives the plain one, unless it is a stub that points to the HTML."""
    if part.get_content_type() == "multipart/alternative" and part.is_multipart():
        choices = [found for each in part.iter_parts() if (found := list(_bodies(each)))]
        plain = [found for found in choices if found[0].get_content_subtype() == "plain"]
        if plain and (len(plain) == len(choices) or not _is_stub(plain[0][0])):
            yield from plain[0]
        elif choices:
            yield from choices[-1]
    elif part.is_multipart():
        for each in part.get_payload():
            if not each.is_attachment():
                yield from _bodies(each)
    elif part.get_content_type() in ("text/plain", "text/html"):
        yield part


def _is_stub(part: EmailMessage) -> bool:
    content = _payload(part).strip()
    return not content or (len(content) < 300 and b"html" in content.lower())


def _payload(part: EmailMessage) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _decoded(part: EmailMessage, encoding: str) -> str:
    charset = part.get_content_charset() or "us-ascii"
    # Mail programs write these two labels over Windows text, and browsers read them so.
    charset = {"us-ascii": encoding, "unknown-8bit": encoding, "iso-8859-1": "cp1252"}.get(charset, charset)
    try:
        text = _payload(part).decode(charset)
    except (LookupError, ValueError):
        raise FieldError(
            f"the body is not in {charset.upper()}. "
            "If the message declares no charset, name one with --encoding."
        ) from None
    if part.get_content_subtype() == "html":
        shown = without_fillers(readable(Document("", text, syntax="html")))
        return "\n\n".join(filter(None, (" ".join(block.split()) for block in shown.split("\n\n"))))
    text = text.replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed" and str(part.get_param("delsp")).lower() == "yes":
        text = text.replace(" \n", "")
    return text.strip("\n")
