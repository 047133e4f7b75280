"""A reason is the main cause, and is true by the ledger: when it is ranked, and when it is read."""

import json
import random
from collections import Counter, defaultdict

import pytest

from streamrec import Post, PostDeleted, Vote
from streamrec.pipeline.refresh import refresh
from streamrec.ranking.reasons import CODES
from streamrec.ranking.titles.keywords import keywords
from streamrec.settings import STRATEGIES
from tests.model import stored_state
from tests.servers import ROOT
from tests.sites import DAY, HOUR, allow_frontend


def random_site(draw, now):
    """Each user likes a community, a topic or a domain, and all of them like the first authors."""
    events = []
    for i in range(300):
        community, topic, host, author = (draw.randrange(n) for n in (5, 20, 8, 40))
        title = " ".join(f"w{topic}x{word}" for word in draw.sample(range(6), 3))
        url, age = draw.choice([None, f"d{host}.example/{i}"]), DAY * draw.random() ** 2
        events += [Post(f"p{i}", title, now - age, f"c{community}", url=url, author=f"u{author}")]
        for user in range(60):
            is_theirs = (user % 5 == community, user // 3 == topic, url and user // 3 == host)
            if draw.random() < 0.01 + 0.5 * bool(is_theirs[user % 3]) + 0.2 * (author < 3):
                value = draw.choice([1] * 8 + [-1, 0])
                events += [Vote(f"u{user}", f"p{i}", value, now - age * draw.random())]
    return events


def domain(post):
    return (post.url or "").partition("/")[0]


@pytest.mark.real_time
def test_every_kind_of_reason_is_true_by_the_ledger(site):
    events = random_site(random.Random(0), site.now)
    site.send(*events)
    posts = {event.post_id: event for event in events if isinstance(event, Post)}
    upvoted, upvotes = defaultdict(set), defaultdict(list)
    for (post_id, user), (time, value, _) in stored_state(site.redis)["ledger"].items():
        if value == 1:
            upvoted[user].add(post_id)
            upvotes[post_id].append(time)
    usual, met = sum(map(len, upvotes.values())) / len(posts), Counter()

    def cluster(post):
        return site.copy.site.posts["cluster"][site.copy.site.rows_of(post.post_id.encode())[0]]

    def is_true(code, post, likes):
        """`likes` is the post that the item names, or else all that the user upvoted or wrote."""
        if code == "author_record":
            others = [p for p in posts.values() if p.author == post.author and p != post]
            return sum(len(upvotes[p.post_id]) for p in others) > usual * len(others)
        return {
            "chance": lambda: (
                len(upvotes[post.post_id]) < 3 and post.created_at > site.now - 24 * HOUR
            ),
            "hot": lambda: True,
            "subscribed": lambda: post.community == subscribed,
            "bonus": lambda: post.community == boosted,
            "community": lambda: post.community in {like.community for like in likes},
            "domain": lambda: post.url and domain(post) in map(domain, likes),
            "author": lambda: post.author and [post.author] == [like.author for like in likes],
            "title": lambda: any({*keywords(post.title)} & {*keywords(x.title)} for x in likes),
            "cluster": lambda: cluster(post) in map(cluster, likes),
            "group": lambda: len(upvotes[post.post_id]) >= 5,
            "new": lambda: post.created_at > site.now - 2 * HOUR,
            "rising": lambda: max(upvotes[post.post_id]) > site.now - 12 * HOUR,
            "popular": lambda: site.net(post.post_id) >= 3,
        }[code]()

    subscribed, boosted = sorted({post.community for post in posts.values()})[:2]
    for user in [f"u{i}" for i in range(12)]:
        if user == "u6":  # half have the starting weights, and half learned ones
            site.recommender.maintain()
        site.prefer(user, subscribed_communities=[subscribed], handicaps={boosted: -20})
        own = [p for p in posts.values() if p.post_id in upvoted[user] or p.author == user]
        for strategy in STRATEGIES:
            for item in site.recommender.feed(user, 300 if strategy == "blend" else 20, strategy):
                code, because = item.reason_code, item.because_post_id
                assert is_true(code, posts[item.post_id], [posts[because]] if because else own), (
                    item
                )
                if because:
                    assert because in upvoted[user]
                    assert code in ("community", "domain", "author", "title", "cluster")
                met[code] += 1
    assert set(met) == set(CODES)


CAUSES = {
    "title": ({"title": "Sourdough rye starter"}, {"title": "Sourdough rye loaf"}),
    "author": ({"author": "x"}, {"author": "x"}),
    "domain": ({"url": "a.example/1"}, {"url": "a.example/2"}),
    "community": ({"community": "baking"}, {"community": "baking"}),
}


def why(items):
    (item,) = [item for item in items if item["post_id"] == "next"]
    return item["reason_code"], item["because_post_id"]


def publish(site):
    site.send(Vote("u", "liked", 1, site.now + 0.001))
    records = []
    refresh(site.recommender._pipeline.mirror, 100, records.extend)
    return json.loads(dict(records)[b"u"])["items"]


@pytest.mark.parametrize("code", CAUSES)
@pytest.mark.real_time
def test_the_one_thing_that_sets_a_post_apart_is_its_reason_while_that_is_true(site, code):
    liked, following = CAUSES[code]
    site.send(*(Post(f"p{i}", f"w{i}", site.now - 3 * HOUR, f"c{i}") for i in range(20)))
    post = site.post("liked", **{"title": "First", "hours_old": 8 * 24} | liked)
    site.post("next", **{"title": "Second", "hours_old": 3} | following)
    assert why(publish(site)) == (code, "liked")
    with allow_frontend(site.url, ROOT / "docs/frontend.md") as frontend:

        def read():
            page = frontend.fcall("streamrec_feed", 1, "streamrec:feed:u", 25, "", site.now)
            return why(json.loads(page)["items"])

        assert read() == (code, "liked")
        site.now += 1
        site.vote("u", "liked", value=0)
        assert read() == ("hot", None)
        site.vote("u", "liked")
        assert read() == (code, "liked")
        site.send(PostDeleted(post.post_id, site.now))
        assert read() == ("hot", None)


def test_a_subscription_is_the_reason_only_against_rivals_without_it(site):
    site.send(*(Post(f"p{i}", f"w{i}", site.now - i, f"c{i % 2}") for i in range(6)))
    for subscribed, codes in ((["c0", "c1"], {"hot"}), (["c0"], {"hot", "subscribed"})):
        site.prefer("u", subscribed_communities=subscribed)
        assert {item.reason_code for item in site.recommender.feed("u")} == codes
        assert {item["reason_code"] for item in site.fcall("u")["items"]} == codes
    site.recommender.maintain()
    site.prefer("u")
    for wait in (0, HOUR):  # the stored feed, and then its favourites
        site.now += wait
        assert {item["reason_code"] for item in site.fcall("u")["items"]} == {"hot"}


def test_a_like_that_the_user_may_no_longer_see_is_not_named(site):
    site.post("liked", "Sourdough rye starter", 3, community="club", subscribers_only=True)
    site.post("next", "Sourdough rye loaf", 3)
    site.post("other", "Chess", 3)
    site.prefer("u", subscribed_communities=["club"])
    assert why(publish(site)) == ("title", "liked")
    site.prefer("u")
    assert why(site.fcall("u")["items"]) == ("hot", None)
    assert why(publish(site)) == ("title", None)
