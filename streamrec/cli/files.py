"""The options that name files of events, for every command that reads them."""

import codecs
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from datetime import UTC, tzinfo
from itertools import count
from typing import Any
from zoneinfo import ZoneInfo

from tqdm import tqdm

from streamrec.cli.terminal import typed_text
from streamrec.errors import InvalidArgument
from streamrec.events.kinds import Event
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.columns import CONTENTS, FIELDS
from streamrec.sources.files.lines import STANDARD_INPUT, File
from streamrec.sources.files.meanings import MEANINGS, Rule, Rules, parse_rules
from streamrec.sources.files.reader import EventFile


def add_file_arguments(parser: ArgumentParser, topics: tuple[str, ...] = CONTENTS) -> None:
    """Add `--posts`, `--votes` and so on, and the options of their readers."""
    group = parser.add_argument_group(
        "files", "CSV, TSV, JSON, JSON Lines or Parquet, plain or compressed; - is standard input."
    )
    for topic in topics:
        group.add_argument(
            f"--{topic}",
            action="extend" if len(topics) > 1 else "store",
            nargs="+" if len(topics) > 1 else 1,
            metavar="FILE",
            help="any mix of events, each with its type" if topic == "events" else f"the {topic}",
        )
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
    group.add_argument(
        "--header",
        type=lambda text: tuple(typed_text(text).split(",")),
        default=(),
        metavar="NAME,...",
        help="the columns of a file that has no header",
    )
    group.add_argument(
        "--map",
        action="extend",
        default=[],
        type=_rules,
        metavar="VALUES=MEANING",
        help=f"what ratings or words mean, as in 4..5=up or follow,pin=save: {', '.join(MEANINGS)}",
    )
    group.add_argument(
        "--user", type=typed_text, metavar="ID", help="whose rows they are, if a file does not say"
    )
    group.add_argument(
        "--ids",
        choices=("exact", "nfc"),
        help="exact: 123.0 is not 123; nfc: join accents that are separate characters",
    )
    group.add_argument(
        "--date-order", choices=("dmy", "mdy", "ymd"), help="how to read 01/02/2024 or 01/02/24"
    )
    group.add_argument(
        "--serial-dates", action="store_true", help="read 45322.5 as a spreadsheet's count of days"
    )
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


def named_paths(options: Namespace) -> list[tuple[str, str]]:
    """What each file that the options name holds, and its path."""
    return [(topic, path) for topic in CONTENTS for path in getattr(options, topic, None) or ()]


def event_files(options: Namespace) -> list[EventFile]:
    """The files that the options name, posts first. They report bad rows on standard error."""
    paths = named_paths(options)
    piped = [f"--{topic}" for topic, path in paths if path == STANDARD_INPUT]
    if len(piped) > 1:
        raise InvalidArgument(f"only one of {' and '.join(piped)} can be standard input")
    if sum(topic == "preferences" for topic, _ in paths) > 1:
        raise InvalidArgument("--preferences takes one file, as a second would replace the first's")
    reading = Reading(
        encoding=options.encoding,
        header=options.header,
        columns=tuple(options.column),
        rules=Rules(options.map),
        user=options.user,
        ids=options.ids,
        date_order=options.date_order,
        serial_dates=options.serial_dates,
        time_zone=options.time_zone,
        comments_as_upvotes=options.comments_as_upvotes,
    )
    settled: dict[str, Any] = {}
    sources = [
        EventFile(File.at(path), topic, reading, _reporter(options.show_rejected), settled)
        for topic, path in paths
    ]
    for source in sources:
        source.file.check()
    return sources


def read_events(options: Namespace) -> Iterator[Event]:
    """The valid events of one file after another, with their own times."""
    for source in event_files(options):
        yield from source
        print_notes(source)
        if source.rejected:
            warn(f"{source.file.name}: {source.rejected:,} rejected")
        if source.untimed:
            warn(f"{source.file.name}: {source.untimed:,} with no time")


def print_notes(source: EventFile) -> None:
    """Say what was assumed or left out in reading a file."""
    for note in source.notes.values():
        warn(f"{source.file.name}: {note}")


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


def _rules(text: str) -> list[Rule]:
    try:
        return parse_rules(typed_text(text))
    except ValueError:
        raise ArgumentTypeError(
            f"expected VALUES=MEANING, such as 4..5=up, with one of {', '.join(MEANINGS)}"
        ) from None


def _time_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ArgumentTypeError(f"{name!r} is not a time zone such as Europe/Paris") from None


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError, UnicodeError:
        raise ArgumentTypeError(f"{name!r} is not a text encoding") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
