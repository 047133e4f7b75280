"""`streamrec export`."""

import json
from argparse import ArgumentParser, Namespace

from streamrec.cli.terminal import typed_text
from streamrec.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("user", type=typed_text, help="the user's id")


def run(options: Namespace, settings: Settings) -> int:
    from streamrec.feed.options import read_user
    from streamrec.store import Store
    from streamrec.store.users.people import export

    with Store(settings, reads_only=True) as store:
        print(json.dumps(export(store, read_user(options.user)), indent=2))
    return 0
