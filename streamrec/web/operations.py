"""Endpoints for the operator: status, health, metrics, evaluations and experiments."""

import threading
import time
from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streamrec.errors import StoreError
from streamrec.evaluation.experiments.report import Report, Summary, report
from streamrec.monitoring.status import read_status
from streamrec.pipeline.experiments import read_experiments
from streamrec.store.evaluations import read_evaluations
from streamrec.web.backend import Backend
from streamrec.web.requests import Limit
from streamrec.web.schemas import Overview, Problem, answers, reply


def operation_routes(backend: Backend) -> APIRouter:
    """The endpoints, bound to a backend."""
    router, store = APIRouter(), backend.store
    reporting, reports = threading.Lock(), dict[float, tuple[float, Report]]()

    def verdict(is_well: bool) -> Response:
        return reply(
            Problem("ok" if is_well else "unhealthy: see /status"), 200 if is_well else 503
        )

    @router.get("/status", responses=answers(Overview))
    def status() -> Response:
        """Counts, lag, workers and problems."""
        fields = msgspec.structs.asdict(read_status(store))
        return reply(Overview(**fields, now=store.clock.for_reading(), notice=backend.notice))

    @router.get("/health", responses=answers(Problem))
    def health() -> Response:
        """The site's health. It fails if no worker runs, one has stalled or Redis is not whole."""
        try:
            return verdict(not read_status(store).problems and not backend.health.stalled())
        except StoreError:
            return verdict(False)

    @router.get("/health/live", responses=answers(Problem))
    def liveness() -> Response:
        """This process's health. It fails if its copy of the store has stopped following."""
        return verdict(not backend.health.stalled())

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(backend.registry), media_type=CONTENT_TYPE_LATEST)

    @router.get("/evaluations", responses=answers(list[dict[str, Any]]))
    def evaluations(limit: Limit = 25) -> Response:
        """The evaluation job's latest results, newest first."""
        return reply(read_evaluations(store, limit))

    @router.get("/experiments", responses=answers(list[Summary]))
    def experiments() -> Response:
        """The experiments, newest first."""
        return reply(list(map(Summary.of, read_experiments(store))))

    @router.get("/experiments/{name}", responses=answers(Report, 404))
    def experiment(name: str) -> Response:
        """An experiment's report. One that took over a second to make serves for ten times that."""
        if not (found := [each for each in read_experiments(store) if each.name == name]):
            raise HTTPException(404, "there is no experiment of this name")
        with reporting:
            if reports.get(found[0].timestamp, (0,))[0] <= (started := time.monotonic()):
                made = report(store, found[0])
                seconds = time.monotonic() - started
                reports[found[0].timestamp] = started + 10 * seconds * (seconds > 1), made
            return reply(reports[found[0].timestamp][1])

    return router
