"""The read function as a whole: which release's stays, and how long an argument can hold Redis."""

import json
from contextlib import suppress

import pytest
import redis

from streamrec.store.scripts import FUNCTION_VERSION, source


@pytest.mark.parametrize(("other", "stays"), [(-1, 0), (1, 1)])
@pytest.mark.real_time
def test_the_later_function_wins(site, other, stays):
    version = f"function_version = {FUNCTION_VERSION}"
    theirs = source("reading/feed").replace(version, f"{version} + {other}")
    site.redis.function_load(theirs, replace=True)
    site.recommender._store.prepare()
    assert site.redis.fcall_ro("streamrec_version", 0) == FUNCTION_VERSION + stays


@pytest.mark.parametrize("field", ["cursor", "muted_domains", "languages"])
@pytest.mark.real_time
def test_no_pattern_backtracks_on_a_run(site, field):
    def microseconds(filler):
        cursor, lists = "", {"muted_domains": 3_500, "languages": 500}
        if field == "cursor":
            cursor, preferences = f"{filler * 9_000}!", {}
        else:
            preferences = {field: [f"a{filler * 254}a"] * lists[field]}
        site.redis.config_resetstat()
        with suppress(redis.ResponseError):
            options = json.dumps({"preferences": preferences})
            site.redis.fcall("streamrec_feed", 1, "streamrec:feed:", 25, cursor, "", options)
        return site.redis.info("commandstats")["cmdstat_fcall"]["usec"]

    run = {"cursor": "a", "muted_domains": ".", "languages": " "}[field]
    best = [min(microseconds(filler) for _ in range(3)) for filler in (run, "z")]
    assert best[0] < 3 * best[1] + 20_000
