"""Rates of posts, votes and feeds, their CPU time, and what the candidate stage gives up."""

import signal
import sys
import time
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.table import Target
from streamrec import Recommender
from tests.servers import Process, eventually


def measure_rate(site, progress, count, start=lambda: None, finish=lambda: None):
    """From `start` until `progress` has grown by `count` and `finish` has returned."""

    def sample():
        processes = [site.stack.redis_server, *site.workers]
        cpu = [sum(psutil.Process(each.child.pid).cpu_times()[:2]) for each in processes]
        return np.array([progress(), time.monotonic(), *cpu])

    first = sample()
    start()
    eventually(lambda: progress() >= first[0] + count, 900)
    finish()
    done, seconds, redis_cpu, *cpu = sample() - first
    costs = f"workers {sum(cpu) / done * 1e6:.0f} µs, Redis {redis_cpu / done * 1e6:.0f} µs each"
    return done / seconds, f"{done / seconds:,.0f}/s; CPU: {costs}"


def measure_backlog(site, topic, messages, workers, finish=lambda: None):
    """The workers are frozen while the backlog builds, so that their start-up is left out."""
    messages = list(messages)
    site.start_idle_workers(workers)
    site.signal(signal.SIGSTOP)
    site.produce(topic, messages)
    return measure_rate(
        site, site.applied, len(messages), lambda: site.signal(signal.SIGCONT), finish
    )


def posts(site):
    rate, text = measure_backlog(site, "posts", site.traffic.posts(), 1, site.wait_for_one_feed)
    site.row("New posts, 1 worker", text, {Target.POSTS: rate})


def votes(site, messages, workers):
    rate, text = measure_backlog(site, "votes", messages, workers)
    site.row(f"Votes from a backlog, {workers} worker(s)", text)
    return rate


def textbook(site, our_rate, call):
    """Its progress is told by Redis's count of HINCRBY, which either call makes once."""
    site.restart(0)
    stack = site.stack
    env = {"STREAMREC_KAFKA": stack.kafka.address, "STREAMREC_PREFIX": stack.prefix}
    env |= {"STREAMREC_REDIS_URL": stack.redis_server.url, "TEXTBOOK_CALL": call}
    command = [sys.executable, "-m", "benchmarks.textbook", "--datadir", stack.folder, "worker"]
    site.workers = [Process(command, stack.folder / "textbook.log", env)]
    stack.processes += site.workers

    def counted():
        return site.redis.info("commandstats")["cmdstat_hincrby"]["calls"]

    before = counted()
    eventually(lambda: counted() > before + 2_000)
    rate, text = measure_rate(site, counted, 40_000)
    site.workers.pop().kill()
    site.redis.unlink(*site.redis.keys("textbook:*"))
    figures = {Target.VOTES: our_rate / rate} if call == "HINCRBY" else {}
    site.row(f"Textbook Faust agent, one {call}", f"{text}; {our_rate / rate:.1f}x", figures)


def feeds(site, workers):
    site.start_idle_workers(workers)
    users = {f"user{user}" for user in site.traffic.users(40_000)}
    users = [user for user in users if site.redis.exists(site.key(f"hidden:{user}"))]

    def make_due():
        both = site.redis.pipeline().sadd(site.key("republish"), *users)
        both.zadd(site.key("due"), dict.fromkeys(users, time.time())).execute()

    rate, text = measure_rate(site, site.published, len(users), make_due)
    figures = {Target.FEEDS: rate} if workers == 1 else {}
    site.row(f"Feeds ranked, stored and published, {workers} worker(s)", text, figures)


def candidate_recall(site):
    now, kept = time.time(), []
    store = {"redis_url": site.stack.redis_server.url, "prefix": site.stack.prefix}
    with Recommender(clock=lambda: now, **store) as recommender:
        for user in site.traffic.users(300):
            usual = {item.post_id for item in recommender.feed(f"user{user}", 10)}
            with patch("streamrec.ranking.strategies.blend._LEAST_DEPTH", 10**7):
                kept += [item.post_id in usual for item in recommender.feed(f"user{user}", 10)]
    share = 100 * np.mean(kept)
    site.row("Top 10 kept by the candidate stage", f"{share:.1f}%", {Target.RECALL: share})
