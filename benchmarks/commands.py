"""The command line and the library, on an embedded store."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.table import Target
from benchmarks.timing import time_calls, time_command
from benchmarks.traffic import Traffic
from streamrec import Recommender
from streamrec.settings import STRATEGIES
from tests.servers import STREAMREC

_FIRST_FEED = "Feed of"
_TARGETED = "`evaluate`", 1_000_000
_A_FEED = """
import time, streamrec
with streamrec.Recommender() as site:
    site.ingest([streamrec.Post(id_, "A title", time.time()) for id_ in "ab"])
    site.ingest([streamrec.Vote("u", "a", 1, time.time())])
    print("Feed of u:", site.feed("u"), flush=True)
"""


def start_up(table):
    table.section("Commands")
    run = time_command(STREAMREC, "--help")
    table.row("`--help`", run, {Target.HELP: run.seconds})
    with TemporaryDirectory() as empty:
        fresh = ["env", f"NUMBA_CACHE_DIR={empty}", sys.executable, "-c", _A_FEED]
        run = time_command(*fresh, until=_FIRST_FEED)
    table.row("The library's first feed, with no compiled loops", run, {Target.FRESH: run.seconds})
    run = time_command(STREAMREC, "demo", "--once", until=_FIRST_FEED)
    table.row("`demo` to its first feed", run, {Target.DEMO: run.seconds})


def on_files(table, titles, votes):
    """A site of so many votes, with a tenth as many posts and users."""
    table.section(f"{votes:,} votes")
    traffic = Traffic(titles, votes // 40, 3 * votes // 40, time.time(), users=votes // 10)
    events = {"post": list(traffic.posts()), "vote": list(traffic.votes(votes, mean_age_days=30))}
    with TemporaryDirectory() as folder:
        files, store = [], ["--data-dir", Path(folder, "store")]
        for kind, messages in events.items():
            files += [f"--{kind}s", path := Path(folder, f"{kind}s.jsonl")]
            path.write_text("".join(f"{value}\n" for _, value in messages))
        for name, arguments in {
            "`import`": ["import", *store, *files],
            "`feed`": ["feed", "user0", *store],
            "`evaluate`": ["evaluate", *store, *files],
            "`evaluate --protocol paper`": ["evaluate", "--protocol", "paper", *store],
            "`demo --once`": ["demo", "--once", *files],
        }.items():
            run, has_target = time_command(STREAMREC, *arguments), (name, votes) == _TARGETED
            table.row(name, run, {Target.EVALUATE: run.seconds} if has_target else {})
        days = ["--past-days", votes // 20_000, "--seconds", 0, "--data-dir", Path(folder, "other")]
        run = time_command(STREAMREC, "simulate", *days)
        table.row("`simulate`", f"{run}. {run.output.strip()}")
    library(table, traffic, events)


def library(table, traffic, events):
    with Recommender() as recommender:
        for kind, messages in events.items():
            batch = [json.loads(value) | {"type": kind} for _, value in messages]
            started = time.perf_counter()
            assert recommender.ingest(batch).accepted == len(batch)
            table.row(
                f"`ingest` of {kind}s", f"{len(batch) / (time.perf_counter() - started):,.0f}/s"
            )
        table.row("`maintain`, idle", time_calls(lambda _: recommender.maintain(), range(500)))
        table.row("`hot`", time_calls(recommender.hot, [None] * 500))
        users = [f"user{user}" for user in traffic.users(1_000)]
        for name in STRATEGIES:
            times = time_calls(lambda user, name=name: recommender.feed(user, strategy=name), users)
            table.row(f"`feed`, {name}", times)
