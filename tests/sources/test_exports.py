"""Of two exports of a site, the later one wins."""

import time
from itertools import permutations

import pytest

from streamrec.cli import main
from tests.servers import eventually

HOUR, DAY = 3_600, 86_400
STATES = {"public": "f,f", "removed": "t,f", "private": "f,t"}
# Each post's states in three exports. None has an `updated` that would tell them apart.
HISTORIES = {
    "removed-again": ("removed", "public", "removed"),
    "restored": ("public", "removed", "public"),
    "gone-private": ("private", "public", "private"),
    "public-again": ("public", "private", "public"),
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import one of the three exports, which were taken a day apart."""
    monkeypatch.chdir(tmp_path)

    def load(number, created_at, *options):
        rows = [
            f"{name},{name},c,{created_at},{STATES[states[number]]}\n"
            for name, states in HISTORIES.items()
        ]
        header = "id,name,community,published,deleted,subscribers_only\n"
        (tmp_path / "posts").write_text(header + "".join(rows))
        exported_at = created_at + (number + 1) * DAY
        assert main(["import", "--posts=posts", f"--exported-at={exported_at}", *options]) == 0

    return load


def shown(client, prefix):
    """The posts for everyone, and those for the community's subscribers."""
    return [set(client.zrange(f"{prefix}:{key}", 0, -1)) for key in ("hot", "hot:c")]


def after(number):
    now = {name: states[number] for name, states in HISTORIES.items()}
    return [{n for n in now if now[n] == "public"}, {n for n in now if now[n] != "removed"}]


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(("days_old", "flags"), [(4, []), (400, ["--shift-to-now"])])
def test_the_later_export_wins_in_any_order(load, redis_server, order, days_old, flags):
    created_at = int(time.time()) - days_old * DAY
    for done, number in enumerate(order * 2, 1):
        load(number, created_at, "--redis-url", redis_server.url, *flags)
        assert shown(redis_server.client, "streamrec") == after(max(order[:done]))
    if flags:
        offset = int(redis_server.client.hget("streamrec:notes", "import-shift-seconds"))
        assert offset == pytest.approx(days_old * DAY - HOUR, abs=HOUR / 2)


def test_it_wins_through_kafka_and_a_shift(load, stack):
    options = ["--kafka", stack.kafka.address, "--redis-url", stack.redis_server.url]
    options += ["--prefix", stack.prefix, "--partitions=2", "--shift-to-now"]
    created_at = int(time.time()) - 400 * DAY
    load(1, created_at, *options)
    stack.start_workers(1)
    eventually(lambda: shown(stack.redis_server.client, stack.prefix) == after(1))
    load(2, created_at, *options)
    load(0, created_at, *options)
    stack.settle()
    assert shown(stack.redis_server.client, stack.prefix) == after(2)


def test_old_removed_posts_stay_out_of_the_store(tmp_path, redis_server, capsys):
    (tmp_path / "posts").write_text("id,name,published,deleted\np,Rye,2020-01-01,t\n")
    options = [f"--posts={tmp_path / 'posts'}", f"--redis-url={redis_server.url}"]
    assert main(["import", *options, f"--exported-at={int(time.time())}"]) == 0
    assert "0 accepted, 0 rejected, 1 too old" in capsys.readouterr().out


@pytest.mark.parametrize(("text", "words"), [("2999-01-01", "future"), ("today", "not a time")])
def test_an_impossible_time_is_refused(redis_server, capsys, text, words):
    options = ["--posts=-", f"--redis-url={redis_server.url}", f"--exported-at={text}"]
    assert main(["import", *options]) == 2
    assert words in capsys.readouterr().err
    assert redis_server.client.dbsize() == 0
