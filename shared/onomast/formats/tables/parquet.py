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


class ParquetTable:
    def __init__(self, file: Any, arrow: Any) -> None:
        self._file = file
        self._arrow = arrow
        self.headings: list[str] = file.schema_arrow.names

    def rows(self, columns: Callable[[str], bool]) -> Iterator[Row]:
        """Other columns are not even decoded."""
        chosen = list(filter(columns, self.headings))
        for batch in self._file.iter_batches(_ROWS_A_BATCH, columns=chosen, use_threads=False):
            values = [self._values(column) for column in batch.columns]
            yield from (dict(zip(batch.schema.names, row, strict=True)) for row in zip(*values, strict=True))

    def is_text(self, heading: str) -> bool:
        return "string" in str(self._file.schema_arrow.types[self.headings.index(heading)])

    def _values(self, column: Any) -> Any:
        has_nanoseconds = "[ns" in str(column.type)
        return (column.cast(self._plain(column.type), safe=False) if has_nanoseconds else column).to_pylist()

    def _plain(self, kind: Any) -> Any:
        """With microseconds for nanoseconds, which pandas writes and Python's datetime cannot hold."""
        arrow, types = self._arrow, self._arrow.types
        if types.is_struct(kind):
            return arrow.struct([field.with_type(self._plain(field.type)) for field in kind])
        if types.is_map(kind):
            return arrow.map_(self._plain(kind.key_type), self._plain(kind.item_type))
        if kind.num_fields:
            return arrow.large_list(self._plain(kind.value_type))
        if getattr(kind, "unit", None) != "ns":
            return kind
        if types.is_timestamp(kind):
            return arrow.timestamp("us", kind.tz)
        return arrow.duration("us") if types.is_duration(kind) else arrow.time64("us")


@contextmanager
def open_parquet(stream: IO[bytes], label: str) -> Iterator[ParquetTable]:
    """Any failure to read it, then or later, is a FileError."""
    arrow, parquet = optional("pyarrow", "parquet", label), optional("pyarrow.parquet", "parquet", label)
    with seekable(stream) as source:
        size = source.seek(0, 2)
        try:
            file = parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            Allowance(label, size).spend(sum(group.total_byte_size for group in groups))
            yield ParquetTable(file, arrow)
        except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = " ".join(str(error).split())[:200]
            reason = f"it is damaged, cut short or no Parquet file ({cause}). Copy or write it again."
            raise FileError(Fault(label, "damaged", reason)) from None


def read_rows(
    stream: IO[bytes], label: str, columns: Columns, *, every_column: bool
) -> Iterator[tuple[int, Row]]:
    """Each row with its number."""
    with open_parquet(stream, label) as table:
        found = columns.match(table.headings)
        if missing := [columns.names[field][0] for field in columns.required if field not in found]:
            reason = f"the table has no column {' or '.join(missing)}. Add or rename one."
            raise FileError(Fault(label, "header", reason))
        wanted = {table.headings[at] for at in found.values()}
        yield from enumerate(table.rows(lambda heading: every_column or heading in wanted), 1)
