"""Fits are bounded, and hold nothing else up."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, repeat

import numpy as np
import pytest

from streamrec import Vote
from streamrec.learning import models, timeline
from streamrec.learning.samples import draw_samples
from streamrec.pipeline.fitting import groups
from streamrec.pipeline.fitting.pacing import Pacer
from streamrec.pipeline.ingest import Place, ingest_from_log
from streamrec.ranking.signals import SIGNALS
from streamrec.ranking.taste import USUAL_WORTHS
from streamrec.sources.simulated import SimulatedSite
from streamrec.store.progress import join_log
from streamrec.store.users.histories import read_recent
from tests.sites import DAY


@pytest.fixture
def site(site):
    site.send(*SimulatedSite(0).history(site.now - DAY, site.now))
    return site


@pytest.mark.parametrize(
    ("module", "fit", "call"),
    [
        (groups, "Grouping", lambda recommender: recommender.feed("u", strategy="voters")),
        (models, "next_weights", lambda recommender: recommender.maintain()),
        (models, "next_centroids", lambda recommender: recommender.maintain()),
    ],
)
def test_feeds_go_on_during_a_fit(site, monkeypatch, module, fit, call):
    began, may_end, real = threading.Event(), threading.Event(), getattr(module, fit)

    def slow(*arguments):
        began.set()
        assert may_end.wait(120)
        return real(*arguments)

    monkeypatch.setattr(module, fit, slow)
    with ThreadPoolExecutor(2) as threads:
        fitting = threads.submit(call, site.recommender)
        try:
            assert began.wait(120)
            assert len(threads.submit(site.ids, "u").result(60)) == 25
        finally:
            may_end.set()
        fitting.result()


def test_a_small_slice_gives_the_signals_that_the_whole_ledger_would(site, monkeypatch):
    """So the votes that a slice leaves out still count, and no later vote does."""
    monkeypatch.setattr(timeline, "_bounded", lambda past, actions, order, drawn: drawn)
    site.slice()
    site.recommender._store.reads_only = True  # a smaller slice may judge accounts otherwise

    def upvotes(users):
        past = site.slice(users)._replace(barred=[])
        signals = draw_samples(past, USUAL_WORTHS, 10**5, 0, models.no_pause).signals[:, 0]
        return len(past.actions), signals[:, [s.group != "habits" for s in SIGNALS]]

    (all_actions, whole), (actions, part) = upvotes(10**5), upvotes(40)
    assert actions < all_actions / 2
    assert 20 <= len(part) < len(whole) / 10
    assert np.allclose(part, whole[-len(part) :], atol=0.01)


@pytest.mark.parametrize(
    ("worked", "waited", "others", "rest", "left"),
    [
        (1, 0, 0, 0, 15),
        (1, 0, 1, 2, 13),
        (1, 0, 100, 15, 0),
        (100, 0, 1_000, 300, 0),
        (0, 1, 1, 2, -2),
    ],
)
def test_training_rests_as_far_as_others_work(monkeypatch, worked, waited, others, rest, left):
    rests, clock = [], chain([0], repeat(worked + waited))
    monkeypatch.setattr(time, "monotonic", clock.__next__)
    monkeypatch.setattr(time, "thread_time", iter([0, worked, worked]).__next__)
    monkeypatch.setattr(time, "process_time", iter([0, worked + others]).__next__)
    monkeypatch.setattr(time, "sleep", rests.append)
    pacer = Pacer()
    pacer()
    assert (rests, pacer.rest_left_seconds) == ([rest], left)


def test_voters_from_kafka_are_in_a_slice_before_and_after_their_feeds_and_expire(site):
    store, now = site.recommender._store, site.now + 60
    site.recommender.maintain()
    site.post("fresh")
    join_log(store.shards[0], {}, store.hashed.secret)
    store.settings = replace(store.settings, kafka="127.0.0.1:1")
    votes = [Vote(f"k{i}", "fresh", 1, now + i) for i in range(30)]
    ingest_from_log(store, votes, Place("votes", {"votes:0": (0, 30)}))
    assert read_recent(store, 29, 10**6).whole_after == np.inf
    assert {*read_recent(store, 30, 10**6).users} == {vote.user_id for vote in votes}
    site.recommender.maintain()
    assert read_recent(store, 2, 10**6)[2:4] == (["k29", "k28"], now + 27)
    site.now += 91 * DAY
    site.recommender.maintain()
    assert site.redis.keys("streamrec:ledger:*") == []
