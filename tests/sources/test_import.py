import gzip
import os
import time

import msgspec
import pytest

from streamrec import PostDeleted, Recommender, Seen, Vote
from streamrec.cli import main
from streamrec.errors import StoreUnavailable
from streamrec.sources.importing import importer
from streamrec.streaming.inlet import Inlet

T = 1_700_000_000
DAY = 86_400
POSTS = "post_id,title,created_at\n" + "".join(f"p{n},Title {n},{T + n}\n" for n in range(10))
HEADER = "user_id,post_id,value,timestamp\n"
VOTES = HEADER + "".join(f"u{u},p{p},1,{T + 10}\n" for p in range(10) for u in range(p))


@pytest.fixture
def run(redis_server, tmp_path, capsys, monkeypatch):
    """Import files with these contents, and return the exit status and all that was printed."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("STREAMREC_")]:
        monkeypatch.delenv(name)

    def run(*options, **contents):
        for topic, content in contents.items():
            (tmp_path / topic).write_text(content)
        files = [f"--{topic}={topic}" for topic in contents]
        status = main(["import", "--redis-url", redis_server.url, *files, *options])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def hot(redis_server):
    """Each live post's hot score, which depends on its time and its net votes."""
    return lambda prefix="streamrec": dict(
        redis_server.client.zrange(f"{prefix}:hot", 0, -1, withscores=True)
    )


def later(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + seconds)


def test_importing_twice_changes_nothing(run, hot, monkeypatch):
    votes = VOTES + "x,p3,1,\ny,p3,-1,\ny,p3,1,\nz,p9,1,\n"
    status, output = run("--shift-to-now", posts=POSTS, votes=votes)
    first = hot()
    assert status == 0
    assert "posts: 10 accepted, 0 rejected, 0 too old" in output
    assert "votes: 49 accepted, 0 rejected, 0 too old for the history window (4 with no" in output
    assert first["p9"] - first["p1"] == pytest.approx(1, abs=0.001)
    later(monkeypatch, 3_600)
    assert run("--shift-to-now", posts=POSTS, votes=votes) == (0, output)
    assert hot() == first


def test_an_untimed_vote_is_not_shifted_past_a_timed_one(run, hot):
    run("--shift-to-now", posts=POSTS, votes=VOTES)
    before = hot()
    assert run("--shift-to-now", votes=HEADER + "u0,p9,-1,\n")[0] == 0
    assert hot() == before


def test_an_interrupted_import_is_run_again(run, hot, monkeypatch):
    later(monkeypatch, 0)
    run("--shift-to-now", "--prefix=whole", posts=POSTS, votes=VOTES)
    write, calls = Inlet.write, iter(range(3))

    def fail_on_the_fourth_batch(inlet, events):
        if next(calls, None) is None:
            raise StoreUnavailable("Redis went away")
        write(inlet, events)

    with monkeypatch.context() as patch:
        patch.setattr(importer, "BATCH_EVENTS", 5)
        patch.setattr(Inlet, "write", fail_on_the_fourth_batch)
        assert run("--shift-to-now", posts=POSTS, votes=VOTES)[0] == 2
    assert len(hot()) == 10
    assert hot() != hot("whole")
    later(monkeypatch, DAY)
    assert run("--shift-to-now", posts=POSTS, votes=VOTES)[0] == 0
    assert hot() == hot("whole")


def test_separate_runs_share_the_shift_and_never_reach_the_future(run, hot):
    run("--shift-to-now", posts=POSTS)
    votes = VOTES + f"a,p1,1,{T + 3_000}\nb,p1,1,{T + 2 * DAY}\n"
    status, output = run("--shift-to-now", votes=votes)
    assert status == 1
    assert "46 accepted, 1 rejected" in output
    assert "votes:48: the stored shift puts this 47.0 hours in the future" in output
    assert hot()["p9"] > hot()["p1"] + 0.5


def test_bad_rows_set_the_exit_status_and_are_reported_once(run, hot):
    status, output = run("--shift-to-now", posts=POSTS + "p10,No time,\n")
    assert (status, len(hot())) == (1, 10)
    assert output.count("posts:12: created_at is missing") == 1


def test_old_files_get_a_remedy_that_works(run, hot):
    status, output = run(posts=POSTS)
    assert (status, hot()) == (0, {})
    assert "0 accepted, 0 rejected, 10 too old" in output
    assert "add --shift-to-now" in output
    assert "raise --live-days" in run("--history-days=30000", posts=POSTS)[1]
    run("--prefix=wide", "--history-days=30000", "--live-days=30000", posts=POSTS)
    assert len(hot("wide")) == 10


def test_ids_that_never_match_are_pointed_out(run):
    assert "spell ids" not in run(posts=POSTS, votes=VOTES)[1]
    assert (
        "spell ids"
        in run(posts=POSTS, votes=VOTES.replace(",p", ",t3_p").replace("t3_po", "po"))[1]
    )


def test_nothing_is_written_if_a_file_is_missing(run, redis_server):
    assert run("--shift-to-now", "--votes=typo", posts=POSTS) == (
        2,
        "streamrec: typo: no such file\n",
    )
    assert run()[0] == 2
    assert redis_server.client.dbsize() == 0


def test_compressed_standard_input_is_shifted_into_the_embedded_store(command, tmp_path):
    (tmp_path / "posts.csv").write_text(POSTS)
    (tmp_path / "votes.gz").write_bytes(gzip.compress(VOTES.encode()))
    with (tmp_path / "votes.gz").open("rb") as votes:
        done = command("import", "--posts=posts.csv", "--votes=-", "--shift-to-now", stdin=votes)
    assert (done.returncode, done.stderr) == (0, "")
    assert "votes: 45 accepted" in done.stdout


def test_a_few_matching_ids_do_not_hide_that_the_rest_are_strays(run):
    votes = HEADER + "".join(f"u{n},{'post-' * (n > 0)}p1,1,{T}\n" for n in range(50))
    assert "Only 1 of 50 votes name a post" in run(posts=POSTS, votes=votes)[1]


def aged(days, name):
    return f"post_id,title,created_at\n{name},Title,{time.time() - days * DAY}\n"


@pytest.mark.parametrize(("days", "flags"), [(30, []), (800, []), (800, ["--shift-to-now"])])
def test_files_that_a_stored_shift_does_not_suit_are_sent_to_a_new_store(run, hot, days, flags):
    run("--shift-to-now", posts=aged(400, "a"))
    output = run(*flags, posts=aged(days, "b"))[1]
    assert "add --shift-to-now" not in output
    assert "with --shift-to-now under a new --prefix" in output
    assert run("--shift-to-now", "--prefix=new", posts=aged(days, "b"))[0] == 0
    assert set(hot("new")) == {"b"}


def test_files_that_a_stored_shift_suits_are_advised_to_use_it(run, hot):
    run("--shift-to-now", posts=aged(400, "a"))
    assert "add --shift-to-now" in run(posts=aged(401, "b"))[1]
    assert run("--shift-to-now", posts=aged(401, "b"))[0] == 0
    assert set(hot()) == {"a", "b"}


def test_ratings_are_refused_before_any_counts(run, hot):
    run("--shift-to-now", posts=POSTS)
    before = hot()
    ratings = "user_id,item_id,score\n" + "".join(f"u{n},p1,{n % 5 + 1}\n" for n in range(50))
    status, output = run(votes=ratings)
    assert (status, hot()) == (2, before)
    assert "ratings" in output


def test_preferences_and_a_mix_reach_the_feed(run, redis_server):
    def shown():
        return {item.post_id for item in recommender.feed("u", strategy="hot")}

    everything = {f"p{n}" for n in range(10)}
    mix = [Seen("u", ["p1"], T + 20), PostDeleted("p2", T + 21), Vote("u", "p3", 1, T + 22)]
    events = b"\n".join(map(msgspec.json.encode, mix)).decode()
    muting = "user_id,muted_words\nu,{}\n".format
    status, output = run("--shift-to-now", posts=POSTS, events=events, preferences=muting("title"))
    assert status == 0
    assert "events: 3 accepted" in output
    assert "need --exported-at" in output
    with Recommender(redis_url=redis_server.url) as recommender:
        assert shown() == set()
        assert run(f"--exported-at={time.time() - 5}", preferences=muting("rye"))[0] == 0
        assert shown() == everything - {"p1", "p2", "p3"}
