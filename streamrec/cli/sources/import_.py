"""`streamrec import`."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from streamrec.cli.files import add_file_arguments, event_files, print_notes, warn
from streamrec.errors import InvalidArgument
from streamrec.events.kinds import DAY_SECONDS
from streamrec.events.validation import MAX_SKEW_SECONDS
from streamrec.pipeline.receipts import count_outcomes
from streamrec.settings import Settings, Windows
from streamrec.sources.files.reader import EventFile
from streamrec.sources.files.times import read_time
from streamrec.sources.importing.exports import shifted_version
from streamrec.sources.importing.importer import Importer, Tally
from streamrec.sources.importing.shift import settle_offset, shifted, stored_offset
from streamrec.streaming.inlet import Inlet, open_inlet

_MOSTLY = 0.9


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument(
        "--shift-to-now",
        action="store_true",
        help="move all times by one offset, so that old files end now; the store remembers it",
    )
    parser.add_argument(
        "--exported-at",
        metavar="TIME",
        help="when the export of posts or preferences began; of two exports, the later one wins",
    )


def run(options: Namespace, settings: Settings) -> int:
    """Exit with 1 if rows were rejected. The good ones are kept."""
    sources = event_files(options)
    if not sources:
        raise InvalidArgument(
            "name a file with --posts, --votes, --interactions, --preferences or --events"
        )
    version = None if options.exported_at is None else _exported_at(options)
    with open_inlet(settings) as inlet, TemporaryDirectory(prefix="streamrec-") as scratch:
        needs_store = options.shift_to_now or settings.redis_url or not settings.kafka
        windows = inlet.store.windows if needs_store else settings.windows()
        is_new_offset = options.shift_to_now and stored_offset(inlet.store) is None
        offset = settle_offset(inlet.store, sources, Path(scratch)) if options.shift_to_now else 0
        if offset:
            print(f"Times are shifted by {offset / DAY_SECONDS:,.2f} days.")
        elif needs_store and stored_offset(inlet.store):
            warn("An earlier import used --shift-to-now. These times are left as they are.")
        now = time.time()
        if version and offset:
            version = shifted_version(inlet.store, version, offset, now)
        starts = now - windows.history_seconds, now - windows.live_seconds
        importer = Importer(inlet.write, *starts, version)
        if needs_store:
            importer.count_erased = lambda events: count_outcomes(inlet.store, events).erased
        accepted = 0
        for source in sources:
            tally = importer.send(shifted(source, offset, now) if offset else source)
            accepted += tally.accepted
            print(_summary(source, tally, sources, bool(version)), flush=True)
            print_notes(source)
            if age := _too_old(tally, windows):
                stored = None if is_new_offset else _earlier_offset(inlet, settings)
                advice = _shift_advice(options, settings, stored, now - tally.newest_old, windows)
                warn(f"{source.file.name}: {age}{advice}")
            if tally.strays > _MOSTLY * tally.actions:
                warn(_strays(source, tally, next(iter(importer.post_ids))))
        inlet.train_after(accepted)
    return 1 if any(source.rejected for source in sources) else 0


def _exported_at(options: Namespace) -> float:
    text = options.exported_at
    try:
        seconds = read_time(text, options.date_order, options.time_zone, options.serial_dates)
    except ValueError as error:
        raise InvalidArgument(f"--exported-at: {text!r} {error}") from None
    if (ahead := seconds - time.time()) > 0:
        raise InvalidArgument(
            f"--exported-at: {text!r} is {ahead:,.0f} seconds in the future; check its time zone"
        )
    return seconds


def _earlier_offset(inlet: Inlet, settings: Settings) -> int | None:
    """The offset of an earlier `--shift-to-now`, looked up without making a store for it."""
    if not (settings.redis_url or (settings.data_dir and Path(settings.data_dir).exists())):
        return None
    return stored_offset(inlet.store)


def _shift_advice(
    options: Namespace, settings: Settings, stored: int | None, age_seconds: float, windows: Windows
) -> str:
    """The flag alone helps only if the offset that the store keeps suits these files too."""
    if not options.shift_to_now and (
        stored is None or -MAX_SKEW_SECONDS < age_seconds - stored < windows.live_seconds
    ):
        return " To try old files, add --shift-to-now."
    if stored is None:
        return ""
    place = "--prefix" if settings.redis_url or settings.kafka else "--data-dir"
    return (
        f" This store shifts by {stored / DAY_SECONDS:,.2f} days for good. To try old files at an "
        f"offset of their own, import them with --shift-to-now under a new {place}."
    )


def _strays(source: EventFile, tally: Tally, post_id: str) -> str:
    name = "action" if source.topic == "events" else _row_name(source)
    how_many = f"Only {tally.actions - tally.strays:,} of {tally.actions:,} {name}s name"
    return (
        f"{how_many if tally.strays < tally.actions else f'No {name} names'} a post of the posts "
        f"file: one is on {tally.stray_id!r}, and a post is {post_id!r}. Do both files spell ids "
        "the same way? --column post_id=NAME reads them from another column."
    )


def _row_name(source: EventFile) -> str:
    return source.topic.removesuffix("s")


def _summary(source: EventFile, tally: Tally, sources: list[EventFile], is_dated: bool) -> str:
    is_part = sum(other.topic == source.topic for other in sources) > 1
    label = f"{source.topic} in {source.file.name}" if is_part else source.topic
    summary = (
        f"{label}: {tally.accepted:,} accepted, {source.rejected:,} rejected, "
        f"{tally.too_old:,} too old for the history window"
    )
    if tally.erased:
        summary += f", {tally.erased:,} from before their user's erasure"
    if source.skipped:
        summary += f", {source.skipped:,} skipped as nobody's {_row_name(source)}"
        summary += " or by --map" * source.reading.rules.skips
    if source.untimed and source.topic == "preferences":
        if not is_dated:
            summary += (
                f" ({source.untimed:,} with no time, which need --exported-at to replace "
                "earlier ones)"
            )
    elif source.untimed:
        summary += f" ({source.untimed:,} with no time; --column timestamp=NAME names its column)"
    return summary


def _too_old(tally: Tally, windows: Windows) -> str | None:
    live_seconds, history_seconds = windows
    if tally.too_old > tally.accepted:
        return (
            f"most rows are older than the {history_seconds / DAY_SECONDS:g} days of history, and "
            "were left out. To keep them, import again with a larger --history-days; to recommend "
            "old posts, raise --live-days too."
        )
    if 2 * tally.live_posts < tally.posts:
        return (
            f"most posts are too old to be recommended: {tally.live_posts:,} of {tally.posts:,} "
            f"are from the last {live_seconds / DAY_SECONDS:g} days. Older ones only inform "
            "profiles; to recommend them, raise --live-days."
        )
    return None
