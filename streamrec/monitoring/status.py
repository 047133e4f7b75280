"""The site's state at a glance, and the workers' heartbeats."""

import time

import msgspec

from streamrec.store.base import Store
from streamrec.store.server.connection import redis_errors

_SILENT_SECONDS = 15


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


class Status(msgspec.Struct):
    """Counts are since the store was created. The site is healthy if there are no problems."""

    problems: list[str]
    votes_applied: int = 0
    posts_applied: int = 0
    rejected: int = 0
    feeds_published: int = 0
    live_posts: int = 0
    pending_votes: int = 0
    pending_dropped: int = 0
    """Votes that gave way at `max_pending_votes`."""
    due_feeds: int = 0
    lag: int = 0
    model_age_seconds: dict[str, float] = {}
    workers: list[Heartbeat] = []


def beat(store: Store, heartbeat: Heartbeat) -> None:
    """Record a worker's heartbeat, and drop those of workers that have gone silent."""
    key = store.key("workers")
    with redis_errors():
        store.redis.hset(key, heartbeat.name, msgspec.json.encode(heartbeat))
        for name, other in store.redis.hgetall(key).items():
            if msgspec.json.decode(other)["at"] < heartbeat.at - 4 * _SILENT_SECONDS:
                store.redis.hdel(key, name)


def sign_off(store: Store, name: str) -> None:
    """Remove a worker that is stopping."""
    with redis_errors():
        store.redis.hdel(store.key("workers"), name)


def read_status(store: Store, *, needs_worker: bool = True) -> Status:
    """Read the status in one round trip."""
    now = time.time()
    with redis_errors():
        reads = store.redis.pipeline(transaction=False)
        reads.hgetall(store.key("meta")).hget(store.key("site"), "unavailable")
        reads.zcard(store.key("live")).zcard(store.key("due")).hvals(store.key("workers"))
        meta, unavailable, live, due, beats = reads.execute()
    workers = [msgspec.json.decode(beat, type=Heartbeat) for beat in beats]
    workers = sorted((w for w in workers if w.at > now - _SILENT_SECONDS), key=lambda w: w.at)
    problems = [
        f"{worker.name}: {task} has stalled" for worker in workers for task in worker.stalled
    ]
    problems += [f"{worker.name}: {problem}" for worker in workers for problem in worker.problems]
    if b"migration" in meta:
        problems.append(
            "the store is being upgraded, and takes no events until a worker has finished"
        )
    if unavailable:
        problems.append(unavailable.decode())
    if needs_worker and not workers:
        problems.append("no worker is running")
    trained = {name: meta.get(f"{name}_at".encode()) for name in ("clusters", "weights")}
    return Status(
        problems=problems,
        votes_applied=int(meta.get(b"votes", 0)),
        posts_applied=int(meta.get(b"posts", 0)),
        rejected=int(meta.get(b"rejected", 0)),
        feeds_published=int(meta.get(b"feeds", 0)),
        live_posts=live,
        pending_votes=int(meta.get(b"pending_votes", 0)),
        pending_dropped=int(meta.get(b"pending_dropped", 0)),
        due_feeds=due,
        lag=workers[-1].lag if workers else 0,
        model_age_seconds={name: round(now - float(at), 1) for name, at in trained.items() if at},
        workers=sorted(workers, key=lambda worker: worker.name),
    )
