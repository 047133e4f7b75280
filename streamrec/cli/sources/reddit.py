"""`streamrec reddit follow` and `streamrec reddit hydrate`."""

import logging
import os
import re
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from streamrec.cli.files import add_file_arguments, event_files
from streamrec.cli.service import exit_quietly_on_sigterm
from streamrec.errors import InvalidArgument, LogError, SourceError, StoreUnavailable
from streamrec.events.kinds import Vote
from streamrec.settings import Settings, check_range
from streamrec.sources.reddit import api
from streamrec.sources.reddit.api import Credentials, RedditClient, RedditRefused, RedditUnavailable
from streamrec.sources.reddit.follow import Place, poll
from streamrec.sources.reddit.hydrate import hydrate
from streamrec.store.notices import notes
from streamrec.streaming.inlet import Inlet, open_inlet

_VARIABLES = [f"STREAMREC_REDDIT_{name}" for name in ("CLIENT_ID", "CLIENT_SECRET", "USERNAME")]

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"Credentials come from {', '.join(_VARIABLES)}."
    parser.add_argument("action", choices=("follow", "hydrate"))
    parser.add_argument("--api-url", default=api.API_URL, metavar="URL", help="of the API")
    parser.add_argument("--token-url", default=api.TOKEN_URL, metavar="URL", help="of tokens")
    follow = parser.add_argument_group("follow", "Send subreddits' new posts and removals.")
    follow.add_argument("subreddits", nargs="*", metavar="SUBREDDIT", help="right after follow")
    follow.add_argument("--once", action="store_true", help="poll each subreddit once, and exit")
    follow.add_argument(
        "--poll-seconds",
        type=float,
        default=60.0,
        metavar="SECONDS",
        help="pause between polls (default: 60)",
    )
    fetch = parser.add_argument_group("hydrate", "Fetch the posts that --votes names.")
    fetch.add_argument(
        "--out",
        type=Path,
        default=Path("reddit-posts.jsonl"),
        metavar="FILE",
        help="JSON Lines to append to; a rerun resumes (default: reddit-posts.jsonl)",
    )
    add_file_arguments(parser, topics=("votes",))


def run(options: Namespace, settings: Settings) -> int:
    """Exit with 1 if some rows, ids or subreddits could not be used."""
    with RedditClient(
        _credentials(), api_url=options.api_url, token_url=options.token_url
    ) as client:
        if options.action == "hydrate":
            return _hydrate(client, options)
        return _follow(client, options, settings)


def _credentials() -> Credentials:
    values = [os.environ.get(name, "").strip() for name in _VARIABLES]
    for name, value in zip(_VARIABLES, values, strict=True):
        if not re.fullmatch(r"[!-~]+", value):
            raise InvalidArgument(f"set {name}, in ASCII with no spaces; see docs/reddit.md")
    return Credentials(values[0], values[1], values[2].rpartition("/")[2])


def _hydrate(client: RedditClient, options: Namespace) -> int:
    if options.subreddits or not options.votes:
        raise InvalidArgument("hydrate takes its file as --votes FILE")
    [source] = event_files(options)
    outcomes = hydrate(client, (e.post_id for e in source if isinstance(e, Vote)), options.out)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
    print(f"{options.out}: {counts or 'no posts'}; {source.rejected:,} votes rejected")
    return 1 if source.rejected or outcomes["not a Reddit id"] else 0


def _follow(client: RedditClient, options: Namespace, settings: Settings) -> int:
    check_range("poll-seconds", options.poll_seconds, 1, 86_400)
    subreddits = list(dict.fromkeys(map(_subreddit, options.subreddits)))
    if not subreddits:
        raise InvalidArgument("name at least one subreddit to follow")
    exit_quietly_on_sigterm()
    with open_inlet(settings) as inlet:
        while True:
            faults = [fault for name in subreddits if (fault := _poll(client, inlet, name))]
            hopeless = options.once or all(type(fault) is RedditRefused for fault in faults)
            if hopeless and len(faults) == len(subreddits):
                raise SourceError("none of the subreddits could be followed")
            if options.once:
                return 1 if faults else 0
            time.sleep(options.poll_seconds)


def _poll(client: RedditClient, inlet: Inlet, subreddit: str) -> Exception | None:
    """A fault that spares the other subreddits, or that may pass, is logged and returned."""
    note = f"reddit-follow:{subreddit}"
    try:
        before = msgspec.json.decode(notes.recall(inlet.store, note) or "{}", type=Place)
        events, after = poll(client, subreddit, before, inlet.store.windows.live_seconds, time.time)
        if events:
            inlet.write(events)
            logger.info("r/%s: sent %d new or changed posts", subreddit, len(events))
        if after != before:
            notes.note(inlet.store, note, msgspec.json.encode(after).decode())
    except (RedditRefused, RedditUnavailable, StoreUnavailable, LogError) as fault:
        logger.warning("r/%s: %s", subreddit, fault)
        return fault
    return None


def _subreddit(text: str) -> str:
    match = re.fullmatch(r"(?:/?r/)?(\w[\w.-]{1,30})/?", text, re.ASCII)
    if not match:
        raise InvalidArgument(f"{text!r} is not the name of a subreddit")
    return match[1].lower()
