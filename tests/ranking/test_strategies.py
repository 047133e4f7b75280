"""The contract that every strategy keeps, and what sets each apart."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec import InvalidArgument, Post, Seen, Vote
from streamrec.ranking.hot import hot
from streamrec.settings import STRATEGIES
from tests.sites import DAY, HOUR, Site

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)
TITLES = {
    "programming": "Python {} tutorial for compiler programmers",
    "baking": "Sourdough {} bread recipe with rye flour",
}


def two_tastes(site):
    """Two groups of users who like programming or baking, beside a very popular joke."""
    for community, title in TITLES.items():
        for i in range(12):
            site.post(
                f"{community}{i}", title.format(f"{community[0]}{i}"), i / 2, community=community
            )
        for fan in range(12):
            liked = (f"{community}{i % 12}" for i in range(fan, fan + 9))
            site.vote(f"{community}-fan{fan}", *liked)
        site.vote(f"likes-{community}", *(f"{community}{i}" for i in range(5)))
    site.post("joke", "A horse walks into a bar", 1, votes=1_000, community="funny")
    site.recommender.maintain()


@every_strategy
def test_an_empty_site_an_unknown_user_and_fewer_posts_than_clusters(site, strategy):
    site.recommender.maintain()
    assert site.ids("u", strategy=strategy) == []
    for i in range(3):
        site.post(f"p{i}", ["One", "the", "🙂"][i], i)
    site.recommender.maintain()
    feed = site.recommender.feed("unknown", 50, strategy)
    assert [item.post_id for item in feed] == ["p0", "p1", "p2"]
    assert all("hot" in item.reason for item in feed)
    site.vote("u", "p1")
    assert sorted(site.ids("u", strategy=strategy)) == ["p0", "p2"]
    assert site.ids("u", 0, strategy) == []


@every_strategy
def test_what_a_user_voted_on_wrote_saw_or_muted_is_gone(site, strategy):
    site.post("voted", votes=9)
    site.post("written", votes=9, author="u")
    site.post("seen", votes=9)
    site.post("muted community", votes=9, community="politics")
    site.post("muted word", "Huge SPOILERS ahead", votes=9)
    site.post("muted phrase", "東京の天気", votes=9)
    site.post("private", votes=9, community="club", subscribers_only=True)
    site.post("kept", "Unspoilt 東 京都", 20)
    site.vote("u", "voted")
    site.send(Seen("u", ["seen"], site.now))
    site.prefer("u", muted_communities=["politics"], muted_words=["spoiler", "天気"])
    assert site.ids("u", strategy=strategy) == ["kept"]
    assert [item["post_id"] for item in site.fcall("u")["items"]] == ["kept"]


@every_strategy
def test_subscriptions_personalise_at_once_and_open_private_posts(site, strategy):
    site.post("popular", votes=10, community="news")
    site.post("private", hours_old=2, community="club", subscribers_only=True)
    site.prefer("u", subscribed_communities=["club"])
    first = site.recommender.feed("u", strategy=strategy)[0]
    assert (first.post_id, first.reason) == ("private", "You subscribe to club")
    assert site.ids("other", strategy=strategy) == ["popular"]
    assert site.recommender.hot("club") == []
    site.prefer("u")
    assert site.ids("u", strategy=strategy) == ["popular"]


def true_reasons(site, post_id, liked):
    """By the ledger of `two_tastes`, for the user who upvoted five posts of one community."""
    net, number = site.net(post_id), post_id.lstrip("abcdefghijklmnopqrstuvwxyz")
    reasons = {"From the hot list"}
    reasons |= {"Getting upvotes now"} if net > 1 else set()
    reasons |= {"Popular on the site"} if net >= 3 else set()
    reasons |= {"New on the site"} if int(number or 2) < 4 else set()
    if post_id.startswith(liked):
        reasons |= {f"You are active in {liked}", "Similar to titles that you upvoted or wrote"}
        reasons |= {"On a topic that you upvote"}
        reasons |= {"Upvoted by people with tastes like yours"} if net >= 5 else set()
    return reasons


@pytest.mark.parametrize("strategy", ["blend", "keywords", "voters", "attributes"])
def test_different_tastes_give_different_feeds_with_true_reasons(site, strategy):
    two_tastes(site)
    for community in TITLES:
        feed = site.recommender.feed(f"likes-{community}", 18, strategy)
        assert sum(item.post_id.startswith(community) for item in feed[:5]) >= 4
        for item in feed:
            assert item.reason in true_reasons(site, item.post_id, community)
        assert "you" in feed[0].reason.lower()


def test_keywords_takes_the_clusters_that_a_user_mostly_upvotes(site):
    two_tastes(site)
    feed = site.recommender.feed("likes-baking", 8, "keywords")
    hottest = [
        item.post_id for item in site.recommender.hot("baking") if int(item.post_id[6:]) >= 5
    ]
    assert [item.post_id for item in feed] == [*hottest, "joke"]
    site.vote("likes-baking", "baking5", "baking6", "baking7", value=-1)
    assert site.ids("likes-baking", 1, "keywords") == ["joke"]


@every_strategy
def test_a_busy_community_does_not_crowd_out_a_users_others(site, strategy):
    posts = [Post(f"c0-{i}", f"w{i}", site.now - 60 * i, "c0") for i in range(4_000)]
    posts += [
        Post(f"c{c}-{i}", f"w{c}x{i}", site.now - (i + 0.5) * DAY / 5, f"c{c}")
        for c in range(1, 6)
        for i in range(30)
    ]
    site.send(*posts)
    for i in range(25, 28):
        site.vote("u", *(f"c{c}-{i}" for c in range(6)))
    site.recommender.maintain()
    site.now += HOUR  # the stored feed is stale, so the read function merges for itself
    for ids in (
        site.ids("u", 20, strategy),
        [item["post_id"] for item in site.fcall("u", 20)["items"]],
    ):
        assert len(ids) == 20
        assert sum(post_id.startswith("c0-") for post_id in ids) <= 10


@every_strategy
def test_one_copy_of_a_link_until_a_month_later(site, strategy):
    urls = [
        "https://a.example/x",
        "http://www.a.example/x/",
        "https://a.example/x?utm_source=z&fbclid=1",
    ]
    for i, url in enumerate(urls):
        site.post(f"copy{i}", url=url, community=f"c{i}")
    site.post("other", url="https://a.example/x?page=2")
    site.post("liked")
    site.vote("u", "liked")
    assert len(site.ids("u", strategy=strategy)) == len(site.fcall("u")["items"]) == 2
    site.vote("u", "copy0")
    assert site.ids("u", strategy=strategy) == ["other"]
    site.now += 30 * DAY
    site.post("again", url=urls[0])
    assert site.ids("u", strategy=strategy) == ["again"]


@every_strategy
def test_a_page_is_full_however_deep_the_eligible_posts_lie(site, strategy):
    site.send(
        *(Post(f"p{i}", "muted" if i < 3_000 else "fine", site.now - i) for i in range(3_030))
    )
    site.vote("u", "p0")
    site.prefer("u", muted_words=["muted"])
    assert len(site.ids("u", 25, strategy)) == 25


def test_a_small_subscribed_community_is_found_on_a_large_site(site):
    site.send(
        *(Post(f"p{i}", "T", site.now - i, "big" if i < 3_000 else "small") for i in range(3_005))
    )
    site.vote("u", "p0")
    site.prefer("u", subscribed_communities=["small", "empty"])
    assert site.ids("u", 5, "hot") == [f"p{i}" for i in range(3_000, 3_005)]


def test_under_hot_handicaps_are_exact(site):
    draw, handicaps = random.Random(0), {"c0": 6, "c1": -30, "c2": 100.5}
    posts = [
        Post(f"p{i}", "T", site.now - draw.random() * 6 * DAY, f"c{i % 5}") for i in range(3_000)
    ]
    site.send(*posts)
    site.prefer("u", handicaps=handicaps)
    scores = {p.post_id: hot(0, p.created_at) - handicaps.get(p.community, 0) * 0.08 for p in posts}
    best = sorted(scores, key=scores.get, reverse=True)[:300]
    feed = site.recommender.feed("u", 300, "hot")
    assert (
        [item.post_id for item in feed]
        == best
        == [i["post_id"] for i in site.fcall("u", 300)["items"]]
    )
    assert [item.score for item in feed] == pytest.approx([scores[i] for i in best], abs=1e-9)


@pytest.mark.parametrize("user", ["new", "voter", None])
def test_lemmy_hot_follows_its_formula_and_ends_with_the_newest_of_the_old(redis_server, user):
    site, draw = Site(redis_server.url, live_days=14), random.Random(0)
    posts = {f"p{i}": (draw.randrange(-3, 30), draw.random() * 300) for i in range(700)}
    site.send(*(Post(id_, "T", site.now - hours * HOUR) for id_, (_, hours) in posts.items()))
    site.send(
        Vote("voter", "gone", 1, site.now),
        *(
            Vote(f"v{i}", id_, 1 if net > 0 else -1, site.now)
            for id_, (net, _) in posts.items()
            for i in range(abs(net))
        ),
    )

    def rank(post_id):
        net, hours = posts[post_id]
        return math.log10(max(2, net + 2)) / (hours + 2) ** 1.8 * (hours < 168), -hours

    with site.recommender:
        for limit in (1, 10, 500):
            assert site.ids(user, limit, "lemmy_hot") == sorted(posts, key=rank)[::-1][:limit]


def test_under_lemmy_hot_a_post_overtakes_a_crowd_as_time_passes(site):
    site.send(*(Post(f"p{i}", "T", site.now) for i in range(2_000)))
    site.post("voted", hours_old=2 * 2 ** (1 / 1.8) - 2 + 0.5 / HOUR, votes=2)
    assert site.ids("u", 1, "lemmy_hot") != ["voted"]
    site.now += 2
    assert site.ids("u", 1, "lemmy_hot") == ["voted"]


@pytest.mark.parametrize(("hours", "first"), [(4.9, "newer"), (5.1, "older")])
def test_under_lemmy_hot_a_handicap_ages_a_post_with_no_votes_by_its_hours(site, hours, first):
    site.post("newer", hours_old=1, community="a")
    site.post("older", hours_old=6, community="b")
    site.prefer("u", handicaps={"a": hours})
    assert site.ids("u", 1, "lemmy_hot") == [first]


@every_strategy
def test_a_larger_handicap_never_raises_a_post(site, strategy):
    draw = random.Random(1)
    for i in range(80):
        url = f"https://a.example/{draw.randrange(70)}"
        site.post(
            f"p{i}",
            f"w{i % 9}",
            draw.random() * 30,
            draw.randrange(9),
            community=f"c{min(i % 7, 3)}",
            url=url,
        )
    for user in range(4):
        site.vote(f"u{user}", *(f"p{i}" for i in draw.sample(range(80), 3 + 2 * user)))
    site.recommender.maintain()
    hours = st.floats(-40, 40) | st.just(0)

    @given(st.integers(0, 3), st.integers(0, 3), st.lists(hours, min_size=4, max_size=4), hours)
    @settings(max_examples=100)
    def check(user, community, all_hours, other_hours):
        feeds = []
        for mine in sorted([all_hours[community], other_hours]):
            # A cap's gap takes no handicapped post, so a second handicap can shift one by a place.
            handicaps = {f"c{i}": min(h, 0) for i, h in enumerate(all_hours)} | {
                f"c{community}": mine
            }
            site.prefer(f"u{user}", handicaps=handicaps)
            site.now -= 0.001 - 1e-6
            feeds.append(site.ids(f"u{user}", 100, strategy))
        for place, post_id in enumerate(feeds[1]):
            if min(int(post_id[1:]) % 7, 3) == community:
                assert place >= feeds[0].index(post_id)

    check()


def test_downvotes_push_similar_posts_down_and_new_posts_reach_the_right_users(site):
    two_tastes(site)
    site.post("fresh", "Rye sourdough starter", community="baking")
    assert "fresh" in site.ids("likes-baking", 9)
    assert "fresh" not in site.ids("likes-programming", 7)

    for i, title in enumerate(
        ["Crypto coin launch", "Crypto coin soars", "Quiet walk", "Calm lake"]
    ):
        site.post(f"mixed{i}", title, i)
    site.vote("u", "joke")
    before = site.ids("u", 50)
    site.send(Vote("u", "mixed0", -1, site.now))
    after = site.ids("u", 50)
    assert before.index("mixed1") < before.index("mixed3")
    assert after.index("mixed1") > after.index("mixed3")


def test_bad_arguments_name_the_cause(site):
    with pytest.raises(InvalidArgument, match="'best' is none of blend"):
        site.recommender.feed("u", strategy="best")
    with pytest.raises(InvalidArgument, match="limit"):
        site.recommender.feed("u", limit=10**9)
    with pytest.raises(InvalidArgument, match="whole number"):
        site.recommender.hot(limit=2.5)
    with pytest.raises(InvalidArgument, match="Unicode"):
        site.recommender.feed("\ud800")


def test_a_newer_copy_of_a_link_stays_hidden_behind_many_later_votes(site):
    site.post("first", hours_old=48, url="https://a.example/x")
    site.post("copy", url="https://a.example/x")
    site.vote("u", "first")
    site.send(*(Post(f"p{i}", "Title", site.now, url="self") for i in range(152)))
    site.vote("u", *(f"p{i}" for i in range(150)))
    served = [item["post_id"] for item in site.fcall("u")["items"]]
    assert sorted(site.ids("u")) == sorted(served) == ["p150", "p151"]


def test_hot_on_a_large_site_follows_undone_downvotes_at_once(site):
    site.send(*(Post(f"p{i}", "Title", site.now - 60 * i) for i in range(1_000)))
    for value, is_first in ((-1, False), (0, True)):
        for user in range(20):
            site.vote(f"v{user}", "p0", value=value)
        assert (site.ids("u", 1, "hot") == ["p0"]) == is_first


@pytest.mark.parametrize("strategy", ["voters", "attributes"])
def test_a_groups_upvotes_count_and_stop_counting_at_once(site, strategy):
    def is_favoured():
        reasons = {i.post_id: i.reason for i in site.recommender.feed("likes-baking", 99, strategy)}
        return "tastes like yours" in reasons["stray"]

    two_tastes(site)
    site.post("stray", "Nothing in common", 3)
    assert not is_favoured()
    for value in (1, 0):
        for fan in range(12):
            site.vote(f"baking-fan{fan}", "stray", value=value)
        assert is_favoured() == bool(value)
