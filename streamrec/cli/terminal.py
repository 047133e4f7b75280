"""Users' text on a terminal."""

import io
import sys
import time
from argparse import ArgumentTypeError
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamrec.pipeline.pages import PageItem


def write_utf8() -> None:
    """Print UTF-8 whatever the locale: it can hold every title, and JSON requires it."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def typed_text(argument: str) -> str:
    """An argument or a variable, with the bytes that the locale could not decode read as UTF-8.

    It is not for paths, which must keep those bytes.

    >>> typed_text("caf\\udcc3\\udca9")
    'café'
    """
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise ArgumentTypeError("must be text in UTF-8 or in the locale's encoding") from None


def printable(text: str) -> str:
    """Text without the control characters that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text)


def feed_text(items: list[PageItem]) -> str:
    """A numbered list with titles and reasons."""
    lines = []
    for place, item in enumerate(items, 1):
        title = printable(item.title)
        facts = [item.community, f"{item.net_score:+d}", item.reason]
        lines.append(f"{place:3}. {title if len(title) <= 90 else title[:89] + '…'}")
        lines.append(f"     {printable(' · '.join(filter(None, facts)))}")
    return "\n".join(lines)


def utc_text(seconds: float) -> str:
    """A time, to the minute."""
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))
