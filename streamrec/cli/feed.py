"""`streamrec feed`."""

import sys
from argparse import ArgumentParser, Namespace

import msgspec

from streamrec.cli.terminal import feed_text, typed_text
from streamrec.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("user", type=typed_text, help="the user's id")
    parser.add_argument("--limit", type=int, default=25, help="posts to print (default: 25)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: Namespace, settings: Settings) -> int:
    from streamrec.pipeline.jobs import Pipeline
    from streamrec.pipeline.pages import feed_page
    from streamrec.store import Store

    with Store(settings, reads_only=True) as store:
        pipeline = Pipeline(store)
        while pipeline.embed():
            pass
        if not store.is_fed_by_kafka():  # after an import, no worker may have trained yet
            pipeline.train()
        page = feed_page(pipeline, options.user, options.limit)
    if options.json:
        fields = {name: getattr(page, name) for name in ("items", "arm", "model", "receipt")}
        print(msgspec.json.encode({"user_id": options.user, **fields}).decode())
    elif page.arm and not page.items:
        print(f"This user is in the arm {page.arm}, which gives no post.", file=sys.stderr)
    elif page.items:
        print(feed_text(page.items))
    else:
        print("No live post is left for this user.", file=sys.stderr)
    return 0
