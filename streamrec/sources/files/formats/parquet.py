"""Rows from Parquet, which pyarrow reads. A row's number stands in for its line."""

import io
import shutil
from contextlib import ExitStack
from itertools import count
from tempfile import TemporaryFile
from typing import Any

from streamrec.errors import SourceError
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.formats.rows import Rows, header_layout
from streamrec.sources.files.lines import DAMAGE

MAGIC = b"PAR1"
_BATCH_ROWS = 4_096


def read_parquet(stream: Any, name: str, topic: str, reading: Reading) -> Rows:
    """Only the columns that are needed are read, a page at a time."""
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise SourceError(f"{name}: Parquet needs pip install 'streamrec[parquet]'") from None
    with ExitStack() as stack:
        try:
            if not (isinstance(stream, io.BufferedReader) and stream.seekable()):
                copy = stack.enter_context(TemporaryFile())  # its index is at its end
                shutil.copyfileobj(stream, copy)
                stream = copy
            file = parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            names = file.schema_arrow.names
            layout = header_layout(names, name, topic, reading)
            wanted, numbers = [names[at] for at in layout.positions.values()], count(1)
            for batch in file.iter_batches(_BATCH_ROWS, columns=set(wanted), use_threads=False):
                for cells in zip(*(_cells(batch[column]) for column in wanted), strict=True):
                    yield next(numbers), layout, dict(zip(layout.positions, cells, strict=True))
        except (ArrowException, OverflowError, *DAMAGE) as error:
            raise SourceError(f"{name}: cannot read on as Parquet: {error}") from None


def _cells(column: Any) -> list[Any]:
    """The values as JSON would have them. A time with no zone stays text, for `--time-zone`."""
    from pyarrow import types

    kind = column.type
    if types.is_dictionary(kind):
        return _cells(column.dictionary_decode())
    if types.is_timestamp(kind) and kind.tz:
        per_second = 1_000 ** ("s", "ms", "us", "ns").index(kind.unit)
        return [ticks and ticks / per_second for ticks in column.cast("int64").to_pylist()]
    is_bytes = types.is_binary(kind) or types.is_large_binary(kind)  # as Impala writes text
    if is_bytes or types.is_temporal(kind) or types.is_decimal(kind):
        column = column.cast("string")
    values: list[Any] = column.to_pylist()
    if types.is_floating(kind):
        return [value if value == value else None for value in values]
    if types.is_map(kind):
        return [pairs and dict(pairs) for pairs in values]
    if getattr(kind, "extension_name", None) == "arrow.uuid":
        return [value and str(value) for value in values]
    return values
