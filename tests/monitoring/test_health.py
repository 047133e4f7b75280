"""Problems that would otherwise pass in silence."""

import json

from streamrec.monitoring.status import read_status
from tests.servers import STREAMREC, Process, eventually


def test_blocked_config_shows_until_redis_announces_key_misses(redis_server, command, tmp_path):
    client, url = redis_server.client, redis_server.url.replace("//", "//app:pw@")
    client.execute_command("ACL SETUSER app on >pw ~* &* +@all -config")

    def problems():
        return json.loads(command("status", "--json", "--redis-url", url).stdout)["problems"]

    worker = Process([STREAMREC, "worker", "--redis-url", url], tmp_path / "log")
    try:
        eventually(lambda: "notify-keyspace-events" in "".join(problems()))
        client.config_set("notify-keyspace-events", "Km")
        eventually(lambda: problems() == [])
    finally:
        worker.kill()


def test_status_names_an_emptied_redis_and_leaves_it_so(site):
    site.redis.flushall()
    status = read_status(site.recommender._store, needs_worker=False)
    assert "Redis is empty" in status.problems[0]
    assert site.redis.keys() == []
