"""What the blend learns from downvotes and from the kinds of interaction, on made-up users."""

import random

import numpy as np
import pytest

from streamrec import Post, Vote
from streamrec.learning.samples import draw_samples
from streamrec.learning.worths import fit_worths
from streamrec.ranking.signals import SIGNALS
from streamrec.ranking.site.history import ACTION
from streamrec.ranking.site.records import INTERACTIONS
from streamrec.ranking.site.tables import POST
from streamrec.ranking.taste import USUAL_WORTHS


def test_a_post_like_those_that_others_vote_down_sinks_for_someone_who_never_has(site):
    """Questions draw more upvotes than the rest, and many more downvotes."""
    draw, events = random.Random(0), []
    for number in range(400):
        created, is_question = site.now - 600 * (401 - number), number % 2
        events.append(Post(f"p{number}", f"w{number}" + "?" * is_question, created))
        for place, user in enumerate(draw.sample(range(300), 20 if is_question else 8)):
            value = -1 if is_question and draw.random() < 0.5 else 1
            events.append(Vote(f"u{user}", f"p{number}", value, created + 20 * place + 1))
    site.send(*events)
    site.recommender.maintain()
    site.post("question", "new?")
    site.post("statement", "news")
    blend = site.copy.ranker.blend

    def lead():
        scores = {
            i.post_id: i.score for i in site.recommender.rank("new", ["question", "statement"])
        }
        return scores["statement"] - scores["question"]

    learned, blend.weights = lead(), blend.weights._replace(trust=np.zeros(1, np.float32))
    assert learned > max(lead(), 0) + 1


@pytest.mark.parametrize(("telling", "idle"), [("click", "save"), ("save", "click")])
def test_the_kind_that_foretells_the_next_like_is_worth_more(telling, idle):
    draw, posts = np.random.default_rng(0), np.zeros(1_001, POST)
    posts["community"] = np.arange(1_001) % 10 + 1
    actions = np.zeros(30_000, ACTION)
    actions["time"], actions["user"] = np.arange(30_000), draw.integers(0, 200, 30_000)
    actions["value"] = draw.choice([1, INTERACTIONS[telling][1], INTERACTIONS[idle][1]], 30_000)
    taste = np.where(
        actions["value"] == INTERACTIONS[idle][1],
        draw.integers(0, 10, 30_000),
        actions["user"] % 10,
    )
    actions["row"] = 10 * draw.integers(1, 100, 30_000) + taste
    worths = dict(zip(INTERACTIONS, fit_worths(posts, actions), strict=False))
    assert worths[telling] == pytest.approx(1, abs=0.2)
    assert worths[idle] < 0.3
    assert worths["share"] == pytest.approx(1, abs=0.4)


def test_a_private_post_is_no_rival_of_a_public_one(site):
    """Only private posts ask questions."""
    for number in range(60):
        site.now += 60
        site.post(f"private{number}", "What?", community="club", subscribers_only=True)
        site.post(f"p{number}", "Rye")
        site.vote(f"u{number % 20}", f"p{number}")
    past = site.slice()
    samples = draw_samples(past, USUAL_WORTHS, 100, 0, lambda: None)
    assert np.isfinite(samples.offsets[:, 1:]).any()
    assert not samples.signals[..., [signal.name for signal in SIGNALS].index("question")].any()
