"""Endpoints for the operator: status, health, metrics, evaluations and experiments."""

import threading
import time
from typing import Any, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streamrec.errors import StoreError
from streamrec.evaluation.experiments.report import Report, Summary, report
from streamrec.monitoring.evaluations import is_stale, read_latest
from streamrec.monitoring.status import Status, read_status
from streamrec.pipeline.experiments import read_experiments
from streamrec.store.notices.evaluations import read_evaluations
from streamrec.web.backend import Backend
from streamrec.web.requests import Limit
from streamrec.web.schemas import Overview, Problem, answers, reply


def operation_routes(backend: Backend) -> APIRouter:
    """The endpoints, bound to a backend."""
    router, store = APIRouter(), backend.store
    reporting, reports = threading.Lock(), dict[float, tuple[float, Report]]()

    def own_problems() -> list[str]:
        return [f"this API process: {task} has stalled" for task in backend.health.stalled()]

    def whole_status() -> Status:
        status = read_status(store)
        if problems := own_problems():
            status.problems, status.failing = status.problems + problems, [*status.failing, "API"]
        return status

    def verdict(problems: list[str]) -> Response:
        detail = f"unhealthy: {'; '.join(problems)}" if problems else "ok"
        return reply(Problem(detail), 503 if problems else 200)

    @router.get("/status", responses=answers(Overview))
    def status() -> Response:
        """Counts, lag, rejections, workers and problems."""
        fields = msgspec.structs.asdict(whole_status())
        return reply(Overview(**fields, now=store.clock.for_reading(), notice=backend.notice))

    @router.get("/health", responses=answers(Problem))
    def health(request: Request) -> Response:
        """The status's problems. A caller without the token learns only which parts have them."""
        try:
            status = whole_status()
        except StoreError as error:
            status = Status(problems=[str(error)], failing=["Redis"])
        return verdict(status.problems if request.scope["is_trusted"] else status.failing)

    @router.get("/health/live", responses=answers(Problem))
    def liveness() -> Response:
        """This process's health. It fails if its copy of the store has stopped following."""
        return verdict(own_problems())

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(backend.registry), media_type=CONTENT_TYPE_LATEST)

    @router.get("/evaluations", responses=answers(list[dict[str, Any]]))
    def evaluations(limit: Limit = 25, protocol: Literal["", "replay", "paper"] = "") -> Response:
        """The evaluation job's latest results, or those of one protocol, newest first."""
        depth = None if protocol else limit
        results = read_latest(store) if limit == 1 else read_evaluations(store, depth)
        chosen = [each for each in results if protocol in ("", each.get("protocol"))][:limit]
        return reply([each | {"is_stale": is_stale(each)} for each in chosen])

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
