"""URLs, pools and errors, against real servers."""

import json
import re
import socket
import time
from contextlib import closing

import pytest
import redis
from redis._parsers import BaseParser

from streamrec import Post, Recommender, Vote
from streamrec.errors import InvalidArgument, StoreError, StoreUnavailable
from streamrec.settings import Settings
from streamrec.store.server.connection import connect, redis_errors
from tests.servers import REDIS_SERVER, ROOT, Process, RedisServer, free_port
from tests.sites import Site


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.fixture(params=["127.0.0.1", "::1"])
def ways(request, tmp_path):
    """Settings that reach one server directly and through a Sentinel."""
    host = request.param
    if ":" in host and not has_ipv6():
        pytest.skip("there is no IPv6 loopback address")
    addresses, in_url = sorted({"127.0.0.1", host}), f"[{host}]" if ":" in host else host
    server, port = RedisServer(tmp_path, "--bind", *addresses), free_port()
    (tmp_path / "sentinel.conf").write_text(
        f"bind {' '.join(addresses)}\nport {port}\ndir {tmp_path}\n"
        f"sentinel monitor Feeds {host} {server.port} 1\n"
    )
    sentinel = Process([REDIS_SERVER, tmp_path / "sentinel.conf", "--sentinel"], tmp_path / "log")
    try:
        sentinel.wait_for_port(port)
        yield [
            {"redis_url": f"redis://{in_url}:{server.port}"},
            {"redis_url": "redis://Feeds", "redis_sentinels": f"{in_url}:{port}"},
        ]
    finally:
        sentinel.kill()
        server.kill()


def test_a_url_that_other_programs_share_works(ways):
    queries = ["", "protocol=3", "decode_responses=True", "decode_responses=False"]
    queries += ["encoding=latin-1", "protocol=3&legacy_responses=false"]
    for database, (way, query) in enumerate((way, query) for way in ways for query in queries):
        settings, now = way | {"redis_url": f"{way['redis_url']}/{database}?{query}"}, time.time()
        with Recommender(**settings) as site:
            site.ingest([Post("é", "東京", now), Post("q", "Rye", now), Vote("zoë", "q", 1, now)])
            assert [item.post_id for item in site.feed("zoë")] == ["é"]
            assert {item.post_id for item in site.hot()} == {"é", "q"}


def test_a_pool_holds_more_than_a_hundred_connections(ways):
    for way in ways:
        with closing(connect(way["redis_url"], Settings(**way))) as client:
            held = [client.connection_pool.get_connection() for _ in range(120)]
            assert client.info()["connected_clients"] > len(held)


def test_a_database_that_is_no_number_is_not_taken_for_the_first():
    with pytest.raises(InvalidArgument, match="redis_url"):
        connect("redis://127.0.0.1:1/one", Settings())


def test_a_replica_without_its_primary_is_unavailable(redis_server, tmp_path):
    replica = RedisServer(tmp_path / "replica", "--replica-serve-stale-data", "no")
    redis_server.client.config_set("requirepass", "not given to the replica")
    try:
        replica.client.replicaof("127.0.0.1", redis_server.port)
        with closing(connect(replica.url, Settings())) as client:
            for call in (
                lambda: client.get("k"),
                lambda: client.eval("#!lua\nreturn 1", 0),
                lambda: client.pipeline().get("k").execute(),
            ):
                with pytest.raises(StoreUnavailable), redis_errors():
                    call()
    finally:
        replica.kill()


def test_a_passing_error_is_told_inside_a_pipeline(redis_server):
    redis_server.client.config_set("min-replicas-to-write", 1)
    with closing(connect(redis_server.url, Settings())) as client:
        for transaction in (True, False):
            with pytest.raises(StoreUnavailable, match="NOREPLICAS"), redis_errors():
                client.pipeline(transaction).set("k", 1).execute()


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        *((code, StoreUnavailable) for code in ("MASTERDOWN", "LOADING", "TRYAGAIN", "BUSY")),
        *((code, StoreUnavailable) for code in ("CLUSTERDOWN", "OOM", "READONLY", "MISCONF")),
        ("EXECABORT Transaction discarded because of: MASTERDOWN", StoreUnavailable),
        *((code, StoreError) for code in ("BUSYKEY", "WRONGTYPE", "NOPERM", "ERR")),
    ],
)
def test_errors_that_may_pass_are_told_from_the_others(code, kind):
    with pytest.raises(StoreError) as failure, redis_errors():
        raise BaseParser.parse_error(f"{code} some words")
    assert isinstance(failure.value, StoreUnavailable) == (kind is StoreUnavailable)


def test_the_documented_acl_works_on_another_database(redis_server):
    rule = re.search(r"ACL SETUSER (.*?)\n```", (ROOT / "docs/frontend.md").read_text(), re.S)[1]
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', rule)]
    redis_server.client.execute_command("ACL", "SETUSER", *words)
    url, login = f"{redis_server.url}/1", {"username": words[0], "password": words[2][1:]}
    with closing(Site(url)) as site, redis.Redis.from_url(url, protocol=2, **login) as frontend:
        site.post("p")
        page = json.loads(frontend.fcall("streamrec_feed", 1, "streamrec:feed:u", 5))
    assert [item["post_id"] for item in page["items"]] == ["p"]
