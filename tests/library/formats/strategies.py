"""What the readers' property tests draw from."""

from hypothesis import strategies as st

_AWKWARD = st.sampled_from([*"ab Z.,;|\"'&<>=+-@#\\/éß’\u00a0\u0301東😀", "&amp;", "NIL"])
names = st.lists(_AWKWARD, max_size=8).map(lambda parts: "X" + "".join(parts) + "y")
ids = st.text("abcXYZ019._-é", min_size=1, max_size=12)
texts = st.text(st.characters(codec="utf-8", exclude_characters="\x00\ufeff"), max_size=60)


@st.composite
def damaged(draw, content):
    """The bytes, with a few runs cut out or written over."""
    scraps = st.binary(max_size=4) | st.sampled_from(
        [b'"', b"<", b"&", b"\n", b"\r", b"{", b"[", b"\t", b","]
    )
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        content = content[:at] + draw(scraps) + content[at + draw(st.sampled_from([0, 1, 5, 999])) :]
    return content
