"""Every path gives exactly what the model allows: nothing more, and nothing less."""

import json
import random
import time
from contextlib import ExitStack, closing
from zlib import crc32

import pytest
import redis

from streamrec import Recommender
from streamrec.pipeline.refresh import refresh
from streamrec.settings import STRATEGIES
from tests.clusters import Cluster
from tests.feed.visibility import COMMUNITIES, USERS, Model, random_options, random_site
from tests.servers import RedisServer
from tests.sites import all_pages, web_client

NOW = float(int(time.time()))


@pytest.fixture(scope="module", params=["one Redis", "a cluster"])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("eligibility")
    server = (
        RedisServer(folder) if request.param == "one Redis" else Cluster(folder, 3, primaries=1)
    )
    yield server
    server.kill()


class Paths:
    def __init__(self, server, prefix):
        self.shards = [(node.raw, start) for node, start in server.shards(prefix)]
        settings = {"redis_url": server.url, "prefix": prefix, "shards": len(self.shards)}
        self.library = Recommender(clock=lambda: NOW, feed_size=12, **settings)
        self._closing = ExitStack()
        self.web = self._closing.enter_context(web_client(self.library))

    def fcall(self, user, options):
        client, start = self.shards[crc32((user or "").encode()) % len(self.shards)]
        key, text = f"{start}:feed:{user or ''}", json.dumps(options)
        return all_pages(
            lambda at: json.loads(client.fcall("streamrec_feed", 1, key, 9, at, NOW, text))
        )

    def http(self, path, options):
        query = {k: json.dumps(v) if k == "preferences" else v for k, v in options.items()}
        return all_pages(
            lambda at: self.web.get(path, params=query | {"limit": 20, "cursor": at}).json()
        )

    def published(self):
        records = []
        while refresh(self.library._pipeline.mirror, 50, records.extend, takes_aged=False):
            pass
        return [json.loads(value) for _, value in records if value]

    def close(self):
        self._closing.close()
        self.library.close()


def check(paths, model, draw):
    ids = [f"p{i}" for i in range(40)]
    published = paths.published()
    assert published
    for feed in published:
        shown, allowed = (
            {item["post_id"] for item in feed["items"]},
            model.feed(feed["user_id"], {}),
        )
        assert shown <= allowed
        assert len(shown) == min(len(allowed), 12)
    for user in [*USERS, None]:
        for options in ({}, random_options(draw, ids), random_options(draw, ids)):
            expected = model.feed(user, options)
            items = paths.library.feed(user, 100, draw.choice(STRATEGIES[:4]), **options)
            assert {item.post_id for item in items} == expected, (user, options)
            if not options:  # a liked post may have a word that was muted since
                stored = model.latest("preferences").get(user, {}) | {"muted_words": []}
                named = {item.because_post_id for item in items} - {None}
                assert named <= model.allowed(user, {"preferences": stored})
            assert paths.fcall(user, options) == expected, (user, options)
        assert paths.http(f"/users/{user}/feed" if user else "/feed", options) == expected
        ranked = paths.library.rank(user, ids, **options)
        assert {item.post_id for item in ranked} == model.allowed(user, options) | (
            set(ids) - model.known_posts - set(options.get("exclude", ()))
        )
    for client, start in paths.shards:
        assert set(map(bytes.decode, client.zrange(f"{start}:hot", 0, -1))) == model.feed(None, {})
        nets = client.hmget(f"{start}:net", list(model.posts))
        assert [int(net or 0) for net in nets] == list(map(model.net, model.posts))
    community = {"community": draw.choice(COMMUNITIES)}
    assert paths.http("/hot", community) == model.feed(None, community)
    assert {item.post_id for item in paths.library.hot(limit=100)} == model.feed(None, {})
    public, post_id = model.allowed(None, {}), draw.choice(ids)
    similar = paths.web.get(f"/posts/{post_id}/similar")
    assert (similar.status_code == 200) == (post_id in public)
    assert {item["post_id"] for item in similar.json().get("items", ())} <= public


@pytest.mark.parametrize("seed", range(12))
def test_no_path_serves_a_post_that_its_reader_may_not_see(server, seed):
    """The second half of the events changes what the first half's stored feeds may show."""
    events, draw = random_site(seed, NOW), random.Random(seed)
    with closing(Paths(server, f"seed{seed}")) as paths:
        for part in (events[: len(events) // 2], events):
            for start in range(0, len(part), 30):
                assert paths.library.ingest(part[start : start + 30]).rejected == []
            model = Model(part, NOW)
            assert all(paths.fcall(user, {}) == model.feed(user, {}) for user in USERS)
            check(paths, model, draw)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"comunity": "a"}, "comunity"),
        ({"preferences": {"muted_author": ["x"]}}, "muted_author"),
        ({"preferences": {"languages": "de"}}, "languages"),
        ({"preferences": {"handicaps": {"a": 10**6}}}, "handicaps"),
        ({"preferences": {"muted_words": ["word" * 10] * 500}}, "muted_words"),
        ({"preferences": ["de"]}, "preferences"),
        ({"exclude": "p1"}, "exclude"),
        ({"exclude": list(range(5_001))}, "exclude"),
        ({"exclude": [""]}, "exclude"),
        ({"subscribed": "maybe"}, "subscribed"),
        ({"community": "x" * 257}, "community"),
    ],
)
def test_a_bad_option_is_named_on_every_path(redis_server, options, named):
    with closing(Paths(redis_server, "streamrec")) as paths:
        with pytest.raises(ValueError, match=named):
            paths.library.feed("u", **options)
        with pytest.raises(redis.ResponseError, match=named):
            paths.fcall("u", options)
        refusal = paths.web.post("/users/u/rank", json=options | {"post_ids": []})
        assert (refusal.status_code, named in refusal.text) == (422, True)
