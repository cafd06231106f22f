"""Telling the files that Onomast wrote from a user's own, by their content."""

import os
import re
from typing import IO

PARQUET_KEY = "onomast.written"
"""In the metadata of every Parquet file that Onomast writes."""

_HEAD = 8192
_STRING = r'(?:"(?:[^"\\\n]|\\.)*+"|null)'
_FIRST_LINE = re.compile(
    "|".join(
        [
            # Answers, the entity table and unknown entities, as CSV and as JSON Lines. Then exported texts.
            r"query_id,doc_id,start,end,name,title,page_id,url,kb_id,nil_cluster,",
            rf'\{{"query_id":{_STRING},"doc_id":{_STRING},"start":.*,"nil_cluster":',
            r"(?:[^\n,]*,)?link,title,wikidata_id,type,mentions,documents",
            rf'\{{(?:{_STRING}:[^\n]{{1,200}}?,)?"link":{_STRING},"title":{_STRING},"wikidata_id":.*"mentions":\d',
            r"id,name,aliases,description,type,same_as(?:,\w+)?\r\n",
            rf'\{{"id":{_STRING},"name":{_STRING},"aliases":\[.*,"same_as":',
            r'\{"job":"[0-9a-f]{16}","doc_id":',
            r"job,doc_id,(?:field,)?text\r\n[0-9a-f]{16},",
        ]
    )
)
_TAC_LINE = re.compile(r"[^\t]+\t\S+(?P<confidence>(?:\t(?:PER|ORG|GPE))?\t[01]\.\d{4})?")
# Two columns alone could be any list, unless they hold ids or titles of the kinds that we write.
_TAC_SIGN = re.compile(r"\t(?:NIL\d{4,}|E\d{7}|[A-Z]\S*_\S+)$|:\d+-\d+\t", re.M)


def is_output(stream: IO[bytes], head: bytes) -> bool:
    """Whether it holds answers, entities or exported texts. `head` is its opening, and it stays unread."""
    if head.startswith(b"PAR1"):
        return stream.seekable() and PARQUET_KEY.encode() in _tail(stream)
    text = head[:_HEAD].decode(errors="ignore")
    if _FIRST_LINE.match(text):
        return True
    whole_lines = text.rpartition("\n")[0]
    if "\t" not in whole_lines.partition("\n")[0]:
        return False
    matches = [_TAC_LINE.fullmatch(line) for line in whole_lines.split("\n")]
    return all(matches) and (
        all(match and match["confidence"] for match in matches)
        or (not re.search(r"(?im)\t(?:text|body|contents?)$", whole_lines) and bool(_TAC_SIGN.search(text)))
    )


def _tail(stream: IO[bytes]) -> bytes:
    at = stream.tell()
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - (1 << 16)))
    tail = stream.read()
    stream.seek(at)
    return tail
