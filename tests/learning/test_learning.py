"""Clusters, learned weights and their evaluation. Simulated data here tests wiring, not quality."""

import csv
import json
import time
from collections import Counter

import msgspec
import numpy as np
import pytest

from streamrec import Post, Recommender, Vote
from streamrec.evaluation.replay.protocol import Setup, predict
from streamrec.evaluation.replay.timeline import Timeline
from streamrec.learning.models import no_pause
from streamrec.learning.samples import draw_samples
from streamrec.pipeline.follow import Mirror
from streamrec.ranking.taste import USUAL_WORTHS
from streamrec.ranking.titles.keywords import keywords
from streamrec.ranking.weights import Weights
from streamrec.settings import Settings
from streamrec.sources.simulated import SimulatedSite
from streamrec.store import Store
from tests.servers import eventually
from tests.sites import DAY

NOW = time.time()
EVENTS = list(SimulatedSite(0).history(NOW - DAY, NOW))


def copy_of(url, **settings):
    """What a worker that starts now would hold."""
    with Store(Settings(redis_url=url, **settings)) as store:
        mirror = Mirror(store)
        mirror.catch_up(NOW)
    return mirror.copy.ranker


def clusters_of(ranker):
    rows = ranker.site.live_rows(NOW)
    return dict(zip(ranker.site.ids[rows], ranker.site.posts["cluster"][rows], strict=True))


@pytest.mark.parametrize(
    ("title", "same_topic"),
    [
        ("Running shoes", "Run in these"),
        ("Погода в Москве", "ПОГОДА завтра"),
        ("東京の天気予報", "明日の天気"),
        ("สูตรอาหารไทย", "อาหารเย็น"),
        ("हिन्दी समाचार", "आज के समाचार"),
        ("أخبار اليوم", "آخر أخبار"),
        ("서울 날씨", "내일 날씨"),
        ("L'amour fou", "Un amour"),
        ("Why C++?", "c++ modules"),
    ],
)
def test_titles_in_any_script_give_keywords(title, same_topic):
    assert set(keywords(title)) & set(keywords(same_topic))
    assert not set(keywords(title)) & set(keywords("The moon and a spoon"))


@pytest.mark.real_time
def test_clusters_follow_new_topics_and_are_the_same_everywhere(site):
    posts = [
        event for event in SimulatedSite(1).history(NOW - 6 * DAY, NOW) if isinstance(event, Post)
    ]
    posts += [Post(f"new{i}", f"Volcano eruption ash w{i}", NOW, "earth") for i in range(300)]
    for start in range(0, len(posts), 100):
        site.send(*posts[start : start + 100])
        site.recommender.maintain()
    clusters = clusters_of(copy_of(site.url))
    assert clusters == clusters_of(site.copy.ranker)
    old = {cluster for post_id, cluster in clusters.items() if not post_id.startswith("new")}
    assert len(old) > 50
    assert np.mean([clusters[f"new{i}"] not in old | {0} for i in range(300)]) > 0.9


@pytest.mark.slow
def test_no_cluster_of_real_titles_holds_over_a_tenth(real_data):
    with (real_data / "reddit-titles/posts.csv").open(newline="", encoding="utf-8") as file:
        posts = [
            Post(r["post_id"], r["title"], NOW, r["community"], r["domain"])
            for r in csv.DictReader(file)
        ]
    with Recommender(clusters=100) as recommender:
        for start in range(0, len(posts), 1_000):
            recommender.ingest(posts[start : start + 1_000])
            recommender.maintain()
        sizes = Counter(clusters_of(recommender._pipeline.mirror.copy.ranker).values())
    print("largest:", sizes.most_common(2), "unclustered:", sizes[0], "of", sizes.total())
    assert len(sizes) >= 95
    assert max(sizes.values()) <= 0.1 * len(posts)


def test_later_votes_cannot_change_an_earlier_prediction():
    timeline = Timeline.of(EVENTS)
    cut = len(timeline.actions) * 9 // 10
    later = [
        Vote(vote.user_id, timeline.actions[cut - 1 - i % 5].post_id, -vote.value, vote.timestamp)
        for i, vote in enumerate(timeline.actions[cut:])
    ]
    asked = [*range(cut - 30, cut + 1), cut + 200]
    first, second = (
        [prediction.feeds for prediction in predict(line, asked, Setup())]
        for line in (timeline, timeline._replace(actions=timeline.actions[:cut] + later))
    )
    assert first[:-1] == second[:-1]
    assert first[-1]["blend"] != second[-1]["blend"]


@pytest.mark.real_time
def test_weights_learned_by_two_workers_rank_like_the_librarys(stack, site):
    timeline = Timeline.of(SimulatedSite(2).history(NOW - 3 * DAY, NOW))
    past = timeline.posts + timeline.actions[: len(timeline.actions) * 4 // 5]
    stack.start_workers(2)
    eventually(lambda: stack.members() == 2)
    stack.send(*msgspec.to_builtins(past))
    stack.settle()
    site.send(*past)
    site.recommender.maintain()

    def learned(**settings):
        """How far training has moved the scores of some samples."""
        weights = copy_of(site.url, **settings).blend.weights
        return weights.logits(signals) - Weights.starting().logits(signals)

    past = site.slice()
    signals = np.vstack(draw_samples(past, USUAL_WORTHS, 300, 0, no_pause).signals).astype(
        np.float32
    )
    assert learned().std() > 0.3
    eventually(
        lambda: np.cov(learned(), learned(prefix=stack.prefix))[0, 1] > 0.7 * learned().var()
    )


@pytest.mark.slow
def test_the_job_reads_the_live_store_publishes_and_changes_nothing(stack, command, tmp_path):
    (worker,) = stack.start_workers()
    too_little = command("evaluate", *stack.options)
    assert (too_little.returncode, too_little.stdout) == (2, "")
    assert "too little data" in too_little.stderr
    stack.send(*msgspec.to_builtins(EVENTS))
    stack.settle()
    worker.stop()
    before = {
        key: stack.redis.dump(key) for key in stack.redis.keys("*") if stack.redis.ttl(key) < 0
    }

    job = stack.launch("evaluate", "--every", "1s", "--report", tmp_path / "report.html")
    eventually(lambda: len(stack.read("evaluations")) >= 2, 120)
    assert job.stop(10) == 0
    result = json.loads(stack.redis.lindex(f"{stack.prefix}:evaluations", -1))
    assert result in [json.loads(record.value()) for record in stack.read("evaluations")]
    assert {"blend", "hot", "newest", "trending", "subscribed hot"} < result["groups"]["all"][
        "feeds"
    ].keys()
    assert "<svg" in (tmp_path / "report.html").read_text()
    assert before == {key: stack.redis.dump(key) for key in before}


@pytest.mark.parametrize("step", [1, -1])
def test_the_replay_breaks_ties_as_the_store_does(site, step):
    events = [Post("p", title, site.now - 9) for title in ("One", "Two", "Three")]
    events += [
        Vote(u, "p", value, site.now) for u, value in (("a", 1), ("a", -1), ("b", 0), ("b", 1))
    ]
    site.send(*events[::step])
    timeline = Timeline.of(events[::step])
    assert [post.title for post in timeline.posts] == [site.fcall("c")["items"][0]["title"]]
    assert sorted((vote.user_id, vote.value) for vote in timeline.actions) == [("a", -1), ("b", 0)]
    assert site.net("p") == -1
