"""`streamrec demo`."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from threading import RLock

from tqdm import tqdm

from streamrec.cli.files import add_file_arguments, named_paths, read_events
from streamrec.cli.options import DEFAULT_DATA_DIR
from streamrec.cli.service import exit_quietly_on_sigterm, run_service
from streamrec.errors import InvalidArgument, SourceError
from streamrec.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.epilog = "It uses a temporary store, or --data-dir, and never your Kafka or Redis."
    parser.add_argument("--once", action="store_true", help="print three users' feeds and exit")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated site")
    parser.add_argument(
        "--experiment", action="store_true", help="interleave blend and hot for the simulated users"
    )
    parser.add_argument("--port", type=int, default=0, help="of the page (default: any free one)")
    parser.add_argument("--no-browser", action="store_true", help="do not open the page")


def run(options: Namespace, settings: Settings) -> int:
    exit_quietly_on_sigterm()
    tqdm.set_lock(RLock())  # its own is a semaphore, which our abrupt exit would be warned of
    if options.experiment and named_paths(options):
        raise InvalidArgument("--experiment: files have no users to serve; leave them out")
    events = list(read_events(options)) if named_paths(options) else None
    if events == []:
        raise SourceError("the files hold no events")
    from streamrec.cli.services.demo_run import Demo

    demo = Demo(events, options.seed, experiments=options.experiment)
    data_dir = None if settings.data_dir == DEFAULT_DATA_DIR else settings.data_dir
    settings = replace(
        settings,
        kafka=None,
        redis_url=None,
        redis_sentinels=None,
        redis_password=None,
        data_dir=data_dir,
    )
    opens_page = not options.no_browser and sys.stdout.isatty()
    run_service(
        settings,
        lambda store: demo.run(store, None if options.once else options.port, opens_page),
        demo.clock,
    )
