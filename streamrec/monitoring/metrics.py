"""Prometheus metrics."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamrec.errors import StoreError
from streamrec.monitoring.status import COMMON_COUNTS, Status, read_status
from streamrec.store import Store

_COUNTS = (
    "votes_applied",
    "interactions_applied",
    "posts_applied",
    "rejected",
    "too_old",
    "feeds_published",
    "pending_dropped",
)


class _SiteCollector(Collector):
    """The whole site's figures. They come from Redis, so every process reports the same ones.

    Redis's counts fall when it loses writes or is rebuilt, which Prometheus would take for a
    restart and a burst. So a counter only follows their rises.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._last = defaultdict[int, Counter[str]](Counter)
        self._rises = defaultdict[int, Counter[str]](Counter)

    def _read(self) -> tuple[Status, dict[str, int]]:
        with self._lock:
            status = read_status(self._store)
            for shard in status.shards:
                if counts := +Counter({name: getattr(shard, name) for name in _COUNTS}):
                    self._rises[shard.number] += counts - self._last[shard.number]
                if counts or not shard.problem:  # one that is down has not fallen
                    self._last[shard.number] = counts
            rises = {name: [0, *(each[name] for each in self._rises.values())] for name in _COUNTS}
        return status, {n: (max if n in COMMON_COUNTS else sum)(rises[n]) for n in _COUNTS}

    def collect(self) -> Iterator[Metric]:
        healthy = "streamrec_healthy", "1 if the status has no problem"
        try:
            status, totals = self._read()
        except StoreError:
            yield GaugeMetricFamily(*healthy, value=0)
            return
        yield GaugeMetricFamily(*healthy, value=not status.problems)
        events = CounterMetricFamily("streamrec_events", "Events applied", labels=["kind"])
        events.add_metric(["vote"], totals["votes_applied"])
        events.add_metric(["interaction"], totals["interactions_applied"])
        events.add_metric(["post"], totals["posts_applied"])
        yield events
        for name, meaning, count in (
            ("rejections", "Events refused", "rejected"),
            ("too_old", "Valid events from before the history window", "too_old"),
            ("feeds", "Feeds published", "feeds_published"),
            ("pending_dropped", "Votes that gave way at max_pending_votes", "pending_dropped"),
        ):
            yield CounterMetricFamily(f"streamrec_{name}", meaning, totals[count])
        for name, meaning, value in (
            ("lag_messages", "Kafka messages not yet applied", status.lag),
            ("due_feeds", "Feeds waiting for a refresh", status.due_feeds),
            ("live_posts", "Posts that can be recommended", status.live_posts),
            ("pending_votes", "Votes whose post has not arrived", status.pending_votes),
            ("suspected_rings", "Groups of accounts that vote alike", len(status.suspected_rings)),
            ("model_version", "Of the weights that rank", status.models.served),
            ("model_pinned", "1 while a version is pinned", status.models.is_pinned),
            ("model_refused", "1 if the last refit was refused", bool(status.models.refusal)),
            ("beaten_by_simple_feeds", "How many beat the served strategy", len(status.beaten_by)),
            ("workers", "Workers with a recent heartbeat", len(status.workers)),
        ):
            yield GaugeMetricFamily(f"streamrec_{name}", meaning, value)
        ages = GaugeMetricFamily("streamrec_model_age_seconds", "Since a refit", labels=["model"])
        for model, age in status.model_age_seconds.items():
            ages.add_metric([model], age)
        yield ages
        for unit in ("seconds", "bytes"):
            name, meaning = f"streamrec_follower_lag_{unit}", "How far it is behind its database"
            lags = GaugeMetricFamily(name, meaning, labels=["follower"])
            for follower in status.followers:
                if follower.state in ("copying", "following"):
                    lags.add_metric([follower.name], getattr(follower, f"lag_{unit}"))
            yield lags
        if delays := [d for worker in status.workers if (d := worker.vote_to_feed_p99_seconds)]:
            meaning = "The slowest worker's recent 99th percentile"
            yield GaugeMetricFamily("streamrec_vote_to_feed_p99_seconds", meaning, max(delays))


def new_registry(store: Store) -> CollectorRegistry:
    """A registry with the site's and this process's metrics."""
    registry = CollectorRegistry()
    registry.register(_SiteCollector(store))
    ProcessCollector(registry=registry)
    return registry
