"""Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamrec.errors import StoreError
from streamrec.store import Store
from streamrec.store.status import read_status


class _SiteCollector(Collector):
    """The whole site's figures. They come from Redis, so every process reports the same ones."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        healthy = "streamrec_healthy", "1 if Redis is whole, a worker runs and none has stalled"
        try:
            status = read_status(self._store)
        except StoreError:
            yield GaugeMetricFamily(*healthy, value=0)
            return
        yield GaugeMetricFamily(*healthy, value=not status.problems)
        events = CounterMetricFamily("streamrec_events", "Events applied", labels=["kind"])
        events.add_metric(["vote"], status.votes_applied)
        events.add_metric(["post"], status.posts_applied)
        yield events
        yield CounterMetricFamily("streamrec_rejections", "Events refused", status.rejected)
        yield CounterMetricFamily("streamrec_feeds", "Feeds published", status.feeds_published)
        for name, meaning, value in (
            ("lag_messages", "Kafka messages not yet applied", status.lag),
            ("due_feeds", "Feeds waiting for a refresh", status.due_feeds),
            ("live_posts", "Posts that can be recommended", status.live_posts),
            ("pending_votes", "Votes whose post has not arrived", status.pending_votes),
            ("workers", "Workers with a recent heartbeat", len(status.workers)),
        ):
            yield GaugeMetricFamily(f"streamrec_{name}", meaning, value)
        ages = GaugeMetricFamily("streamrec_model_age_seconds", "Since a refit", labels=["model"])
        for model, age in status.model_age_seconds.items():
            ages.add_metric([model], age)
        yield ages
        if delays := [d for worker in status.workers if (d := worker.vote_to_feed_p99_seconds)]:
            meaning = "The slowest worker's recent 99th percentile"
            yield GaugeMetricFamily("streamrec_vote_to_feed_p99_seconds", meaning, max(delays))


def new_registry(store: Store) -> CollectorRegistry:
    """A registry with the site's and this process's metrics."""
    registry = CollectorRegistry()
    registry.register(_SiteCollector(store))
    ProcessCollector(registry=registry)
    return registry
