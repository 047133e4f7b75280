"""One cell as an id, a flag, a time or a list, however it was saved."""

import re
import reprlib
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any

import msgspec

from streamrec.errors import InvalidEvent
from streamrec.events.deleted_rows import FLAGS
from streamrec.sources.files.meanings import Rules
from streamrec.sources.files.times import read_time

Fields = dict[str, Any]

NULLS = (None, "", "\\N", "NULL")
BLANKS = (*NULLS, "None", "nan", "NaN")
PLACEHOLDERS = (*BLANKS, "NA", "N/A", "<NA>", "null")
"""What programs write for an empty cell. In a column of names, one of them can also be a name."""

FLOAT_ID = re.compile(r"(0|[1-9][0-9]*)\.0")

_EXACT_IN_A_FLOAT = 2**53
_SCIENTIFIC_ID = re.compile(r"([0-9])[.,]([0-9]+)[eE]\+([0-9]{1,3})")
_GUARDED_ID = re.compile(r'="([^"]+)"')  # a formula that keeps a spreadsheet from changing it
_ITEM = re.compile(r"""["]([^"]*)"|'([^']*)'|([^,;|\s][^,;|\n]*)""")
_NUMPY_ITEM = re.compile(r"np\.\w{1,9}\(([^()]*)\)")
_NUMPY_ARRAY = re.compile(r"\[[\d\s]+\]")
_TUPLE = re.compile(r"""\(((?:["'\d][^,]*+,.*)?)\)|set\(\)""")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file cannot say about itself."""

    encoding: str = "utf-8-sig"
    header: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
    rules: Rules = field(default_factory=Rules)
    user: str | None = None
    ids: str | None = None
    """`exact` keeps ids that look like damaged numbers, and `nfc` composes their accents."""
    date_order: str | None = None
    serial_dates: bool = False
    time_zone: tzinfo = UTC
    comments_as_upvotes: bool = False
    notes: dict[str, str] = field(default_factory=dict)
    """What the user should hear once of how the file was read, by subject."""


def read_id(cell: Any, name: str, reading: Reading) -> Any:
    """An id without what pandas or a spreadsheet did to it on taking it for a number."""
    if type(cell) is str:
        if cell.isascii() and (cell.isalnum() or not ("." in cell or "+" in cell or '"' in cell)):
            return cell
        return cell if reading.ids == "exact" else _repaired_id(cell, name, reading)
    if type(cell) is int:
        return str(cell)
    if type(cell) is float and cell.is_integer():
        if abs(cell) >= _EXACT_IN_A_FLOAT:
            raise InvalidEvent(f"{name}: {cell!r} has lost digits as a float; export ids as text")
        return str(int(cell))
    return cell


def _repaired_id(text: str, name: str, reading: Reading) -> str:
    if guarded := _GUARDED_ID.fullmatch(text):
        return guarded[1]
    whole, scientific = FLOAT_ID.fullmatch(text), _SCIENTIFIC_ID.fullmatch(text)
    if scientific and len(scientific[2]) == int(scientific[3]) < 15:  # every digit is there
        return scientific[1] + scientific[2]
    if scientific or (whole and float(text) >= _EXACT_IN_A_FLOAT):
        raise InvalidEvent(
            f"{name}: {reprlib.repr(text)} is an id that was rounded as a number; export ids as "
            "text, or pass --ids exact if it is meant so"
        )
    if whole:
        note = f"ids such as {text!r} were read as {whole[1]!r}; --ids exact keeps the .0"
        reading.notes.setdefault("floats", note)
        return whole[1]
    if (composed := unicodedata.normalize("NFC", text)) == text or reading.ids == "nfc":
        return composed
    reading.notes.setdefault(
        "accents",
        f"{name} {reprlib.repr(text)} has its accents as separate characters, so it differs from "
        "the same id as it is usually typed; --ids nfc joins them",
    )
    return text


def read_text(cell: Any) -> Any:
    """A title or a community, without the differences that no one can see."""
    if type(cell) is not str:
        return cell
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip()


def read_list(cell: Any) -> list[Any]:
    """A list as JSON, pandas or PostgreSQL write it, or items between commas, semicolons or bars.

    What is no text or number, such as an object, is some other kind of item and is left out.
    """
    if cell in PLACEHOLDERS:
        return []
    if type(cell) is str:
        try:
            cell = msgspec.json.decode(cell, type=list[Any])
        except msgspec.DecodeError, RecursionError, UnicodeError:
            cell = ["".join(parts).strip() for parts in _ITEM.findall(_bare_items(cell))]
    items = cell if type(cell) is list else [cell]
    items = [str(item) if type(item) is float else item for item in items]
    return [item for item in items if type(item) in (str, int) and item not in BLANKS]


def _bare_items(text: str) -> str:
    """Without what Python, NumPy or PostgreSQL write around a list and its items."""
    text = _NUMPY_ITEM.sub(r"\1", text)
    if _NUMPY_ARRAY.fullmatch(text):
        return ",".join(text[1:-1].split())
    if inner := _TUPLE.fullmatch(text):
        return inner[1] or ""
    return text[1:-1] if text[:1] + text[-1:] in ("[]", "{}") else text


def read_flag(cells: Fields, name: str) -> bool:
    """False if the row lacks it."""
    value = cells.get(name)
    try:
        return value not in NULLS and FLAGS[str(value).lower()]
    except KeyError:
        raise InvalidEvent(f"{name}: {reprlib.repr(value)} is neither true nor false") from None


def read_seconds(cells: Fields, name: str, reading: Reading) -> float | None:
    """A time, or None if the row lacks it."""
    value = cells.get(name)
    if value in NULLS:
        return None
    try:
        return read_time(value, reading.date_order, reading.time_zone, reading.serial_dates)
    except ValueError as error:
        raise InvalidEvent(f"{name}: {reprlib.repr(value)} {error}") from None
