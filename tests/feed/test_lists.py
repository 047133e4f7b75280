"""Lists under options, ranking the caller's posts, and pages from far down a large site."""

import json

import pytest

from streamrec import Community, InvalidArgument, Post, PostDeleted, Seen
from tests.servers import ROOT
from tests.sites import DAY, all_pages, allow_frontend, web_client


def fcall(site, user, limit=25, cursor="", client=None, **options):
    arguments = f"streamrec:feed:{user}", limit, cursor, site.now, json.dumps(options)
    return json.loads((client or site.redis).fcall("streamrec_feed", 1, *arguments))


def ids(page):
    return [item["post_id"] for item in page["items"]]


def crowd(site, count, name="x", hours_old=0, **fields):
    site.send(
        *(
            Post(f"{name}{i}", f"Title {i}", site.now - 3_600 * hours_old, f"c{i % 3}", **fields)
            for i in range(count)
        )
    )


@pytest.mark.real_time
def test_a_rare_language_at_the_bottom_fills_a_page_in_one_call(site):
    crowd(site, 20, "plain", hours_old=90)
    crowd(site, 8_000, language="en")
    crowd(site, 60, "de", hours_old=100, language="de-AT")
    crowd(site, 60, "adult", hours_old=80, language="de", nsfw=True)
    site.vote("ada", "x0", "x1")
    site.prefer("ada", languages=["de"], subscribed_communities=["c2"])
    with allow_frontend(site.url, ROOT / "docs/frontend.md") as frontend:
        for user, options in (
            ("ada", {}),
            ("ada", {"subscribed": True}),
            ("", {"preferences": {"languages": ["de"]}}),
            ("", {"preferences": {"languages": ["de"]}, "community": "c1"}),
        ):
            library = [item.post_id for item in site.recommender.feed(user or None, **options)]
            for page in (ids(fcall(site, user, client=frontend, **options)), library):
                assert len(page) == 25
                assert {post_id[:2] for post_id in page} == {"de", "pl"}
        page = fcall(
            site, "", client=frontend, preferences={"languages": ["de"], "show_nsfw": True}
        )
    assert {post_id[:5] for post_id in ids(page)} == {"adult"}


def test_a_muted_or_removed_community_that_tops_the_site_costs_no_page(site):
    site.send(*(Post(f"x{i}", f"Title {i}", site.now - i / 10, "busy") for i in range(8_000)))
    crowd(site, 30, "rest", hours_old=3)
    assert len(ids(fcall(site, "", preferences={"muted_communities": ["busy"]}))) == 25
    site.send(Community("busy", site.now, removed=True))
    assert len(ids(fcall(site, ""))) == site.redis.zcard("streamrec:hot") - 5 == 25
    assert not site.redis.exists("streamrec:hot:busy")
    site.send(Community("busy", site.now + 1))
    assert site.redis.zcard("streamrec:hot:busy") == 8_000


@pytest.mark.parametrize("has_stored_feed", [False, True])
def test_a_search_that_runs_out_of_time_goes_on_and_skips_nothing(site, has_stored_feed):
    """All the muted posts have one score, and a handicap puts some of the others below them."""
    crowd(site, 7_000, labels=["spam"])
    crowd(site, 9, "top", hours_old=-0.1)
    crowd(site, 150, "low", hours_old=5)
    site.prefer("ada", muted_labels=["spam"], handicaps={"c1": 2})
    if has_stored_feed:
        site.recommender.maintain()
    else:
        assert len(ids(first := fcall(site, "ada"))) < 25
        assert len(site.recommender._pipeline.feed("ada", 25, "hot", first["cursor"])[0]) == 25
    assert len(all_pages(lambda cursor: fcall(site, "ada", 25, cursor))) == 159


def test_long_titles_and_many_muted_words_end_no_feed_early(site):
    site.send(*(Post(f"p{i}", f"{i} " + "long " * 3_000, site.now - i) for i in range(159)))
    site.prefer(
        "ada", muted_words=[str(i) for i in range(100, 140)] + [f"w{i}" for i in range(400)]
    )
    site.recommender.maintain()
    assert len(all_pages(lambda cursor: fcall(site, "ada", 25, cursor))) == 119


def test_a_hidden_copy_of_a_link_never_hides_an_eligible_one(site):
    hidden = [{"nsfw": True}, {"language": "en"}, {"author": "foe"}, {"community": "gone"}]
    for number in range(60):
        site.post(f"a{number}", votes=3, url="https://a.example/x", **hidden[number % 4])
    site.post("excluded", votes=9, url="https://a.example/x")
    site.post("z", hours_old=9, url="https://a.example/x")
    site.send(Community("gone", site.now, removed=True))
    options = {
        "exclude": ["excluded"],
        "preferences": {"languages": ["de"], "muted_authors": ["foe"]},
    }
    assert ids(fcall(site, "", **options)) == ["z"]
    assert [item.post_id for item in site.recommender.feed(None, **options)] == ["z"]


def test_a_communitys_page_is_personal_and_keeps_seen_posts_in_their_places(site):
    for number in range(40):
        site.post(f"p{number}", f"Cake {number}", hours_old=number / 10, community="baking")
    site.post("liked", "Rye starter", hours_old=-0.1, community="baking", votes=50)
    site.post("kindred", "Rye starter again", hours_old=3, community="baking")
    site.post("other", community="chess")
    site.vote("ada", "liked")
    site.recommender.maintain()
    for options, known in (({}, []), ({"include_seen": True}, ["liked"])):
        library = [
            i.post_id for i in site.recommender.feed("ada", 10, community="baking", **options)
        ]
        for page in (ids(fcall(site, "ada", 10, community="baking", **options)), library):
            assert len(page) == 10
            assert {"kindred", "liked", "other"} & set(page) == {"kindred", *known}
    assert "kindred" not in ids(fcall(site, "", 10, community="baking"))


def test_rank_orders_old_seen_and_repeated_posts_and_puts_unknown_ones_last(site):
    site.post("old", hours_old=30 * 24)
    site.post("old-muted", "A spoiler", hours_old=30 * 24)
    site.post("best", votes=30, url="https://a.example/x")
    site.post(7, hours_old=20, url="https://a.example/x")
    site.post("deleted")
    site.send(PostDeleted("deleted", site.now), Seen("ada", ["best"], site.now))
    site.prefer("ada", muted_words=["spoilers"])
    asked = ["who", "old", 7, "deleted", "old-muted", "best", "best", "else"]
    items = site.recommender.rank("ada", asked)
    assert [item.post_id for item in items] == ["best", "7", "old", "who", "else"]
    assert [item.score for item in items] == sorted((item.score for item in items), reverse=True)
    assert site.recommender.rank("ada", []) == []
    with web_client(site.recommender) as web:
        page = web.post("/users/ada/rank", json={"post_ids": asked}).json()
    assert ids(page) == [item.post_id for item in items]
    assert [item["reason_code"] for item in page["items"][-2:]] == ["unknown"] * 2
    with pytest.raises(InvalidArgument, match="post_ids: 1,001"):
        site.recommender.rank("ada", list(range(1_001)))


def test_rank_reaches_posts_that_the_process_does_not_hold(site, monkeypatch):
    monkeypatch.setattr("streamrec.pipeline.follow.OLDER_POSTS", 1)
    site.send(*(Post(f"p{i}", "Rye", site.now - (10 + i) * DAY, nsfw=i == 4) for i in range(9)))
    assert [item.post_id for item in site.recommender.rank(None, ["p8", "p4", "p5"])] == [
        "p5",
        "p8",
    ]


def test_hot_pages_repeat_and_skip_nothing_while_ranks_move(site):
    for number in range(12):
        site.post(f"p{number}", hours_old=number, url="https://a.example/same")
    with web_client(site.recommender) as web:
        first = web.get("/hot", params={"limit": 5}).json()
        site.post("p11", hours_old=11, votes=200, url="https://a.example/same")
        rest = all_pages(
            lambda at: web.get("/hot", params={"limit": 5, "cursor": at or first["cursor"]}).json()
        )
        assert sorted([*ids(first), *rest]) == sorted(f"p{number}" for number in range(12))
        for path in ("/hot", "/feed", "/users/ada/feed", "/status", "/users/ada/export"):
            refusal = web.get(path, params={"comunity": "x"})
            assert (refusal.status_code, "comunity" in refusal.text) == (422, True)


def test_a_regional_language_is_found_below_its_sibling(site):
    crowd(site, 4_000, language="zh-Hans")
    crowd(site, 20, "hant", hours_old=9, language="zh-Hant-TW")
    crowd(site, 5, "zh", hours_old=9, language="zh")
    page = ids(fcall(site, "", preferences={"languages": ["zh-hant"]}))
    assert sorted(post_id[:2] for post_id in page) == ["ha"] * 20 + ["zh"] * 5


@pytest.mark.parametrize("flood", [{"url": "https://a.example/x"}, {"author": "bot"}])
def test_posts_scattered_in_a_flood_are_all_shown(site, flood):
    site.send(
        *(
            Post(
                f"p{i}", "Same" if i % 120 else f"Own {i}", site.now - i, **flood if i % 120 else {}
            )
            for i in range(1, 6_001)
        )
    )
    assert all_pages(lambda at: fcall(site, "", 25, at)) == {
        "p1",
        *(f"p{i}" for i in range(120, 6_001, 120)),
    }


def test_a_busy_communitys_adult_posts_are_not_taken_for_the_rest_of_the_site(site):
    site.send(
        *(Post(f"x{i}", f"Title {i}", site.now - i, "busy", nsfw=i < 10) for i in range(1_210))
    )
    crowd(site, 10, "rest", hours_old=3)
    assert len(ids(fcall(site, "", preferences={"muted_communities": ["busy"]}))) == 10
    assert sum(post_id.startswith("rest") for post_id in ids(fcall(site, "", 20))) == 10


def test_clusters_are_found_by_an_inflection_or_a_start_and_hold_only_public_posts(site):
    for i in range(14):
        site.post(
            f"p{i}",
            ["Babysitter wanted", "Sleepy babies"][i % 2],
            subscribers_only=i < 2,
            community="c",
        )
    site.recommender.maintain()
    with web_client(site.recommender) as client:
        for word, count in {"": 12, "baby": 12, "babysit": 6, "sitter": 0}.items():
            found = client.get("/clusters", params={"word": word}).json()
            assert sum(cluster["matches"] for cluster in found) == count
