"""`streamrec feed`."""

import sys
import time
from argparse import ArgumentParser, Namespace

import msgspec

from streamrec.cli.terminal import feed_text
from streamrec.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("user", help="the user's id")
    parser.add_argument("--limit", type=int, default=25, help="posts to print (default: 25)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: Namespace, settings: Settings) -> int:
    from streamrec.pages import feed_page
    from streamrec.store import Store
    from streamrec.store.mirror import Mirror

    with Store(settings) as store:
        mirror, now = Mirror(store), time.time()
        if not store.is_fed_by_kafka():  # after an import, no worker may have trained yet
            mirror.train(now)
        page = feed_page(mirror, options.user, options.limit, settings.strategy, now)
    if options.json:
        print(msgspec.json.encode({"user_id": options.user, "items": page.items}).decode())
    elif page.items:
        print(feed_text(page.items))
    else:
        print("No live post is left for this user.", file=sys.stderr)
    return 0
