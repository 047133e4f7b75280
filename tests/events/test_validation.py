"""Bad events get a reason that names the cause, and cost nothing else."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec import Post, Vote
from streamrec.errors import InvalidEvent
from streamrec.events.mapping import event_of
from streamrec.events.validation import decode_message
from streamrec.streaming.batches import LocalMessage, dead_letter

NOW = 1_700_000_000
VOTE = {"user_id": "u", "post_id": "p", "value": 1, "timestamp": NOW}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"type": "vote", "unknown": {"ignored": [1]}},
        {"timestamp": "2023-11-14T22:13:20Z"},
        {"timestamp": "2023-11-14 23:13:20+01:00"},
        {"timestamp": "2023-11-14T22:13:20"},
        {"timestamp": str(NOW)},
    ],
)
def test_spellings_of_one_vote(change):
    assert decode_message(json.dumps(VOTE | change).encode(), "votes", NOW) == (
        [Vote("u", "p", 1, NOW)],
        [],
    )


def test_an_integer_id_means_its_digits():
    message = json.dumps(VOTE | {"user_id": 2**63 + 1, "post_id": 0}).encode()
    assert decode_message(message, "votes", NOW)[0] == [Vote(str(2**63 + 1), "0", 1, NOW)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": 2}, "value: 2"),
        ({"value": True}, "value: True"),
        ({"value": None}, "value: None"),
        ({"user_id": ""}, "user_id"),
        ({"user_id": "half an emoji \ud83d"}, "JSON"),
        ({"timestamp": float("nan")}, "JSON"),
        ({"user_id": 1.5}, "user_id"),
        ({"post_id": "x" * 257}, "256"),
        ({"timestamp": "yesterday"}, "ISO 8601"),
        ({"timestamp": -1}, "timestamp"),
        ({"timestamp": NOW * 1_000}, "milliseconds"),
        ({"timestamp": NOW + 86_400}, "future"),
        ({"type": "post"}, "none of vote"),
        ({"type": ["vote"]}, "none of vote"),
        ({"extra": json.loads("[" * 40 + "]" * 40)}, "nested"),
    ],
)
def test_a_bad_event_is_explained_and_its_neighbours_are_kept(change, cause):
    events, (rejection,) = decode_message(
        json.dumps([VOTE, VOTE | change, VOTE]).encode(), "votes", NOW
    )
    assert (len(events), rejection.position) == (2, 1)
    assert cause in rejection.reason


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (None, "null"),
        (b"null", "JSON object"),
        (b'{"user_id": "\xff"}', "JSON"),
        (b'{"timestamp": 1e999}', "JSON"),
        (b'{"timestamp": -' + b"9" * 400 + b"}", "timestamp"),
        (b"[" * 100_000, "nested"),
        (b" " * 1_000_001, "limit"),
        (b"[" + b"0," * 10_000 + b"0]", "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_is_one_rejection(message, cause):
    events, (rejection,) = decode_message(message, "votes", NOW)
    assert events == []
    assert cause in rejection.reason


def test_a_dead_letter_can_be_written_at_any_depth():
    for depth in range(800, 1_600, 3):
        message = LocalMessage(b"[" * depth + b"]" * depth, NOW * 1_000)
        (rejection,) = decode_message(message.value, "votes", NOW)[1]
        assert json.loads(dead_letter("votes", message, rejection))["value"].startswith("[[")


def test_a_post_from_the_future_does_not_top_hot_but_some_skew_is_fine(site):
    now = site.now
    posts = [
        Post("tomorrow", "T", now + 86_400),
        Post("ms", "T", now * 1_000),
        Post("skewed", "T", now + 240),
    ]
    result = site.recommender.ingest([*posts, Post("ancient", "T", 5)])
    assert [rejection.event for rejection in result.rejected] == posts[:2]
    assert "future" in result.rejected[0].reason
    assert "milliseconds" in result.rejected[1].reason
    assert (result.accepted, result.too_old) == (1, 1)
    assert [item.post_id for item in site.recommender.hot()] == site.ids("u") == ["skewed"]


def test_the_library_takes_numpy_and_datetimes_and_explains_the_rest(site):
    good = [
        Post(np.int64(7), "T", datetime.fromtimestamp(site.now, UTC)),
        Vote(1, 7, np.int8(1), np.float64(site.now)),
    ]
    bad = [Vote("u", "7", 1, float("nan")), Post("x", "\ud800", site.now), object(), {"value": 1}]
    assert [rejection.position for rejection in site.recommender.ingest(good + bad).rejected] == [
        2,
        3,
        4,
        5,
    ]
    assert site.net("7") == 1


def test_whatever_is_accepted_can_be_stored_ranked_and_read(site):
    names = st.sampled_from(["u", "p", "%1{community}:feed:\0", "é"]) | st.text(max_size=4)
    times = st.floats(0, 2e9) | st.floats(site.now - 9, site.now)
    junk = st.recursive(
        st.none() | st.floats() | st.integers() | st.text(), lambda s: st.lists(s, max_size=3)
    )
    typed = {
        "type": st.sampled_from(
            ["vote", "post", "post_deleted", "preferences", "seen", "user_erased"]
        ),
        **dict.fromkeys(["user_id", "post_id", "community", "author", "domain"], names),
        **dict.fromkeys(["timestamp", "created_at", "updated_at"], times),
        **dict.fromkeys(
            ["post_ids", "muted_words", "subscribed_communities"], st.lists(names, max_size=3)
        ),
        "title": st.text(),
        "url": st.text() | st.sampled_from(["http://[", "http://a:b/?%", "//"]),
        "value": st.integers(-1, 1),
        "handicaps": st.dictionaries(names, st.floats(-1e4, 1e4), max_size=2),
    }
    accepted = []

    @given(
        st.fixed_dictionaries(typed),
        st.dictionaries(st.sampled_from(list(typed)), junk, max_size=1),
        st.binary(max_size=3),
    )
    @settings(max_examples=300)
    def check(event, damage, noise):
        message = json.dumps(event | damage).encode()
        decode_message(message[:40] + noise + message[40:], "votes", site.now)
        events, rejected = decode_message(message, None, site.now)
        assert len(events) + len(rejected) == 1
        site.send(*events)
        site.recommender.maintain()
        assert set(site.ids("u", 1_000)) == {
            item["post_id"] for item in site.fcall("u", 1_000)["items"]
        }
        accepted.extend(events)

    check()
    assert len(accepted) > 50


@settings(max_examples=500)
@given(
    st.dictionaries(
        st.sampled_from([*VOTE, "type", "other"]),
        st.sampled_from([None, True, "", "vote", "x" * 257, "\ud800", -1, 0, 1.0, 2, NOW + 601])
        | st.floats()
        | st.text(),
        max_size=2,
    )
)
def test_a_vote_is_judged_alike_alone_and_in_an_array(change):
    message = json.dumps(VOTE | change).encode()
    alone, in_array = (decode_message(m, "votes", NOW) for m in (message, b"[%s]" % message))
    assert alone[0] == in_array[0]
    assert len(alone[1]) == len(in_array[1])


def test_a_tables_row_is_refused_if_kafka_would_refuse_it():
    names = [f"{number:0256}" for number in range(5_000)]
    assert event_of("preferences", {"user_id": "u", "muted_labels": names[:3_000]}, 1, 1)
    with pytest.raises(InvalidEvent, match="over the limit"):
        event_of("preferences", {"user_id": "u", "muted_labels": names}, 1, 1)
