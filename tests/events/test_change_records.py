"""Records as Kafka Connect wraps them. debezium/ has real ones, and these are the edges."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec import Interaction, Post, PostDeleted, Vote
from streamrec.errors import InvalidArgument
from streamrec.events.mapped_rows import row_reader
from streamrec.events.precedence import VOTE_TIES
from streamrec.events.validation import decode_message
from streamrec.streaming.batches import LocalMessage, decode
from tests.servers import ROOT

T = 1_700_000_000
NOW = T + 100
VOTE = {"user_id": "1", "post_id": "2", "value": 1, "timestamp": T}
LIKE = {"person_id": 1, "post_id": 2, "score": 1, "published": "2023-11-14T22:13:20Z"}
STORY = {"id": 2, "headline": "Rye", "created_at": T * 10**6, "board_id": 7, "state": "live"}
LEMMY = row_reader("lemmy")


def change(operation, before=None, after=None, table="votes", at=T + 9):
    source = {"table": table, "ts_ms": at * 1_000}
    return {"op": operation, "before": before, "after": after, "source": source}


def read(record, topic="votes", read_row=None):
    """Its events, or the reason against it."""
    message = record if isinstance(record, bytes) else json.dumps(record).encode()
    events, rejected = decode_message(message, topic, NOW, None, read_row)
    return rejected[0].reason if rejected else events


@pytest.fixture
def documented(tmp_path):
    page = (ROOT / "docs/debezium.md").read_text()
    (tmp_path / "site.toml").write_text(re.search("```toml\n(.*?)```", page, re.S)[1])
    return row_reader(str(tmp_path / "site.toml"))


@pytest.mark.parametrize("read_row", [None, LEMMY])
def test_a_plain_event_is_the_same_in_any_wrapping(read_row):
    schema = {"type": "struct", "fields": [{"field": "timestamp", "name": "a.b.Timestamp"}]}
    for record in (
        VOTE | {"op": "mine", "before": "also mine"},
        {"schema": None, "payload": VOTE},
        [{"schema": schema, "payload": VOTE | {"timestamp": T * 1_000}}],
        change("r", after=VOTE),
        b"\0\0\0\0\x07" + json.dumps(VOTE).encode(),
    ):
        assert read(record, read_row=read_row) == [Vote("1", "2", 1, T)]


@pytest.mark.parametrize(
    ("changes", "value"),
    [
        ([("c", None, VOTE), ("d", VOTE, None)], 0),
        ([("u", None, VOTE), ("d", {"user_id": 1, "post_id": 2}, None)], 0),
        ([("d", VOTE, None), ("c", None, VOTE | {"timestamp": T + 9})], 1),
    ],
)
def test_changes_of_one_millisecond(changes, value):
    votes = [vote for each in changes for vote in read(change(*each))]
    assert max(votes, key=lambda vote: (vote.timestamp, VOTE_TIES[vote.value])).value == value


def test_the_documented_mapping(documented):
    post = Post("2", "Rye", T, "board7", updated_at=T + 9)
    assert read(change("c", after=STORY, table="stories"), "posts", documented) == [post]
    assert read(STORY | {"state": "spam"}, "posts", documented) == [PostDeleted("2", NOW)]
    like = {"member_id": 1, "story_id": 2, "up": False, "created_at": T * 1_000}
    assert read(like, "votes", documented) == [Vote("1", "2", -1, T)]
    assert read(like | {"__deleted": "true"}, "votes", documented) == [Vote("1", "2", 0, T)]


def test_an_old_row_spares_what_has_not_changed():
    before = {"person_id": 1, "post_id": 2, "vote_is_upvote": True, "voted_at": T}
    before |= dict.fromkeys(["read_at", "saved_at", "hidden_at"])
    record = change("u", before, before | {"saved_at": T}, "post_actions")
    assert read(record, read_row=LEMMY) == [Interaction("1", "2", "save", T + 9)]


@pytest.mark.parametrize(
    ("record", "topic", "words"),
    [
        (
            b"\0\0\0\x01\x01\x02u\x02p\x02",
            "votes",
            "Avro or Protobuf in Schema Registry's framing (schema 257)",
        ),
        (change("x"), "votes", "op: 'x'"),
        (change("d"), "votes", "before: None"),
        (change("c", after=LIKE, table="other"), "votes", "the table 'other' has no such column"),
        (change("c", after={"post_id": 2}, table="post_like"), "votes", "column.include.list"),
        (change("c", after=LIKE | {"score": 3}, table="post_like"), "votes", "value: 3"),
        (LIKE, "interactions", "could be a row of post_hide or post_read or post_saved"),
        ({"id": 1, "deleted": True}, "users", "user_id"),
    ],
)
def test_a_dead_letter_says_what_to_do(record, topic, words):
    assert words in read(record, topic, LEMMY)


def test_only_a_tombstone_that_follows_its_delete_is_passed_over():
    values = [change("d", VOTE), None, change("c", after=VOTE), None]
    messages = [
        LocalMessage(v and json.dumps(v).encode(), 0, 0, n, b"{}") for n, v in enumerate(values)
    ]
    ((message, rejection),) = decode("votes", messages, NOW).rejected
    assert message.offset == 3
    assert "tombstone" in rejection.reason


@pytest.mark.parametrize("sql", ["(SELECT 1 FROM boards)", "score::int", "now()"])
def test_a_mapping_for_records_reads_one_table(tmp_path, sql):
    (tmp_path / "m.toml").write_text(f"[save]\ntable = 't'\nuser_id = 'a'\npost_id = '{sql}'")
    with pytest.raises(InvalidArgument, match=r"\[save\] must read one table"):
        row_reader(str(tmp_path / "m.toml"))


ANYTHING = st.sampled_from([None, True, 0, -1, 10**30, 1e300, "", "x", "d", [], [{}], {"a": {}}])
ACTIONS = LIKE | dict.fromkeys(
    ["voted_at", "vote_is_upvote", "read_at", "saved_at", "hidden_at"], T
)
POST = dict.fromkeys(["id", "name", "url", "creator_id", "community_id"], "7")
POST |= {"published": T, "nsfw": False, "deleted": False, "removed": False}


def spoiled(fields):
    changes = st.dictionaries(st.sampled_from(sorted(fields)), ANYTHING, max_size=2)
    return changes.map(lambda some: fields | some)


@settings(max_examples=200)
@given(st.data())
def test_no_record_stops_a_worker(data):
    tables = {
        "votes": VOTE | {"post_id": 2},
        "post_like": LIKE,
        "post_actions": ACTIONS,
        "post": POST,
    }
    table, operation = data.draw(st.sampled_from(list(tables))), data.draw(st.sampled_from("crud"))
    before, after = (data.draw(spoiled(tables[table])) for _ in range(2))
    whole = change(operation, before, after, table)
    whole["source"] = data.draw(spoiled(whole["source"]))
    flattened = after | {"__op": operation, "__table": table, "__source_ts_ms": T * 1_000}
    for record in (data.draw(spoiled(whole)), data.draw(spoiled(flattened))):
        wrapped = {"schema": data.draw(ANYTHING), "payload": record}
        for read_row in (None, LEMMY):
            outcome = read(wrapped, "votes", read_row)
            assert outcome == read([record], "votes", read_row)
