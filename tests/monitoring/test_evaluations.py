"""The evaluations' verdicts in the status."""

import time

from streamrec.monitoring.status import read_status
from streamrec.store.notices.evaluations import add_evaluation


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
