"""The follower's speed on a simulated Lemmy site: its copy, and from a commit to the changed feed.

usage: python -m benchmarks.following [--lemmy 0.19] [--schema FILE] [--votes N] [--seconds N]
"""

import argparse
import json
import math
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.steady import follow_from_end
from benchmarks.timing import Spread
from tests.servers import STREAMREC, KafkaServer, Process, RedisServer, eventually
from tests.sources.database.lemmy import Lemmy, small_schema
from tests.sources.database.postgres import READY, PostgresServer
from tests.stack import Stack

VOTES_PER_SECOND, VOTES_PER_PERSON, VOTES_PER_POST = 200, 100, 50
READERS = 2_000


def fill(lemmy, votes):
    """Posts of the last 80 days, and votes in the order of their times. Triggers are off."""
    people, posts = max(votes // VOTES_PER_PERSON, READERS), votes // VOTES_PER_POST
    communities = [lemmy.community() for _ in range(50)]
    table, columns, value = "post_like", "published, score", "CASE n % 10 WHEN 0 THEN -1 ELSE 1 END"
    if lemmy.is_new:
        table, columns, value = "post_actions", "voted_at, vote_is_upvote", "n % 10 > 0"
    first = lemmy.person() + 1
    lemmy.sql(f"""
        SET session_replication_role = replica;
        INSERT INTO person (name, instance_id, public_key)
          SELECT 'person' || n, 1, '' FROM generate_series(1, {people}) n;
        INSERT INTO local_user (person_id, password_encrypted)
          SELECT {first} + n, '' FROM generate_series(0, {READERS - 1}) n;
        INSERT INTO post (creator_id, community_id, name, ap_id, {lemmy.published})
          SELECT {first} + n % {people}, {communities[0]} + n % 50, 'Post ' || md5(n::text), n,
            now() - interval '80 days' * (1 - n / {posts}.0)
          FROM generate_series(1, {posts}) n;
        INSERT INTO {table} (person_id, post_id, {columns})
          SELECT {first} + (id * 7919::bigint + n * 37) % {people}, id, {lemmy.published}, {value}
          FROM post, generate_series(1, {VOTES_PER_POST}) n;
        RESET session_replication_role; ANALYZE""")
    return list(range(first, first + READERS))


def time_copy(name, database, folder, *options):
    command = [STREAMREC, "follow", "lemmy", database.url, "--data-dir", folder / "copy", *options]
    follower = Process([*command, "--slot", "copy"], folder / f"{name}.log")
    try:
        process, marks = psutil.Process(follower.child.pid), {}
        for section in ("post", "vote"):
            line = rf"copied \[{section}\]: ([\d,]+) rows.* ([\d.]+) s"
            found = eventually(lambda line=line: re.search(line, follower.output()), 3_600)
            marks[section] = sum(process.cpu_times()[:2])
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    finally:
        follower.kill()
    votes, seconds = int(found[1].replace(",", "")), float(found[2])
    size = (folder / "copy/follow-copy.sqlite").stat().st_size
    print(
        f"Copy to {name}: {votes:,} votes, {votes / seconds:,.0f} a second, "
        f"{votes / (marks['vote'] - marks['post']):,.0f} a CPU second of the follower; "
        f"peak {int(peak[1]) * 1_024 / 1e6:,.0f} MB; its file {size / votes:.0f} bytes a vote"
    )
    Process([*command, "--slot", "copy", "--remove"], folder / "removal.log").child.wait()


def commit_to_feed(lemmy, stack, readers, seconds):
    """From just before each vote's statement until a feed without its post is consumed."""
    feeds = {
        user: json.loads(stack.redis.get(f"{stack.prefix}:feed:{user}"))["items"]
        for user in readers
    }
    steps = [
        (user := readers[n % len(readers)], feeds[user][n // len(readers)]["post_id"])
        for n in range(VOTES_PER_SECOND * seconds)
    ]
    consumer, waiting, delays = follow_from_end(stack, f"{stack.prefix}.recommendations"), {}, []

    def vote():
        start = time.time() + 1
        for number, (user, post) in enumerate(steps):
            time.sleep(max(start + number / VOTES_PER_SECOND - time.time(), 0))
            waiting.setdefault(str(user).encode(), []).append((f'"post_id":"{post}"', time.time()))
            lemmy.vote(user, post)
        return len(steps) / (time.time() - start)

    with ThreadPoolExecutor(1) as thread:
        voting, end = thread.submit(vote), time.time() + 2 * seconds + 20
        while len(delays) < len(steps) and time.time() < end:
            for record in consumer.consume(500, 0.004):
                votes = waiting.get(record.key(), [])
                for found in [each for each in votes if each[0].encode() not in record.value()]:
                    delays.append(time.time() - found[1])
                    votes.remove(found)
    consumer.close()
    spread = Spread.of(delays + [math.inf] * (len(steps) - len(delays)))
    print(
        f"Commit to feed at {voting.result():.0f} votes a second: {spread} ({len(steps):,} timed)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lemmy", choices=["0.19", "1.0"], default="1.0")
    parser.add_argument("--schema", type=Path, help="a dump of Lemmy's (default: small tables)")
    parser.add_argument("--votes", type=int, default=1_000_000, help="in the copy")
    parser.add_argument("--seconds", type=int, default=30, help="of steady votes")
    parts = ["kafka", "embedded", "latency"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ExitStack() as closing:
        folder, postgres = Path(name), PostgresServer(**READY)
        closing.callback(postgres.remove)
        schema = options.schema.read_text() if options.schema else small_schema(options.lemmy)
        lemmy = Lemmy(postgres.create(schema), options.lemmy)
        readers = fill(lemmy, options.votes)
        if "embedded" in options.only:
            time_copy("the embedded store", lemmy.sql, folder)
        kafka = KafkaServer(folder / "kafka")
        closing.callback(kafka.kill)
        if "kafka" in options.only:
            time_copy("Kafka", lemmy.sql, folder, "--kafka", kafka.address, "--prefix", "copy")
        if "latency" in options.only:
            redis = RedisServer(folder / "redis", "--appendonly", "yes")
            closing.callback(redis.kill)
            stack = Stack(kafka, redis, "live", folder)
            closing.callback(lambda: [process.kill() for process in stack.processes])
            stack.start_workers()
            follower = stack.launch("follow", "lemmy", lemmy.sql.url, "--data-dir", folder)
            eventually(lambda: "following" in follower.output(), 3_600)
            stack.settle(3_600)
            commit_to_feed(lemmy, stack, readers, options.seconds)


if __name__ == "__main__":
    main()
