"""Beyond public counts, a feed says nothing of how another particular user voted."""

import random

import pytest

from streamrec import Post, Recommender, Vote
from streamrec.settings import STRATEGIES
from streamrec.sources.simulated import SimulatedSite
from tests.sites import DAY

NOW = 1_700_000_000.0


def feeds(events, user, strategies=STRATEGIES):
    """It never trains, so the blend's model is the same in every world."""
    with Recommender(clock=lambda: NOW) as recommender:
        assert recommender.ingest(events).rejected == []
        return [recommender.feed(user, 100, strategy) for strategy in strategies]


def test_an_authors_feed_is_the_same_whichever_of_two_accounts_upvoted_them():
    events = [Post("mine", "My essay", NOW - 900, "essays", author="author")]
    for name in ("x", "y"):
        events += [
            Post(f"by-{name}{i}", f"Note {i}", NOW - 600, "notes", author=name) for i in range(3)
        ]
        events += [Post(f"liked-by-{name}{i}", f"Link {i}", NOW - 700, name) for i in range(3)]
        events += [Vote(name, f"liked-by-{name}{i}", 1, NOW - 500) for i in range(3)]
    events += [Post("shared", "Shared", NOW - 800, "essays")]
    events += [Vote(user, "shared", 1, NOW - 400) for user in ("author", "x", "y")]
    first, second = (feeds([*events, Vote(fan, "mine", 1, NOW - 60)], "author") for fan in "xy")
    assert first == second
    assert all(len(feed) == 12 for feed in first)


def test_the_blend_is_the_same_whoever_cast_the_other_votes():
    """This holds every signal, present and future, to the rule."""
    events, draw = list(SimulatedSite(3).history(NOW - DAY / 2, NOW)), random.Random(0)
    votes = list({(e.user_id, e.post_id): e for e in events if isinstance(e, Vote)}.values())
    posts = [event for event in events if isinstance(event, Post)]
    for reader in draw.sample(sorted({post.author for post in posts}), 3):
        anonymous = [
            vote
            if vote.user_id == reader
            else Vote(f"n{i}", vote.post_id, vote.value, vote.timestamp)
            for i, vote in enumerate(votes)
        ]
        assert feeds(posts + votes, reader, ["blend"]) == feeds(
            posts + anonymous, reader, ["blend"]
        )


@pytest.mark.parametrize("strategy", ["voters", "attributes"])
@pytest.mark.parametrize("upvoters", [1, 4, 5])
def test_a_group_speaks_only_when_five_of_it_agree(strategy, upvoters):
    events = [Post("common", "Common", NOW - 99, "c"), Post("secret", "Secret", NOW - 99)]
    events += [Vote(user, "common", 1, NOW - 9) for user in ["reader", *range(40)]]
    events += [Vote(user, "secret", 1, NOW) for user in range(upvoters)]
    events += [Post(f"o{i}", "Other", NOW - 99, f"d{i}") for i in range(2)]
    events += [Vote(f"v{i}-{j}", f"o{i}", 1, NOW) for i in range(2) for j in range(30)]
    (feed,) = feeds(events, "reader", [strategy])
    reasons = {item.post_id: item.reason for item in feed}
    assert ("tastes like yours" in reasons["secret"]) == (upvoters >= 5)
