"""What lifted a post."""

from statistics import fmean

import pytest

from streamrec import Post, Preferences, Vote
from streamrec.settings import STRATEGIES
from tests.sites import web_client


def test_the_lifts_add_up_to_the_posts_lead_under_every_strategy(site):
    posts = [
        Post(f"p{i}", f"Topic{i % 5} item{i}", site.now - 900 * i, community=f"c{i % 3}")
        for i in range(30)
    ]
    votes = [Vote(f"u{n}", f"p{i}", 1, site.now - 1) for i in range(30) for n in range(i % 7)]
    votes += [Vote("ada", f"p{i}", 1, site.now - 1) for i in (0, 3, 6)]
    site.send(*posts, *votes, Preferences("ada", site.now, {"c1": 5}, ["c2"]))
    with web_client(site.recommender) as web:
        for strategy in STRATEGIES:
            ids = [item.post_id for item in site.recommender.feed("ada", 100, strategy)]
            scores = {x.post_id: x.score for x in site.recommender.rank("ada", ids, strategy)}
            for post_id in ("p9", "p13"):
                query = {"user_id": "ada", "strategy": strategy}
                lifts = web.get(f"/posts/{post_id}/why", params=query).json()["lifts"]
                hours = {lift["cause"]: lift["hours"] for lift in lifts}
                lead = 12.5 * (scores[post_id] - fmean(scores.values()))
                assert sum(hours.values()) == pytest.approx(lead, abs=0.1)
                assert (hours["Handicaps"] < 0) == (post_id == "p13")
                if strategy == "blend":
                    assert (hours["Taste for its community"] > 0) == (post_id == "p9")
