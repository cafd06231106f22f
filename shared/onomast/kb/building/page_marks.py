"""Which pages the wiki itself calls disambiguation pages, by its page_props."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from onomast.arrays import Mask, distinct
from onomast.kb.layout import Folder
from onomast.kb.page_props import PageIds, read_page_props


@dataclass(frozen=True)
class PageMarks:
    """They lie in files, which every worker maps."""

    folder: Folder

    @classmethod
    def write(cls, folder: Folder, page_props: Path | None) -> "PageMarks":
        known, marked = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for found in read_page_props(page_props) if page_props else ():
            known.append(found.item_pages)
            marked.append(found.disambiguation_pages)
        folder.save(
            known_pages=distinct(np.concatenate(known)), marked_pages=distinct(np.concatenate(marked))
        )
        return cls(folder)

    def of(self, pages: PageIds) -> list[bool | None]:
        """None for a page that the file does not know, as when it is older than the dump."""
        known, marked = (
            _among(pages, self.folder.array(x)).tolist() for x in ("known_pages", "marked_pages")
        )
        return [
            is_marked or (False if is_known else None)
            for is_known, is_marked in zip(known, marked, strict=True)
        ]


def _among(pages: PageIds, ordered: PageIds) -> Mask:
    found: Mask = np.searchsorted(ordered, pages, "right") > np.searchsorted(ordered, pages)
    return found
