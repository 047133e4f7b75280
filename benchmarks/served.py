"""nDCG@10 of what `FCALL streamrec_feed` would have served, beside ranking on the spot.

A user's feed is refreshed at each of their votes and posts, and then periodically for a day. The
replay makes only the last such refresh before each request. The data has no reads, so each request
is a first read, which has not yet caused a refresh of its own.

usage: python -m benchmarks.served FOLDER
"""

import json
import sys
from collections import defaultdict

from benchmarks.data import gain, ndcg, read_timeline
from streamrec import Recommender
from streamrec.evaluation.replay.protocol import REQUESTS
from streamrec.events.kinds import DAY_SECONDS
from streamrec.pipeline.refresh import refresh
from streamrec.settings import Settings

EVENT, REFRESH, REQUEST = "event", "refresh", "request"


def schedule(timeline):
    """Events, refreshes and requests, in time order."""
    asked, period = timeline.held_out(REQUESTS), Settings().refresh_seconds
    steps, last_active = [], {}
    for place, posts, vote in timeline.steps():
        for post in posts:
            last_active[post.author] = post.created_at, len(steps)
            steps.append((post.created_at, len(steps), EVENT, post))
        if place in asked:
            group = "unknown"
            if vote.user_id in last_active:
                since, order = last_active[vote.user_id]
                away = vote.timestamp - since
                refreshed_at = since + min(away, DAY_SECONDS) // period * period
                steps.append((refreshed_at, order + 0.5, REFRESH, vote.user_id))
                group = "back after a day" if away > DAY_SECONDS else "active"
            steps.append((vote.timestamp, len(steps), REQUEST, (vote, group)))
        last_active[vote.user_id] = vote.timestamp, len(steps)
        steps.append((vote.timestamp, len(steps), EVENT, vote))
    return sorted(steps, key=lambda step: step[:2])


def main(folder):
    now, pending, gains = 0.0, [], defaultdict(lambda: ([], []))
    with Recommender(clock=lambda: now) as recommender:
        mirror, redis = recommender._pipeline.mirror, recommender._store.shards[0].redis
        for now, _, kind, subject in schedule(read_timeline(folder)):
            if kind == EVENT:
                pending.append(subject)
            if kind != EVENT or len(pending) == 100:
                recommender.ingest(pending)
                recommender.maintain()
                pending = []
            if kind == REFRESH:
                redis.zadd("streamrec:due", {subject: now})
                refresh(mirror, 1, len, takes_aged=False)
            elif kind == REQUEST:
                vote, group = subject
                page = redis.fcall(
                    "streamrec_feed", 1, f"streamrec:feed:{vote.user_id}", 10, "", now
                )
                served = [item["post_id"] for item in json.loads(page)["items"]]
                ranked = [item.post_id for item in recommender.feed(vote.user_id, 10)]
                for name in ("all", group):
                    gains[name][0].append(gain(served, vote.post_id))
                    gains[name][1].append(gain(ranked, vote.post_id))
    print("| Users | Requests | FCALL | On the spot | Share |\n|---|---|---|---|---|")
    for name, (served, ranked) in sorted(gains.items()):
        share = sum(served) / sum(ranked)
        print(f"| {name} | {len(served):,} | {ndcg(served)} | {ndcg(ranked)} | {share:.0%} |")


if __name__ == "__main__":
    main(sys.argv[1])
