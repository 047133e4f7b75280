"""The whole loop, through worker processes and stock clients."""

import asyncio
import base64
import json
import time

import aiokafka
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic

from streamrec import Post, Vote
from streamrec import Producer as Client
from streamrec.settings import Settings
from streamrec.store import Store
from streamrec.streaming.source import open_source
from tests.model import traces_of
from tests.servers import eventually

NOW = int(time.time())


def post(post_id, title="A title", age=0, **fields):
    return {"type": "post", "post_id": post_id, "title": title, "created_at": NOW - age, **fields}


def vote(user_id, post_id, value=1, timestamp=NOW):
    fields = {"user_id": user_id, "post_id": post_id, "value": value, "timestamp": timestamp}
    return {"type": "vote", **fields}


def test_plain_json_through_two_workers_gives_feeds_hot_sets_and_metrics(stack, command):
    workers = stack.start_workers(2)
    eventually(lambda: stack.members() == 2)
    posts = [post(i, f"Sourdough loaf {i}", 60 * i, community="baking") for i in range(8)]
    stack.send_raw(
        "posts", json.dumps([{k: v for k, v in p.items() if k != "type"} for p in posts])
    )
    stack.send(*(vote(f"u{i}", 3) for i in range(10)), vote("u0", 1))
    stack.settle()

    hot = stack.redis.zrevrange(f"{stack.prefix}:hot:baking", 0, 0, withscores=True)
    assert hot == [(b"3", round(1 + (NOW - 180 - 1134028003) / 45000, 7))]
    feed = stack.feeds()["u0"]
    assert feed.keys() == {"user_id", "version", "generated_at", "items", "arm", "model", "receipt"}
    assert feed["items"][0].keys() == {
        "post_id",
        "score",
        "reason",
        "reason_code",
        "because_post_id",
    }
    assert {item["post_id"] for item in feed["items"]} == {"0", "2", "4", "5", "6", "7"}
    assert [item["post_id"] for item in stack.page("u0")["items"]] == [
        item["post_id"] for item in feed["items"]
    ]

    stack.send(vote("u0", 0))
    assert (
        eventually(lambda: len((new := stack.feeds()["u0"])["items"]) == 5 and new)["version"]
        > feed["version"]
    )

    metrics = "".join(stack.get(f"{worker.url}/metrics").text for worker in workers)
    assert 'streamrec_events_total{kind="vote"} 12.0' in metrics
    assert "streamrec_vote_to_feed_seconds_count" in metrics
    assert stack.get(f"{workers[0].url}/health").status_code == 200
    status = json.loads(command("status", "--json", *stack.options).stdout)
    assert (len(status["workers"]), status["problems"]) == (2, [])

    group = Consumer(stack.client_config | {"group.id": f"{stack.prefix}.workers"})
    partitions = [TopicPartition(f"{stack.prefix}.votes", number) for number in range(2)]
    eventually(lambda: sum(each.offset for each in group.committed(partitions, 30)) == 12)
    group.close()
    assert [worker.stop(10) for worker in workers] == [0, 0]


def test_bad_messages_become_dead_letters_and_cost_no_neighbour(stack):
    stack.start_workers()
    stack.send(post("p"))
    bad = [b"{broken\xff", None, json.dumps(vote("x", "p", "up")).encode()]
    stack.send_raw("votes", json.dumps(vote("a", "p")), *bad, json.dumps(vote("b", "p")))
    stack.settle()
    assert stack.redis.hget(f"{stack.prefix}:net", "p") == b"2"
    letters = sorted(
        (json.loads(r.value()) for r in stack.read("dead-letters")), key=lambda x: x["offset"]
    )
    assert [base64.b64decode(letter["value_base64"]) for letter in letters] == [bad[0], b"", bad[2]]
    assert [(x["topic"], x["partition"], x["offset"]) for x in letters] == [
        (f"{stack.prefix}.votes", 0, offset) for offset in (1, 2, 3)
    ]
    assert "'up'" in letters[2]["reason"]

    # The future is judged by the record's time, so a replay refuses what the first run refused.
    stack.send_raw(
        "votes",
        json.dumps([vote("c", "p"), vote("d", "p", 1, NOW - 7_200)]),
        timestamp=(NOW - 3_600) * 1_000,
    )
    stack.settle()
    assert stack.redis.hget(f"{stack.prefix}:net", "p") == b"3"
    (late,) = [
        x for r in stack.read("dead-letters") if "future" in (x := json.loads(r.value()))["reason"]
    ]
    assert json.loads(late["value"])["user_id"] == "c"


def test_any_producer_works_compressed_transactional_or_ours(stack):
    stack.start_workers()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer = Producer(stack.client_config | {"compression.type": codec})
        producer.produce(f"{stack.prefix}.votes", json.dumps([vote(codec, "p")] * 50))
        producer.flush()
    producer = Producer(stack.client_config | {"transactional.id": stack.prefix})
    producer.init_transactions()
    for user, end in (
        ("kept", producer.commit_transaction),
        ("aborted", producer.abort_transaction),
    ):
        producer.begin_transaction()
        producer.produce(f"{stack.prefix}.votes", json.dumps(vote(user, "p")))
        producer.flush()
        end()
    with Client(stack.kafka.address, prefix=stack.prefix) as client:
        (rejection,) = client.send(
            [Post("p", "Hi", NOW), Vote("ours", "p", 1, NOW), Vote("x", "p", 5, NOW)]
        )
    assert rejection.position == 2
    stack.settle()
    assert stack.redis.hget(f"{stack.prefix}:net", "p") == b"6"
    assert stack.read("posts")[0].key() == b"p"


def test_feeds_stay_fresh_without_votes_and_unchanged_ones_are_not_published(stack):
    (worker,) = stack.start_workers(1, "--refresh-seconds", 1, "--strategy", "hot")
    stack.send(post("a"), post("b"))
    stack.settle()
    stack.send(vote("u", "a"))
    stack.settle()

    def stored():
        return json.loads(stack.redis.get(f"{stack.prefix}:feed:u"))

    first = stored()
    again = eventually(lambda: (feed := stored())["generated_at"] > first["generated_at"] and feed)
    assert again["version"] == first["version"]
    assert len(stack.read("recommendations")) == 1

    assert worker.stop(10) == 0
    stack.start_workers()
    stack.send(post("c"))
    eventually(lambda: len(stack.feeds()["u"]["items"]) == 2)
    stack.settle()
    stack.redis.zrem(f"{stack.prefix}:refreshed", "u")  # as after days away
    stack.redis.zadd(f"{stack.prefix}:active", {"u": NOW - 200_000})
    stack.redis.set(
        f"{stack.prefix}:feed:u", json.dumps(stored() | {"generated_at": NOW - 100_000})
    )
    eventually(lambda: stack.page("u") and stored()["generated_at"] > NOW)


def test_an_erased_user_leaves_a_tombstone_and_nothing_else_even_after_a_rebuild(stack):
    stack.start_workers()
    user = "forget-me-7"
    past = [
        post("mine", author=user),
        post("other"),
        vote(user, "other"),
        vote(user, "never-posted"),
        {"type": "seen", "user_id": user, "post_ids": ["other"], "timestamp": NOW},
        {"type": "preferences", "user_id": user, "timestamp": NOW, "muted_words": ["x"]},
    ]
    stack.send(*past, vote("stays", "other"))
    stack.settle()
    assert stack.feeds()[user]
    assert traces_of(stack.redis, user)
    stack.send({"type": "user_erased", "user_id": user, "timestamp": NOW + 1})
    for disturb in (lambda: stack.send(*past), stack.redis.flushall):
        disturb()
        stack.settle()
        assert traces_of(stack.redis, user) == []
        assert stack.feeds()[user] is None
        assert stack.redis.hget(f"{stack.prefix}:net", "other") == b"1"


def test_losing_ones_only_post_is_no_erasure(stack):
    stack.start_workers()
    for event in (
        post("p", author="bo"),
        {"type": "post_deleted", "post_id": "p", "timestamp": NOW},
    ):
        stack.send(event)
        stack.settle()
    eventually(lambda: not stack.redis.exists(f"{stack.prefix}:feed:bo"))
    stack.settle()
    assert stack.feeds()["bo"] is not None


def test_topics_are_created_to_outlast_history_and_unfit_ones_are_refused(stack, command):
    def create(name, config):
        (created,) = stack.admin.create_topics([NewTopic(name, 1, 1, config=config)]).values()
        created.result()

    (worker,) = stack.start_workers()

    def config(topic):
        resource = ConfigResource("topic", f"{stack.prefix}.{topic}")
        return {
            k: v.value
            for k, v in stack.admin.describe_configs([resource])[resource].result().items()
        }

    assert int(config("votes")["retention.ms"]) > 90 * 86_400_000
    assert config("users")["retention.ms"] == config("votes")["retention.ms"]
    assert config("facts")["cleanup.policy"] == "compact"
    assert config("recommendations")["cleanup.policy"] == "compact"
    assert int(config("dead-letters")["retention.ms"]) == 7 * 86_400_000
    worker.kill()

    assert "for good" not in worker.output()
    create(f"{stack.prefix}y.dead-letters", {"retention.ms": "-1"})
    worker = stack.launch("worker", "--prefix", f"{stack.prefix}y")
    eventually(lambda: "y.dead-letters may keep an erased user's id for good" in worker.output())

    create(f"{stack.prefix}x.votes", {})
    refused = command("worker", *stack.options, "--prefix", f"{stack.prefix}x")
    assert refused.returncode == 2
    assert "--add-config retention.ms=" in refused.stderr


def test_a_rebuild_from_a_log_with_gaps_is_refused_loudly(stack, command):
    (worker,) = stack.start_workers()
    stack.send(post("p"))
    stack.send_raw("votes", *(json.dumps(vote(f"u{i}", "p")) for i in range(5)))
    stack.settle()
    (deleted,) = stack.admin.delete_records(
        [TopicPartition(f"{stack.prefix}.votes", 0, 2)]
    ).values()
    deleted.result()
    stack.redis.flushall()

    assert worker.child.wait(60) == 2
    assert "no longer holds" in worker.output()
    with pytest.raises(Exception, match="no longer holds"):
        stack.page("u0")
    assert "no longer holds" in command("feed", "u0", *stack.options).stderr
    assert command("status", *stack.options).returncode == 1

    stack.start_workers(1, "--accept-gaps")
    stack.settle()
    assert stack.page("new")["items"][0]["net_score"] == 3


def test_votes_past_the_pending_limit_push_out_the_longest_waiting_but_a_replay_loses_none(stack):
    with Client(stack.kafka.address, prefix=stack.prefix, partitions=2) as client:
        client.send([Vote("u", f"p{i}", 1, NOW) for i in range(300)])
        client.send([Post(f"p{i}", "Title", NOW) for i in range(300)])
    stack.start_workers(1, "--max-pending-votes", 5)
    stack.settle()
    assert stack.redis.hlen(f"{stack.prefix}:net") == 300
    stack.send_raw("votes", json.dumps([vote(f"u{i}", f"stray{i}") for i in range(8)]))
    stack.settle()
    stack.send(vote("early", "late"))
    meta = f"{stack.prefix}:meta"
    eventually(lambda: stack.redis.hmget(meta, "pending_votes", "pending_dropped") == [b"5", b"4"])
    stack.send(post("late"))
    stack.settle()
    assert stack.redis.hget(f"{stack.prefix}:net", "late") == b"1"
    assert stack.read("dead-letters") == []


def test_no_offset_is_committed_during_a_rebalance(stack):
    """Such a commit fails and starts the next rebalance, so the group would never settle."""
    settings = Settings(
        kafka=stack.kafka.address, redis_url=stack.redis_server.url, prefix=stack.prefix
    )
    partition = aiokafka.TopicPartition(settings.topic("votes"), 0)

    async def commits(store):
        async with open_source(store, accept_gaps=False) as source:
            for event in (source.on_partitions_revoked, source.on_partitions_assigned):
                event([partition])
                await source._seek()
                await source.measure()
                yield await source.lane.consumer.committed(partition)

    async def collect(store):
        return [offset async for offset in commits(store)]

    with Store(settings) as store:
        assert asyncio.run(collect(store)) == [None, 0]


@pytest.mark.parametrize("is_running", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_topic_that_is_made_anew_is_read_from_its_start(stack, is_running):
    (worker,) = stack.start_workers()
    stack.send(post("p"), *(vote(f"old{i}", "p") for i in range(200)))
    stack.settle()
    if not is_running:
        worker.stop()
    name = f"{stack.prefix}.votes"
    stack.admin.delete_topics([name])[name].result()
    topic = NewTopic(name, 3, 1, config={"retention.ms": "-1"})
    eventually(lambda: not stack.admin.create_topics([topic])[name].result(), ignoring=[Exception])
    stack.producer = Producer(stack.client_config)
    stack.send(*(vote(f"new{i}", "p") for i in range(1_000)))
    if not is_running:
        (worker,) = stack.start_workers()
    eventually(lambda: stack.redis.hget(f"{stack.prefix}:net", "p") == b"1200")
    stack.settle()
    assert f"{name} was made anew" in worker.output()


def test_an_open_transaction_hides_no_lag(stack, command):
    stack.start_workers()
    producer = Producer(stack.client_config | {"transactional.id": stack.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(f"{stack.prefix}.votes", json.dumps(vote("a", "p")), partition=0)
    producer.flush()
    stack.send_raw("votes", *(json.dumps(vote(f"u{i}", "p")) for i in range(9)))
    eventually(lambda: json.loads(command("status", "--json", *stack.options).stdout)["lag"] == 10)
    producer.commit_transaction()
    stack.settle()


def test_a_dead_letter_holds_its_own_element_alone(stack):
    stack.start_workers(1, "--max-pending-votes", 1)
    votes = [vote(f"user{i}", f"p{i}", 7 if i % 2 else 1) for i in range(40)]
    stack.send_raw("votes", json.dumps(votes))
    stack.settle()
    letters = [json.loads(json.loads(r.value())["value"]) for r in stack.read("dead-letters")]
    assert sorted(letters, key=votes.index) == votes[1::2]


@pytest.mark.parametrize("name", ["worker", "serve"])
def test_kafka_without_the_sites_redis_is_refused(command, name, tmp_path):
    refused = command(name, "--kafka", "127.0.0.1:1")
    assert (refused.returncode, "--redis-url" in refused.stderr) == (2, True)
    assert not (tmp_path / ".streamrec").exists()


def test_interactions_and_seen_posts_come_by_their_own_topic(stack):
    stack.start_workers()
    stack.send(*(post(name) for name in "abcd"))
    click = {"user_id": "u", "post_id": "a", "kind": "click", "timestamp": NOW}
    seen = {"type": "seen", "user_id": "u", "post_ids": ["b"], "timestamp": NOW}
    stack.send_raw("interactions", json.dumps([click, seen, click | {"kind": "wave"}]))
    with Client(stack.kafka.address, prefix=stack.prefix) as client:
        assert client.send([click | {"type": "interaction", "post_id": "c", "kind": "less"}]) == []
    stack.settle()
    assert [item["post_id"] for item in stack.feeds()["u"]["items"]] == ["d"]
    assert stack.redis.hlen(f"{stack.prefix}:net") == 0
    (letter,) = stack.read("dead-letters")
    assert "'wave'" in json.loads(letter.value())["reason"]


def test_members_that_start_together_all_get_partitions(stack):
    async def join(prefix):
        settings = Settings(
            kafka=stack.kafka.address, redis_url=stack.redis_server.url, prefix=prefix
        )
        with Store(settings) as store:
            async with open_source(store, accept_gaps=False) as source:
                return source.lane.consumer.assignment()

    async def start(prefix):
        return await asyncio.wait_for(asyncio.gather(*(join(prefix) for _ in range(4))), 60)

    for round_ in range(4):
        assert all(asyncio.run(start(f"{stack.prefix}-{round_}")))
