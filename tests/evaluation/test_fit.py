"""`evaluate` says why files do not fit together, and what its figures come to."""

import json
import random
import re

import pytest

from streamrec import Post, Vote
from streamrec.cli import main
from streamrec.evaluation.replay import protocol
from streamrec.evaluation.replay.reach import reach_faults
from streamrec.evaluation.replay.scores import Prediction, summarise
from streamrec.evaluation.replay.timeline import Timeline
from streamrec.evaluation.replay.verdict import replay_verdict
from streamrec.settings import Windows

T = 1_700_000_000
HOUR, DAY = 3_600, 86_400


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    """Run it on 200 simulated posts and 800 votes, and return the status and both outputs."""
    monkeypatch.chdir(tmp_path)
    replay = protocol.evaluate_replay
    monkeypatch.setattr(
        protocol,
        "evaluate_replay",
        lambda timeline, setup: replay(timeline, setup._replace(strategies=["hot"]), 30),
    )

    def evaluate(*options, name="p{}".format, delay=HOUR, marks="f,f", files=("posts", "votes")):
        draw = random.Random(0)
        posts = [f"p{n},Title {n},{T + n * HOUR},{marks}" for n in range(200)]
        votes = [
            f"u{draw.randrange(300)},{name(n)},1,{'' if delay is None else T + n * HOUR + delay}"
            for n in list(range(200)) * 4
        ]
        (tmp_path / "posts").write_text("\n".join(["id,title,date,nsfw,deleted", *posts]))
        (tmp_path / "votes").write_text("\n".join(["user_id,post_id,value,timestamp", *votes]))
        return main(["evaluate", *(f"--{f}={f}" for f in files), *options]), *capsys.readouterr()

    return evaluate


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "post-p{}".format}, r"100% of the votes name no known post.*'post-p0'.*'p0'"),
        ({"name": lambda n: f"p{n}" if n < 4 else f"x{n}"}, "98% of the votes name no known post"),
        ({"delay": 10 * DAY}, "no longer live: typically 10 days old.*--live-days 11$"),
        ({"delay": 100 * DAY}, "--live-days 101 --history-days 101$"),
        ({"delay": -5 * HOUR}, "before their posts, typically by 5 hours.*--time-zone"),
        ({"marks": "t,f"}, "adult or subscribers-only"),
        ({"marks": "f,t"}, "on deleted posts"),
        ({"files": ["posts"]}, "no votes"),
    ],
)
def test_files_that_do_not_fit_get_a_reason_and_no_score(evaluate, change, cause):
    status, output, errors = evaluate(**change)
    assert (status, output) == (2, "")
    assert re.search(cause, errors)
    assert "paper" not in errors
    assert "too little" not in errors


@pytest.mark.parametrize("change", [{"delay": None}, {"files": ["votes"]}])
def test_the_papers_protocol_is_advised_where_it_can_help(evaluate, change):
    status, _, errors = evaluate(**change)
    assert status == 2
    assert "--protocol paper" in errors


def test_the_papers_protocol_refuses_ids_that_match_nothing(evaluate):
    status, _, errors = evaluate("--protocol=paper", name="t3_p{}".format)
    assert status == 2
    assert "100% of the votes name no known post" in errors


def test_the_advice_on_late_votes_leads_to_a_score_that_ends_in_a_verdict(evaluate):
    status, output, errors = evaluate("--live-days=11", delay=10 * DAY)
    assert (status, errors) == (0, "")
    assert output.split("\n\n")[-1].startswith("Verdict: ")


def test_a_lesser_fault_is_a_warning_beside_the_score(evaluate, tmp_path):
    status, output, errors = evaluate(
        "--json", "--report=report.html", name=lambda n: f"p{n}" if n % 5 else "gone"
    )
    result = json.loads(output)
    [warning] = result["warnings"]
    assert (status, errors) == (0, f"Warning: {warning}.\n")
    assert warning.startswith("20% of the votes name no known post")
    assert re.search("Verdict.*On this data.*20% of", (tmp_path / "report.html").read_text(), re.S)


def test_a_few_votes_on_old_posts_are_no_fault():
    def faults(one_in):
        delays = (10 * DAY if n % one_in == 0 else 0 for n in range(500))
        posts = [Post(f"p{n}", "Title", T + n - delay) for n, delay in enumerate(delays)]
        votes = [Vote("u", f"p{n}", 1, T + n) for n in range(500)]
        return [share for share, _ in reach_faults(Timeline.of(posts + votes), Windows())]

    assert (faults(5), faults(2)) == ([], [0.5])


def verdict(**hits):
    """For feeds that have the liked post first in this many of 100 requests."""
    predictions = [
        Prediction("p", [], range(1), {name: ["p"] * (n < count) for name, count in hits.items()})
        for n in range(100)
    ]
    return replay_verdict(predictions, summarise(predictions)["feeds"])


def test_the_verdict_claims_only_what_is_past_chance():
    won = verdict(blend=60, hot=30, keywords=59, trending=58)
    assert "blend ranks better than hot (nDCG@10 0.600 against 0.300, 2.00 times)" in won
    assert "cannot be told from trending, the best simple feed" in won
    assert "60% of the requests, against 58% for trending" in won
    assert "--strategy" not in won
    lost = verdict(blend=20, hot=50, newest=0)
    assert "blend ranks worse than hot, the best simple feed" in lost
    assert lost.endswith("--strategy hot would serve this site better.")
    assert "better than hot" in verdict(blend=20, hot=0)
    assert verdict(blend=0, hot=0).startswith("No feed showed")
