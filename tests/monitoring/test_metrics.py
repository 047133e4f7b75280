"""Prometheus counters."""

from streamrec.monitoring.metrics import new_registry


def test_counters_never_fall_and_go_on_rising_after_lost_writes(site):
    registry, readings = new_registry(site.recommender._store), []
    for stored in (10, 4, 6):
        counts = ("votes", "interactions", "posts", "rejected", "feeds", "pending_dropped")
        counts += ("too_old",)
        site.redis.hset("streamrec:meta", mapping=dict.fromkeys(counts, stored))
        counters = (m for m in registry.collect() if m.type == "counter" and "streamrec" in m.name)
        readings.append([sample.value for metric in counters for sample in metric.samples])
    assert readings == [[10] * 7, [10] * 7, [12] * 7]
