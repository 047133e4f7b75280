"""The Faust app of a worker, with no broker."""

import asyncio
import threading
import time

import msgspec
import pytest
from prometheus_client import CollectorRegistry

from streamrec import Post, Vote
from streamrec.monitoring import health
from streamrec.pipeline import jobs
from streamrec.streaming import worker
from streamrec.streaming.app import App
from streamrec.streaming.batches import Batch, LocalMessage


async def until(check):
    async with asyncio.timeout(120):
        while not check():
            await asyncio.sleep(0.02)


def batch(topic, *events):
    return Batch(topic, [LocalMessage(msgspec.json.encode(e), time.time() * 1_000) for e in events])


def test_agents_decode_off_the_loop_refresh_feeds_and_are_timed(site, monkeypatch, tmp_path):
    registry, threads, decode = CollectorRegistry(), set(), worker.decode
    monkeypatch.setattr(
        worker, "decode", lambda *a, **k: threads.add(threading.get_ident()) or decode(*a, **k)
    )
    monkeypatch.chdir(tmp_path / "redis")
    files = {*tmp_path.rglob("*")}

    async def work():
        running = worker.Worker(site.recommender._pipeline, registry)
        async with running.running():
            await running.submit(batch("posts", Post("p", "T", site.now), Post("q", "T", site.now)))
            await running.submit(batch("votes", Vote("u", "p", 1, site.now)))
            await until(lambda: site.meta("feeds"))

    asyncio.run(work())
    assert threads
    assert threading.get_ident() not in threads
    for agent in ("posts", "votes", "feeds"):
        assert registry.get_sample_value("streamrec_agent_seconds_count", {"agent": agent})
    assert {*tmp_path.rglob("*")} == files


def test_a_job_that_fails_once_is_logged_shown_and_run_again(site, monkeypatch, caplog):
    runs = []

    def expire(_):
        runs.append(1)
        if len(runs) == 1:
            raise RuntimeError("a secret")

    monkeypatch.setattr(jobs, "expire", expire)
    monkeypatch.setattr(health, "_REST_SECONDS", 2.5)

    def beats():
        return b"".join(site.redis.hvals("streamrec:workers"))

    async def work():
        async with worker.Worker(site.recommender._pipeline, CollectorRegistry()).running():
            await until(lambda: b"expiry failed: RuntimeError" in beats())
            await until(lambda: len(runs) > 1 and b"failed" not in beats())

    asyncio.run(work())
    assert "expiry failed and will run again: a secret" in caplog.text


def test_a_timer_that_keeps_failing_has_stalled_and_a_failing_task_stops_the_app():
    async def work():
        state, stop = health.Health("worker", CollectorRegistry()), asyncio.Event()

        async def fail():
            raise RuntimeError("broken")

        async def fail_later():
            await stop.wait()
            await fail()

        app = App("test", state)
        app.add_timer("expiry", fail, 0.01, patience_seconds=0.1)
        app.add_task(fail_later)
        await app.start()
        try:
            await until(lambda: state.stalled() == ["expiry"])
            state.note_loading(0.5)
            assert (state.stalled(), state.heartbeat(0).loading) == ([], 0.5)
            asyncio.get_running_loop().call_later(0.1, stop.set)
            await asyncio.wait_for(app.watch(), 60)
        finally:
            await app.stop()

    with pytest.raises(RuntimeError, match="broken"):
        asyncio.run(work())
