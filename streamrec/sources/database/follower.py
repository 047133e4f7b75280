"""The follower: one run after another, for as long as it is wanted."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from streamrec.errors import InvalidArgument, SourceError, StreamrecError
from streamrec.settings import Settings
from streamrec.sources.database import setup
from streamrec.sources.database.connection import Changed, Connection, connect, database_errors
from streamrec.sources.database.memory import open_memory
from streamrec.sources.database.outlet import Outlet
from streamrec.sources.database.run import Job, Run
from streamrec.store.notices.followers import Report, forget_report
from streamrec.streaming.inlet import open_inlet

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 15

logger = logging.getLogger(__name__)


def follow(job: Job, settings: Settings) -> None:
    """Go on for ever, or until caught up. Once it has begun for good, it outlasts faults."""
    pause, resumed_at, name = 0.0, -float("inf"), ""
    outlet: Outlet | None = None  # it stays open, as others may have attached to an embedded store
    with ExitStack() as closing:
        while True:
            try:
                with database_errors(), connect(job.parameters) as control:
                    name, path = _places(job, settings, control)
                    outlet = outlet or Outlet(settings, closing.enter_context(open_inlet(settings)))
                    with open_memory(path) as memory, connect(job.parameters) as reading:
                        return Run(job, name, control, reading, outlet, memory).go()
            except Changed as change:
                logger.info("%s", change)
            except StreamrecError as error:
                if job.has_begun and outlet:
                    outlet.report(Report(name, "stopped", problem=str(error)))
                if job.once or not job.has_begun or isinstance(error, InvalidArgument):
                    raise
                if not isinstance(error, SourceError):
                    outlet = None
                    closing.close()
                is_new = time.monotonic() > resumed_at + 4 * _LONGEST_PAUSE_SECONDS
                pause = _FIRST_PAUSE_SECONDS if is_new else min(2 * pause, _LONGEST_PAUSE_SECONDS)
                logger.warning("trying again in %g s, after: %s", pause, error)
                time.sleep(pause)
                resumed_at = time.monotonic()


def remove(job: Job, settings: Settings) -> Iterator[str]:
    """Take away all that following has made, apart from the events. Yield what that was."""
    with database_errors(), connect(job.parameters) as connection:
        name, path = _places(job, settings, connection)
        if setup.drop_slot(connection, name):
            yield f"the slot {name}"
        if has_file := path.exists():
            for file in (path, path.with_name(f"{path.name}-journal")):
                file.unlink(missing_ok=True)
            yield str(path)
        if settings.redis_url or (has_file and not settings.kafka):
            with open_inlet(settings) as inlet:
                forget_report(inlet.store, name)
        if setup.drop_publication(connection, name):
            yield f"the publication {name}"


def _places(job: Job, settings: Settings, connection: Connection) -> tuple[str, Path]:
    name = setup.slot_name(job.slot, settings.prefix, connection.info.dbname)
    return name, Path(settings.data_dir or ".").expanduser() / f"follow-{name}.sqlite"
