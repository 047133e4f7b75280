"""The options that name files of events, for every command that reads them."""

import codecs
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from datetime import UTC, tzinfo
from itertools import count
from zoneinfo import ZoneInfo

from tqdm import tqdm

from streamrec.cli.terminal import typed_text
from streamrec.errors import InvalidArgument
from streamrec.events.kinds import Event
from streamrec.sources.files.columns import FIELDS, TOPICS
from streamrec.sources.files.fields import Reading
from streamrec.sources.files.lines import STANDARD_INPUT, File
from streamrec.sources.files.reader import EventFile


def add_file_arguments(parser: ArgumentParser, topics: tuple[str, ...] = TOPICS) -> None:
    """Add `--posts`, `--votes`, `--interactions` and the options of their readers."""
    group = parser.add_argument_group(
        "files", "CSV, TSV or JSON Lines, plain or compressed; - is standard input."
    )
    for topic in topics:
        group.add_argument(f"--{topic}", metavar="FILE", help=f"a file of {topic}")
    group.add_argument(
        "--comments-as-upvotes",
        action="store_true",
        help="the votes file holds comments or likes; count each as an upvote",
    )
    group.add_argument(
        "--column",
        action="append",
        default=[],
        type=_column,
        metavar="FIELD=NAME",
        help="read a field from the column of this name; can be repeated",
    )
    group.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read 01/02/2024")
    group.add_argument(
        "--time-zone",
        type=_time_zone,
        default=UTC,
        metavar="ZONE",
        help="of times with no offset, such as Europe/Paris (default: UTC)",
    )
    group.add_argument(
        "--encoding",
        type=_encoding,
        default="utf-8",
        metavar="NAME",
        help="of the text (default: utf-8)",
    )
    group.add_argument(
        "--show-rejected",
        type=int,
        default=50,
        metavar="ROWS",
        help="how many bad rows of each file to print (default: 50)",
    )


def named_paths(options: Namespace) -> dict[str, str]:
    """The path that the options give for each topic, if they give one."""
    return {topic: path for topic in TOPICS if (path := getattr(options, topic, None)) is not None}


def event_files(options: Namespace) -> list[EventFile]:
    """The files that the options name, posts first. They report bad rows on standard error."""
    paths = named_paths(options)
    piped = [f"--{topic}" for topic, path in paths.items() if path == STANDARD_INPUT]
    if len(piped) > 1:
        raise InvalidArgument(f"only one of {' and '.join(piped)} can be standard input")
    reading = Reading(
        encoding=options.encoding,
        columns=tuple(options.column),
        date_order=options.date_order,
        time_zone=options.time_zone,
        comments_as_upvotes=options.comments_as_upvotes,
    )
    files = {topic: File.at(path) for topic, path in paths.items()}
    for file in files.values():
        file.check()
    return [
        EventFile(file, topic, reading, _reporter(options.show_rejected))
        for topic, file in files.items()
    ]


def read_events(options: Namespace) -> Iterator[Event]:
    """The valid events of one file after another, with their own times."""
    for source in event_files(options):
        yield from source
        if source.rejected:
            warn(f"{source.file.name}: {source.rejected:,} rejected")
        if source.untimed:
            warn(f"{source.file.name}: {source.untimed:,} with no time")


def warn(message: str) -> None:
    """Print on standard error, above any progress bar."""
    tqdm.write(message, file=sys.stderr)


def _reporter(limit: int) -> Callable[[str], None]:
    numbers = count()

    def report(message: str) -> None:
        number = next(numbers)
        if number < limit:
            warn(message)
        elif number == limit:
            warn("Further bad rows are only counted. Raise --show-rejected to see them.")

    return report


def _column(text: str) -> tuple[str, str]:
    field, _, name = typed_text(text).partition("=")
    if field not in FIELDS or not name:
        raise ArgumentTypeError(f"expected FIELD=NAME, with one of {', '.join(sorted(FIELDS))}")
    return field, name


def _time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ArgumentTypeError(f"{name!r} is not a time zone such as Europe/Paris") from None


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise ArgumentTypeError(f"{name!r} is not a text encoding") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
