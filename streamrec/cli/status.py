"""`streamrec status`."""

import asyncio
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from streamrec.cli.terminal import printable
from streamrec.settings import Settings

if TYPE_CHECKING:
    from streamrec.monitoring.status import Status

Rows = Iterator[tuple[str, object]]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: Namespace, settings: Settings) -> int:
    """The exit status is 1 if there is a problem."""
    status = _read(settings)
    if options.json:
        print(msgspec.json.encode(status).decode())
    else:
        for part in (_counts, _input, _ranking, _processes):
            for label, value in part(status):
                print(printable(f"{label:21} {value}" if label else str(value)))
    return int(bool(status.problems))


def _read(settings: Settings) -> Status:
    from streamrec.monitoring.status import Status, read_status
    from streamrec.store import Store
    from streamrec.store.base import NoStore

    try:
        with Store(settings, reads_only=True, any_format=True) as store:
            view = None
            if settings.kafka:
                from streamrec.streaming.watch import look_once

                view = asyncio.run(look_once(settings))
            return read_status(store, needs_worker=store.is_fed_by_kafka(), own_view=view)
    except NoStore as error:
        return Status(problems=[str(error)], failing=["Redis"])


def _counts(status: Status) -> Rows:
    yield "health", "; ".join(status.problems) or "ok"
    for name, value in msgspec.structs.asdict(status).items():
        if name == "lag" and not status.is_lag_known:
            yield name, "unknown, as no process has seen Kafka lately"
        elif type(value) is int:
            is_waiting = name == "pending_votes" and value > 0
            yield name.replace("_", " "), f"{value:,}" + ", waiting for their posts" * is_waiting


def _input(status: Status) -> Rows:
    for cause in status.rejections:
        yield "rejected as", f"{cause.cause}: {cause.count:,}"
        for example in cause.examples[:1]:
            yield "", f"  {example.source}: {example.reason}"
            yield "", f"    {example.event}"
    for name, kind in status.ignored_fields.items():
        yield "ignored field", f"{name!r} of {kind}"
    for follower in status.followers:
        yield "follower", follower.summary()


def _ranking(status: Status) -> Rows:
    yield "strategy", status.strategy
    if status.beaten_by:
        yield "evaluation", f"{status.strategy} ranks worse than {', '.join(status.beaten_by)}"
    for each in status.verdicts:
        age = f"{each.age_seconds / 3_600:,.1f} h ago{', stale' * each.is_stale}"
        yield f"{each.protocol} evaluation", f"{age}: {each.verdict}"
    if status.experiment:
        yield "experiment", status.experiment
    yield "model", f"{status.models.served}{', pinned' * status.models.is_pinned}"
    if status.models.refusal:
        yield "last refit refused", status.models.refusal.reason
    for model, seconds in status.model_age_seconds.items():
        yield f"{model} age", f"{seconds:,.0f} s"
    for ring in status.suspected_rings:
        names = ", ".join(map(repr, ring.user_ids[:50])) + "; --json has more" * (ring.size > 50)
        yield "suspected ring", f"{ring.name}, {ring.size:,} accounts: {names}"


def _processes(status: Status) -> Rows:
    yield "workers", len(status.workers)
    for worker in status.workers:
        p50, p99 = worker.vote_to_feed_p50_seconds, worker.vote_to_feed_p99_seconds
        delays = "no feed yet" if p50 is None else f"vote to feed p50 {p50:.3f} s, p99 {p99:.3f} s"
        loading = "" if worker.loading is None else f"loading, {worker.loading:.0%} done; "
        yield "", f"  {worker.name}: {loading}{delays}"
    if shards := [shard for shard in status.shards if shard.slot is not None]:
        yield "shards", len(shards)
    for shard in shards:
        yield "", f"  {shard.number}: slot {shard.slot} on {shard.primary or 'no working primary'}"
    for move in status.moves:
        where = f"from {move.source} to {move.target} ({move.target_id})"
        yield "", f"To even the load, move slot {move.slot} (shard {move.shard}) {where}."
