"""The command line. Each command is a module with `add_arguments` and `run`, loaded when chosen."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from streamrec.cli.memory import collect_by_the_clock
from streamrec.cli.options import add_settings, read_settings
from streamrec.cli.terminal import write_utf8
from streamrec.errors import StreamrecError

COMMANDS = {
    "demo": "run the whole loop on a simulated site or on your files, with no broker",
    "worker": "apply events from Kafka and publish refreshed feeds",
    "serve": "serve the HTTP API and the page",
    "import": "send files of events to Kafka or the embedded store",
    "follow": "copy a site's PostgreSQL tables, then send their changes as they happen",
    "feed": "print a user's feed",
    "export": "print all that is held on a user, as JSON",
    "evaluate": "measure the feeds on held-out votes",
    "experiment": "compare strategies on your own users",
    "model": "list the learned models, or go back to one",
    "reddit": "fetch posts from Reddit's API",
    "simulate": "send a simulated site's posts and votes to Kafka or the embedded store",
    "status": "print lag, counts and health",
    "windows": "print or change how long posts are recommended and kept",
}
_MODULES = {
    **{name: f"services.{name}" for name in ("demo", "worker", "serve")},
    **{name: f"sources.{name}" for name in ("follow", "reddit", "simulate")},
    "import": "sources.import_",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. An error that streamrec can explain is one line and exit status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    write_utf8()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # ranking multiplies small matrices
    collect_by_the_clock()
    parser = argparse.ArgumentParser(
        prog="streamrec", description="A streaming recommender for Reddit-like sites."
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in arguments[:1]:
            module = importlib.import_module(f"{__name__}.{_MODULES.get(name, name)}")
            module.add_arguments(command)
            add_settings(command)
            command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("streamrec").setLevel(logging.INFO)
    for library in ("aiokafka", "faust", "mode"):  # their failures reach us as exceptions
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        status: int = options.run(options, read_settings(options))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except (StreamrecError, OSError) as error:
        print(f"streamrec: {error}", file=sys.stderr)
        return 2
    return status
