"""Times of reads from Redis and over HTTP, and from vote to feed."""

import http.client
import json
import time

import redis

from benchmarks import steady
from benchmarks.table import Target
from benchmarks.timing import fresh_process, time_calls, time_command
from streamrec.settings import STRATEGIES
from tests.servers import STREAMREC

RATES = {1_000: Target.VOTE_TO_FEED, 3_000: Target.BUSY_VOTE_TO_FEED}
"""Of votes a second, those that have a target."""


def time_function(url, prefix, users, pause=0.001, later=0):
    """`later` moves the function's clock, so that it finds every stored feed stale."""
    client = redis.Redis.from_url(url, protocol=2)

    def read(user):
        now = ("", time.time() + later) if later else ()
        page = client.fcall("streamrec_feed", 1, f"{prefix}:feed:user{user}", 25, *now)
        assert page.count(b'"post_id"') == 25

    return time_calls(read, users, pause)


def time_requests(url, paths, bodies=()):
    connection, bodies = http.client.HTTPConnection(url.removeprefix("http://")), iter(bodies)

    def request(path):
        body, headers = next(bodies, None), {"Content-Type": "application/json"}
        connection.request(*(("POST", path, body, headers) if body else ("GET", path)))
        response = connection.getresponse()
        assert response.status == 200, response.read()
        response.read()

    return time_calls(request, paths)


def function_reads(site):
    store, users = (site.stack.redis_server.url, site.stack.prefix), site.traffic.users
    site.row("FCALL, stale reads causing refreshes", time_function(*store, users(5_000)))
    site.restart(0)
    site.redis.config_resetstat()
    idle = time_function(*store, users(5_000))
    micros = site.redis.info("commandstats")["cmdstat_fcall"]["usec_per_call"]
    site.row("FCALL, idle stack", f"{idle}; Redis {micros:.0f} µs", {Target.FCALL_TIME: micros})
    site.row("FCALL, users back after an hour", time_function(*store, users(2_000), later=3_600))


def steady_load(site, seconds, rate):
    site.start_idle_workers(1)
    store, plan = (
        (site.stack.redis_server.url, site.stack.prefix),
        steady.plan(site, rate * seconds),
    )
    with fresh_process() as reader:
        reader.submit(time_function, *store, site.traffic.users(100)).result()
        reading = reader.submit(time_function, *store, site.traffic.users(seconds * 70), 0.01)
        delays, count = steady.vote_to_feed(site.stack, plan, rate)
        target, reads = RATES.get(rate), reading.result()
        figures = {target: delays.p99_ms} if target else {}
        site.row(f"Vote to feed at {rate:,} votes/s", f"{delays} ({count:,} timed)", figures)
        figures = {Target.FCALL: reads.p99_ms} if target is Target.VOTE_TO_FEED else {}
        site.row(f"FCALL at {rate:,} votes/s", reads, figures)


def endpoints(site):
    api, traffic = site.stack.launch("serve", "--port", 0), site.traffic
    url = site.stack.address_of(api)
    for strategy in STRATEGIES:
        paths = [f"/users/user{user}/feed?strategy={strategy}" for user in traffic.users(3_000)]
        times = time_requests(url, paths)
        figures = {Target.HTTP: times.p99_ms} if strategy == "blend" else {}
        site.row(f"HTTP feed, {strategy}", times, figures)
    ids = [traffic.post_id(len(traffic.rows) - i) for i in range(1, 500)]
    for path in (
        "/posts/{id}/similar", "/posts/{id}/score", "/hot", "/users", "/users/user0/preferences",
        "/evaluations", "/status", "/health", "/metrics",
    ):  # fmt: skip
        site.row(f"HTTP {path}", time_requests(url, [path.format(id=id_) for id_ in ids]))
    times = time_requests(url, ["/clusters"] * 100)
    site.row("HTTP /clusters", times, {Target.CLUSTERS: times.p50_ms})
    for size, count in ((1, 500), (1_000, 40)):
        votes = [json.loads(vote) | {"type": "vote"} for _, vote in traffic.votes(size * count)]
        bodies = [json.dumps(votes[i : i + size]).encode() for i in range(0, len(votes), size)]
        site.row(f"HTTP /events, {size:,} vote(s)", time_requests(url, ["/events"] * count, bodies))
    api.stop()
    site.row("`streamrec status`", time_command(STREAMREC, "status", *site.stack.options))
