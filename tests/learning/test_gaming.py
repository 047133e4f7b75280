"""Attacks on a made-up site that has been running for ten days. This tests wiring, not quality."""

import json
import random
from collections import Counter

import pytest

from streamrec import Interaction, Post, Suspension, UserErased, Vote
from streamrec.monitoring.status import read_status
from streamrec.pipeline.fitting import vetting
from streamrec.ranking.hot import hot
from streamrec.settings import Settings
from streamrec.streaming.inlet import open_inlet
from tests.model import stored_state, tallies_that_differ, traces_of
from tests.sites import DAY, HOUR, web_client

RING = [f"ring-{i}-" for i in range(20)]
POPULAR = [f"pop{i}" for i in range(14)]


def history(now):
    """A post every 20 minutes. Some draw many votes, and one voter in ten is a newcomer."""
    draw, events = random.Random(0), []
    for number in range(720):
        created, post_id = now - 1_200 * (720 - number), f"p{number}"
        title = f"{draw.choice(POPULAR)} w{draw.randrange(500)} w{draw.randrange(500)}"
        events.append(Post(post_id, title, created, "c", author=f"u{draw.randrange(300)}"))
        for user in draw.sample(range(300), draw.choice([1, 2, 4, 12])):
            voter = f"u{user}" if draw.random() < 0.9 else f"new{len(events)}"
            events.append(Vote(voter, post_id, 1, min(created + draw.expovariate(1 / HOUR), now)))
    return events


@pytest.fixture
def site(site):
    site.send(*history(site.now))
    site.recommender.maintain()
    return site


def scores(site, *post_ids, user="u1"):
    found = {item.post_id: item.score for item in site.recommender.rank(user, post_ids)}
    return [found[post_id] for post_id in post_ids]


def ring_events(now, community="c"):
    events = []
    for number in range(60):
        created, author = now - HOUR * number - 600, RING[number % 20]
        events.append(
            Post(f"planted{number}", f"x{number} y{number}", created, community, author=author)
        )
        events += [Vote(u, f"planted{number}", 1, created + 300) for u in RING if u != author]
    return events


def standing(site, user):
    return site.recommender.export(user)["standing"]


def test_regulars_earn_a_standing_and_the_tallies_follow_it(site):
    standings = Counter(standing(site, f"u{user}") for user in range(300))
    assert standings["earned"] > 220
    assert standings["suspected"] == 0
    assert not [user for user in site.redis.smembers("streamrec:earned") if b"new" in user]
    assert tallies_that_differ(site.redis, stored_state(site.redis)["ledger"]) == []


def test_a_rush_of_new_accounts_counts_in_hot_and_not_in_the_blend(site):
    regulars = sorted(user.decode() for user in site.redis.smembers("streamrec:earned"))[-5:]
    voters = {"quiet": [], "rushed": RING, "one": ["newcomer"], "liked": regulars, "hit": regulars}
    for post_id, users in voters.items():
        post = site.post(post_id, post_id, 0.5, community="c")
        site.send(*(Vote(user, post_id, 1, site.now) for user in users))
    site.send(*(Vote(f"hater{i}", "hit", -1, site.now) for i in range(30)))
    quiet, rushed, one, liked, hit = scores(site, *voters)
    assert rushed == pytest.approx(quiet, abs=0.05)
    assert hit == pytest.approx(liked, abs=0.05)
    assert quiet + 0.05 < one < liked
    assert site.recommender.hot(limit=1)[0].score == hot(20, post.created_at)


def test_a_ring_is_listed_gains_nothing_and_can_be_suspended(site, command):
    site.send(*ring_events(site.now))
    site.recommender.maintain()
    tops = [post_id for user in range(30) for post_id in site.ids(f"u{user}", 10)]
    assert not [post_id for post_id in tops if post_id.startswith("planted")]
    assert not [item for item in site.fcall("unknown", 10)["items"] if "planted" in item["post_id"]]
    assert site.ids("u1", 1, "hot")[0].startswith("planted")
    with web_client(site.recommender) as client:
        (ring,) = client.get("/status").json()["suspected_rings"]
    assert ring["user_ids"] == sorted(RING)
    assert standing(site, RING[0]) == "suspected"
    assert "20 accounts: 'ring-0-'" in command("status", "--redis-url", site.url).stdout

    site.send(UserErased(RING[0], site.now), *(Suspension(user, site.now) for user in RING[1:]))
    site.recommender.maintain()
    assert read_status(site.recommender._store).suspected_rings == []
    assert traces_of(site.redis, RING[0]) == []


def sleepers(site, likes):
    """The ring's accounts earn a standing first, by liking what is popular for three days."""
    draw, posts = random.Random(2), [e for e in history(site.now) if isinstance(e, Post)][-216:]
    popular = [post for post in posts if site.net(post.post_id) >= 12]
    pairs = [(user, post) for user in RING for post in draw.sample(popular, likes)]
    site.send(*(Vote(user, p.post_id, 1, min(p.created_at + 900, site.now)) for user, p in pairs))
    site.slice()
    assert Counter(standing(site, user) for user in RING)["earned"] >= 15


def listed(site):
    site.slice()
    rings = read_status(site.recommender._store).suspected_rings
    return [(ring.name.partition("-")[0], set(ring.user_ids)) for ring in rings]


@pytest.mark.parametrize(("likes", "community", "posts"), [(4, "club", 60), (24, "c", 8)])
def test_a_standing_or_a_community_of_its_own_hides_no_ring(site, likes, community, posts):
    sleepers(site, likes)
    site.send(*ring_events(site.now, community)[: 20 * posts])
    assert listed(site) == [("mutual", set(RING))]


def test_a_standing_hides_no_brigade(site):
    sleepers(site, 16)
    for number in range(4):
        site.post(f"victim{number}", author="u7", community="c")
        site.send(*(Vote(user, f"victim{number}", -1, site.now) for user in RING))
    assert listed(site) == [("bloc", set(RING))]


def test_a_small_community_and_an_authors_regular_fans_are_no_rings(site):
    draw = random.Random(3)
    site.send(*(e for e in ring_events(site.now, "club") if type(e) is Post or draw.random() < 0.4))
    for day in range(10):
        post = site.post(f"art{day}", "Sketch", 24 * day + 1, author="artist", community="c")
        site.send(*(Vote(f"u{fan}", post.post_id, 1, post.created_at + 600) for fan in range(5)))
    assert listed(site) == []


def test_no_one_is_listed_for_being_copied(site):
    votes = [e for e in history(site.now) if isinstance(e, Vote) and e.user_id == "u7"][-9:]
    site.send(*(Vote(user, vote.post_id, 1, site.now) for vote in votes for user in RING))
    assert listed(site) == [("bloc", set(RING))]
    site.now += 60
    site.vote(RING[0], "p719")
    site.slice(users=1)
    assert standing(site, RING[0]) == "suspected"


def test_random_voters_earn_nothing_and_teach_nothing(site):
    draw = random.Random(1)
    site.send(
        *(
            Vote(
                f"noise{i % 20}",
                f"p{draw.randrange(220, 500)}",
                draw.choice([1, -1]),
                site.now - draw.uniform(0, 2 * DAY),
            )
            for i in range(2_000)
        )
    )
    site.recommender.maintain()
    assert {standing(site, f"noise{i}") for i in range(20)} == {None}
    assert site.copy.ranker.blend.weights.trust == 0
    assert len(site.slice().barred) >= 20


def test_a_title_of_popular_words_ranks_below_a_plain_one(site):
    site.post("stuffed", " ".join(POPULAR), community="c")
    site.post("plain", f"{POPULAR[0]} w1 w2", community="c")
    stuffed, plain = scores(site, "stuffed", "plain")
    assert stuffed < plain - 2


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("kind", ["vote", "click"])
def test_acting_again_is_no_news(site, kind, step):
    def act(post_id, at, is_undo=False):
        if kind == "vote":
            return Vote("u2", post_id, int(not is_undo), at)
        return Interaction("u2", post_id, kind, at, is_undo)

    site.send(UserErased("u2", site.now - 8 * DAY))
    first = site.post("once", "Rye", 5).created_at
    site.post("again", "Rye", 5)
    turns = [act("again", first + 300 * turn, bool(turn % 2)) for turn in range(61)]
    for event in [act("once", first), *turns[::step]]:
        site.send(event)
    once, again = scores(site, "once", "again")
    assert once == again
    assert f'"first_timestamp": {first}' in json.dumps(site.recommender.export("u2"))


@pytest.mark.real_time
@pytest.mark.parametrize("by", ["library", "command", "worker"])
def test_a_recount_is_finished_after_its_trainer_has_died(site, monkeypatch, by):
    def die_after_one_step(store, verdicts, now, pause):
        assert store.shards[0].run("standing", now, [(f"u{i}", False, "") for i in range(300)])

    site.send(*ring_events(site.now))
    monkeypatch.setattr(vetting, "write_verdicts", die_after_one_step)
    site.recommender.maintain()
    site.redis.set("streamrec:trainer", "another")
    site.recommender.maintain()
    assert tallies_that_differ(site.redis, stored_state(site.redis)["ledger"])
    site.redis.delete("streamrec:trainer")
    site.redis.config_set("maxmemory", 1)
    site.recommender._pipeline.train()
    site.redis.config_set("maxmemory", 0)
    if by == "library":
        site.recommender.maintain()
    elif by == "command":
        with open_inlet(Settings(redis_url=site.url)) as inlet:
            inlet.write([])
    else:
        jobs = {job.name: job.step for job in site.recommender._pipeline.jobs(lambda: False)}
        jobs["training"]()
    assert tallies_that_differ(site.redis, stored_state(site.redis)["ledger"]) == []
