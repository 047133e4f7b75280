"""Suspension, a taste reset, muted authors, the export, and what a sender is told."""

import json

import pytest

from streamrec import Post, Preferences, Seen, Suspension, TasteReset, UserErased, Vote
from streamrec.monitoring.status import read_status
from streamrec.pipeline import ingest
from streamrec.store.users.histories import read_recent
from tests.model import expected_state, stored_state, tallies_that_differ, traces_of
from tests.sites import DAY, web_client


def vote(user, post_id, value, time):
    return {"type": "vote", "user_id": user, "post_id": post_id, "value": value, "timestamp": time}


def test_a_suspension_is_exact_while_votes_change_between_its_steps(site, monkeypatch):
    posts = [
        {"type": "post", "post_id": f"p{i}", "title": "Rye", "created_at": site.now}
        for i in range(900)
    ]
    others = [*posts, *(vote("fair", f"p{i}", 1, site.now) for i in range(0, 900, 2))]
    own = [vote("bot", f"p{i}", 1, site.now) for i in range(1_000)]
    site.send(*others, *own)
    store = site.recommender._store

    def assert_counts(events):
        expected, stored = expected_state(events, site.now), stored_state(site.redis)
        assert (stored["net"], stored["hot"]) == (expected["net"], expected["hot"])
        assert tallies_that_differ(site.redis, expected["ledger"]) == []

    for step, states in enumerate(([True], [False, True], [True, False], [False])):
        with monkeypatch.context() as patch:  # one step of tidying for each batch
            tidy = ingest.tidy
            patch.setattr(ingest, "tidy", lambda *arguments, tidy=tidy: tidy(*arguments) and False)
            for suspended in states:
                site.now += 1
                site.send(Suspension("bot", site.now, suspended))
                own += [vote("bot", f"p{i}", i % 3 - 1, site.now) for i in range(step, 1_100, 7)]
                site.send(*own[-160:])
        site.recommender.maintain()
        assert_counts(others if states[-1] else others + own)
        assert (b"vp1\xff" in read_recent(store, 9, 10**6).histories) != states[-1]
    assert site.redis.keys("*uncounted*") + site.redis.keys("*irregular") == []


@pytest.mark.parametrize("ending", ["erasure", "expiry"])
def test_a_suspended_users_votes_are_not_taken_out_twice(site, ending):
    site.post("p", votes=3)
    site.vote("bot-1", "p", "never-posted")
    site.send(Suspension("bot-1", site.now))
    if ending == "erasure":
        site.send(UserErased("bot-1", site.now))
        assert (site.net("p"), traces_of(site.redis, "bot-1")) == (3, [])
    else:
        site.now += 100 * DAY
        site.recommender.maintain()
        assert (
            site.redis.keys("*tallies") + site.redis.keys("*:net") + site.redis.keys("*uncounted*")
            == []
        )


def test_a_reset_forgets_the_taste_but_the_votes_count_and_their_posts_stay_hidden(site):
    site.post("liked", "Rye starter", community="baking")
    site.post("kindred", "Rye starter again", hours_old=4, community="baking")
    site.post("chess", "Openings", hours_old=4.1, community="chess")
    site.post("more-chess", "Openings again", hours_old=4.2, community="chess")
    site.post("news", "Weather", community="news")
    site.vote("ada", "liked")
    site.recommender.maintain()
    assert site.ids("ada")[0] == "kindred"
    site.send(TasteReset("ada", site.now), TasteReset("ada", 5))
    fresh = ["news", "kindred", "chess", "more-chess"]
    assert site.ids("ada") == [item["post_id"] for item in site.fcall("ada")["items"]] == fresh
    assert site.net("liked") == 1
    site.vote("ada", "chess")
    assert site.ids("ada")[0] == "more-chess"


def test_an_erased_author_leaves_other_peoples_preferences_also_when_they_come_again(site):
    muting = Preferences("ada", site.now, muted_authors=["foe-1", "other"])
    site.send(muting, Post("p", "Rye", site.now, author="foe-1"))
    assert site.recommender.export("ada")["preferences"]["muted_authors"] == ["foe-1", "other"]
    site.send(UserErased("foe-1", site.now))
    site.send(muting)
    assert traces_of(site.redis, "foe-1") == []
    assert site.recommender.export("ada")["preferences"]["muted_authors"] == ["other"]


@pytest.mark.real_time
def test_the_export_is_the_same_on_every_path_and_empty_after_an_erasure(site, command):
    site.post("mine", author="ü/1")
    site.post("next")
    site.send(*(Vote("ü/1", f"p{i}", i % 3 - 1, site.now - i) for i in range(2_000)))
    site.send(Seen("ü/1", ["s"], site.now), TasteReset("ü/1", 9), Suspension("ü/1", 8, False))
    site.prefer("ü/1", languages=["de"])
    site.recommender.maintain()
    held = site.recommender.export("ü/1")
    assert len(held["votes"]) == 2_000
    assert held["votes"][-1]["post_id"] == "p0"
    assert [
        each[0]["post_id"] for each in (held["posts"], held["seen"], held["feed"]["items"])
    ] == ["mine", "s", "next"]
    assert (held["taste_reset_at"], held["suspension"]) == (9, {"suspended": False, "timestamp": 8})
    assert held["preferences"]["languages"] == ["de"]
    assert json.loads(command("export", "ü/1", "--redis-url", site.url).stdout) == held
    with web_client(site.recommender) as web:
        assert web.get("/users/%C3%BC%2F1/export").json() == held
    site.send(UserErased("ü/1", site.now))
    left = {name for name, value in site.recommender.export("ü/1").items() if value}
    assert left == {"user_id", "erased_at"}


def test_a_sender_is_told_of_unknown_fields_and_of_events_that_an_erasure_refuses(site):
    site.send(UserErased("gone", site.now))
    events = [
        vote("gone", "p", 1, site.now - 1),
        vote("gone", "p", 1, site.now + 1),
        vote("ada", "p", 1, site.now) | {"__op": "c", "__lsn": 1},
        vote("ada", "q", 1, site.now) | {"ip": "x", "__op": "c"},
        {"type": "preferences", "user_id": "ada", "timestamp": site.now, "muted_author": ["x"]},
    ]
    accepted, rejected, too_old = result = site.recommender.ingest(events)
    assert (accepted, rejected, too_old, result.erased) == (4, [], 0, 1)
    with web_client(site.recommender) as web:
        reply = web.post("/events", json=events).json()
    assert (reply["accepted"], reply["erased"]) == (4, 1)
    assert reply["ignored_fields"] == result.ignored_fields == ["ip", "muted_author"]
    status = read_status(site.recommender._store)
    assert status.ignored_fields == {"ip": "vote", "muted_author": "preferences"}
    site.now += 2 * DAY
    assert read_status(site.recommender._store).ignored_fields == {}


@pytest.mark.real_time
def test_an_import_does_not_count_an_erased_users_votes_as_accepted(site, command, tmp_path):
    site.send(UserErased("gone", site.now))
    rows = [f"{user},p,1,{site.now - 5}" for user in ("gone", "ada")]
    (tmp_path / "votes.csv").write_text("\n".join(["user_id,post_id,value,timestamp", *rows]))
    said = command("import", "--votes", "votes.csv", "--redis-url", site.url).stdout
    assert "1 accepted" in said
    assert "1 from before their user's erasure" in said
