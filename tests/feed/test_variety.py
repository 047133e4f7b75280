"""Crowds, copies and mutes, alike under every strategy and on both paths of the read function."""

import json

import pytest

from streamrec import Post, PostDeleted, UserErased, Vote
from streamrec.feed.content.links import canonical_link
from streamrec.feed.content.wording import muting, wording
from streamrec.settings import STRATEGIES
from tests.model import traces_of
from tests.sites import DAY, HOUR

SIX = [f"c{i}" for i in range(6)]


def the_rest(now, communities=SIX, author=None):
    return [
        Post(
            f"rest{i}",
            f"Other w{i}",
            now - 3 * HOUR - i,
            communities[i % len(communities)],
            author=author or f"a{i}",
        )
        for i in range(30)
    ]


def crowd(now, count, communities, author=None, title="Fresh x{}", seconds=600):
    return [
        Post(
            f"crowd{i}",
            title.format(i),
            now - seconds * i / count,
            communities[i % len(communities)],
            author=author or f"b{i}",
        )
        for i in range(count)
    ]


def every_page(site, user="u"):
    """From each strategy, from the function's fill, and from the stored feed if there is one."""
    site.redis.delete(f"streamrec:feed:{user}")
    pages = [[item["post_id"] for item in site.fcall(user, 20)["items"]]]
    site.redis.hset("streamrec:meta", mapping={"posts": 0, "votes": 0})  # no need to train
    site.recommender.maintain()
    pages += [[item["post_id"] for item in site.fcall(user, 20)["items"]]]
    return pages + [site.ids(user, 20, strategy) for strategy in STRATEGIES]


def assert_at_most_half(site):
    """For a stranger, for one who subscribes to everything, and for one with a vote elsewhere."""
    site.post("liked", community="elsewhere")
    site.prefer("subscriber", subscribed_communities=["busy", *SIX])
    site.vote("voter", "liked")
    for user in ("stranger", "subscriber", "voter"):
        for page in every_page(site, user):
            assert len(page) == 20
            assert sum(post_id.startswith("crowd") for post_id in page) <= 10, user


@pytest.mark.parametrize("count", [40, 4_000])
@pytest.mark.parametrize(("communities", "author"), [(["busy"], None), (SIX, "x"), (["busy"], "x")])
def test_one_community_or_author_takes_at_most_half(site, count, communities, author):
    site.send(*crowd(site.now, count, communities, author), *the_rest(site.now))
    assert_at_most_half(site)


@pytest.mark.parametrize(("communities", "author"), [(["busy"], None), (SIX, "x")])
def test_others_are_found_in_the_midst_of_a_crowd(site, communities, author):
    site.send(*crowd(site.now, 2_000, communities, author, seconds=6 * HOUR), *the_rest(site.now))
    assert_at_most_half(site)


def test_each_cap_holds_where_the_other_cannot(site):
    site.send(*crowd(site.now, 200, ["busy"], "x"), *the_rest(site.now, ["busy"]))
    for page in every_page(site):
        assert sum(post_id.startswith("crowd") for post_id in page) == 8
    site.now += 8 * DAY
    site.send(*crowd(site.now, 200, ["busy"], "x"), *the_rest(site.now, author="x"))
    for page in every_page(site):
        assert sum(post_id.startswith("crowd") for post_id in page) == 10


def test_a_crowd_with_no_rival_fills_the_page_in_order(site):
    site.send(*crowd(site.now, 1_200, ["busy"], "x"))
    assert {tuple(page) for page in every_page(site)} == {tuple(f"crowd{i}" for i in range(20))}


def test_one_copy_of_an_authors_text_and_every_authors_own(site):
    titles = ["Please test my new bread timer", "please TEST my new bread-timer!"]
    site.send(*(Post(f"timer{c}", titles[c < "c3"], site.now, c, author="x") for c in SIX))
    site.send(*(Post(f"thread{i}", "Weekly thread", site.now, SIX[i], author=i) for i in range(3)))
    site.prefer("u")
    for page in every_page(site):
        assert sorted(post_id[:5] for post_id in page) == ["threa"] * 3 + ["timer"]
    site.vote("u", "timerc2")
    assert {len(page) for page in every_page(site)} == {3}
    site.now += DAY
    site.post("next day", titles[0], author="x")
    assert all("next day" in page for page in every_page(site))


def test_thousands_of_copies_leave_a_full_page(site):
    site.send(*crowd(site.now, 3_500, SIX, "x", "Buy now"), *the_rest(site.now))
    for page in every_page(site):
        assert sorted(post_id[:4] for post_id in page) == ["crow"] + ["rest"] * 19


def test_a_link_is_listed_for_reads_only_while_it_has_copies(site):
    def listed():
        shared = [entry[10:] for entry in site.redis.zrange("streamrec:links", 0, -1)]
        return b"".join(shared) + b"|" + b"".join(site.redis.hvals("streamrec:lone"))

    steps = []
    for post_id in "abc":
        site.post(post_id, url="https://example.org/one")
        steps.append(listed())
    for post_id in "bac":
        site.send(PostDeleted(post_id, site.now + 1))
        steps.append(listed())
    assert steps == [b"|a", b"ab|", b"abc|", b"ac|", b"|c", b"|"]


@pytest.mark.parametrize("is_edited_later", [False, True])
def test_an_erased_authors_posts_keep_nothing_of_them(site, is_edited_later):
    posts = [Post(f"p{i}", '{"author":"a"}', site.now - 0.123456, author="x") for i in range(2)]
    site.send(*posts, Vote("u", "p0", 0, site.now))
    byline = json.loads(site.redis.get("streamrec:post:p0"))[13]
    assert {len(page) for page in every_page(site)} == {1}
    site.send(UserErased("x", site.now))
    if is_edited_later:
        site.send(
            *(
                Post(p.post_id, p.title, p.created_at, author="x", updated_at=site.now)
                for p in posts
            )
        )
    assert {len(page) for page in every_page(site)} == {2}
    assert [traces_of(site.redis, mark) for mark in byline.values()] == [[]] * 3
    record = json.loads(site.redis.get("streamrec:post:p0"))
    assert (record[2], record[6]) == (posts[0].created_at, posts[0].title)


ADDRESSES = [
    "www.youtube.com/watch?v=aaaaaaaaaa1 https://m.youtube.com/watch?t=3&v=aaaaaaaaaa1"
    " youtu.be/aaaaaaaaaa1?t=9 youtube.com/shorts/aaaaaaaaaa1"
    " youtube-nocookie.com/embed/aaaaaaaaaa1",
    "youtu.be/aaaaaaaaaa2",
    "youtube.com/playlist?list=1",
    "a.example/rye/ a.example/rye/index.html HTTPS://A.example.:443/x/../%72ye#top"
    " m.a.example/rye?utm_source=x google.com/amp/s/a.example/rye",
    "a.example/Rye",
    "a.example:8080/rye",
    "a.example/?t=1 a.example/index.php?t=1",
    "a.example/?t=2",
    "a.example/?q=%B0",
    "a.example/?q=%B1",
    "a.example/#/inbox",
    "bücher.example/é?a=1&b=2 xn--bcher-kva.example/%c3%a9?b=2&a=1",
    "en.wikipedia.org/wiki/A_(b) en.m.wikipedia.org/wiki/A_%28b%29",
    "twitter.com/a/status/1?s=20 x.com/A/status/1",
    "old.reddit.com/r/a/comments/abc/title/ redd.it/abc",
    "reddit.com/r/a/comments/abc/title/comment1",
    "m.me/a",
    "http://[bad",
]


def test_each_address_has_one_link_however_it_is_spelled():
    links = [{canonical_link(url)[1] for url in spellings.split()} for spellings in ADDRESSES]
    assert [len(each) for each in links] == [1] * len(ADDRESSES)
    assert len(set.union(*links)) == len(ADDRESSES)


MUTES = [  # the muted phrase, the titles that it hides, and those that stay
    ("animal", ["Farm animals", "An animal's life"], ["Anime night"]),
    ("university", ["Two universities"], ["The universe"]),
    ("organ", ["Organs"], ["Organic flour", "Organize"]),
    ("communism", ["COMMUNISM"], ["Our community"]),
    ("vote", ["Voting opens", "I voted"], ["Devoted"]),
    ("new", ["New!"], ["News"]),
    ("plan", ["Planned"], ["Planes"]),
    ("virus", ["Viruses"], []),
    ("world cup", ["World-Cup draw"], ["World of cups"]),
    ("🇺🇸", ["🇺🇸 final", "🇬🇧🇺🇸"], ["🇦🇺 🇸🇪 final", "🇦🇺🇸🇪"]),
    ("👍", ["Yes👍🏽"], []),
    ("🌈", [], ["🏳️‍🌈"]),
    ("expedition", ["Expédition polaire", "Expe\u0301dition"], []),
    ("spoiler", ["Big spoi\u00adler", "spoi\u200bler", "ＳＰＯＩＬＥＲ", "#spoiler™"], []),
    ("선거", ["선거가 끝났다", "지방선거"], ["오늘 날씨", "우선 거기"]),
    ("말", ["말이 많다"], ["정말", "말레이시아"]),
    ("bts", ["BTS가 왔다"], []),
    ("istanbul", ["İstanbul trafiği", "İSTANBUL'DA"], []),
    ("ışık", ["IŞIK festivali"], []),
    ("мой", ["МОЙ дом"], ["мои дома"]),
    ("ガス", ["ｶﾞｽ代"], ["カス"]),
    ("c++", ["C++ tips"], ["C tips"]),
]


@pytest.mark.parametrize(("phrase", "hidden", "kept"), MUTES)
def test_a_mute_hides_its_word_and_no_other(phrase, hidden, kept):
    titles = [t for t in hidden + kept if any(text in wording(t) for text in muting(phrase))]
    assert titles == hidden


def test_mutes_and_links_hold_on_every_path(site):
    kept = [title for *_, titles in MUTES[:4] + MUTES[9:10] + MUTES[14:15] for title in titles]
    hidden = [title for _, titles, _ in MUTES for title in titles]
    site.send(*(Post(title, title, site.now) for title in kept + hidden))
    site.send(*(Post(f"video {url}", "T", site.now, url=url) for url in ADDRESSES[0].split()))
    site.prefer("u", muted_words=[phrase for phrase, *_ in MUTES])
    for page in every_page(site):
        assert sorted(post_id.partition("video ")[0] for post_id in page) == sorted(["", *kept])
