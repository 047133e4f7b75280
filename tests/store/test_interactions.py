"""Clicks, comments, saves, shares and `less`, in the store and in feeds."""

import random
import struct
import time
from collections import Counter

import pytest

from streamrec import Interaction, Post, Recommender, Suspension, UserErased, Vote
from streamrec.store.users.standings import Verdict, write_verdicts
from tests.clusters import Cluster
from tests.model import HALF_LIVES, traces_of
from tests.sites import DAY, Site

KINDS, NOW = ["click", "comment", "save", "share", "less"], float(int(time.time()))
EARNED = ["u0", "u2", "u3", "u4", "u5", "u6"]


def traffic(seed):
    draw, events = random.Random(seed), [Post(f"p{i}", "Rye", NOW - 9_000) for i in range(8)]
    for _ in range(1_500):
        user, post_id, at = (
            f"u{draw.randrange(12)}",
            f"p{draw.randrange(8)}",
            NOW - 60 * draw.randrange(99),
        )
        if draw.random() < 0.2:
            events.append(Vote(user, post_id, draw.choice([1, -1, 0]), at))
        else:
            events.append(Interaction(user, post_id, draw.choice(KINDS), at, draw.random() < 0.6))
    return events


def standing(events, without):
    """The latest of each user's actions of each kind on each post, where an undo wins a tie.

    It comes with the time of the first.
    """
    actions = [e for e in events if isinstance(e, Interaction) and e.user_id not in without]
    actions.sort(key=lambda event: (event.timestamp, event.undone))
    latest = {(event.user_id, event.post_id, event.kind): event for event in actions}
    first = {(e.user_id, e.post_id, e.kind): e for e in reversed(actions) if not e.undone}
    return [first[key] for key, event in latest.items() if not event.undone]


@pytest.mark.parametrize("shards", [1, 3])
def test_they_commute_repeat_and_count_in_trends_but_never_in_hot(redis_server, tmp_path, shards):
    server = Cluster(tmp_path, 3, primaries=1) if shards > 1 else redis_server
    ends = [
        Suspension("u0", NOW),
        UserErased("u1", NOW),
        Suspension("u2", 1),
        Suspension("u2", 2, False),
    ]
    events = traffic(0)
    shuffled = random.Random(1).sample(2 * events + ends, 2 * len(events) + len(ends))
    try:
        with (
            Recommender(redis_url=server.url, shards=shards, clock=lambda: NOW) as site,
            Recommender(clock=lambda: NOW) as votes_only,
        ):
            for start in range(0, len(shuffled), 200):
                site.ingest(shuffled[start : start + 200])
                if start == 600:
                    earned = [Verdict(user, True, "") for user in EARNED]
                    write_verdicts(site._store, earned, NOW, lambda: None)
            votes_only.ingest([e for e in events if not isinstance(e, Interaction)] + ends)
            assert site.hot() == votes_only.hot()
            held = site.export("u3")["interactions"]
        key = "streamrec:{1}:totals" if shards > 1 else "streamrec:tallies"
        tallies = server.raw.hgetall(key)
    finally:
        server.kill()
    actions = standing(events, {"u0", "u1"})
    own = {(e.post_id, e.kind) for e in actions if e.user_id == "u3"}
    assert {(each["post_id"], each["kind"]) for each in held if not each["undone"]} == own
    for post_id in (f"p{i}" for i in range(8)):
        _, _, at, *rest = struct.unpack("<iid4d40x4i8d", tallies[post_id.encode()][-168:])
        on_post = [event for event in actions if event.post_id == post_id]
        counts = Counter(event.kind for event in on_post)
        assert rest[4:8] == [counts[kind] for kind in KINDS[:4]]
        trends = [
            sum(
                0.5 ** ((at - e.timestamp) / life)
                for e in on_post
                if e.kind in kinds and e.user_id in EARNED
            )
            for kinds in (KINDS[:1], KINDS[1:4])
            for life in HALF_LIVES
        ]
        assert rest[8:] == pytest.approx(trends, abs=1e-6)


def shown(site, user):
    library = site.ids(user)
    assert {item["post_id"] for item in site.fcall(user)["items"]} == set(library)
    return library


@pytest.mark.parametrize("kind", KINDS)
def test_a_post_is_hidden_until_every_action_on_it_is_undone(site, kind):
    site.post("p")
    site.send(Interaction("ada", "p", kind, site.now))
    assert shown(site, "ada") == []
    site.vote("ada", "p")
    site.vote("ada", "p", value=0)
    assert shown(site, "ada") == []
    site.send(Interaction("ada", "p", kind, site.now, undone=True))
    assert shown(site, "ada") == ["p"]


def test_a_click_lifts_its_kind_and_less_sinks_it_in_the_next_feed_and_for_no_one_else(site):
    site.post("rye", "Rye starter", community="baking")
    site.post("more-rye", "Rye starter again", hours_old=2, community="baking")
    site.post("chess", "Openings", hours_old=1.5, community="chess")
    site.post("news", "Weather", hours_old=2.5, community="news")
    site.vote("cy", "news")
    before = site.recommender.feed("cy")
    site.send(Interaction("bo", "rye", "less", site.now))
    assert site.ids("bo")[-1] == "more-rye"
    assert site.recommender.feed("cy") == before
    site.send(Interaction("ada", "rye", "click", site.now))
    best = site.recommender.feed("ada")[0]
    assert (best.post_id, best.because_post_id, "upvoted" in best.reason) == (
        "more-rye",
        None,
        False,
    )


@pytest.mark.parametrize("ending", ["erasure", "expiry", "eviction"])
def test_they_leave_as_votes_do(redis_server, ending):
    site = Site(redis_server.url, max_pending_votes=1)
    site.send(
        Vote("ada-1", "p", 1, site.now), *(Interaction("ada-1", "p", k, site.now) for k in KINDS)
    )
    assert site.meta("pending_votes") == 1
    if ending == "erasure":
        site.send(UserErased("ada-1", site.now))
        assert traces_of(site.redis, "ada-1") == []
    elif ending == "expiry":
        site.now += 100 * DAY
        site.recommender.maintain()
    else:
        site.send(Interaction("bo", "q", "less", site.now))
    assert site.meta("pending_votes") == (ending == "eviction")
    assert not site.redis.exists(
        "streamrec:tallies", "streamrec:ledger:ada-1", "streamrec:hidden:ada-1"
    )
    site.close()
