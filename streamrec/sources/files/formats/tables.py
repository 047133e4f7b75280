"""Rows from CSV, TSV and Reddit's vote dumps."""

import csv
import re
import reprlib
from collections.abc import Iterator
from itertools import chain

from streamrec.errors import SourceError
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.columns import REQUIRED, count_known
from streamrec.sources.files.formats.rows import (
    UNDECODABLE,
    Rows,
    header_layout,
    is_decoration,
)
from streamrec.sources.files.lines import MAX_LINE_CHARACTERS, Lines

_Records = Iterator[tuple[int, list[str] | str]]

_SURROGATE = re.compile("[\ud800-\udfff]")
_DELIMITERS = ",\t;|"
_DUMPS = (
    (re.compile(r'[^,]+, ?"?t3_\w+"?,[^,]+'), ",", ["username", "link", "vote"]),
    (re.compile(r'[^;]+; ?"?t3_\w+"?;[^;]+'), ";", ["username", "link", "vote"]),
    (re.compile(r"\S+\s+t3_\w+\s+\S+"), None, ["username", "link", "vote"]),
    (re.compile(r"\S+\s+\w+\s+[^\W\d][\w.]*\s+(-?1|0)"), None, ["user", "link", "", "vote"]),
)


def read_table(
    head: list[tuple[int, str]], rest: Lines, name: str, topic: str, reading: Reading
) -> Rows:
    """Find the header among the first lines, and read the rows below it."""
    start, delimiter, names = _find_header(head, name, topic, reading)
    layout = header_layout(names, f"{name}:{start or 1}", topic, reading)
    positions = list(layout.positions.items())
    width = len(names)
    while not names[width - 1].strip():
        width -= 1
    lines = chain(head[start:], rest)
    records = _records(lines, delimiter, name) if delimiter else ((n, s.split()) for n, s in lines)
    for number, cells in records:
        if isinstance(cells, str):
            yield number, None, cells
        elif not (text := "".join(cells).strip()) or cells == names:
            continue
        elif not text.isascii() and _SURROGATE.search(text):
            yield number, None, UNDECODABLE
        elif (len(cells) < width or "---" in text) and is_decoration(" ".join(cells)):
            continue
        elif len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip()):
            remedy = "; quote text that holds the separator" if len(cells) > width else ""
            yield number, None, f"expected {width} columns and found {len(cells)}{remedy}"
        else:
            yield number, layout, {field: cells[at].strip() for field, at in positions}


def _find_header(
    head: list[tuple[int, str]], name: str, topic: str, reading: Reading
) -> tuple[int, str | None, list[str]]:
    """The number of the header's line (0 if there is none), its separator and names."""
    if "\0" in head[0][1]:
        raise SourceError(f"{name}:1: {UNDECODABLE}")
    splits = [
        (number, delimiter, names)
        for number, line in head
        for delimiter in _DELIMITERS
        if delimiter in line and not isinstance(names := _split(line, delimiter), str)
    ]
    known = [count_known(names, topic, reading.columns) for _, _, names in splits]
    if max(known, default=0) >= min(2, len(REQUIRED[topic])):
        return splits[known.index(max(known))]
    filled = [(number, line.strip()) for number, line in head if line.strip()]
    for pattern, delimiter, columns in _DUMPS if topic == "votes" else ():
        if 2 * sum(bool(pattern.fullmatch(line[:1_000])) for _, line in filled) >= len(filled):
            return 0, delimiter, columns
    number, line = filled[0]
    for delimiter in _DELIMITERS if reading.header else ():
        if not isinstance(cells := _split(line, delimiter), str) and len(cells) == len(
            reading.header
        ):
            return 0, delimiter, list(reading.header)
    if _SURROGATE.search(line):
        raise SourceError(f"{name}:{number}: {UNDECODABLE}")
    raise SourceError(
        f"{name}:{number}: found no header, only {reprlib.repr(line)}; a file of {topic} needs "
        f"the columns {', '.join(REQUIRED[topic])}, or --column FIELD=NAME for other names, or "
        "--header with a name for every column if it has none"
    )


def _split(line: str, delimiter: str) -> list[str] | str:
    """One line's cells, or what is wrong with it."""
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        if delimiter == "\t":  # databases write TSV with no quoting
            return line.split(delimiter)
        return f"not valid CSV ({error}); close each quote, and double a quote inside a text"


def _records(lines: Lines, delimiter: str, name: str) -> _Records:
    """A stray quote costs its own row only: the lines that it swallowed are read again, singly."""
    taken: list[tuple[int, str]] = []

    def take() -> Iterator[str]:
        size = 0
        for numbered in lines:
            size = size + len(numbered[1]) if taken else len(numbered[1])
            taken.append(numbered)
            if size > MAX_LINE_CHARACTERS:
                raise SourceError(
                    f"{name}:{taken[0][0]}: the row is over the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters; is a quote left open?"
                )
            yield numbered[1]

    reader = csv.reader(take(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        try:
            for cells in reader:
                yield taken[0][0], cells
                taken.clear()
            return
        except csv.Error:
            yield from ((number, _split(line, delimiter)) for number, line in taken)
            taken.clear()
