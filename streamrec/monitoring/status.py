"""The site's state at a glance, and the workers' heartbeats."""

import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import msgspec

from streamrec.errors import StoreUnavailable
from streamrec.monitoring import evaluations
from streamrec.monitoring.beats import SILENT_SECONDS, renew
from streamrec.monitoring.log import LogView, lag_of, read_views
from streamrec.monitoring.models import Models, read_models
from streamrec.monitoring.placement import Move, plan_moves, primary_of
from streamrec.store.base import Store
from streamrec.store.notices.followers import Report, read_reports
from streamrec.store.notices.rejections import Cause, read_rejections
from streamrec.store.scripts import IGNORED_SECONDS
from streamrec.store.server.connection import redis_errors
from streamrec.store.serving import read_plan
from streamrec.store.shards.shard import Shard, Standing
from streamrec.store.site.models import MODELS
from streamrec.store.users.standings import read_suspects

_UPGRADING = "the store is being upgraded, and takes no events until a worker has finished"
_NO_WORKER = "no worker is running"


class Heartbeat(msgspec.Struct):
    """What a worker last said of itself."""

    name: str
    at: float
    lag: int
    stalled: list[str]
    vote_to_feed_p50_seconds: float | None
    vote_to_feed_p99_seconds: float | None
    problems: list[str] = []
    loading: float | None = None
    """The share of the posts that it has loaded, while it does."""


class _Counts(msgspec.Struct, kw_only=True):
    """What a shard counts, and so does the site."""

    votes_applied: int = 0
    interactions_applied: int = 0
    posts_applied: int = 0
    rejected: int = 0
    too_old: int = 0
    """Valid events from before the history window, which change nothing."""
    feeds_published: int = 0
    live_posts: int = 0
    pending_votes: int = 0
    pending_dropped: int = 0
    """Votes that gave way at `max_pending_votes`."""
    due_feeds: int = 0


class ShardStatus(_Counts):
    """One shard and its counts. On a cluster it has a slot, and a primary unless that is down."""

    number: int
    problem: str | None = None
    slot: int | None = None
    primary: str | None = None


OWN_COUNTS = (
    "votes_applied",
    "interactions_applied",
    "feeds_published",
    "pending_votes",
    "pending_dropped",
    "due_feeds",
)
COMMON_COUNTS = ("posts_applied", "rejected", "too_old", "live_posts")
"""The site's figure is the sum of the shards' own counts, and the highest of their common ones."""


class Ring(msgspec.Struct):
    """Accounts that act on the same posts, which few others do."""

    name: str
    """It begins with `mutual` if they lift their own posts, and else with `bloc`."""
    size: int
    user_ids: list[str]
    """The first thousand."""


class Follower(Report):
    """What a follower of a database last said of itself."""


class Status(_Counts, kw_only=True):
    """Counts are since the store was created. The site is healthy if there are no problems."""

    problems: list[str]
    failing: list[str] = []
    """Which of `Kafka`, `Redis`, `workers` and `followers` have those problems."""
    lag: int = 0
    is_lag_known: bool = True
    """False while no process that runs has seen Kafka."""
    rejections: list[Cause] = []
    followers: list[Follower] = []
    verdicts: list[evaluations.Verdict] = []
    """Of each protocol's latest evaluation."""
    model_age_seconds: dict[str, float] = {}
    strategy: str = "blend"
    """The site's default."""
    experiment: str | None = None
    """The one that is running."""
    models: Models = msgspec.field(default_factory=Models)
    beaten_by: list[str] = []
    """The simple feeds that the latest evaluation found better than the strategy."""
    workers: list[Heartbeat] = []
    ignored_fields: dict[str, str] = {}
    """Unknown fields of the last day, each with the `type` of an event that had it."""
    suspected_rings: list[Ring] = []
    """The largest hundred, without the accounts that are suspended."""
    shards: list[ShardStatus] = []
    moves: list[Move] = []
    """What would spread the shards evenly over a cluster's primaries."""


class _Reading(NamedTuple):
    standing: Standing
    rejections: list[Cause]
    live: int
    due: int
    ignored: dict[bytes, bytes]
    beats: list[bytes]


def beat(store: Store, heartbeat: Heartbeat) -> None:
    """Record a worker's heartbeat."""
    renew(store, "workers", heartbeat.name, heartbeat)


def sign_off(store: Store, name: str) -> None:
    """Remove a worker that is stopping."""
    store.shards.on_key("workers", lambda redis, key: redis.hdel(key, name))


def read_status(
    store: Store, *, needs_worker: bool = True, own_view: LogView | None = None
) -> Status:
    """The counts leave out a shard that is down. It fails only if all of them are."""
    now, outcomes = time.time(), store.shards.attempt(partial(_read, store.clock.unshared()))
    readings = [outcome for outcome in outcomes.values() if isinstance(outcome, _Reading)]
    shards = [_describe(shard, outcome) for shard, outcome in outcomes.items()]
    if not readings:
        raise StoreUnavailable(shards[0].problem)
    beats = [msgspec.json.decode(b, type=Heartbeat) for reading in readings for b in reading.beats]
    latest = {w.name: w for w in sorted(beats, key=lambda w: w.at) if w.at > now - SILENT_SECONDS}
    workers, metas = [latest[name] for name in sorted(latest)], [r.standing.meta for r in readings]
    views, followers = [*read_views(store), *filter(None, [own_view])], read_reports(store)
    lag = lag_of(views, [reading.standing for reading in readings])
    if lag is None and workers:
        lag = max(workers, key=lambda worker: worker.at).lag
    problems = {
        "Kafka": [view.problem for view in views if view.problem][-1:],
        "Redis": [_UPGRADING] * ("migration" in metas[0])
        + [s.problem for s in shards if s.problem],
        "workers": _problems_of(workers) if workers or not needs_worker else [_NO_WORKER],
        "followers": [trouble for each in followers if (trouble := each.trouble(now))],
    }
    results = evaluations.read_latest(store)
    plan = read_plan(store)
    trained = {name: max(float(meta.get(f"{name}_at", 0)) for meta in metas) for name in MODELS}
    return Status(
        problems=[problem for own in problems.values() for problem in own],
        failing=[part for part, own in problems.items() if own],
        **{name: sum(getattr(shard, name) for shard in shards) for name in OWN_COUNTS},
        **{name: max(getattr(shard, name) for shard in shards) for name in COMMON_COUNTS},
        lag=lag or 0,
        is_lag_known=lag is not None or "kafka" not in metas[0],
        rejections=max(readings, key=lambda reading: reading.standing.count("rejected")).rejections,
        followers=[Follower(**msgspec.structs.asdict(report)) for report in followers],
        verdicts=evaluations.verdicts(results),
        model_age_seconds={name: round(now - at, 1) for name, at in trained.items() if at},
        strategy=plan.default.strategy,
        experiment=plan.experiment.name if plan.experiment else None,
        models=read_models(store),
        beaten_by=evaluations.beaten_by(results, plan.default.strategy),
        workers=workers,
        ignored_fields={
            name.decode(): note.split()[0].decode()
            for reading in readings
            for name, note in sorted(reading.ignored.items())
            if float(note.split()[1]) > store.clock.unshared() - IGNORED_SECONDS
        },
        suspected_rings=_rings(store) if any(metas) else [],
        shards=shards,
        moves=_place(store, shards),
    )


def _problems_of(workers: list[Heartbeat]) -> list[str]:
    stalls = [f"{worker.name}: {task} has stalled" for worker in workers for task in worker.stalled]
    return stalls + [f"{w.name}: {problem}" for w in workers for problem in w.problems]


def _rings(store: Store) -> list[Ring]:
    members = defaultdict[str, list[str]](list)
    for user_id, ring in sorted(read_suspects(store).items()):
        members[ring].append(user_id)
    rings = [Ring(name, len(ids), ids[:1_000]) for name, ids in members.items()]
    return sorted(rings, key=lambda ring: -ring.size)[:100]


def _read(now: float, shard: Shard) -> _Reading:
    with shard.using() as redis:
        reads = redis.pipeline(transaction=False).zcard(shard.key("live")).zcard(shard.key("due"))
        reads.hgetall(shard.key("ignored")).hvals(shard.key("workers"))
        return _Reading(shard.look(), read_rejections(shard, now), *reads.execute())


def _describe(shard: Shard, reading: _Reading | StoreUnavailable) -> ShardStatus:
    problem = reading.standing.unavailable if isinstance(reading, _Reading) else str(reading)
    if problem and shard.has_peers:
        problem = f"{shard}: {problem.removeprefix(f'{shard}: ')}"
    if not isinstance(reading, _Reading):
        return ShardStatus(shard.number, problem)
    count = reading.standing.count
    return ShardStatus(
        shard.number,
        problem or None,
        votes_applied=count("votes"),
        interactions_applied=count("interactions"),
        posts_applied=count("posts"),
        rejected=count("rejected"),
        too_old=count("too_old"),
        feeds_published=count("feeds"),
        live_posts=reading.live,
        pending_votes=count("pending_votes"),
        pending_dropped=count("pending_dropped"),
        due_feeds=reading.due,
    )


def _place(store: Store, shards: list[ShardStatus]) -> list[Move]:
    """Fill in where the shards are."""
    if not store.cluster:
        return []
    slots, primaries = [shard.slot for shard in store.shards], []
    with suppress(StoreUnavailable), redis_errors():
        primaries = store.cluster.primaries()
    for shard, slot in zip(shards, slots, strict=True):
        primary = primary_of(slot, primaries)
        shard.slot, shard.primary = slot, primary.name if primary else None
    return plan_moves(slots, primaries)
