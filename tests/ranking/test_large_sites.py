"""What only a large site needs: compact numbering, bounded caches, and work done in slices."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec import Post, StoreUnavailable, Vote
from streamrec.ranking import request, samples
from streamrec.ranking.numbering import Numbering
from streamrec.ranking.offline import OfflineSite
from streamrec.ranking.shortlist import Shortlists
from streamrec.ranking.taste import new_taste
from streamrec.sources.simulated import SimulatedSite
from streamrec.store.outbox import refresh_feeds, release
from streamrec.store.progress import read_offsets
from streamrec.store.writer import NO_OFFSET, write
from streamrec.streaming.pacing import Pacer
from tests.sites import DAY

NOW = 1_700_000_000.0
keys = st.integers(-3, 30) | st.integers(-(2**63), 2**63 - 1)


def simulated(seed=0):
    offline, events = OfflineSite(7 * DAY), list(SimulatedSite(seed).history(NOW - DAY, NOW))
    offline.add(*([e for e in events if type(e) is kind] for kind in (Post, Vote)), NOW)
    return offline


@given(st.lists(st.lists(keys) | keys))
def test_numbering_agrees_with_a_dictionary(steps):
    numbering, model, count = Numbering(), {0: 0}, 1
    for step in steps:
        if isinstance(step, int):
            numbering.forget(step)
            model = {key: number for key, number in model.items() if key != step or not key}
            assert numbering.find(step) == 0
            continue
        for key in step:
            if key not in model:
                model[key], count = count, count + 1
        assert numbering.add(np.array(step, np.int64)).tolist() == [model[key] for key in step]
    assert {key: numbering.find(key) for key in model} == model
    assert len(numbering) == count


def test_a_cache_of_voters_that_is_far_too_small_changes_no_feed(monkeypatch):
    def feeds():
        offline = simulated()
        ranker, readers = offline.ranker, map(offline.reader, SimulatedSite(0).users)
        return [ranker.items(ranker.rank(reader, "blend", 25, NOW)) for reader in readers]

    roomy = feeds()
    monkeypatch.setattr(request, "new_taste", lambda tables: new_taste(tables, 4))
    assert feeds() == roomy


def test_the_size_of_a_replays_slices_changes_no_upvotes_signals(monkeypatch):
    def draw():
        pauses, history = [], samples.copy_history(simulated().site)
        drawn = samples.draw_samples(history, 7 * DAY, 500, 0, lambda: pauses.append(1))
        return drawn.signals[:, 0], len(pauses)

    signals, pauses = draw()
    monkeypatch.setattr(samples, "_SLICE_ENTRIES", 37)
    sliced, more_pauses = draw()
    assert len(signals) > 400
    assert more_pauses > 10 * pauses
    assert np.array_equal(sliced, signals)


def test_a_shortlist_is_renewed_in_slices_and_misses_no_new_post():
    offline, weighed = OfflineSite(7 * DAY), []
    offline.add([Post(f"p{i}", "Title", NOW - i) for i in range(50_000)], [], NOW)
    site = offline.site

    def newest_first(rows, _):
        weighed[-1] += len(rows)
        return site.posts["created"][rows]

    shortlists = Shortlists(site, newest_first)
    for step in range(300):
        now = NOW + step / 50
        offline.add([Post(f"new{step}", "Title", now)], [], now)
        weighed.append(0)
        shortlist = shortlists.at(now)
        assert {*shortlist.rows, *shortlist.arrivals()} == {*site.live_rows(now)}
        assert (np.diff(site.posts["created"][shortlist.rows]) <= 0).all()
    assert sum(weighed[1:]) > 3 * 50_000
    assert max(weighed[1:]) < 10_000


def test_a_clock_that_is_put_back_finds_the_posts_that_were_live_then(site):
    site.post("old", "No spoilers here", 24)
    site.post("other", "Bread", 25)
    site.prefer("muter", muted_words=["spoiler"])
    site.now += 30 * DAY
    site.vote("u", "old")
    assert site.ids("reader") == []
    site.now -= 30 * DAY
    assert site.ids("reader") == ["old", "other"]
    assert site.ids("muter") == ["other"]


def test_a_voters_feed_does_not_wait_for_feeds_that_have_merely_aged(site):
    def refreshed():
        release(mirror, batch := refresh_feeds(mirror, site.now, 50), site.now)
        return {feed.user_id for feed in batch.feeds}

    mirror = site.recommender._mirror
    site.post("p", votes=2)
    site.recommender.maintain()
    site.now += 300
    site.vote("voter", "p")
    assert [refreshed() for _ in range(3)] == [{"voter"}, {"crowd0", "crowd1"}, set()]


@pytest.mark.parametrize("failing", [0, 3, 8])
def test_offsets_stay_unless_every_call_of_a_large_batch_succeeds(site, monkeypatch, failing):
    store, run = site.recommender._store, site.recommender._store.run
    votes = [Vote(f"u{i}", f"p{i // 1_000}", 1, site.now) for i in range(10_000)]

    def failing_once(script, now, call, *blobs):
        if call.voted[0] == f"p{failing}":
            raise StoreUnavailable("Redis takes no writes")
        return run(script, now, call, *blobs)

    with monkeypatch.context() as patch:
        patch.setattr(store, "run", failing_once)
        with pytest.raises(StoreUnavailable):
            write(store, votes, site.now, offsets={"votes:0": (NO_OFFSET, 10_000)})
    assert read_offsets(store) == {}
    write(store, votes, site.now, offsets={"votes:0": (NO_OFFSET, 10_000)})
    assert read_offsets(store) == {"votes:0": 10_000}
    assert [site.net(f"p{i}") for i in range(10)] == [1_000] * 10


@pytest.mark.parametrize(
    ("worked", "others", "rest", "left"),
    [(1, 0, 0, 15), (1, 1, 2, 13), (1, 100, 15, 0), (100, 1_000, 300, 0)],
)
def test_training_rests_as_far_as_other_threads_work(monkeypatch, worked, others, rest, left):
    rests = []
    monkeypatch.setattr(time, "thread_time", iter([0, worked, worked]).__next__)
    monkeypatch.setattr(time, "process_time", iter([0, worked + others]).__next__)
    monkeypatch.setattr(time, "sleep", rests.append)
    pacer = Pacer()
    pacer()
    assert (rests, pacer.rest_left_seconds) == ([rest], left)
