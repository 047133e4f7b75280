"""The evaluations' verdicts in the status."""

import json
import time

import pytest

from streamrec.monitoring.status import read_status
from streamrec.store.notices.evaluations import add_evaluation, read_evaluations


@pytest.mark.real_time
def test_the_papers_verdict_outlasts_any_number_of_replays(site):
    store = site.recommender._store

    def publish(protocol, verdict, count=1):
        result = {"protocol": protocol, "verdict": verdict}
        for _ in range(count):
            add_evaluation(store, result | {"evaluated_at": time.time()})

    def verdicts():
        return {each.protocol: each.verdict for each in read_status(store).verdicts}

    for paper in ("first", "second"):
        publish("paper", paper)
        publish("replay", "earlier", 20)
        assert verdicts() == {"paper": paper, "replay": "earlier"}
        publish("replay", "later")
        assert verdicts() == {"paper": paper, "replay": "later"}
    site.redis.delete("streamrec:evaluations")
    assert verdicts() == {}


def test_the_oldest_result_gives_way_unless_it_is_its_protocols_latest(site):
    store = site.recommender._store
    for at, protocol in enumerate(["paper"] * 2 + ["replay"] * 1_005):
        add_evaluation(store, {"protocol": protocol, "evaluated_at": at})
    kept = [result["evaluated_at"] for result in read_evaluations(store)]
    assert kept == [*range(1_006, 7, -1), 1]


def test_the_papers_verdict_shows_while_the_list_is_too_long(site):
    for at, protocol in enumerate(["paper"] + ["replay"] * 1_000):
        result = {"protocol": protocol, "verdict": protocol, "evaluated_at": at}
        site.redis.lpush("streamrec:evaluations", json.dumps(result))
    verdicts = read_status(site.recommender._store).verdicts
    assert [each.verdict for each in verdicts] == ["replay", "paper"]
