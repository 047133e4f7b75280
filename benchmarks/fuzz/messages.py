"""Kafka's messages, read as a worker does. What they yield is stored, ranked and read back."""

import json
from itertools import islice

import msgspec

from benchmarks.fuzz.damage import as_json, damaged_bytes, damaged_value
from streamrec.events.kinds import KINDS_BY_TOPIC
from streamrec.events.mapped_rows import row_reader
from streamrec.events.validation import Ignored, validate
from streamrec.pipeline.ingest import ingest
from streamrec.pipeline.warm_up import warm_up
from streamrec.streaming.batches import LocalMessage, dead_letter, decode, sourced
from tests.events.debezium.test_recordings import RECORDINGS
from tests.model import every_kind
from tests.sites import Site
from tests.stack import TOPICS

NOW = max(recording["at"] for recording in RECORDINGS.values())
KINDS = [kind for kinds in KINDS_BY_TOPIC.values() for kind in kinds]
NAMES = [
    *sorted({name for kind in KINDS for name in kind.__struct_fields__}),
    *("type", "schema", "payload", "op", "before", "after", "source", "table", "ts_ms", "ts_us"),
    *("__deleted", "__op", "__table", "__ts_ms", "__source_ts_ms", "__source_ts_ns", "name"),
]
EXTRAS = {
    "post": {"url": "https://example.org/a?b=c", "domain": "example.org", "labels": ["meta"]},
    "preferences": {"muted_domains": ["a.org"], "muted_labels": ["x"], "muted_words": ["rye"]},
    "shown": {"receipt": "1.abcdef01.i1abcde"},
}
DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}}
INPUTS_PER_STORE = 1_000


def plain_events(now):
    """Some of each kind, with every field."""
    by_kind = {}
    for event in islice(every_kind(0, now, 5, 10), 20_000):
        by_kind.setdefault(event["type"], []).append(event | EXTRAS.get(event["type"], {}))
    return {kind: events[:50] for kind, events in by_kind.items()}


def wrapped(draw, row):
    """As Debezium or Connect would send a table that has the event's own columns."""
    operation, millis = draw.choice("crud"), int(NOW * 1_000)
    if (chance := draw.random()) < 0.3:
        marks = {"__op": operation, "__deleted": str(operation == "d"), "__ts_ms": millis}
        return row | marks | ({"__table": "t"} if chance < 0.15 else {})
    if chance < 0.7:
        source = {"table": "t", "ts_ms": millis}
        return {"op": operation, "before": row, "after": row, "source": source, "ts_ms": millis}
    name = draw.choice(list(row))
    part, cell = draw.choice(
        [
            (DECIMAL, "AQ=="),
            ({"name": "io.debezium.time.MicroTimestamp"}, millis * 1_000),
            (
                {"type": "struct", "fields": [], "name": "VariableScaleDecimal"},
                {"value": "AQ==", "scale": 0},
            ),
        ]
    )
    schema = {"type": "struct", "fields": [part | {"field": name}]}
    return {"schema": schema, "payload": row | {name: cell}}


class Target:
    def __init__(self, _, server):
        self._server, self._site, self._inputs = server, None, 0
        self._plain, self._read_row = plain_events(NOW), row_reader("lemmy")
        self._recorded = [
            (topic, [json.loads(value) for _, value, _ in records if value])
            for recording in RECORDINGS.values()
            for topic, records in recording["topics"].items()
        ]
        warm_up()
        self._begin()

    def draw(self, draw):
        if is_mapped := draw.random() < 0.4:
            topic, values = draw.choice(self._recorded)
            value = draw.choice(values or [{}])
        else:
            kind = draw.choice(list(self._plain))
            topic, value = TOPICS.get(kind, "users"), draw.choice(self._plain[kind])
            value = wrapped(draw, value) if draw.random() < 0.4 else value
        if draw.random() < 0.1:
            value = [value, value]
        for _ in range(draw.choice([1, 1, 2, 3])):
            if type(value) is dict and "payload" in value and draw.random() < 0.6:
                value = value | {"payload": damaged_value(draw, value["payload"], NAMES)}
            else:
                value = damaged_value(draw, value, NAMES)
        message = b"\0\0\0\0\7" * (draw.random() < 0.05) + as_json(draw, value)
        while draw.random() < 0.15:
            message = damaged_bytes(draw, message)
        topic = draw.choice(list(KINDS_BY_TOPIC)) if draw.random() < 0.03 else topic
        return topic, is_mapped != (draw.random() < 0.1), message

    def check(self, given):
        topic, is_mapped, value = given
        self._inputs += 1
        if self._inputs % INPUTS_PER_STORE == 0:
            try:
                self._read_back()
            finally:
                self._begin()
        read_row = self._read_row if is_mapped else None
        found, rejected = decode(topic, [LocalMessage(value, NOW * 1_000)], NOW, read_row=read_row)
        for each in rejected:
            assert json.loads(dead_letter(topic, *each))["reason"]
        events = [event for event in found if not isinstance(event, Ignored)]
        assert validate(events, NOW + 3_600) == (events, []), "an accepted event is not valid"
        self._users.update(event.user_id for event in events if hasattr(event, "user_id"))
        refused = [sourced(topic, *each) for each in rejected]
        ingest(self._site.recommender._store, found, rejected=refused)
        return "rejected" if rejected else "accepted" if events else "changed nothing"

    def _read_back(self):
        site = self._site
        site.recommender.maintain()
        for user in sorted(self._users):
            site.recommender.feed(user)
            site.fcall(user, 1_000)
            msgspec.json.encode(site.recommender.export(user))

    def _begin(self):
        if self._site:
            self._site.close()
        self._server.raw.flushall()
        self._site, self._users = Site(self._server.url, NOW), set()

    def summary(self):
        return f"The store was read back {self._inputs // INPUTS_PER_STORE:,} times."
