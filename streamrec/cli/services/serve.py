"""`streamrec serve`."""

import logging
import os
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from streamrec.cli.service import exit_quietly_on_sigterm, require_shared_store, run_service
from streamrec.settings import Settings
from streamrec.store import Store

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="any but loopback needs a token")
    parser.add_argument("--port", type=int, default=8000, help="(default: 8000)")
    parser.add_argument(
        "--token",
        default=os.environ.get("STREAMREC_TOKEN"),
        help="bearer token that callers must send; better set as STREAMREC_TOKEN",
    )


def run(options: Namespace, settings: Settings) -> int:
    """With no Kafka, this process is the worker too."""
    require_shared_store(settings)
    exit_quietly_on_sigterm()
    from streamrec.monitoring.health import Health
    from streamrec.monitoring.metrics import new_registry
    from streamrec.pipeline.jobs import Pipeline
    from streamrec.streaming.inlet import open_inlet
    from streamrec.streaming.worker import Worker
    from streamrec.web.app import listen, serve
    from streamrec.web.backend import Backend

    listener = listen(options.host, options.port, options.token)

    async def work(store: Store) -> None:
        pipeline, registry = Pipeline(store), new_registry(store)
        worker = None if settings.kafka else Worker(pipeline, registry)
        health = worker.health if worker else Health("api", registry)
        with open_inlet(settings, store) as inlet:
            async with worker.running() if worker else nullcontext():
                logger.info("serving on http://%s:%d", options.host, listener.getsockname()[1])
                await serve(Backend(pipeline, inlet, registry, health), listener, options.token)

    run_service(settings, work)
