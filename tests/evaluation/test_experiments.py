"""From pages and actions to a report. The users are made up."""

import json
import random
import subprocess
import sys

import msgspec
import pytest

from streamrec import Interaction, Post, Shown, Suspension, UserErased, Vote
from streamrec.evaluation.experiments.report import report
from streamrec.pipeline import experiments
from streamrec.store.serving import write_records
from tests.clusters import Cluster
from tests.model import traces_of
from tests.servers import eventually
from tests.sites import DAY, HOUR, Site, web_client

USERS = [f"user-{i}-" for i in range(80)]


def posts(now):
    """Hot puts the older, well-voted `old` posts first, and Lemmy's hot the `new` ones."""
    events = [Post(f"new{i}", f"n{i}", now - 60 - i) for i in range(30)]
    events += [Post(f"old{i}", f"o{i}", now - 6 * HOUR - i) for i in range(30)]
    return events + [
        Vote(f"c{j}", f"old{i}", 1, now - 5 * HOUR) for i in range(30) for j in range(9)
    ]


def visit(user, ids, receipt, now):
    """They like new posts: they upvote the first two, and click one."""
    liked = [id_ for id_ in ids if id_.startswith("new")][:2]
    actions = [Vote(user, id_, 1, now + 5) for id_ in liked]
    actions += [Interaction(user, id_, "click", now + 3) for id_ in liked[:1]]
    return [Shown(user, ids, now, receipt), *actions]


def visits(site):
    feeds = {user: site.recommender.feed(user, 6) for user in USERS}
    return [
        e for u, f in feeds.items() for e in visit(u, [i.post_id for i in f], f.receipt, site.now)
    ]


def start(site, interleaves=False):
    site.send(*posts(site.now))
    arms = experiments.read_arms("hot,lemmy_hot")
    return experiments.start(site.recommender._store, "trial", arms, 1, interleaves=interleaves)


def read(site):
    store = site.recommender._store
    return msgspec.to_builtins(report(store, experiments.find(store, "trial")))


@pytest.mark.parametrize("interleaves", [False, True])
def test_any_order_and_any_number_of_shards_give_one_report(site, tmp_path, interleaves):
    experiment = start(site, interleaves)
    site.send(*(events := visits(site)))
    made = read(site)
    assert (made["winner"], made["basis"]) == ("lemmy_hot", "shown")
    hot, lemmy = made["arms"]
    assert hot["users"] + lemmy["users"] == 80 * (1 + interleaves)
    assert (hot["totals"]["net_likes"], lemmy["per_user"]["upvotes"]["value"]) == (0, 2)
    assert lemmy["models"]["0"]["interactions"] == lemmy["users"]

    (tmp_path / "cluster").mkdir()
    cluster = Cluster(tmp_path / "cluster", 3, primaries=1)
    try:
        other = Site(cluster.url, site.now, shards=3)
        shuffled = random.Random(0).sample(2 * events + posts(site.now), 2 * len(events) + 330)
        other.send(*shuffled[:300])
        other.recommender._store.shards[1].run(
            "serve", 0, {"records": [msgspec.json.encode(experiment).decode()], "pin": None}
        )
        other.recommender.maintain()
        other.send(*shuffled[300:])
        assert read(other) == made
        assert all(
            experiment.id in s.look().site["experiment"] for s in other.recommender._store.shards
        )
        other.close()
    finally:
        cluster.kill()


def test_only_standing_actions_on_shown_posts_within_the_hour_are_credited(site):
    start(site)
    site.send(*visits(site))
    user = next(user for user in USERS if site.recommender.feed(user).arm == "hot")
    other = next(user for user in USERS if site.recommender.feed(user).arm != "hot")
    shown, at = site.recommender.export(user)["shown"][0]["post_ids"], site.now
    site.now += 2 * HOUR
    site.send(
        Vote(user, shown[0], 1, at + HOUR),
        Vote(user, shown[1], 1, at + HOUR + 1),
        Vote(user, shown[2], 1, at - 1),
        Vote(user, shown[3], 1, at + 1),
        Vote(user, shown[3], 0, at + 2),
        Interaction(user, shown[4], "less", at + 1),
        Vote(user, "new29", 1, at + 1),
        Shown(user, ["new29"], at, site.recommender.feed(other).receipt),
        Shown(user, ["new29"], at, "no receipt of ours"),
    )
    totals = read(site)["arms"][0]["totals"]
    assert [totals[name] for name in ("upvotes", "downvotes", "return_visits")] == [1, 1, 1]


def test_without_shown_events_each_user_counts_with_all_they_did_meanwhile(site):
    site.send(*(Vote(user, "old29", 1, site.now - HOUR) for user in USERS))
    start(site)
    site.send(*(event for event in visits(site) if not isinstance(event, Shown)))
    site.now += 60
    site.recommender.maintain()
    experiments.stop(site.recommender._store, "trial")
    site.send(*(Vote(user, "old28", 1, site.now + 1) for user in USERS))
    made = read(site)
    assert (made["winner"], made["basis"]) == ("lemmy_hot", "users")
    assert sum(arm["users"] for arm in made["arms"]) == 80 + 9
    assert made["arms"][0]["totals"]["upvotes"] == 0


def test_an_arm_in_which_more_new_users_act_wins_whatever_a_stray_page_says(site):
    start(site)
    feeds = {f"new{i}": site.recommender.feed(f"new{i}", 1) for i in range(800)}
    for number, (user, feed) in enumerate(feeds.items()):
        if number % 10 < (3 if feed.arm == "hot" else 6):
            site.send(Vote(user, "old0", 1, site.now))
    strays = {feed.arm: user for user, feed in feeds.items()}.values()
    site.send(*(Shown(user, ["old1"], site.now, feeds[user].receipt) for user in strays))
    made = read(site)
    assert (made["winner"], made["basis"], made["sizes_are_right"]) == ("lemmy_hot", "users", True)
    assert made["comparisons"][0]["lift"]["low"] < -0.5 < made["comparisons"][0]["lift"]["high"]


def test_pages_that_are_shown_after_the_stop_change_nothing(site):
    start(site, True)
    site.send(*visits(site))
    late = visits(site)
    experiments.stop(site.recommender._store, "trial")
    made = read(site)
    site.now += DAY
    site.send(*(msgspec.structs.replace(event, timestamp=site.now) for event in late))
    assert read(site) == made


def test_a_library_with_its_own_clock_follows_commands_on_its_folder(tmp_path):
    """In a new process, the folder's lock is its first open file."""
    script = """if True:
        import json, subprocess, sys, streamrec as s
        def run(*words):
            command = [sys.executable, "-m", "streamrec", "experiment", *words]
            return subprocess.run(command, capture_output=True, check=True).stdout
        with s.Recommender(data_dir=".streamrec", clock=lambda: 1e9) as site:
            run("start", "trial", "--arms", "blend,hot")
            site.ingest([s.Post("p", "Rye", 1e9)])
            site.ingest([s.Vote(u, "p", 1, 1e9) for u in range(99) if site.feed(u).arm == "hot"])
            print(json.loads(run("report", "trial", "--json"))["winner"])
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"hot\n"


def test_erasure_suspension_deletion_and_time_reach_an_experiment(site):
    experiment = start(site, True)
    site.send(*(events := visits(site)))
    assert site.recommender.export(USERS[0])["experiments"]["trial"][0]["timestamp"] == site.now
    site.send(UserErased(USERS[0], site.now + 9), Suspension(USERS[1], site.now), *events)
    site.recommender.maintain()
    assert traces_of(site.redis, USERS[0]) == []
    assert read(site)["arms"][0]["users"] == 78
    experiments.delete(site.recommender._store, "trial")
    write_records(site.recommender._store, [experiment])
    site.recommender.maintain()
    assert (site.redis.keys("*expos*"), site.fcall(USERS[2])["arm"]) == ([], None)
    start(site, True)
    site.send(*events)
    assert "needs `shown` events" in read(site)["verdict"]
    site.send(*visits(site))
    site.now += 91 * DAY
    site.recommender.maintain()
    assert site.redis.keys("*exposed*") == []


@pytest.mark.real_time
def test_an_experiment_is_listed_and_mistakes_are_named(site, command):
    """tests/test_manual.py takes one through its commands."""
    site.send(*posts(site.now))
    store, arms = site.recommender._store, experiments.read_arms("hot,site")
    experiments.start(store, "rollout", arms, 1, interleaves=False)
    experiments.stop(store, "rollout")
    with web_client(site.recommender) as client:
        (listed,) = client.get("/experiments").json()
        assert client.get(f"/experiments/{listed['name']}").json()["winner"] is None
        assert client.get("/experiments/none").status_code == 404
    for arguments, problem in (
        (["start", listed["name"], "--arms", "blend,hot"], "is taken"),
        (["start", "x", "--arms", "blend,hot", "--share", "5"], "0.05 is 5%"),
        (["report", "rolout"], "did you mean rollout"),
    ):
        result = command("experiment", "--redis-url", site.url, *arguments)
        assert (result.returncode, problem in result.stderr) == (2, True)


def test_the_whole_path_through_kafka_two_workers_and_the_read_function(stack, command):
    stack.start_workers(2)
    now = stack.redis.time()[0] - 10
    history = posts(now) + [Vote(user, "old29", 1, now - HOUR) for user in USERS]
    stack.send(*msgspec.to_builtins(history))
    stack.settle()
    begin = ["start", "trial", "--arms", "hot,lemmy_hot", "--interleave"]
    assert command("experiment", *begin, *stack.options).returncode == 0

    def page(user):
        key = f"{stack.prefix}:feed:{user}"
        return json.loads(stack.redis.fcall("streamrec_feed", 1, key, 6))

    def reported():
        result = command("experiment", "report", "trial", "--json", *stack.options)
        return json.loads(result.stdout or "{}")

    eventually(lambda: all(len(page(user)["receipt"]) > 30 for user in USERS))
    for user, found in [(user, page(user)) for user in USERS]:
        ids = [item["post_id"] for item in found["items"]]
        stack.send(*msgspec.to_builtins(visit(user, ids, found["receipt"], now)[::-1]))
    stack.settle()
    made = reported()
    assert (made["winner"], made["arms"][1]["totals"]["upvotes"]) == ("lemmy_hot", 160)
    assert json.loads(stack.read("recommendations")[-1].value())["arm"] == "interleaved"
    stack.redis.flushall()
    eventually(lambda: reported() == made, 90)
    assert page(USERS[0])["arm"] == "interleaved"
