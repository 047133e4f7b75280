"""A user's history and tastes."""

from streamrec import Interaction, Recommender
from streamrec.pipeline.profiles import read_profile
from tests.sites import web_client


def test_tastes_count_a_post_once_and_none_that_was_turned_down(site):
    for name in ("loved", "loathed"):
        site.post(name, community=name)
        site.send(*(Interaction("ada", name, kind, site.now) for kind in ("click", "comment")))
    site.vote("ada", "loved")
    site.vote("ada", "loathed", value=-1)
    assert read_profile(site.recommender._store, "ada", 25).tastes.communities == {"loved": 1}


def test_a_history_names_a_private_post_only_while_its_user_may_see_it(site):
    site.post("p", "Secret plans", community="club", subscribers_only=True)
    site.vote("ada", "p")
    for clubs, title in ((["club"], "Secret plans"), ([], None)):
        site.prefer("ada", subscribed_communities=clubs)
        profile = read_profile(site.recommender._store, "ada", 25)
        assert [deed.title for deed in profile.history] == [title]
        assert list(profile.tastes.communities) == clubs


def test_communities_are_counted_for_a_user_with_a_muted_word_on_a_site_with_old_posts(site):
    site.post("old", community="quiet", hours_old=500)
    site.post("private", community="club", subscribers_only=True)
    for i, title in enumerate(["Spoilers ahead", "A review", "Another"]):
        site.post(f"p{i}", title, community="films")
    site.prefer("ada", muted_words=["spoiler"], subscribed_communities=["club"])
    with Recommender(redis_url=site.url, clock=lambda: site.now) as new, web_client(new) as http:
        assert http.get("/communities").json() == {"films": 3, "quiet": 0}
        assert http.get("/communities?user_id=ada").json() == {"club": 1, "films": 2, "quiet": 0}
