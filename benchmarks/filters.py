"""Redis's own time for a page with every filter set, against a plain page of a plain site.

usage: python -m benchmarks.filters --titles posts.csv [--live-posts 100000]

The traffic is simulated. Each of ten kinds of filter hides one post in a hundred.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack

import numpy as np

from benchmarks.traffic import Traffic
from streamrec import Recommender
from tests.servers import RedisServer

READERS, ROUNDS = 200, 7
FILTERS = {
    "muted_communities": ["muted"],
    "muted_words": ["spoilers"],
    "muted_authors": ["foe"],
    "muted_domains": ["junk.example"],
    "muted_labels": ["meta"],
    "languages": ["en"],
}
HIDDEN = [
    {"nsfw": True},
    {"language": "fr"},
    {"author": "foe"},
    {"author": "banned"},
    {"domain": "www.news.junk.example"},
    {"labels": ["meta"]},
    {"title": "A spoiler"},
    {"community": "muted"},
    {"community": "private"},
    {"community": "unlisted"},
]


def fill(recommender, options, now, *, is_filtered):
    """Return the readers, whose feeds are stored, and the traffic."""
    traffic = Traffic(options.titles, options.live_posts, 0, now, users=5_000)
    posts = [json.loads(post) | {"type": "post"} for _, post in traffic.posts()]
    votes = [json.loads(vote) | {"type": "vote"} for _, vote in traffic.votes(100_000)]
    readers, rules = [f"user{number}" for number in range(READERS)], []
    if is_filtered:
        for number, post in enumerate(posts):
            post |= {"language": "en"} | (HIDDEN[number % 100 // 10] if number % 10 == 0 else {})
        rules = [
            {"type": "suspension", "user_id": "banned"},
            {"type": "community", "community": "private", "subscribers_only": True},
            {"type": "community", "community": "unlisted", "unlisted": True},
            *({"type": "preferences", "user_id": user, **FILTERS} for user in readers),
        ]
    events = [*(rule | {"timestamp": now} for rule in rules), *posts, *votes]
    assert not recommender.ingest(events).rejected
    recommender.maintain()
    return readers, traffic


def redis_micros(client, calls):
    client.config_resetstat()
    for arguments in calls:
        assert len(json.loads(client.fcall("streamrec_feed", 1, *arguments))["items"]) == 25
    return client.info("commandstats")["cmdstat_fcall"]["usec_per_call"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--titles", required=True)
    parser.add_argument("--live-posts", type=int, default=100_000)
    options, now, cases = parser.parse_args(), time.time(), {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as closing:
        server = RedisServer(folder)
        closing.callback(server.kill)
        for prefix in ("plain", "filtered"):
            site = Recommender(redis_url=server.url, prefix=prefix, clock=lambda: now)
            closing.callback(site.close)
            readers, traffic = fill(site, options, now, is_filtered=prefix == "filtered")
            own = {"preferences": FILTERS} if prefix == "filtered" else {}
            narrowed = {
                "exclude": [traffic.post_id(row) for row in range(25)],
                "include_seen": True,
            }
            for name, users, at, given in (
                ("A stored feed", readers, now, {}),
                ("A feed too old to use", readers, now + 3_600, {}),
                ("A visitor", [""] * READERS, now, own),
                ("`include_seen` and `exclude`", readers, now, narrowed),
                ("`community`", readers, now, {"community": traffic.rows[-1][1]}),
            ):
                text = json.dumps(given) if given else ""
                cases[name, prefix] = [
                    (f"{prefix}:feed:{user}", 25, "", at, text) for user in users
                ]
        times = defaultdict(list)
        for case, calls in [*cases.items()] * ROUNDS:
            times[case].append(redis_micros(server.raw, calls))
    print("| Page of 25 | Plain site, µs | Every filter, µs | Ratio |\n|---|--:|--:|--:|")
    for name in dict.fromkeys(name for name, _ in cases):
        plain, filtered = (np.median(times[name, prefix]) for prefix in ("plain", "filtered"))
        print(f"| {name} | {plain:,.0f} | {filtered:,.0f} | {filtered / plain:.2f} |")


if __name__ == "__main__":
    main()
