"""Rejected events: their causes, and the privacy of their examples."""

import pytest

from streamrec import UserErased
from streamrec.monitoring.status import read_status
from streamrec.store.notices.rejections import EXAMPLE_SECONDS, Cause


def causes(site):
    return {each.cause: each for each in read_status(site.recommender._store).rejections}


def bad_vote(user="ada", **fields):
    return {"type": "vote", "user_id": user, "post_id": "p", "value": 7, "timestamp": 1} | fields


def test_examples_are_few_and_short_and_expire_while_counts_stay(site):
    events = [bad_vote(f"u{i}", note="x" * 9_000) for i in range(50)]
    site.recommender.ingest([*events, {"type": "post"}, bad_vote(timestamp=2e12), 5, object()])
    found = causes(site)
    assert {name: cause.count for name, cause in found.items()} == {
        "invalid value": 50,
        "missing post_id": 1,
        "timestamp in milliseconds": 1,
        "not an object": 1,
        "other": 1,
    }
    examples = found["invalid value"].examples
    assert sorted(each.event.split('"')[7] for each in examples) == ["u47", "u48", "u49"]
    assert {len(each.event) for each in examples} == {401}
    lives = [site.redis.ttl(key) for key in site.redis.keys("streamrec:rejected:*")]
    assert len(lives) == 7
    assert all(0 < seconds <= EXAMPLE_SECONDS for seconds in lives)
    site.now += EXAMPLE_SECONDS + 1
    assert causes(site)["invalid value"] == Cause("invalid value", 50, [])


@pytest.mark.parametrize("user", ["zoë", 'z "o" e', "4711"])
def test_an_erased_id_is_in_no_example_wherever_it_stood(site, user):
    events = [
        bad_vote(user),
        {"type": "post", "author": user},
        {"type": "preferences", "user_id": "ada", "muted_authors": [user]},
        {"type": user},
        [{user: 1}],
    ]
    site.recommender.ingest(events)
    assert all(cause.examples for cause in causes(site).values())
    site.send(UserErased(user, site.now))
    assert site.redis.keys("streamrec:rejected:*") == []
    site.now += 5
    site.recommender.ingest([*events, bad_vote("bo", timestamp="soon")])
    assert [name for name, cause in causes(site).items() if cause.examples] == ["invalid timestamp"]
