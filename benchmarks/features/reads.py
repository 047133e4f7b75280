"""The median time of each kind of read."""

import json
import time
from collections import Counter

from benchmarks.filters import FILTERS
from benchmarks.timing import time_calls, time_command
from streamrec.settings import STRATEGIES
from tests.servers import STREAMREC

USERS = [f"user{number}" for number in range(0, 200, 2)]
CHOOSY = [f"user{number}" for number in range(1, 200, 2)]


def largest_communities(traffic):
    newer = traffic.rows[len(traffic.rows) // 2 :]
    sizes = Counter(row[1] for row in newer if row[1]).most_common(20)
    return [name for name, size in sizes if size >= 25]


def preferences(traffic):
    fields = FILTERS | {"subscribed_communities": largest_communities(traffic)[:10]}
    fields |= {"type": "preferences", "timestamp": traffic.now}
    return [fields | {"user_id": user} for user in CHOOSY]


def measure(site):
    """Yield each feature, its interface and its milliseconds."""
    traffic = site.traffic
    ids = [traffic.post_id(len(traffic.rows) - 1 - 7 * i) for i in range(200)]
    for name, users, options in (
        ("plain", USERS, {}),
        ("a visitor's", [""] * len(USERS), {}),
        ("every filter", CHOOSY, {}),
        ("filters given with the read", USERS, {"preferences": FILTERS}),
        ("a large community's", USERS, {"community": largest_communities(traffic)[0]}),
        ("a small community's", USERS, {"community": largest_communities(traffic)[-1]}),
        ("subscribed", CHOOSY, {"subscribed": True}),
        ("`include_seen` and `exclude`", USERS, {"include_seen": True, "exclude": ids[:25]}),
    ):
        yield from _feeds(site, f"Feed, {name}", users, options)
    yield "Feed, too old to use", "`FCALL`", _function(site, USERS, {}, time.time() + 3_600)
    for strategy in STRATEGIES[1:]:
        yield from _ranked(site, f"Feed, `{strategy}`", USERS, {"strategy": strategy})

    def rank(user):
        site.http.post(f"/users/{user}/rank", json={"post_ids": ids}).raise_for_status()

    yield "`rank` of 200", "library", _median(lambda user: site.library.rank(user, ids), USERS)
    yield "`rank` of 200", "HTTP", _median(rank, USERS)
    yield "`export`", "library", _median(site.library.export, USERS)
    _command(site, "experiment", "start", "trial", "--arms", "blend,hot", "--interleave")
    site.refresh()
    yield from _feeds(site, "Feed, interleaved", USERS, {})
    site.send([_shown(site, user) for user in USERS])
    for path in (
        "/users/{user}/export", "/users/{user}/profile", "/users/{user}/votes?post_id={post}",
        "/posts/{post}/why?user_id={user}", "/posts/{post}/similar", "/communities", "/clusters",
        "/clusters?word=game", "/users", "/status", "/experiments/trial",
    ):  # fmt: skip
        paths = [
            path.format(user=user, post=id_) for user, id_ in zip(USERS[:20], ids, strict=False)
        ]
        yield f"`{path}`", "HTTP", _median(lambda each: _get(site, each), paths)
    for line in ("feed user0", "export user0", "status", "model list", "experiment report trial"):
        yield f"`streamrec {line}`", "command", _command(site, *line.split())
    _command(site, "experiment", "stop", "trial")


def _feeds(site, name, users, options):
    yield name, "`FCALL`", _function(site, users, options, "")
    yield from _ranked(site, name, users, options)


def _function(site, users, options, now):
    def read(user):
        key = f"{site.stack.prefix}:feed:{user}"
        page = site.stack.redis.fcall("streamrec_feed", 1, key, 25, "", now, json.dumps(options))
        assert b'"post_id"' in page

    return _median(read, users)


def _ranked(site, name, users, options):
    query = {key: json.dumps(v) if key == "preferences" else v for key, v in options.items()}
    paths = [f"/users/{user}/feed" if user else "/feed" for user in users]
    yield name, "library", _median(lambda user: site.library.feed(user or None, **options), users)
    yield name, "HTTP", _median(lambda path: _get(site, path, query), paths)


def _shown(site, user):
    feed = site.library.feed(user)
    page = {"post_ids": [item.post_id for item in feed], "receipt": feed.receipt}
    return page | {"type": "shown", "user_id": user, "timestamp": time.time()}


def _get(site, path, query=None):
    site.http.get(path, params=query or None).raise_for_status()


def _median(call, arguments):
    return time_calls(call, arguments).p50_ms


def _command(site, *words):
    return time_command(STREAMREC, *words, *site.options[:2]).seconds * 1_000
