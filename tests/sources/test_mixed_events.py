"""Files of preferences, and of any mix of events."""

import csv
import io
import json
from typing import get_args

import msgspec
import pytest
from msgspec import inspect

from streamrec.errors import SourceError
from streamrec.events.kinds import KINDS_BY_TOPIC, NO_TIME, Event, Preferences, Vote
from streamrec.sources.importing.shift import latest_time, shift

T = 1_700_000_000
ANN = Preferences("ann", T, {"news": 6, "a@b.c": -2.5}, ["food", "7"], show_nsfw=True)


def sample(info):
    """A value of a declared type, so that a new kind of event is tested as it stands."""
    match info:
        case inspect.Metadata():
            return sample(info.type)
        case inspect.UnionType():
            return sample(info.types[0])
        case inspect.StructType():
            return {field.name: sample(field.type) for field in info.fields}
        case inspect.ListType() | inspect.VarTupleType():
            return [sample(info.item_type)] * 2
        case inspect.DictType():
            return {"news": 6.0}
        case inspect.LiteralType():
            return info.values[0]
    return {inspect.StrType: "a, b", inspect.BoolType: True}.get(type(info), T)


EVENTS = [msgspec.convert(sample(inspect.type_info(kind)), kind) for kind in get_args(Event)]
ROWS = json.loads(msgspec.json.encode(EVENTS))


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), {name: None for row in rows for name in row})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "save", [lambda rows: "\n".join(map(json.dumps, rows)), json.dumps, as_csv]
)
def test_every_kind_of_event_is_read(read, save):
    assert read(save(ROWS), topic="events") == (EVENTS, [])


@pytest.mark.parametrize("event", EVENTS, ids=type)
def test_every_kind_of_event_is_shifted(event):
    assert latest_time(event) == T
    moved = msgspec.json.encode(event).replace(b"%d" % T, b"%d" % (T + 5))
    assert msgspec.json.encode(shift(event, 5)) == moved


def test_a_type_may_be_left_out_only_where_the_fields_tell_it(read):
    firsts = [kinds[0] for kinds in KINDS_BY_TOPIC.values()]
    rows = [{name: row[name] for name in row.keys() - {"type"}} for row in ROWS]
    events, messages = read(json.dumps(rows), topic="events")
    assert events == [event for event in EVENTS if type(event) in firsts]
    assert all("type is missing" in message for message in messages[:-1])


def test_a_mix_names_what_it_rejects_and_ignores(read):
    vote = {"type": "Vote", "user_id": 4, "post_id": "1.0", "value": 1, "timestamp": T * 1_000}
    rows = [vote | {"wieght": 2}, vote | {"type": "poke"}, vote | {"__deleted": "true"}]
    events, messages = read("\n".join(map(json.dumps, rows)), topic="events")
    assert events == [Vote("4", "1.0", 1, T), Vote("4", "1.0", 0, T)]
    assert messages[0].startswith("f:2: type: 'poke' is none of")
    assert "ignored 'wieght'" in messages[1]


@pytest.mark.parametrize("topic", ["posts", "votes", "interactions", "preferences"])
def test_a_file_of_one_kind_sends_the_others_to_the_mix(read, topic):
    events, messages = read(f'{{"type":"user_erased","user_id":"u","timestamp":{T}}}', topic=topic)
    assert events == []
    assert "--events" in messages[0]


@pytest.mark.parametrize(
    ("subscriptions", "handicaps"),
    [
        ("food,7", "news=6; a@b.c=-2.5"),
        ("food | 7.0", "news: 6, a@b.c: -2.5"),
        ('["food", 7]', '{"news": 6, "a@b.c": -2.5}'),
        ("['food', '7']", "{'news': 6, 'a@b.c': -2.5}"),
        ("{food,7}", '{"news":6.0,"a@b.c":-2.5}'),
    ],
)
def test_preferences_as_tables_hold_them(read, subscriptions, handicaps):
    row = {"User": "ann", "Updated at": T, "subscriptions": subscriptions, "handicaps": handicaps}
    content = as_csv([row | {"Muted words": "", "Show NSFW": "TRUE"}])
    assert read(content, topic="preferences")[0] == [ANN]


def test_a_row_for_each_subscription_is_joined_in_any_order(read):
    content = f"person_id,community,published\nann,a,{T + 2}\nbo,b,{T}\nann,c,{T}\nann,a,{T}\n"
    with pytest.raises(SourceError, match="--column subscribed_communities=NAME"):
        read(content, topic="preferences")
    assert read(content, "--column=subscribed_communities=community", topic="preferences")[0] == [
        Preferences("ann", T + 2, subscribed_communities=["a", "c"]),
        Preferences("bo", T, subscribed_communities=["b"]),
    ]


def test_dated_lists_are_versions_and_undated_ones_are_joined(read):
    content = f"user,ts,muted_words,show_nsfw\nann,{T},a,\nann,{T + 1},b,\nbo,,a,t\nbo,,b,f\n"
    events, _ = read(content, "--column=timestamp=ts", topic="preferences")
    assert events == [
        Preferences("ann", T, muted_words=["a"]),
        Preferences("ann", T + 1, muted_words=["b"]),
        Preferences("bo", NO_TIME, muted_words=["a", "b"]),
    ]


def test_bad_preferences_cost_no_other_users(read):
    rows = "".join(f"ann,w{number},,\n" for number in range(501)) + "bo,,six,\ncy,rye,,x\n"
    events, messages = read(f"user,muted_word,handicaps,muted_wrods\n{rows}", topic="preferences")
    assert events == [Preferences("cy", NO_TIME, muted_words=["rye"])]
    assert messages[0].startswith("f:503: handicaps: 'six' is not pairs")
    assert messages[1].startswith("f:2: with the user's other rows, muted_words")
    assert "ignored 'muted_wrods'" in messages[2]


def test_rows_that_join_past_a_messages_limit_are_rejected_and_cost_no_one_else(read):
    rows = "".join(f"ann,{i:x>244}.example\n" for i in range(4_000))
    content = f"user_id,domain\n{rows}bo,a.example\n"
    events, errors = read(content, "--column=muted_domains=domain", topic="preferences")
    assert [event.user_id for event in events] == ["bo"]
    assert "over the limit of 1,000,000 bytes" in errors[0]
