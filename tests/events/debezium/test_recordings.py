"""Records that Debezium 3.3 and Kafka Connect made of made-up sites. See record.py."""

import json
import lzma
import random
from pathlib import Path

import pytest

from streamrec.events.mapped_rows import row_reader
from streamrec.events.validation import Ignored
from streamrec.store.site.lookups import read_posts
from streamrec.streaming.batches import LocalMessage, decode
from tests.sites import Site
from tests.sources.database.lemmy import SECRET

RECORDINGS = json.loads(
    lzma.decompress(Path(__file__).with_name("recordings.json.xz").read_bytes())
)


def replay(site, recording, mapping=None, frame=b""):
    """Apply the records in a random order, and return the reasons for dead letters."""
    site.now, read_row, events, reasons = recording["at"], mapping and row_reader(mapping), [], []
    for topic, records in recording["topics"].items():
        messages = [
            LocalMessage(value and frame + value.encode(), at, key=key and key.encode())
            for key, value, at in records
        ]
        decoded = decode(topic, messages, site.now, read_row=read_row)
        events += [event for event in decoded.events if not isinstance(event, Ignored)]
        reasons += [rejection.reason for _, rejection in decoded.rejected]
    random.Random(1).shuffle(events)
    site.send(*events)
    return reasons


def titles(site, ids):
    posts = read_posts(site.recommender._store, list(ids))
    return {id_: posts[id_][0].title if id_ in posts else None for id_ in ids}


@pytest.fixture
def site(redis_server):
    site = Site(redis_server.url, RECORDINGS["own_envelope"]["at"])
    yield site
    site.close()


@pytest.mark.parametrize("name", [name for name in RECORDINGS if name.startswith("lemmy")])
def test_the_store_ends_equal_to_lemmys_tables(site, name):
    recording, tables = RECORDINGS[name], RECORDINGS[name]["tables"]
    users = {key for key, *_ in recording["topics"]["users"]}
    assert replay(site, recording, "lemmy", b"\0\0\0\0\x07" * name.endswith("whole")) == []
    assert SECRET not in json.dumps(recording)
    assert titles(site, tables["titles"]) == tables["titles"]
    erased = {id_ for id_ in tables["erased"] if f'{{"id":{id_}}}' in users}  # not rolled back
    assert erased
    for user, votes in tables["votes"].items():
        held = site.recommender.export(user)
        assert {v["post_id"]: v["value"] for v in held["votes"] if v["value"]} == votes
        standing = [[i["post_id"], i["kind"]] for i in held["interactions"] if not i["undone"]]
        assert sorted(standing) == tables["interactions"][user]
        if int(user) in erased:
            assert held["erased_at"]
            assert held["votes"] == held["interactions"] == held["posts"] == []


def test_tables_with_the_events_own_columns_need_no_mapping(site):
    long_title, deleted_comment, truncation = replay(site, RECORDINGS["own_envelope"])
    votes = [site.recommender.export(user)["votes"][0]["value"] for user in "12345"]
    assert votes == [1, 0, 1, 1, 0]
    assert titles(site, "123") == {"1": "Rye", "2": "Spelt, again", "3": None}
    assert long_title.startswith("title: ")
    assert long_title.endswith("ALTER TABLE post REPLICA IDENTITY FULL")
    assert deleted_comment.endswith("ALTER TABLE comment REPLICA IDENTITY FULL")
    assert "'comment' was truncated" in truncation


@pytest.mark.parametrize("name", ["lemmy_019_whole", "lemmy_10_flattened"])
def test_other_tables_without_a_mapping_say_so(site, name):
    reasons = replay(site, RECORDINGS[name])
    assert len(reasons) == sum(map(len, RECORDINGS[name]["topics"].values()))
    assert all("give the workers a mapping" in reason for reason in reasons)
