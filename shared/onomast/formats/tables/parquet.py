"""Reading a Parquet file a few rows at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from onomast.formats.extras import optional
from onomast.formats.faults import Fault, FileError
from onomast.formats.files import Allowance, seekable
from onomast.formats.tables.rows import Columns, Row

_ROWS_A_BATCH = 64


def is_parquet(head: bytes) -> bool:
    """The magic word, and then a page header or an empty file's footer."""
    return head.startswith(b"PAR1\x15")


class Table:
    def __init__(self, file: Any, arrow: Any) -> None:
        self._file = file
        self._arrow = arrow
        self.headings: list[str] = file.schema_arrow.names

    def rows(self, columns: Callable[[str], bool]) -> Iterator[Row]:
        """Other columns are not even decoded."""
        chosen = list(filter(columns, self.headings))
        for batch in self._file.iter_batches(_ROWS_A_BATCH, columns=chosen, use_threads=False):
            values = [self._plain(column).to_pylist() for column in batch.columns]
            yield from (dict(zip(batch.schema.names, row, strict=True)) for row in zip(*values, strict=True))

    def is_text(self, heading: str) -> bool:
        return "string" in str(self._file.schema_arrow.types[self.headings.index(heading)])

    def _plain(self, column: Any) -> Any:
        """pandas writes nanoseconds, which Python's datetime cannot hold."""
        if self._arrow.types.is_timestamp(column.type) and column.type.unit == "ns":
            return column.cast(self._arrow.timestamp("us", column.type.tz), safe=False)
        return column


@contextmanager
def open_parquet(stream: IO[bytes], label: str) -> Iterator[Table]:
    """Any failure to read it, then or later, is a FileError."""
    arrow, parquet = optional("pyarrow", "parquet", label), optional("pyarrow.parquet", "parquet", label)
    with seekable(stream) as source:
        size = source.seek(0, 2)
        try:
            file = parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            Allowance(label, size).spend(sum(group.total_byte_size for group in groups))
            yield Table(file, arrow)
        except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = " ".join(str(error).split())[:200]
            reason = f"it is damaged, cut short or no Parquet file ({cause}). Copy or write it again."
            raise FileError(Fault(label, reason)) from None


def read_rows(stream: IO[bytes], label: str, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row with its number, under the columns' own names."""
    with open_parquet(stream, label) as table:
        headings = {field: table.headings[at] for field, at in columns.match(table.headings).items()}
        if missing := [columns.names[field][0] for field in columns.required if field not in headings]:
            raise FileError(
                Fault(label, f"the table has no column {' or '.join(missing)}. Add or rename one.")
            )
        for number, row in enumerate(table.rows(set(headings.values()).__contains__), 1):
            yield number, {field: row[heading] for field, heading in headings.items()}
