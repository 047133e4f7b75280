"""nDCG@10 of what `FCALL streamrec_feed` would have served, beside ranking on the spot.

A worker with spare capacity refreshes a feed at each of its user's actions, and then by the rule of
outbox/lease.lua for a week. The replay works out when the last such refresh before each request
was, and makes only that one. The shared lists are renewed at each request. The data has no reads,
so each request is a first read, which has not yet caused a refresh of its own.

usage: python -m benchmarks.served FOLDER
"""

import json
import math
import sys
from bisect import bisect
from collections import defaultdict

import numpy as np

from benchmarks.data import gain, ndcg, read_timeline
from streamrec import Recommender
from streamrec.evaluation.replay.protocol import REQUESTS, WARM_UP_ACTIONS
from streamrec.events.kinds import DAY_SECONDS
from streamrec.pipeline.refresh import refresh
from streamrec.settings import Settings
from streamrec.store.scripts import DORMANT_SECONDS, EAGER_FEEDS_PER_SECOND

EVENT, REFRESH, REQUEST = "event", "refresh", "request"


def last_refresh(since, now, post_times, aways):
    """Of a user who last acted at `since`. `aways` is how long each user has been away."""
    active = np.sum(aways < DAY_SECONDS)
    rounds = np.array([active, np.sum(aways < DORMANT_SECONDS) - active]) / EAGER_FEEDS_PER_SECOND
    last, period = since, Settings().refresh_seconds
    while True:
        is_idle = last - since >= DAY_SECONDS
        round_seconds, place = max(rounds[int(is_idle)], 1), bisect(post_times, last)
        eager = (
            max(last + round_seconds, post_times[place] + 1)
            if place < len(post_times)
            else math.inf
        )
        following = min(eager, last + (max(period, round_seconds) if is_idle else period))
        if following >= min(now, since + DORMANT_SECONDS):
            return float(last)
        last = following


def schedule(timeline):
    """Events, refreshes and requests, in time order."""
    asked, post_times = timeline.held_out(REQUESTS), [post.created_at for post in timeline.posts]
    steps, last_active = [], {}
    for place, posts, action in timeline.steps():
        user, now = action.user_id, action.timestamp
        for post in posts:
            last_active[post.author] = post.created_at
            steps.append((post.created_at, len(steps), EVENT, post))
        if place in asked:
            group = "unknown"
            if user in last_active:
                aways = now - np.fromiter(last_active.values(), float)
                refreshed_at = last_refresh(last_active[user], now, post_times, aways)
                steps.append((refreshed_at, len(steps), REFRESH, user))
                group = "back after a day" if now - last_active[user] > DAY_SECONDS else "active"
            steps.append((now, len(steps), REQUEST, (action, group)))
        last_active[user] = now
        steps.append((now, len(steps), EVENT, action))
    return sorted(steps, key=lambda step: step[:2])


def main(folder):
    now, pending, gains = 0.0, [], defaultdict(lambda: ([], []))
    steps = schedule(read_timeline(folder))
    warm_from = [kind for _, _, kind, _ in steps].index(REQUEST) - WARM_UP_ACTIONS
    with Recommender(clock=lambda: now) as recommender:
        pipeline, redis = recommender._pipeline, recommender._store.shards[0].redis
        for place, (time, _, kind, subject) in enumerate(steps):
            now = time
            if kind == EVENT:
                pending.append(subject)
            if kind != EVENT or len(pending) >= (500 if place > warm_from else 10_000):
                recommender.ingest(pending)
                recommender.maintain()
                pending = []
            if kind == REFRESH:
                redis.zadd("streamrec:due", {subject: now})
                refresh(pipeline.mirror, 1, len, takes_aged=False)
            elif kind == REQUEST:
                action, group = subject
                pipeline._sharer.share()
                key = f"streamrec:feed:{action.user_id}"
                page = json.loads(redis.fcall("streamrec_feed", 1, key, 10, "", now))
                served = [item["post_id"] for item in page["items"]]
                ranked = [item.post_id for item in recommender.feed(action.user_id, 10)]
                for name in ("all", group):
                    gains[name][0].append(gain(served, action.post_id))
                    gains[name][1].append(gain(ranked, action.post_id))
    print("| Users | Requests | FCALL | On the spot | Share |\n|---|---|---|---|---|")
    for name, (served, ranked) in sorted(gains.items()):
        share = sum(served) / sum(ranked)
        print(f"| {name} | {len(served):,} | {ndcg(served)} | {ndcg(ranked)} | {share:.1%} |")


if __name__ == "__main__":
    main(sys.argv[1])
