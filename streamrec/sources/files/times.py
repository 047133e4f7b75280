"""The spellings of a time that exports use. None is guessed."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Any

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, None)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<utc>z|utc|gmt|\((?:utc|gmt)\))?"
    r"(?:(?P<offset>[+-]\d\d(?::?\d\d)?)(?: utc| \(.+\))?)?)?"  # a name only explains an offset
)
_DATES = [
    re.compile(date + _CLOCK, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<left>\d\d?)[-/](?P<right>\d\d?)[-/](?P<year>\d{4})",
        _WEEKDAY + r"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<month>[a-z]+)\.?,?[- ](?P<year>\d{4})",
        _WEEKDAY + r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
# `fromisoformat` skips words after a fraction, and would read the Z of `.123456 NZ` as UTC.
_WORDLESS = re.compile(r"[\d\-W]+(?:[Tt _][\d:.,]+ ?(?:Z|[+-][\d:.]+)?)?", re.ASCII)
_NUMBER = re.compile(r"\d+(\.\d+)?|\d\.\d{6,}[eE]\+?\d\d?", re.ASCII)
_ROUNDED_NUMBER = re.compile(r"\d(\.\d+)?[eE]\+?\d\d?")
_EXPECTED = "is not a time; write Unix seconds or ISO 8601, such as 2024-01-31T09:30:00Z"


def read_time(value: Any, date_order: str | None = None, zone: tzinfo = UTC) -> float:
    """Unix seconds, or a ValueError whose text completes a sentence about the value.

    >>> read_time("Nov 14, 2023 10:13:20 PM"), read_time(1700000000500)
    (1700000000.0, 1700000000.5)
    """
    if type(value) is not str:
        return _from_number(value)
    if len(value) == 10 and value.isdecimal():
        return float(value)
    if len(value) > 100:
        raise ValueError(_EXPECTED)
    if _NUMBER.fullmatch(value):
        compact_date = len(value) == 8 and value.isdecimal() and value.startswith(("19", "20"))
        if not compact_date:
            return _from_number(float(value))
    moment = _from_iso(value) or _from_words(value, date_order)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _from_number(number: Any) -> float:
    if type(number) in (int, float):
        if number == 0 or 1e8 <= number < 1e10:
            return float(number)
        for per_second in (10**3, 10**6, 10**9):
            # 1989 to 2096, which keeps out 202401310930 and the like
            if 6e8 * per_second <= number < 4e9 * per_second:
                return float(number / per_second)
    raise ValueError(_EXPECTED)


def _from_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _WORDLESS.fullmatch(text) else None
    except ValueError:
        return None


def _from_words(text: str, date_order: str | None) -> datetime:
    text = " ".join(text.lower().split())
    match = next(filter(None, (date.fullmatch(text) for date in _DATES)), None)
    if not match and _ROUNDED_NUMBER.fullmatch(text):
        raise ValueError("may have been rounded by a spreadsheet; export all of its digits")
    if not match:
        raise ValueError(_EXPECTED)
    parts = match.groupdict()
    if "left" in parts:
        day, month = _day_and_month(int(parts["left"]), int(parts["right"]), date_order)
    else:
        day, name = int(parts["day"]), parts["month"]
        month = int(name) if name.isdecimal() else _MONTH_NUMBERS.get(name, 0)
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    clock = f"{hour:02}:{parts['minute'] or '00'}{parts['second'] or ''}"
    offset = parts["offset"] or ("Z" if parts["utc"] else "")
    try:
        return datetime.fromisoformat(f"{parts['year']}-{month:02}-{day:02}T{clock}{offset}")
    except ValueError:
        raise ValueError("is not in the calendar") from None


def _day_and_month(left: int, right: int, date_order: str | None) -> tuple[int, int]:
    if date_order is None and left != right and max(left, right) <= 12:
        raise ValueError("could have the day or the month first; pass --date-order dmy or mdy")
    day_first = date_order == "dmy" if date_order else left > 12
    return (left, right) if day_first else (right, left)
