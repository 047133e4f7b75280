"""`streamrec follow`."""

import os
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from streamrec.cli.service import exit_quietly_on_sigterm
from streamrec.errors import InvalidArgument
from streamrec.events.mapping import read_mapping
from streamrec.settings import Settings

_VARIABLE = "STREAMREC_POSTGRES_URL"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("site", metavar="MAPPING", help="lemmy, or a file that maps your tables")
    url = parser.add_argument(
        "url",
        metavar="[POSTGRES_URL]",
        help=f"postgresql://USER@HOST/NAME; also read from {_VARIABLE}, and a password from "
        "PGPASSWORD",
    )
    url.required = False  # with nargs="?", argparse refuses one after an option, and prints it
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--once", action="store_true", help="catch up, then exit")
    modes.add_argument(
        "--remove",
        action="store_true",
        help="drop the slot, the publication and the follower's file",
    )
    parser.add_argument(
        "--copy-again", action="store_true", help="first send every row of the history window again"
    )
    parser.add_argument(
        "--erase-missing",
        action="store_true",
        help="go on although most accounts have left the database, and erase them",
    )
    parser.add_argument(
        "--slot", metavar="NAME", help="of the slot and the publication (default: PREFIX_DATABASE)"
    )


def run(options: Namespace, settings: Settings) -> int:
    """With `--once`, exit with 1 if rows were rejected. The good ones are kept."""
    if not find_spec("psycopg"):
        raise InvalidArgument(
            "following needs the extra streamrec[postgres]: in streamrec's folder, run "
            "pip install '.[postgres]'"
        )
    from streamrec.sources.database.connection import read_url
    from streamrec.sources.database.follower import follow, remove
    from streamrec.sources.database.run import Job

    mapping = read_mapping(options.site)
    if not (url := options.url or os.environ.get(_VARIABLE)):
        raise InvalidArgument(f"name the database after the mapping, or in {_VARIABLE}")
    job = Job(
        read_url(url),
        mapping,
        slot=options.slot,
        once=options.once,
        copies_again=options.copy_again,
        erases_missing=options.erase_missing,
    )
    if options.remove:
        removed = None
        for removed in remove(job, settings):
            print(f"Removed {removed}.", flush=True)
        if not removed:
            print("There was nothing to remove.")
        return 0
    if not options.once:
        exit_quietly_on_sigterm()
    follow(job, settings)
    print(f"Caught up: {job.sent:,} events sent, {job.rejected:,} rows rejected.")
    return 1 if job.rejected else 0
