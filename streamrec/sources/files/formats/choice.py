"""Telling a file's format from its content."""

import re
from itertools import chain, islice
from typing import Any

from streamrec.errors import SourceError
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.formats import parquet
from streamrec.sources.files.formats.json_document import is_document, read_json_document
from streamrec.sources.files.formats.json_lines import is_row, read_json_lines
from streamrec.sources.files.formats.rows import Rows, is_decoration
from streamrec.sources.files.formats.tables import read_table
from streamrec.sources.files.lines import read_lines

HEAD_LINES = 30
"""How far down a header is looked for."""

_BY_COLUMNS = re.compile(r'\{"[^"]+":\{"0":|\{"columns":\[')


def read_rows(stream: Any, name: str, topic: str, reading: Reading) -> Rows:
    """The rows of a stream from `open_bytes`, by the reader of its format."""
    if stream.peek(4).startswith(parquet.MAGIC):
        return parquet.read_parquet(stream, name, topic, reading)
    lines = read_lines(stream, name, reading.encoding, is_document)
    head = list(islice(lines, HEAD_LINES))
    filled = [text for _, line in head if (text := line.strip())]
    if not filled:
        raise SourceError(f"{name}: the file is empty, or starts with {HEAD_LINES} empty lines")
    filled = [text for text in filled if not is_decoration(text)] or filled
    start = "\n".join(text[:1_000] for text in filled)
    if is_document(start) and not is_row(filled[0], topic, reading):
        return read_json_document(chain(head, lines), name, topic, reading)
    if _BY_COLUMNS.match(filled[0]):
        raise SourceError(f'{name}:1: this JSON is by columns; write it with orient="records"')
    if filled[0][0] == "{" or 2 * sum(text.startswith('{"') for text in filled) >= len(filled):
        return read_json_lines(chain(head, lines), topic, reading)
    return read_table(head, lines, name, topic, reading)
