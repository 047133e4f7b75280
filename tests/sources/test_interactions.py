"""Files of interactions, read and imported."""

import json

import pytest

from streamrec import Interaction, Recommender
from streamrec.cli.files import read_events
from streamrec.errors import InvalidArgument, SourceError
from streamrec.events.kinds import NO_TIME
from tests.sources.conftest import parse
from tests.sources.test_import import POSTS, T

HEADER = "user_id,post_id,kind,timestamp\n"


@pytest.fixture
def read(tmp_path):
    def read(content, *options):
        (tmp_path / "f").write_text(content)
        return list(read_events(parse("--interactions", tmp_path / "f", *options)))

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}ann,007,click,{T}\n",
        f"timestamp;eventType;contentId;personId\n{T};VIEW;007;ann\n",
        "user,post,type,occurred_at,undone\nann,007,Page view,2023-11-14T22:13:20Z,FALSE\n",
        f"author,link_id,action,body,created_utc\nann,t3_007,read,,{T}\n",
        json.dumps(
            {"type": "interaction", "user_id": "ann", "post_id": "007", "kind": "click", "ts": T}
        ),
    ],
)
def test_usual_spellings_give_one_event(read, content):
    assert read(content) == [Interaction("ann", "007", "click", T)]


def test_synonyms_of_kinds(read):
    words = ["COMMENT CREATED", "Bookmark", "favourite", "repost", "not_interested", "unsave"]
    events = read(HEADER + "".join(f"u,p,{word},{T}\n" for word in words))
    assert [event.kind for event in events] == ["comment", "save", "save", "share", "less", "save"]
    assert [event.undone for event in events] == [False] * 5 + [True]


def test_a_bad_row_names_its_cause_and_costs_no_other(read, capsys):
    rows = f"u,p,follow,{T}\nu,p,vote,{T}\nu,p,,{T}\n[deleted],p,click,{T}\nu,p,save,\n"
    assert read(HEADER + rows) == [Interaction("u", "p", "save", NO_TIME)]
    lines = capsys.readouterr().err.splitlines()
    assert ":2: kind: 'follow' is none of click, comment, save, share, less; " in lines[0]
    assert lines[1].endswith("in the file of --votes")
    assert lines[2].endswith(":4: kind is missing")


def test_a_file_with_no_kinds_and_two_pipes_are_refused(read):
    with pytest.raises(SourceError, match="--column kind=NAME"):
        read("user_id,post_id,what\nu,p,click\n")
    assert read("user_id,post_id,what\nu,p,click\n", "--column=kind=what")[0].kind == "click"
    with pytest.raises(InvalidArgument, match="--votes and --interactions can be standard input"):
        list(read_events(parse("--votes=-", "--interactions=-")))


@pytest.mark.parametrize(
    ("column", "cell", "time"),
    [("undone", "t", T), ("deleted", "1", T), ("__op", "d", T), ("deleted_at", T + 5, T + 5)],
)
def test_a_deleted_row_undoes(read, column, cell, time):
    content = f"{HEADER.strip()},{column}\nu,p,save,{T},{cell}\nu,q,save,{T},\n"
    assert read(content) == [
        Interaction("u", "p", "save", time, True),
        Interaction("u", "q", "save", T),
    ]


def test_an_import_counts_shifts_and_hides(command, redis_server, tmp_path):
    def run(rows, *options):
        (tmp_path / "i.csv").write_text(HEADER + rows)
        files = ["--posts", tmp_path / "posts.csv", "--interactions", tmp_path / "i.csv"]
        return command("import", "--redis-url", redis_server.url, *files, *options)

    (tmp_path / "posts.csv").write_text(POSTS)
    old = run(f"u,t3_p1,click,{T}\n")
    assert "interactions: 0 accepted, 0 rejected, 1 too old" in old.stdout
    assert "No interaction names a post" in old.stderr
    rows = f"u,p1,click,{T + 20}\nu,p2,save,{T + 20}\nu,p2,unsave,{T + 21}\nu,p2,save,\n"
    done = run(rows, "--shift-to-now", f"--exported-at={T + 30}")
    assert (done.returncode, done.stderr) == (0, "")
    assert "interactions: 4 accepted, 0 rejected, 0 too old" in done.stdout
    with Recommender(redis_url=redis_server.url) as recommender:
        shown = {item.post_id for item in recommender.feed("u", strategy="hot")}
    assert shown == {f"p{n}" for n in range(10)} - {"p1"}


def test_the_demo_replays_interactions(command, tmp_path):
    (tmp_path / "posts.csv").write_text(POSTS)
    (tmp_path / "i.csv").write_text(f"{HEADER}ann,p1,click,{T + 20}\n")
    done = command(
        "demo", "--once", "--posts", tmp_path / "posts.csv", "--interactions", tmp_path / "i.csv"
    )
    assert "Feed of ann" in done.stdout
    assert "leaked" not in done.stderr
    assert [n for n in range(10) if f"Title {n}" not in done.stdout] == [1]
