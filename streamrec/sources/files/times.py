"""The spellings of a time that exports use. None is guessed."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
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
_EITHER_ORDER = r"(?P<left>\d\d?)[-/](?P<right>\d\d?)[-/](?P<year>\d{4})"
_DATES = [
    re.compile(date + _CLOCK, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        _EITHER_ORDER,
        r"(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<last>\d\d)",
        r"(?P<day>\d\d?)-(?P<month>[a-z]+)-(?P<year>\d\d)",
        _WEEKDAY + r"(?P<day>\d\d?)(?:st|nd|rd|th)?[- ](?P<month>[a-z]+)\.?,?[- ](?P<year>\d{4})",
        _WEEKDAY + r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
# `fromisoformat` skips words after a fraction, and would read the Z of `.123456 NZ` as UTC.
_WORDLESS = re.compile(r"[\d\-W]+(?:[Tt _][\d:.,]+ ?(?:Z|[+-][\d:.]+)?)?", re.ASCII)
_NUMBER = re.compile(r"\d+(\.\d+)?|\d\.\d{6,}[eE]\+?\d\d?", re.ASCII)
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?[eE]\+?\d\d?")
_GROUPED_NUMBER = re.compile(r"(\d{1,3}([,.'\s])\d{3}(?:\2\d{3})+|\d{9,})(?:(?!\2)[.,](\d+))?")
_NAMED_ZONE = re.compile(r"(.+\d(?: ?[ap]m)?) \(?([a-z]{2,5})\)?")
_SERIAL_EPOCH = datetime(1899, 12, 30)
_SERIAL_DAYS = (25_569, 73_051)  # 1970 to 2099
_begins_in_either_order = re.compile(_EITHER_ORDER, re.ASCII).match
_EXPECTED = "is not a time; write Unix seconds or ISO 8601, such as 2024-01-31T09:30:00Z"


def read_time(
    value: Any, date_order: str | None = None, zone: tzinfo = UTC, serial_dates: bool = False
) -> float:
    """Unix seconds, or a ValueError whose text completes a sentence about the value.

    >>> read_time("Nov 14, 2023 10:13:20 PM"), read_time(1700000000500)
    (1700000000.0, 1700000000.5)
    """
    if type(value) is not str:
        return _from_number(value, zone, serial_dates)
    if len(value) == 10 and value.isdecimal():
        return float(value)
    if len(value) > 100:
        raise ValueError(_EXPECTED)
    if _NUMBER.fullmatch(value):
        compact_date = len(value) == 8 and value.isdecimal() and value.startswith(("19", "20"))
        if not compact_date:
            return _from_number(float(value), zone, serial_dates)
    if not (moment := _from_iso(value)):
        if (number := _formatted_number(value)) is not None:
            return _from_number(number, zone, serial_dates)
        moment = _from_words(value, date_order, zone)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def date_orders(value: Any) -> set[str] | None:
    """For a date such as 01/02/2024, the orders in which it can be read. None for any other."""
    if type(value) is not str or not (match := _begins_in_either_order(value)):
        return None
    left, right = int(match["left"]), int(match["right"])
    fits = {"dmy": left <= 31 and right <= 12, "mdy": left <= 12 and right <= 31}
    return {order for order in fits if fits[order]}


def _formatted_number(text: str) -> float | None:
    """One with its digits in groups, or with a decimal comma."""
    if match := _GROUPED_NUMBER.fullmatch(text):
        return float(f"{re.sub('[^0-9]', '', match[1]) or 0}.{match[3] or 0}") or None
    return float(text) if _NUMBER.fullmatch(text := text.replace(",", ".")) else None


def _from_number(number: Any, zone: tzinfo, serial_dates: bool) -> float:
    if type(number) in (int, float):
        if number == 0 or 1e8 <= number < 1e10:
            return float(number)
        for per_second in (10**3, 10**6, 10**9):
            # 1989 to 2096, which keeps out 202401310930 and the like
            if 6e8 * per_second <= number < 4e9 * per_second:
                return float(number / per_second)
        if _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]:
            if not serial_dates:
                raise ValueError(f"{_EXPECTED}, or pass --serial-dates for a spreadsheet's days")
            moment = _SERIAL_EPOCH + timedelta(seconds=round(number * 86_400))
            return moment.replace(tzinfo=zone).timestamp()
    raise ValueError(_EXPECTED)


def _from_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _WORDLESS.fullmatch(text) else None
    except ValueError:
        return None


def _from_words(text: str, date_order: str | None, zone: tzinfo) -> datetime:
    text = " ".join(text.lower().split())
    match = next(filter(None, (date.fullmatch(text) for date in _DATES)), None)
    if not match and _ROUNDED_NUMBER.fullmatch(text):
        raise ValueError("may have been rounded by a spreadsheet; export all of its digits")
    if not match and (named := _NAMED_ZONE.fullmatch(text)):
        return _in_named_zone(_from_words(named[1], date_order, zone), named[2], zone)
    if not match:
        raise ValueError(_EXPECTED)
    parts = match.groupdict()
    if "first" in parts:
        if not date_order:
            raise ValueError("is not a time until --date-order says dmy, mdy or ymd")
        short = dict(zip(date_order, (parts["first"], parts["middle"], parts["last"]), strict=True))
        parts |= {"day": short["d"], "month": short["m"], "year": short["y"]}
    if len(parts["year"]) < 4:
        parts["year"] = str(datetime.strptime(parts["year"].zfill(2), "%y").year)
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


def _in_named_zone(moment: datetime, name: str, zone: tzinfo) -> datetime:
    """A name such as CST has several meanings, so it counts only as one of the given zone's."""
    for fold in () if moment.tzinfo else (0, 1):
        if (local := moment.replace(tzinfo=zone, fold=fold)).tzname() == name.upper():
            return local
    raise ValueError(f"is not a time until --time-zone names a place that has {name.upper()} then")


def _day_and_month(left: int, right: int, date_order: str | None) -> tuple[int, int]:
    date_order = None if date_order == "ymd" else date_order
    if date_order is None and left != right and max(left, right) <= 12:
        raise ValueError("could have the day or the month first; pass --date-order dmy or mdy")
    day_first = date_order == "dmy" if date_order else left > 12
    return (left, right) if day_first else (right, left)
