"""The library, the commands and the read function on a Valkey cluster that blocks CONFIG."""

import json
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice
from zlib import crc32

import pytest
import redis

from streamrec import InvalidArgument, Post, Preferences, Recommender, UserErased, Vote
from streamrec.errors import StoreUnavailable
from streamrec.monitoring.status import read_status
from tests.clusters import VALKEY_9, Cluster
from tests.model import differences, random_events, traces_of
from tests.servers import ROOT, eventually
from tests.sites import DAY, allow_frontend

SHARDS, NOW = 4, float(int(time.time()))
EVENTS = list(islice(random_events(3, NOW, users=60, posts=80), 4_000))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    blocked = [
        word for name in ("CONFIG", "BGREWRITEAOF") for word in ("--rename-command", name, "")
    ]
    folder, hearing = tmp_path_factory.mktemp("valkey"), ("--notify-keyspace-events", "Km")
    cluster = Cluster(folder, SHARDS, *blocked, *hearing, program=VALKEY_9)
    yield cluster
    cluster.kill()


class ShardedSite:
    def __init__(self, cluster, prefix):
        self.cluster, self.prefix, self.now = cluster, prefix, NOW
        self.options = ["--redis-url", cluster.url, "--prefix", prefix]
        self.recommender = self.open(shards=SHARDS)
        self.stock = redis.RedisCluster.from_url(cluster.url, protocol=2)

    def open(self, node=0, **settings):
        url = self.cluster.nodes[node].url
        return Recommender(redis_url=url, prefix=self.prefix, clock=lambda: self.now, **settings)

    def shards(self):
        return [(server.raw, prefix) for server, prefix in self.cluster.shards(self.prefix)]

    def key(self, user):
        return f"{self.prefix}:{{{crc32(user.encode()) % SHARDS}}}:feed:{user}"

    def page(self, user, client=None):
        reply = (client or self.stock).fcall("streamrec_feed", 1, self.key(user), 25, "", self.now)
        return [item["post_id"] for item in json.loads(reply)["items"]]

    def nets(self, post_id):
        return [int(client.hget(f"{prefix}:net", post_id) or 0) for client, prefix in self.shards()]


@pytest.fixture
def site(cluster, prefix):
    site = ShardedSite(cluster, prefix)
    yield site
    site.recommender.close()
    site.stock.close()


def user_of(shard):
    return next(user for i in count() if crc32((user := f"ü-{i}-").encode()) % SHARDS == shard)


def test_processes_that_share_shuffled_events_give_the_model_and_one_rediss_feeds(site):
    events = random.Random(1).sample(EVENTS * 2, 2 * len(EVENTS))

    def send(node):
        with site.open(node) as recommender:
            for start in range(300 * node, len(events), 900):
                recommender.ingest(events[start : start + 300])

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(send, range(3)))
    assert differences(EVENTS, NOW, site.shards()) == 0
    with Recommender(clock=lambda: NOW) as single:
        single.ingest(EVENTS)
        assert site.recommender.hot(limit=100) == single.hot(limit=100)
        for user in (f"user-{i}-" for i in range(60)):
            ours, theirs = site.recommender.feed(user), single.feed(user)
            assert [item.score for item in ours] == pytest.approx([item.score for item in theirs])
    site.recommender.maintain()
    for user in (f"user-{i}-" for i in range(60)):
        if site.stock.exists(site.key(user)):
            assert site.page(user) == [item.post_id for item in site.recommender.feed(user)]
    assert sum(site.stock.exists(site.key(f"user-{i}-")) for i in range(60)) > 50
    versions = {
        client.hget(f"{prefix}:meta", "weights_version") for client, prefix in site.shards()
    }
    assert len(versions - {None}) == len(versions) == 1


def test_the_number_of_shards_is_fixed_and_one_redis_has_one(site, cluster, redis_server):
    with pytest.raises(InvalidArgument, match="has 4, not 5"):
        site.open(shards=5)
    with pytest.raises(InvalidArgument, match="needs Redis Cluster"):
        Recommender(redis_url=redis_server.url, shards=2)
    Recommender(redis_url=cluster.url, prefix="by-default").close()
    assert site.stock.hget("by-default:{2}:site", "shards") == b"3"


def test_only_a_users_own_shard_gives_their_page(site):
    site.recommender.ingest([Post("p", "Rye", NOW)])
    for shard in range(SHARDS):
        user = user_of(shard)
        assert site.page(user) == ["p"]
        with pytest.raises(redis.ResponseError, match=f"in shard {shard} of 4"):
            site.stock.fcall(
                "streamrec_feed", 1, f"{site.prefix}:{{{shard - 1 & 3}}}:feed:{user}", 5
            )


def test_the_documented_rights_read_pages_and_no_vote(cluster):
    with closing((site := ShardedSite(cluster, "streamrec")).stock), site.recommender:
        site.recommender.ingest(EVENTS)
        site.recommender.maintain()
        for node in cluster.nodes:
            allow_frontend(node.url, ROOT / "docs/cluster.md").close()
        rights = {"username": "frontend", "password": "choose-a-password", "protocol": 2}
        with redis.RedisCluster.from_url(cluster.url, **rights) as frontend:
            assert site.page("user-1-", frontend) == site.page("user-1-") != []
            assert frontend.zcard("streamrec:{3}:hot")
            for key in ("ledger:user-1-", "ledger:x}:site", "tallies", "totals", "meta", "facts"):
                with pytest.raises(redis.exceptions.NoPermissionError):
                    frontend.hget(f"streamrec:{{0}}:{key}", "p1")


def test_an_erasure_takes_the_author_off_their_posts_on_every_shard(site):
    user, store = user_of(1), site.recommender._store
    posts = [Post(f"p{i}", "Rye", NOW - i, author=user) for i in range(700)]
    past = [*posts, Vote(user, "p1", 1, NOW), Preferences(user, NOW, muted_words=["x"])]
    site.recommender.ingest(past)
    site.recommender.maintain()
    assert site.nets("p1") == [1] * SHARDS
    assert {key.split(b":")[1] for n in site.cluster.nodes for key in traces_of(n.raw, user[1:])
            if key.startswith(site.prefix.encode())} == {b"{1}"}  # fmt: skip
    site.recommender.ingest([UserErased(user, NOW)])
    site.recommender.ingest(past)
    assert site.nets("p1") == [0] * SHARDS
    for client, prefix in site.shards():
        assert client.hlen(f"{prefix}:authors") == 0
        assert not client.exists(f"{prefix}:authored:".encode() + store.hashed(user))
        assert [k for k in traces_of(client, user[1:]) if prefix.encode() in k] == []


def test_totals_leave_with_their_posts(site):
    site.recommender.ingest(EVENTS)
    site.now += 100 * DAY
    site.recommender.maintain()
    for client, prefix in site.shards():
        names = ("totals", "tallies", "net", "changed:totals", "changed:tallies", "hot", "authors")
        assert client.exists(*(f"{prefix}:{name}" for name in names)) == 0
        assert client.keys(f"{prefix}:authored:*") == []


def test_a_shard_that_hangs_stops_only_its_own_users_and_its_votes_still_count(site):
    voters = [user_of(shard) for shard in range(SHARDS)]
    site.recommender.ingest(
        [Post(p, "Rye", NOW) for p in "pq"] + [Vote(u, "p", 1, NOW) for u in voters]
    )
    primary, others = site.cluster.shards("")[0][0], site.shards()[1:]
    primary.signal(signal.SIGSTOP)
    try:
        site.recommender.ingest([Vote(voters[1], "p", -1, NOW + 1)])
        assert [client.hget(f"{prefix}:net", "p") for client, prefix in others] == [b"2"] * 3
        assert [item.post_id for item in site.recommender.feed(voters[1])] == ["q"]
        with pytest.raises(StoreUnavailable, match="shard 0"):
            site.recommender.feed(voters[0])
        problems = read_status(site.recommender._store, needs_worker=False).problems
        assert [problem[:8] for problem in problems] == ["shard 0:"]
    finally:
        primary.signal(signal.SIGCONT)
        site.cluster.settle()
    eventually(lambda: site.recommender.feed(voters[0]), ignoring=[StoreUnavailable])
    site.recommender.maintain()
    assert site.nets("p") == [2] * SHARDS


def test_totals_forget_votes_that_a_shard_has_lost_for_good(site):
    site.recommender.ingest([Post("p", "Rye", NOW), Vote(user_of(0), "p", 1, NOW)])
    primary = site.cluster.shards("")[0][0]
    primary.raw.save()
    site.recommender.ingest([Vote(user_of(0), "p", -1, NOW + 1), Vote(user_of(1), "p", -1, NOW)])
    assert site.nets("p") == [-2] * SHARDS
    primary.kill()
    primary.start()
    site.cluster.settle()
    eventually(
        lambda: site.recommender.maintain() or site.nets("p") == [0] * SHARDS,
        20,
        [StoreUnavailable],
    )


def test_a_half_moved_slot_is_neither_written_nor_read(site):
    cluster, users = site.cluster, [user_of(2), "unknown-c"]
    first = {"type": "vote", "user_id": users[0], "post_id": "p1", "value": 1, "timestamp": NOW}
    site.recommender.ingest([*EVENTS, first])
    site.recommender.maintain()
    source, target = cluster.shards("")[2][0], cluster.shards("")[0][0]

    def halfway():
        before = [cluster_dump(node) for node in (source, target)]
        with pytest.raises(StoreUnavailable, match="half moved"):
            site.recommender.ingest([Vote(users[0], "p2", 1, NOW)])
        for user in (f"user-{i}-" for i in range(60) if crc32(b"user-%d-" % i) % SHARDS == 2):
            with pytest.raises(redis.RedisError, match="half moved"):
                site.page(user)
        assert [cluster_dump(node) for node in (source, target)] == before

    def cluster_dump(node):
        return sorted(key for key in node.raw.keys(f"{site.prefix}:{{2}}:*"))

    cluster.move_key_by_key(2, target, halfway)
    late = first | {"value": -1, "timestamp": NOW + 1}
    site.recommender.ingest([late])
    assert differences([*EVENTS, first, late], NOW, site.shards()) == 0
    cluster.move_whole(2, source)


def test_status_names_the_slots_to_move_until_none_is_left(site, command):
    site.recommender.ingest(EVENTS)
    home, added = site.cluster.shards("")[2][0], site.cluster.add_primary()
    site.recommender._store.prepare()
    assert added.raw.fcall_ro("streamrec_version", 0)
    status = json.loads(command("status", "--json", *site.options).stdout)
    (move,) = status["moves"]
    assert (move["shard"], move["slot"], move["target_id"]) == (2, 5649, added.id)
    assert (
        f"move slot 5649 (shard 2) from 127.0.0.1:{home.port}"
        in command("status", *site.options).stdout
    )
    assert status["votes_applied"] == sum(shard["votes_applied"] for shard in status["shards"]) > 0
    site.cluster.move_whole(2, added)
    assert read_status(site.recommender._store).moves == []
    site.recommender.ingest(EVENTS)
    assert differences(EVENTS, NOW, site.shards()) == 0


@pytest.mark.slow
def test_import_feed_evaluate_and_windows(cluster, prefix, command, tmp_path):
    options, draw = ["--redis-url", cluster.url, "--prefix", prefix], random.Random(0)
    posts = [f"p{i},Title {i},{NOW - 600 * i},c{i % 3}" for i in range(300)]
    votes = [
        f"u{draw.randrange(40)},p{i},1,{NOW - 600 * i + draw.random()}"
        for i in range(1, 300)
        for _ in range(5)
    ]
    (tmp_path / "posts.csv").write_text("\n".join(["post_id,title,created_at,community", *posts]))
    (tmp_path / "votes.csv").write_text("\n".join(["user_id,post_id,value,timestamp", *votes]))
    files = ["--posts", "posts.csv", "--votes", "votes.csv"]
    assert command("import", *files, "--shards", SHARDS, *options).returncode == 0
    assert len(json.loads(command("feed", "u1", "--json", *options).stdout)["items"]) == 25
    evaluated = command("evaluate", "--json", "--publish", *options)
    assert evaluated.returncode == 0, evaluated.stderr
    cast = len({tuple(vote.split(",")[:2]) for vote in votes})
    shortened = command("windows", "--live-days", 0.001, "--history-days", 0.001, *options)
    assert f"their {cast:,} votes" in shortened.stdout
    assert command("windows", "--history-days", 100, *options).returncode == 0
    for server, start in cluster.shards(prefix):
        assert float(server.raw.hget(f"{start}:site", "history_seconds")) == 100 * DAY
        assert server.raw.llen(f"{start}:evaluations") == 1
