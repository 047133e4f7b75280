"""`streamrec worker`."""

import asyncio
import logging
from argparse import ArgumentParser, Namespace

from streamrec.cli.service import exit_quietly_on_sigterm, require_shared_store, run_service
from streamrec.settings import Settings
from streamrec.store import Store

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address of /metrics and /health")
    parser.add_argument("--port", type=int, default=0, help="their port (default: any free one)")
    parser.add_argument(
        "--accept-gaps", action="store_true", help="go on although Kafka has lost needed records"
    )


def run(options: Namespace, settings: Settings) -> int:
    require_shared_store(settings)
    exit_quietly_on_sigterm()
    from streamrec.monitoring.metrics import new_registry
    from streamrec.monitoring.probes import serve_probes
    from streamrec.pipeline.jobs import Pipeline
    from streamrec.streaming.worker import Worker

    async def work(store: Store) -> None:
        registry = new_registry(store)
        worker = Worker(Pipeline(store), registry)
        async with worker.running(accept_gaps=options.accept_gaps):
            port = serve_probes(options.host, options.port, worker.health, registry)
            source = settings.kafka or "no broker"
            logger.info(
                "working with %s; metrics on http://%s:%d/metrics", source, options.host, port
            )
            await asyncio.Event().wait()

    run_service(settings, work)
