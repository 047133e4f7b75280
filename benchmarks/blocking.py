"""The longest call to Redis around a post with a million votes and a bot that votes on everything.

usage: python -m benchmarks.blocking
"""

import tempfile
import time

from streamrec import Post, Preferences, Recommender, Seen, UserErased, Vote
from streamrec.events.kinds import DAY_SECONDS
from tests.servers import RedisServer

VOTES, POSTS = 1_000_000, 200_000


def main(server):
    now, client = time.time(), server.client

    def measure(name, work):
        client.slowlog_reset()
        started = time.monotonic()
        work()
        longest = max((entry["duration"] for entry in client.slowlog_get(-1)), default=0) / 1_000
        print(f"| {name} | {time.monotonic() - started:.1f} s | {longest:.0f} ms |", flush=True)

    def read(user):
        return lambda: client.fcall("streamrec_feed", 1, f"streamrec:feed:{user}", 1_000)

    print("| Work | In all | Longest call |\n|---|---|---|")
    with Recommender(redis_url=server.url, clock=lambda: now, feed_size=1) as site:
        ids = [f"p{i}" for i in range(POSTS)]
        posts = [Post(ids[i], f"title w{i}", now - i, f"c{i % 5_000}") for i in range(POSTS)]
        measure("Posts", lambda: site.ingest(posts))
        measure("A bot's votes", lambda: site.ingest(Vote("bot", post, 1, now) for post in ids))
        measure("The bot's page", read("bot"))
        names, words = [f"c{i}" for i in range(5_000)], [f"x{i}" for i in range(500)]
        limits = [Preferences("u", now, dict.fromkeys(names, 5), names, [], words)]
        limits += [Seen("u", ids[i : i + 1_000], now) for i in range(0, 20_000, 1_000)]
        measure("Preferences at every limit", lambda: (site.ingest(limits), site.maintain()))
        measure("That user's page", read("u"))
        measure("Erasing the bot", lambda: site.ingest([UserErased("bot", now)]))
        measure(
            "A million votes on a post",
            lambda: site.ingest(Vote(f"u{i}", "p0", 1, now) for i in range(VOTES)),
        )
        client.unlink("streamrec:due")  # a million feeds are not what is measured here
        with Recommender(redis_url=server.url) as newcomer:
            measure("A worker's start", lambda: newcomer.feed("u1"))
        now += 91 * DAY_SECONDS
        measure("Expiring everything", site.maintain)
        assert client.dbsize() < 20


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(folder, "--slowlog-log-slower-than", 500, "--slowlog-max-len", 100_000)
        try:
            main(redis)
        finally:
            redis.kill()
