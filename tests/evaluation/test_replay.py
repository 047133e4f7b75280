"""Which actions the replay asks about, and its figures. Made-up data tests wiring, not quality."""

import json
import random

import pytest

from streamrec import Interaction, Post, Vote
from streamrec.evaluation.replay.baselines import Baselines
from streamrec.evaluation.replay.protocol import Setup, evaluate_replay
from streamrec.evaluation.replay.scores import Prediction, replay_text, summarise_downvoted
from streamrec.evaluation.replay.stored import stored_events
from streamrec.evaluation.replay.timeline import Timeline
from streamrec.ranking.site.records import INTERACTIONS
from tests.sites import DAY, HOUR

T = 1_700_000_000


def test_only_a_users_first_action_on_anothers_post_is_held_out():
    early = [Interaction(f"u{i}", "p", "click", T + i) for i in range(1_000)]
    late = [
        Vote("u0", "p", 1, T + 1_001),
        Vote("u1", "p", -1, T + 1_002),
        Interaction("author", "p", "comment", T + 1_003),
        Interaction("a", "p", "less", T + 1_004),
        Interaction("b", "p", "save", T + 1_005, undone=True),
        Vote("c", "p", -1, T + 1_006),
        Interaction("d", "p", "share", T + 1_007),
        Vote("e", "p", 1, T + 1_008),
    ]
    timeline = Timeline.of([*late, *early, Post("p", "Title", T, author="author")])
    assert timeline.held_out(3_000) == {*range(807, 1_000), 1_006, 1_007}
    assert timeline.held_out_downvotes(1_500) == set()


@pytest.mark.parametrize("step", [1, -1])
def test_an_undo_wins_a_tie_with_its_own_kind_only(step):
    kept = [Interaction("u", "p", "save", T, True), Interaction("u", "p", "click", T)]
    events = [Post("p", "Title", T), Interaction("u", "p", "save", T), *kept]
    assert set(Timeline.of(events[::step]).actions) == set(kept)


def test_in_the_simple_feeds_interactions_trend_and_hide_but_are_no_votes():
    posts = [Post(name, "Title", T + i * HOUR) for i, name in enumerate(["old", "mid", "new"])]
    baselines, now = Baselines(posts, 7 * DAY), T + 2 * HOUR
    for post in posts:
        baselines.add_post(post)
    for i in range(30):
        baselines.add_action(Interaction(f"u{i}", "old", "click", now))
        baselines.add_action(Vote(f"v{i}", "mid", 1, now - HOUR))
    feeds = baselines.feeds("other", now, 2)
    assert (feeds["trending"], feeds["Lemmy's hot"]) == (["old", "mid"], ["mid", "new"])
    assert baselines.feeds("u0", now, 3)["newest"] == ["new", "mid"]
    baselines.add_action(Interaction("u0", "old", "click", now, undone=True))
    assert baselines.feeds("u0", now, 3)["newest"] == ["new", "mid", "old"]


def test_the_downvote_figure_is_a_ratio_of_ndcgs():
    feeds = {"good": ["liked", "other", "downvoted"], "blind": ["downvoted"]}
    liked, downvoted = ([Prediction(post, [], range(3), feeds)] for post in ("liked", "downvoted"))
    half = {"value": 0.5, "margin": 0}
    assert summarise_downvoted(downvoted, liked)["feeds"] == {"good": {"ratio": half, "ndcg": half}}


def test_a_replay_reports_interactions_and_downvotes_apart():
    draw = random.Random(0)
    events = [Post(f"p{i}", "Title", T - i * HOUR) for i in range(30)]
    for i in range(1_200):
        events.append(Interaction(f"u{i}", f"p{draw.randrange(10)}", "click", T + i))
        events.append(Vote(f"v{i}", f"p{draw.randrange(8, 30)}", -1, T + i))
    result = evaluate_replay(Timeline.of(events), Setup(["lemmy_hot"]), requests=100)
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert (result["votes"], result["interactions"]) == (1_200, 1_200)
    assert result["requests"] == result["groups"]["all"]["requests"] == 100
    assert result["downvoted"]["requests"] == 50
    feeds = result["downvoted"]["feeds"]
    assert feeds["lemmy_hot"] == feeds["Lemmy's hot"]
    assert feeds["lemmy_hot"]["ratio"]["value"] < 0.3
    assert "1,200 votes and 1,200 interactions" in replay_text(result)
    assert "downvoted, where lower is better: 50 requests" in replay_text(result)


def test_the_live_store_gives_back_every_kind(site):
    site.post("p", author="u")
    sent = [Interaction("u", "p", kind, site.now, kind == "save") for kind in INTERACTIONS]
    site.send(*sent, Vote("u", "p", -1, site.now))
    store = site.recommender._store
    user = store.hashed("u").hex()
    assert set(Timeline.of(stored_events(store)).actions) == {
        Vote(user, "p", -1, site.now),
        *(Interaction(user, "p", each.kind, site.now, each.undone) for each in sent),
    }
