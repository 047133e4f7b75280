"""A file or standard input, plain or compressed, as numbered lines."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from streamrec.errors import SourceError

STANDARD_INPUT = "-"
MAX_LINE_CHARACTERS = 1_000_000

Lines = Iterator[tuple[int, str]]

_PUSHSHIFT_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zstd.ZstdError)


class File(NamedTuple):
    """Where to read, and what to call it in messages."""

    path: str
    name: str

    @classmethod
    def at(cls, path: str | Path) -> File:
        """A path, or `-` for standard input."""
        return cls(str(path), "standard input" if path == STANDARD_INPUT else str(path))

    def open(self) -> io.FileIO:
        """The bytes as they are stored."""
        try:
            return (
                io.FileIO(0, closefd=False) if self.path == STANDARD_INPUT else io.FileIO(self.path)
            )
        except OSError as error:
            raise SourceError(f"{self.name}: {error.strerror}") from None

    def check(self) -> None:
        """Fail before any work is done, without opening what may be a pipe."""
        if self.path != STANDARD_INPUT and not Path(self.path).exists():
            raise SourceError(f"{self.name}: no such file")
        if self.path != STANDARD_INPUT and Path(self.path).is_dir():
            raise SourceError(f"{self.name}: a folder; name its files, as in {self.name}/*.parquet")

    def size_bytes(self) -> int | None:
        """None for a pipe, which can be read only once."""
        path = Path(self.path)
        return path.stat().st_size if self.path != STANDARD_INPUT and path.is_file() else None


class _Metered(io.RawIOBase):
    """Moves a progress bar by the bytes that pass."""

    def __init__(self, source: io.FileIO, bar: Any) -> None:
        self._source, self._bar = source, bar

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._source.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._source.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = self._source.readinto(buffer) or 0
        self._bar.update(count)
        return count


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    """The content, decompressed, as a stream that can `peek`. Reading it moves a progress bar."""
    with (
        file.open() as stored,
        tqdm(
            desc=Path(file.name).name,
            total=file.size_bytes(),
            unit="B",
            unit_scale=True,
            leave=False,
            disable=None,
        ) as bar,
    ):
        try:
            stream = _decompressed(io.BufferedReader(_Metered(stored, bar), 1 << 16), file)
            stream.peek(1)
        except DAMAGE as error:
            raise SourceError(f"{file.name}:1: cannot read on: {error}") from None
        with stream:
            yield stream


def read_lines(
    stream: Any, name: str, encoding: str, is_document: Callable[[str], object]
) -> Lines:
    """Yield each line with its end. Undecodable bytes become surrogates, to fail only their row.

    If the text begins as a document, which may be all on one line, a long line comes in pieces.
    """
    number, start = 1, ""
    try:
        with io.TextIOWrapper(stream, encoding, "surrogateescape", "") as text:
            while line := text.readline(MAX_LINE_CHARACTERS + 1):
                start = start or line.lstrip()
                if len(line) <= MAX_LINE_CHARACTERS:
                    yield number, line
                    number += 1
                elif is_document(start):
                    yield number, line
                    number += line.endswith("\n")
                else:
                    raise SourceError(
                        f"{name}:{number}: the line is over the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters; write one row a line"
                    )
    except DAMAGE as error:
        raise SourceError(f"{name}:{number}: cannot read on: {error}") from None


def _decompressed(stream: io.BufferedReader, file: File) -> Any:
    magic = stream.peek(6)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if magic.startswith(b"BZh") and magic[4:6] in (b"1A", b"\x17r"):
        return bz2.BZ2File(stream)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(stream)
    if magic.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
        return zstd.ZstdFile(stream, options=_PUSHSHIFT_WINDOW)
    if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SourceError(f"{file.name}: a ZIP archive or a workbook; unpack it or save it as CSV")
    return stream
