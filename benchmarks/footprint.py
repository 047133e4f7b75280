"""Memory in Redis, and a worker's memory and start."""

import re
import time
from pathlib import Path

from benchmarks.table import Target
from tests.servers import eventually


def redis_bytes(site):
    def keys(*patterns):
        return [key for each in patterns for key in site.redis.scan_iter(site.key(each), 10_000)]

    def used(*patterns):
        sizes = site.redis.pipeline(transaction=False)
        for key in keys(*patterns):
            sizes.memory_usage(key, samples=0)
        return sum(sizes.execute())

    vote = used("ledger:*", "hidden:?*", "recent:*") / sum(map(site.redis.hlen, keys("ledger:*")))
    post = used(
        "post:*", "hot*", "live", "history", "authors", "net", "tallies", "places", "changed:*"
    ) / len(keys("post:*"))
    feed = used("feed:*", "published", "active", "refreshed", "stored") / len(keys("feed:*"))
    site.row(
        "Redis bytes",
        f"{vote:.0f} a vote, {post:.0f} a post, {feed:,.0f} a stored feed",
        {Target.VOTE_BYTES: vote, Target.FEED_BYTES: feed},
    )


def worker_start(site):
    site.restart(0)
    started = time.monotonic()
    site.restart(1)
    site.wait_for_one_feed()
    seconds, meta = time.monotonic() - started, site.key("meta")
    for counter, model in 2 * [("posts", "clusters_version"), ("votes", "weights_version")]:
        before = site.redis.hget(meta, model)
        site.redis.hincrby(meta, counter, 10**6)  # makes the largest refit due
        eventually(lambda name=model, old=before: site.redis.hget(meta, name) != old, 600)
    status = Path(f"/proc/{site.workers[0].child.pid}/status").read_text()
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1_024 / 1e6
    site.row(
        "Worker start to first feed; peak memory through two refits of each model",
        f"{seconds:.1f} s; {peak_mb:,.0f} MB",
        {Target.START: seconds, Target.WORKER_MEMORY: peak_mb},
    )
