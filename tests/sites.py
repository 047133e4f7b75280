"""A site in a test: the library on a real Redis, with a clock that the test moves."""

import json
import re
import threading
import time
from contextlib import contextmanager
from unittest.mock import patch

import httpx
import redis
import uvicorn
from prometheus_client import CollectorRegistry

from streamrec import Post, Preferences, Recommender, Vote
from streamrec.monitoring.health import Health
from streamrec.pipeline.fitting.vetting import vetted_slice
from streamrec.store.shards.shard import Shard
from streamrec.streaming.inlet import Inlet
from streamrec.web.app import create_app, listen
from streamrec.web.backend import Backend
from tests.servers import eventually

HOUR, DAY = 3_600, 86_400


class Site:
    def __init__(self, url, now=None, **settings):
        self.now, self.url = now or float(int(time.time())), url
        self.recommender = Recommender(redis_url=url, clock=lambda: self.now, **settings)
        self.redis = redis.Redis.from_url(url, protocol=2)

    def send(self, *events):
        assert self.recommender.ingest(events).rejected == []

    def post(self, post_id, title="Something", hours_old=0, votes=0, **fields):
        post = Post(post_id, title, self.now - hours_old * HOUR, **fields)
        self.send(post, *(Vote(f"crowd{i}", post_id, 1, self.now) for i in range(votes)))
        return post

    def vote(self, user, *post_ids, value=1):
        self.now += 0.001
        self.send(*(Vote(user, post_id, value, self.now) for post_id in post_ids))

    def prefer(self, user, **preferences):
        self.now += 0.001
        self.send(Preferences(user, self.now, **preferences))

    def ids(self, user, limit=25, strategy="blend"):
        return [item.post_id for item in self.recommender.feed(user, limit, strategy)]

    def fcall(self, user, limit=25, cursor=None):
        key = f"streamrec:feed:{user}"
        return json.loads(self.redis.fcall("streamrec_feed", 1, key, limit, cursor or "", self.now))

    @property
    def copy(self):
        """The library's copy in memory, up to date."""
        mirror = self.recommender._pipeline.mirror
        mirror.catch_up(self.now)
        return mirror.copy

    def slice(self, users=2_000):
        """What a refit would learn from."""
        return vetted_slice(self.recommender._pipeline.mirror, users, self.now, lambda: None)

    def meta(self, field):
        return int(self.redis.hget("streamrec:meta", field) or 0)

    def net(self, post_id):
        return int(self.redis.hget("streamrec:net", post_id) or 0)

    def close(self):
        self.recommender.close()
        self.redis.close()


@contextmanager
def restarts_during(server, script, is_wanted=lambda value: True):
    """Redis restarts, with all its data, after the first such call of a script."""
    run, restarts = Shard.run, []

    def run_and_restart(shard, name, now, value=None, *blobs):
        result = run(shard, name, now, value, *blobs)
        if name == script and is_wanted(value) and not restarts:
            restarts.append(server.client.save())
            server.kill()
            server.start()
            eventually(server.client.ping, ignoring=[redis.RedisError])
        return result

    with patch.object(Shard, "run", run_and_restart):
        yield
    assert restarts


def allow_frontend(url, page):
    """Set the ACL that a page of the docs gives, and return a client with those rights."""
    rule = re.search(r"ACL SETUSER (.*?)\n```", page.read_text(), re.S)[1]
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', rule)]
    with redis.Redis.from_url(url, protocol=2) as admin:
        admin.execute_command("ACL", "SETUSER", *words)
    return redis.Redis.from_url(url, username="frontend", password=words[2][1:], protocol=2)


@contextmanager
def web_client(recommender):
    """A client of the HTTP API, served from a thread on this library's store and clock."""
    store, registry = recommender._store, CollectorRegistry()
    inlet = Inlet(store.settings, None, store)
    backend = Backend(recommender._pipeline, inlet, registry, Health("test", registry))
    server = uvicorn.Server(uvicorn.Config(create_app(backend, None), log_config=None, ws="none"))
    with listen("127.0.0.1", 0, None) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def all_pages(read):
    """The ids of a whole list, in which none may repeat."""
    ids, cursor = [], ""
    for _ in range(1_000):
        page = read(cursor)
        ids, cursor = ids + [item["post_id"] for item in page["items"]], page["cursor"]
        if cursor is None:
            assert len(ids) == len(set(ids))
            return set(ids)
    raise AssertionError("the list has no end")
