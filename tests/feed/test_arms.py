"""Every way of reading gives a user the same arm, and interleaving favours neither. Simulated."""

import json
from collections import Counter

import pytest

from streamrec import InvalidArgument, Recommender, Shown
from streamrec.feed.receipts import read_receipt
from streamrec.pipeline import experiments
from streamrec.pipeline.refresh import refresh
from streamrec.sources.simulated import SimulatedSite
from tests.sites import DAY, Site, all_pages, web_client

USERS = [*SimulatedSite(0).users[:40], "stranger", "ünï:code"]


@pytest.fixture
def site(site):
    site.send(*SimulatedSite(0).history(site.now - DAY, site.now))
    site.recommender.maintain()
    return site


def start(site, arms, share=1, interleaves=False):
    store, arms = site.recommender._store, experiments.read_arms(arms)
    return experiments.start(store, "trial", arms, share, interleaves=interleaves)


def ids(page):
    return [item["post_id"] for item in page["items"]]


def published(site):
    records = []
    site.recommender._pipeline.settle()
    while refresh(site.recommender._pipeline.mirror, 200, records.extend):
        pass
    return {key.decode(): json.loads(value) for key, value in records}


def teams(page):
    return read_receipt(Shown("u", ids(page), 0, page["receipt"]))[1].arms


def test_an_arm_is_the_same_everywhere_at_once_and_stays_as_the_share_grows(site):
    before = {user: site.ids(user, 10) for user in USERS}
    with web_client(site.recommender) as client:
        start(site, "blend,hot,site", 0.6)
        early = {user: site.fcall(user, 10) for user in USERS}
        topic, arms = published(site), {}
        for user in USERS:
            page, feed = site.fcall(user, 10), site.recommender.feed(user, 10)
            http = client.get(f"/users/{user}/feed?limit=10").json()
            assert early[user]["arm"] == page["arm"] == feed.arm == http["arm"]
            assert page["receipt"] == feed.receipt == http["receipt"]
            wanted = {"hot": site.ids(user, 10, "hot"), "site": []}.get(feed.arm, before[user])
            assert [item.post_id for item in feed] == ids(http) == wanted
            if user in USERS[:40]:
                assert ids(page) == wanted
            if feed.arm and user in USERS[:40]:
                assert (topic[user]["arm"], ids(topic[user])[:10]) == (feed.arm, wanted)
            if feed.arm in ("hot", "site"):
                assert ids(early[user]) == wanted
            arms[user] = feed.arm
    assert set(arms.values()) == {"blend", "hot", "site", None}
    assert site.fcall("")["arm"] is site.recommender.feed(USERS[0], strategy="hot").arm is None
    experiments.widen(site.recommender._store, "trial", 1)
    later = {user: site.fcall(user)["arm"] for user in USERS}
    assert all(later[user] and arms[user] in (None, later[user]) for user in USERS)
    experiments.stop(site.recommender._store, "trial", "hot")
    assert (
        ids(site.fcall(USERS[0]))
        == [i.post_id for i in site.recommender.feed(USERS[0])]
        == site.ids(USERS[0], 25, "hot")
    )


def test_the_default_strategy_is_the_stores(site):
    Recommender(redis_url=site.url, strategy="lemmy_hot").close()
    other = Site(site.url, site.now)
    for each in (site, other):
        assert each.recommender.feed(USERS[0]) == each.recommender.feed(USERS[0], 25, "lemmy_hot")
    other.close()
    assert ids(published(site)[USERS[0]])[:25] == site.ids(USERS[0], 25, "lemmy_hot")


@pytest.mark.real_time
def test_an_onlookers_own_strategy_takes_no_one_out_of_an_experiment(site, command):
    start(site, "blend,site", 0.6)
    arms = {site.fcall(user)["arm"]: user for user in USERS}
    for arm in ("site", None):
        options = ["--json", "--strategy", "hot", "--redis-url", site.url]
        page = json.loads(command("feed", arms[arm], *options).stdout)
        assert (page["arm"], ids(page)) == (arm, [] if arm else site.ids(arms[arm], 25, "hot"))
    assert site.copy.plan.default.strategy == "blend"


def test_an_arms_settings_apply(site):
    start(site, "blend,fresh=blend:fatigue=0")
    for user in USERS[:12]:
        best = site.ids(user, 1)
        site.send(*(Shown(user, best, site.now - turn) for turn in range(9)))
        feed = site.recommender.feed(user, 1)
        assert (feed[0].post_id == best[0]) == (feed.arm == "fresh")


def test_the_draft_is_one_in_python_and_lua_and_fair_under_filters_and_paging(site):
    start(site, "blend,hot", interleaves=True)
    site.recommender.maintain()
    placed, firsts = Counter(), Counter()
    for user in USERS[:40]:
        page, feed = site.fcall(user, 11), site.recommender.feed(user, 11)
        assert (ids(page), page["receipt"]) == ([item.post_id for item in feed], feed.receipt)
        key, cursor = f"streamrec:feed:{user}", ""
        options = json.dumps({"exclude": site.ids(user, 15, "hot")})  # which hits one arm harder
        for _ in range(3):
            page = json.loads(
                site.redis.fcall("streamrec_feed", 1, key, 7, cursor, site.now, options)
            )
            cursor, arms = page["cursor"], list(teams(page).values())
            assert abs(arms.count(0) - arms.count(1)) <= 1
            placed.update(arms)
            firsts.update(arms[::2])
    assert placed.total() > 600
    assert abs(firsts[0] - firsts[1]) < 3 * firsts.total() ** 0.5
    assert len(all_pages(lambda cursor: site.fcall(USERS[0], 30, cursor))) == len(
        site.ids(USERS[0], 1_000)
    )


def test_an_arm_gets_no_credit_for_the_hot_list_that_stands_in_for_it(site):
    start(site, "blend,lemmy_hot", interleaves=True)
    assert teams(site.fcall(USERS[0])) == {}
    site.recommender.maintain()
    assert len(teams(site.fcall(USERS[0]))) > 10
    site.now += 700
    assert (len(ids(page := site.fcall(USERS[0]))), teams(page)) == (25, {})


@pytest.mark.parametrize(
    ("arms", "problem"),
    [
        ("blend", "give 2 to 10"),
        ("a=blend,a=hot", "different names"),
        ("blend,hott", "'hott' is none of"),
        ("blend,hot:chance=1", "only blend has"),
        ("blend:chanse=1,hot", "did you mean chance"),
        ("blend:chance=nan,hot", "between 0 and 10"),
        ("blend:chance,hot", "takes a number"),
        ('blend,"=hot', "letters and digits"),
        ("blend,ours=site", "would misread"),
    ],
)
def test_bad_arms_are_refused(arms, problem):
    with pytest.raises(InvalidArgument, match=problem):
        experiments.read_arms(arms)
