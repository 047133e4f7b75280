"""A record that Debezium flattened from a DELETE takes back the row that it holds."""

import json

import pytest

from streamrec import Interaction, Post, PostDeleted, Vote
from streamrec.events import validation
from streamrec.events.validation import decode_message, validate

T = 1_700_000_000
NOW = T + 100
VOTE = {"type": "vote", "user_id": "u", "post_id": "p", "value": 1, "timestamp": T}
POST = {"type": "post", "post_id": "p", "title": "Rye", "created_at": T}
DELETED = {"__deleted": "true"}


def outcome(record, topic):
    """The event or the reason, which is the same alone, in an array, over HTTP and to `ingest`."""
    message = json.dumps(record).encode()
    results = [
        decode_message(message, topic, NOW),
        decode_message(message.replace(b'"__', b'"\\u005f\\u005F'), topic, NOW),
        decode_message(b"[%b]" % message, topic, NOW),
        decode_message(message, None, NOW),
        validate([record], NOW),
    ]
    (found,) = {events[0] if events else rejected[0].reason for events, rejected in results}
    return found


@pytest.mark.parametrize(
    ("change", "time"),
    [
        (DELETED, T),
        ({"__deleted": True}, T),
        ({"__op": "d"}, T),
        (DELETED | {"__ts_ms": (T + 9) * 1_000}, T + 9),
        (DELETED | {"__ts_ms": (T + 9) * 1_000, "__source_ts_ms": (T + 5) * 1_000}, T + 5),
        (DELETED | {"__source_ts_us": str((T + 5) * 10**6)}, T + 5),
        (DELETED | {"__source_ts_ms": (T - 5) * 1_000}, T),
    ],
)
def test_a_deleted_row_is_an_undo_or_a_deletion(change, time):
    assert outcome(VOTE | change, "votes") == Vote("u", "p", 0, T)
    assert outcome(POST | change, "posts") == PostDeleted("p", time)


def test_a_deletion_is_as_late_as_the_last_edit():
    edited = POST | DELETED | {"updated_at": "2023-11-14T22:13:27Z"}
    assert outcome(edited, "posts") == PostDeleted("p", T + 7)


@pytest.mark.parametrize("nothing", [None, 0, "1970-01-01T00:00:00Z"])
def test_a_row_with_only_its_key_needs_the_time_of_the_change(nothing):
    vote = VOTE | DELETED | {"value": None, "timestamp": nothing}
    post = POST | DELETED | {"title": "", "created_at": nothing}
    assert "add.fields" in outcome(vote, "votes")
    assert "add.fields" in outcome(post, "posts")
    assert outcome(vote | {"__ts_ms": T * 1_000}, "votes") == Vote("u", "p", 0, T)
    assert outcome(post | {"__ts_ms": T * 1_000}, "posts") == PostDeleted("p", T)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"__deleted": "perhaps"}, "__deleted: 'perhaps'"),
        (DELETED | {"timestamp": None, "__ts_ms": "soon"}, "__ts_ms: 'soon'"),
        (DELETED | {"timestamp": None, "__ts_ms": (T + 9_000) * 1_000}, "in the future"),
        (DELETED | {"timestamp": [1]}, "timestamp: [1]"),
        (DELETED | {"user_id": None}, "user_id"),
    ],
)
def test_a_doubtful_record_is_no_vote(change, words):
    assert words in outcome(VOTE | change, "votes")


@pytest.mark.parametrize("kind", ["preferences", "seen", "user_erased"])
def test_a_deleted_row_about_a_user_is_refused(kind):
    record = {"type": kind, "user_id": "u", "post_ids": [], "timestamp": T} | DELETED
    assert f"a deleted row of {kind}" in outcome(record, "users")


def test_a_row_that_stands_counts_and_stays_on_the_fast_path(monkeypatch):
    marks = {"__deleted": "false", "__op": "c", "__ts_ms": NOW * 1_000}
    assert outcome(POST | marks, "posts") == Post("p", "Rye", T)
    assert outcome(VOTE | marks, "votes") == Vote("u", "p", 1, T)
    monkeypatch.delattr(validation, "parse_event")
    assert decode_message(json.dumps(VOTE | marks).encode(), "votes", NOW)[0][0].value == 1


def test_the_vote_and_the_post_are_gone_in_either_order(site):
    vote, post = VOTE | {"timestamp": site.now}, POST | {"created_at": site.now}
    site.send(post, vote, vote | {"user_id": "v"} | DELETED)
    site.send(vote | DELETED, vote | {"user_id": "v"})
    assert (site.net("p"), site.ids("reader")) == (0, ["p"])
    site.send(post | DELETED, post)
    assert site.ids("reader") == []


def test_a_deleted_interaction_is_undone():
    row = b'{"user_id": 1, "post_id": 2, "kind": "save", "timestamp": 5, "__deleted": "true"}'
    assert decode_message(row, "interactions", 9) == ([Interaction("1", "2", "save", 5, True)], [])
