"""What users were shown, and the chance that new posts get. The users are made up."""

import random
from collections import Counter

import numpy as np
import pytest

from streamrec import Post, Preferences, Shown, TasteReset, UserErased, Vote
from streamrec.learning.descent import fit_weights
from streamrec.learning.samples import draw_samples
from streamrec.ranking.signals import SIGNALS
from streamrec.ranking.taste import USUAL_WORTHS
from streamrec.ranking.weights import Weights
from tests.model import traces_of
from tests.sites import DAY, HOUR


@pytest.fixture
def busy(site):
    for number in range(200):
        site.post(f"p{number}", f"w{number}", 1 + number / 20, votes=20)
    return site


@pytest.mark.parametrize("has_voted", [True, False])
def test_a_post_sinks_with_each_showing_for_that_user_alone(busy, has_voted):
    for user in ("ada", "bo") * has_voted:
        busy.vote(user, "p199")
    others, places = busy.ids("bo"), []
    for turn in range(6):
        places.append(busy.ids("ada", 200).index("p0"))
        busy.send(*[Shown("ada", ["p0", "p0"], busy.now - turn)] * 2)
        busy.send(Shown("ada", ["p198", "p0"], busy.now - turn))
        assert busy.copy.ranker._request.slate.ignored.max() == turn
    assert places == sorted(places)
    assert places[0] == 0 < 10 < places[3]
    assert busy.ids("bo") == others
    busy.recommender.maintain()
    assert "p0" not in [item["post_id"] for item in busy.fcall("ada")["items"]]
    busy.send(TasteReset("ada", busy.now))
    assert "p0" in busy.ids("ada")


def test_a_page_is_full_of_other_posts_when_all_the_best_were_ignored(busy):
    ids = [f"p{number}" for number in range(160)]
    busy.send(*(Shown("ada", ids[at : at + 80], busy.now - t) for at in (0, 80) for t in range(9)))
    assert not set(busy.ids("ada")) & set(ids)


def test_pages_are_bounded_exported_erased_and_forgotten(site):
    pages = [Shown("user-a", [f"p{i}", "ÿ"], site.now - i, "a receipt") for i in range(300)]
    site.send(*random.Random(0).sample(pages, 300), Shown("user-b", ["p"], site.now))
    kept = site.recommender.export("user-a")["shown"]
    assert kept == [{"post_ids": p.post_ids, "timestamp": p.timestamp} for p in pages[199::-1]]
    site.send(UserErased("user-a", site.now), *pages)
    site.recommender.maintain()
    assert traces_of(site.redis, "user-a") == []
    site.now += 8 * DAY
    site.recommender.maintain()
    assert site.redis.keys("streamrec:shown:*") == []


def test_training_sets_a_like_against_its_page_and_allows_for_places(site):
    """Questions always come first, where they are seen more. Users like both kinds alike."""
    draw, events = random.Random(0), []
    for number in range(400):
        events.append(Post(f"p{number}", f"w{number}" + "?" * (number % 2), site.now - DAY))
    for visit in range(3_000):
        page = [f"p{2 * draw.randrange(200) + (place < 5)}" for place in range(10)]
        liked = draw.choices(page, [1 / place for place in range(1, 11)])[0]
        user, at = f"u{visit % 300}", site.now - 3_000 + visit
        events += [Shown(user, page, at - 0.5), Vote(user, liked, 1, at)]
    site.send(*events)
    samples = draw_samples(site.slice(), USUAL_WORTHS, 3_000, 0, lambda: None)
    has_page = samples.depths.any(axis=1)
    assert 0.6 < has_page.mean() < 0.9
    assert np.isfinite(samples.offsets[has_page]).sum(axis=1).max() == 10

    def lead_of_questions(depths):
        paged = samples._replace(
            signals=samples.signals[has_page], offsets=samples.offsets[has_page], depths=depths
        )
        weights = fit_weights(Weights.starting(), paged, 300, 0, lambda: None)
        rows = np.tile(weights.typical, (2, 1))
        rows[:, [signal.name for signal in SIGNALS].index("question")] = 0, 1
        return np.diff(weights.logits(rows))[0]

    fair, naive = (lead_of_questions(samples.depths[has_page] * each) for each in (1, 0))
    assert abs(fair) < naive / 3


def test_a_quiet_new_post_reaches_a_few_users_and_others_the_next_hour(busy):
    users = [f"u{i}" for i in range(300)]
    busy.send(*(Vote(user, "p199", 1, busy.now) for user in users))
    busy.post("quiet", "Hello", 20, author="shy", community="c")
    busy.post("private", "Hello", 20, community="club", subscribers_only=True)

    def reached():
        feeds = {user: busy.recommender.feed(user, 25) for user in users}
        items = [(u, i) for u, feed in feeds.items() for i in feed if i.post_id[1:].isalpha()]
        assert Counter((i.post_id, i.reason_code) for _, i in items).keys() <= {("quiet", "chance")}
        assert all(feeds[user].index(item) >= 8 for user, item in items)
        return {user for user, _ in items}

    first = reached()
    assert 15 <= len(first) <= 45
    assert reached() == first
    busy.send(Preferences(muter := min(first), busy.now, muted_authors=["shy"]))
    assert reached() == first - {muter}
    assert "quiet" not in busy.ids(max(first), strategy="hot")
    busy.now += HOUR
    assert len(reached() - first) >= 10
    busy.now += 4 * HOUR
    assert reached() == set()
