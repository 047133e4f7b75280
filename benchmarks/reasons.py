"""How often each reason is given in the top 10 of users who have 20 votes or more.

Each held-out vote of such a user is one request. The second column has them subscribe to every
community in which they have voted.

usage: python -m benchmarks.reasons FOLDER
"""

import sys
from collections import Counter, defaultdict

from benchmarks.data import read_timeline
from streamrec import Preferences, Recommender
from streamrec.evaluation.replay.protocol import REQUESTS

LEAST_VOTES = 20
BATCH = 500


def count_reasons(timeline):
    """The counts of each code, without subscriptions and with them."""
    asked, community = timeline.held_out(REQUESTS), {p.post_id: p.community for p in timeline.posts}
    now, pending, voted_in, counts = 0.0, [], defaultdict(list), (Counter(), Counter())
    with Recommender(clock=lambda: now) as recommender:
        for place, posts, vote in timeline.steps():
            user, now = vote.user_id, vote.timestamp
            pending += posts
            is_asked = place in asked and len(voted_in[user]) >= LEAST_VOTES
            if is_asked or len(pending) >= BATCH:
                recommender.ingest(pending)
                recommender.maintain()
                pending = []
            for i, subscribed in enumerate([[], {*voted_in[user]} - {None}] if is_asked else []):
                version = now - 1 + (2 * place + i) / (2 * len(timeline.actions))  # always later
                recommender.ingest([Preferences(user, version, {}, sorted(subscribed))])
                counts[i].update(item.reason_code for item in recommender.feed(user, 10))
            pending.append(vote)
            voted_in[user].append(community[vote.post_id])
    return counts


def main(folder):
    counts = count_reasons(read_timeline(folder))
    print(f"| Code | Of {counts[0].total():,} items | With subscriptions |\n|---|--:|--:|")
    for code, _ in (counts[0] + counts[1]).most_common():
        print(f"| `{code}` |", *(f"{each[code] / each.total():.1%} |" for each in counts))


if __name__ == "__main__":
    main(sys.argv[1])
