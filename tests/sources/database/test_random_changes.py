"""Random changes, with kills on the way, leave the store equal to the tables."""

import json
import os
import time
from itertools import count

import pytest

from streamrec import Recommender
from streamrec.errors import LogError
from streamrec.sources.database import reading, stream
from streamrec.store.site.lookups import read_posts
from streamrec.streaming.inlet import Inlet
from tests.servers import eventually
from tests.sources.database.lemmy import Crowd, Expected, Lemmy, real_schema, small_schema

SEED = int(os.environ.get("SEED", "1"))


def held_on_person(recommender, id_, names):
    held = recommender.export(id_)
    preferences = held["preferences"]
    return {
        "votes": {vote["post_id"]: vote["value"] for vote in held["votes"] if vote["value"]},
        "interactions": {
            (i["post_id"], i["kind"]) for i in held["interactions"] if not i["undone"]
        },
        "posts": {post["post_id"] for post in held["posts"]},
        "preferences": preferences and {name: preferences[name] for name in names},
        "suspended": bool(held["suspension"] and held["suspension"]["suspended"]),
    }


def assert_equal(recommender, crowd):
    expected = Expected(crowd.lemmy)
    names = next(iter(expected.preferences.values()), ())
    assert expected.votes or expected.interactions or expected.preferences
    for id_ in crowd.people:
        assert held_on_person(recommender, id_, names) == expected.person(id_), id_
    held = {
        int(id_): {name: getattr(post, name) for name in ("title", "url", "community", "language")}
        | {"needs": set(post.needs), "net": net}
        for id_, (post, net) in read_posts(recommender._store, [*map(str, crowd.posts)]).items()
    }
    for id_ in crowd.posts:
        assert held.get(id_) == expected.post(id_), id_


@pytest.mark.parametrize("version", ["0.19", pytest.param("1.0", marks=pytest.mark.slow)])
def test_kills_and_a_lost_slot_lose_nothing(version, create, following):
    """On Lemmy's real schema where that is at hand."""
    lemmy = Lemmy(create(real_schema(version) or small_schema(version)), version)
    crowd, database = Crowd(lemmy, SEED), lemmy.sql
    crowd.act(150)
    for kill in range(3):
        follower = following.start(database.url)
        for _ in range(8):
            crowd.act(15)
            time.sleep(crowd.random.uniform(0, 0.06))
        assert follower.child.poll() is None
        follower.kill()
        assert "WARNING" not in follower.output()
        crowd.act(60)
        if kill:
            if kill == 2:
                database.drop_slots()
            following.once(database.url)
            assert_equal(following.recommender, crowd)
    assert " 0 events" in following.once(database.url)


@pytest.mark.parametrize("version", ["0.19", "1.0"])
def test_a_failure_at_any_write_loses_nothing(version, create, following, monkeypatch):
    """Rounds and pages are tiny, and the site goes on changing between reading and sending."""
    lemmy = Lemmy(create(small_schema(version)), version)
    crowd, write, writes = Crowd(lemmy, SEED + 1), Inlet.write, count(1)

    def flaky(inlet, events, *others):
        if events and crowd.chance(0.3):
            crowd.act(3)
        if events and next(writes) % 7 == 0:
            write(inlet, events[: crowd.random.randint(0, len(events))], *others)
            raise LogError("made to fail")
        write(inlet, events, *others)

    crowd.act(150)
    with monkeypatch.context() as patch:
        patch.setattr(Inlet, "write", flaky)
        patch.setattr(reading, "_COPY_ROWS", 7)
        patch.setattr(reading, "_COPY_WIDE_ROWS", 7)
        patch.setattr(stream, "_MOST_KEYS", 5)
        failures = 0
        for _ in range(10):
            crowd.act(12)
            failures += "made to fail" in following.once(lemmy.sql.url, status=None)
    assert failures > 1
    following.once(lemmy.sql.url)
    assert_equal(following.recommender, crowd)


def test_through_kafka_beside_change_records(create, stack, tmp_path, command):
    lemmy = Lemmy(create(small_schema("1.0")), "1.0")
    crowd, arguments = Crowd(lemmy, SEED + 2), ["lemmy", lemmy.sql.url, "--data-dir", tmp_path]
    crowd.act(150)
    follower = stack.launch("follow", *arguments)
    stack.start_workers(1, "--mapping", "lemmy")
    eventually(lambda: "following" in follower.output())
    crowd.act(150)
    follower.kill()
    crowd.act(50)
    without_redis = ["--kafka", stack.kafka.address, "--prefix", stack.prefix]
    finished = command("follow", *arguments, "--once", *without_redis)
    assert finished.returncode == 0, finished.stderr
    assert "copied" not in finished.stderr
    now = {"source": {"table": "person", "ts_ms": int(time.time() * 1_000)}}
    ban = now | {"op": "u", "after": {"id": 900, "deleted": False, "banned": True}}
    stack.send_raw("users", json.dumps(ban), b"\0\0\0\0\x07\x02\x0e\x08")
    stack.settle()
    with Recommender(redis_url=stack.redis_server.url, prefix=stack.prefix) as recommender:
        assert_equal(recommender, crowd)
        assert recommender.export(900)["suspension"]["suspended"]
    (letter,) = stack.read("dead-letters")
    assert "Avro or Protobuf" in json.loads(letter.value())["reason"]
