"""Run by an earlier release's code, through its public names: it fills a store, and stays on it."""

import sys
from itertools import islice

from streamrec import Post, Preferences, Recommender, Seen, StoreError, UserErased, Vote
from tests.model import random_events

NOW, DAY = 1_700_000_000.0, 86_400
EVENTS = [
    *islice(random_events(1, NOW, users=20, posts=40), 900),
    *(
        {"type": "vote", "user_id": f"fan{i}", "post_id": "p0", "value": 1, "timestamp": NOW - i}
        for i in range(2_500)
    ),
    *(
        {
            "type": "vote",
            "user_id": "early",
            "post_id": f"coming{i}",
            "value": 1,
            "timestamp": NOW * i,
        }
        for i in range(2)
    ),
]
OTHERS = [
    Post("private", "Plans", NOW, "club", subscribers_only=True),
    Post("old", "Rye", NOW - 30 * DAY, "c1", author="away"),
    Preferences("ada", NOW, {"c1": 2}, ["club"], ["c0"], ["chess", "university"]),
    Post("worded", "Universities", NOW - 9),
    *(Post(f"text{i}", "Twice", NOW, "den", author="twice", subscribers_only=True) for i in "12"),
    *(
        Post(f"video{i}", "V", NOW, "den", url=url, subscribers_only=True)
        for i, url in enumerate(["youtu.be/a", "youtube.com/watch?v=a"])
    ),
    Preferences("member", NOW, {}, ["den"]),
    Seen("ada", ["p1", "p2"], NOW),
    UserErased("gone", NOW),
]

if __name__ == "__main__":
    with Recommender(
        clock=lambda: NOW, clusters=2, feed_size=20, **{sys.argv[1]: sys.argv[2]}
    ) as site:
        if not site.hot():
            site.ingest([*EVENTS, *OTHERS])
            site.maintain()
        print(sys.modules["streamrec"].__file__, flush=True)
        if sys.stdin.readline():
            for _ in range(2):
                try:
                    site.ingest([Vote("intruder", "p0", 1, NOW)])
                except StoreError as error:
                    print(error)
