"""Every way into the store: what it refuses, what waits, and what gives way."""

from itertools import permutations

import msgspec
import pytest

from streamrec import (
    InvalidArgument,
    Post,
    PostDeleted,
    Preferences,
    Recommender,
    StoreUnavailable,
    UserErased,
    Vote,
)
from streamrec.events.facts import Erasure, Kept, Muted
from streamrec.events.kinds import KINDS_BY_TOPIC, Interaction
from streamrec.events.serving import Default, Experiment
from streamrec.events.validation import Ignored
from streamrec.pipeline.ingest import Place, Rewound, ingest, ingest_from_log
from streamrec.store import effects
from streamrec.store.progress import join_log
from tests.model import dump, stored_state, traces_of
from tests.sites import DAY, Site


def test_the_library_writes_nothing_around_kafkas_log(site):
    site.post("p", votes=1)
    store = site.recommender._store
    join_log(store.shards[0], {}, store.hashed.secret)
    for event in (Vote("u", "p", 1, site.now), UserErased("crowd0", site.now)):
        with pytest.raises(InvalidArgument, match="Producer"):
            site.recommender.ingest([event])
    assert site.net("p") == 1
    assert site.ids("u") == ["p"]


def test_an_unknown_kind_is_an_error_and_erases_no_one(site):
    class Wave(msgspec.Struct, tag="wave"):
        user_id: str
        timestamp: float

    site.post("p", votes=1)
    with pytest.raises(TypeError, match="no effect for Wave"):
        ingest(site.recommender._store, [Wave("crowd0", site.now)])
    assert site.net("p") == 1
    kinds = {kind for kinds in KINDS_BY_TOPIC.values() for kind in kinds}
    own = {Erasure, Kept, Muted, Ignored, Default, Experiment}
    assert effects._EFFECTS.keys() == kinds - {Vote, Interaction} | own


def from_log(store, events, start, end):
    for refusal in ingest_from_log(
        store, events, Place("votes", {"votes:0": (start, end)})
    ).values():
        raise refusal


@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.parametrize("failing", [0, 3, 8])
def test_offsets_stay_unless_every_call_of_a_large_batch_holds(site, monkeypatch, failing, is_lost):
    store = site.recommender._store
    (shard,), run = store.shards, store.shards[0].run
    join_log(shard, {}, store.hashed.secret)
    votes = [Vote(f"u{i}", f"p{i // 1_000}", 1, site.now) for i in range(10_000)]

    def failing_once(script, now, call, *blobs):
        if script != "apply" or call.votes[0].posts[0] != f"p{failing}":
            return run(script, now, call, *blobs)
        if is_lost:  # as by a primary that fails before its replica has the call
            return b"applied"
        raise StoreUnavailable("Redis takes no writes")

    with monkeypatch.context() as patch:
        patch.setattr(shard, "run", failing_once)
        with pytest.raises(StoreUnavailable):
            from_log(store, votes, 0, 10_000)
    assert shard.look().offsets == {}
    from_log(store, votes, 0, 10_000)
    assert shard.look().offsets == {"votes:0": 10_000}
    assert [site.net(f"p{i}") for i in range(10)] == [1_000] * 10
    for start in (9_000, 10_001):
        with pytest.raises(Rewound):
            from_log(store, [Vote("late", "p0", 1, site.now)], start, start + 1)
    assert site.net("p0") == 1_000


def test_at_the_limit_the_votes_that_have_waited_longest_give_way(redis_server):
    site = Site(redis_server.url, max_pending_votes=3)
    site.send(Post("gone", "Too old", site.now - 100 * DAY))
    for user, post_id in (("a", "gone"), ("b", "early"), ("c", "gone"), ("d", "gone")):
        site.send(Vote(user, post_id, 1, site.now))
    assert {user for _, user in stored_state(site.redis)["ledger"]} == {"b", "c", "d"}
    site.vote("b", "early", value=-1)  # a change takes no second place
    site.post("early")
    site.send(*(Vote(f"v{i}", "next", 1, site.now) for i in range(3)))
    assert (site.meta("pending_votes"), site.meta("pending_dropped")) == (3, 3)
    site.post("next")
    assert stored_state(site.redis)["net"] == {"early": -1, "next": 3}
    assert site.meta("pending_votes") == 0
    assert site.redis.keys("streamrec:pending*") == []
    site.close()


def test_one_large_batch_is_brought_down_to_the_limit():
    with Recommender(clock=lambda: 5_000, max_pending_votes=10) as recommender:
        assert recommender.ingest(Vote(i, i % 7, 1, 9) for i in range(2_000)).rejected == []
        assert len(stored_state(recommender._store.shards[0].redis)["ledger"]) == 10


def test_an_erasure_takes_votes_out_of_the_line(site):
    site.send(Vote("gone-1", "p", 1, site.now), Vote("stays", "p", 1, site.now))
    site.send(Vote("gone-1", "q", 1, site.now), UserErased("gone-1", site.now - 1))
    site.send(UserErased("gone-1", site.now))
    assert traces_of(site.redis, "gone-1") == []
    assert site.meta("pending_votes") == 1
    assert site.redis.zrange("streamrec:pending", 0, -1) == [b"p"]


@pytest.mark.parametrize("step", [1, -1])
def test_of_two_versions_with_one_time_the_more_restrictive_wins(site, step):
    public = [Post(f"p{i}", f"Title {i}", site.now, "club") for i in range(40)]
    private = [msgspec.structs.replace(post, subscribers_only=True) for post in public]
    for versions in (public, private)[::step]:
        site.send(*versions)
    assert site.ids("outsider") == site.fcall("outsider")["items"] == []
    for i in range(20):
        pair = Preferences(f"u{i}", site.now + i, {}, ["club"]), Preferences(f"u{i}", site.now + i)
        site.send(*pair[::step])
        assert site.ids(f"u{i}") == []
    site.prefer("member", subscribed_communities=["club"])
    site.send(PostDeleted("p0", site.now - 0.001 - 1e-6), PostDeleted("p1", public[1].created_at))
    assert len(site.ids("member", 50)) == 39


def test_the_latest_preferences_win_in_any_order(site):
    site.post("p", community="c")
    for number, order in enumerate(permutations(range(3))):
        for i in order:
            site.send(Preferences(f"u{number}", site.now - i, muted_communities=["c"] * min(i, 1)))
        assert site.ids(f"u{number}") == ["p"]


def test_repeating_a_batch_changes_nothing(site):
    events = [
        Post("p", "T", site.now, author="a"),
        Vote("u", "p", 1, site.now),
        Vote("u", "q", 1, 0),
    ]
    site.send(*events)
    before = dump(site.redis)
    site.send(*events)
    assert {**dump(site.redis), b"streamrec:clocks": 0} == {**before, b"streamrec:clocks": 0}


@pytest.mark.parametrize(("each", "sizes"), [(3, [12]), (600, [1_000, 1_000, 400])])
def test_actions_of_several_kinds_share_calls(each, sizes):
    kinds = ("click", "save", "less")
    events = [Interaction(f"u{i}", "p", kind, 1) for kind in kinds for i in range(each)]
    events += [Vote(f"u{i}", "p", 1, 1) for i in range(each)]
    (share,) = effects.share_out(events, hashed := lambda _: bytes(8), 1)
    made = [call for call, _ in effects.calls(share, hashed, DAY, None)]
    assert [sum(len(part.users) for part in call.votes) for call in made] == sizes
