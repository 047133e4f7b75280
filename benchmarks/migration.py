"""How long upgrading a store takes, and its longest call to Redis.

usage: python -m benchmarks.migration PYTHON    # one that has the earlier release installed
"""

import subprocess
import sys
import tempfile
import time

from streamrec import Recommender
from tests.servers import RedisServer

FILL = """
import random, sys, time
from streamrec import Post, Preferences, Recommender, Vote

now, draw, names = time.time(), random.Random(0), [f"community{i}" for i in range(5_000)]
with Recommender(redis_url=sys.argv[1]) as site:
    titles = [f"w{i % 999} " * (5 if i % 100 else 3_000) for i in range(50_000)]
    site.ingest(Post(i, title, now - 99 * i, i % 50) for i, title in enumerate(titles))
    posts = (int(50_000 * draw.random() ** 6) for _ in range(1_000_000))
    site.ingest(Vote(draw.randrange(200_000), post, 1, now) for post in posts)
    site.ingest(Preferences(i, now, {}, names[: 5 if i % 20 else 5_000]) for i in range(10_000))
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder, "--slowlog-log-slower-than", 5_000, "--slowlog-max-len", 10**5)
        try:
            subprocess.run([sys.argv[1], "-c", FILL, server.url], cwd=folder, check=True)
            assert server.client.hget("streamrec:meta", "format") == "1"
            server.client.slowlog_reset()
            started = time.monotonic()
            Recommender(redis_url=server.url).close()
            longest = max(entry["duration"] for entry in server.client.slowlog_get(-1)) / 1_000
            print(f"{time.monotonic() - started:.0f} s; the longest call took {longest:.0f} ms")
        finally:
            server.kill()
