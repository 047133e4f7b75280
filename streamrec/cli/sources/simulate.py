"""`streamrec simulate`."""

import logging
import math
import secrets
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from streamrec.cli.service import exit_quietly_on_sigterm
from streamrec.events.kinds import DAY_SECONDS, Event, Post, Vote
from streamrec.settings import Settings, check_range
from streamrec.sources.simulated import SimulatedSite
from streamrec.streaming.inlet import open_inlet

_BATCH = 2_000
_TICK_SECONDS = 0.1

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The made-up posts and votes stay. Keep them apart from real ones by --prefix."
    parser.add_argument(
        "--past-days", type=float, default=1, metavar="N", help="history sent first (default: 1)"
    )
    parser.add_argument(
        "--rate", type=float, default=5, metavar="N", help="live events a second (default: 5)"
    )
    parser.add_argument(
        "--seconds",
        type=float,
        default=math.inf,
        metavar="N",
        help="how long the live traffic lasts (default: until stopped)",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the simulated site")


def run(options: Namespace, settings: Settings) -> int:
    check_range("past-days", options.past_days, 0, 3_650)
    check_range("rate", options.rate, 0.001, 100_000)
    check_range("seconds", options.seconds, 0, math.inf)
    exit_quietly_on_sigterm()
    site, run_name = SimulatedSite(options.seed), secrets.token_hex(3)
    with open_inlet(settings) as inlet:

        def send(events: Iterable[Event]) -> int:
            renamed = (_in_run(run_name, event) for event in events)
            count = 0
            while batch := list(islice(renamed, _BATCH)):
                inlet.write(batch)
                count += len(batch)
            return count

        now = time.time()
        past = send(site.history(now - options.past_days * DAY_SECONDS, now))
        logger.info("sent %d past events; going on at %g a second", past, options.rate)
        live, elapsed, started = 0, 0.0, time.monotonic()
        while elapsed < options.seconds:
            time.sleep(_TICK_SECONDS)
            elapsed = min(time.monotonic() - started, options.seconds)
            due = min(int(elapsed * options.rate) - live, math.ceil(options.rate))
            live += send(site.event(time.time()) for _ in range(due))
    print(f"Sent {past:,} past and {live:,} live events.")
    return 0


def _in_run(run_name: str, event: Event) -> Event:
    """Each run has its own post ids, or a second run would edit the first one's posts."""
    assert isinstance(event, Post | Vote)
    return replace(event, post_id=f"{run_name}-{event.post_id}")
