"""The paper's protocol, on simulated sites whose structure is known."""

import json
import sys
from itertools import chain
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, random_array
from sklearn.cluster import KMeans

from streamrec.errors import TooLittleData
from streamrec.evaluation.paper.data import collect
from streamrec.evaluation.paper.kmeans import kmeans, members
from streamrec.evaluation.paper.protocol import evaluate_paper, paper_text
from streamrec.evaluation.paper.scores import Trial, withhold
from streamrec.evaluation.paper.tables import paper_verdict
from streamrec.events.kinds import Post, PostDeleted, Seen, Vote

USERS, TOPICS, POSTS_A_TOPIC, UPVOTES = 600, 10, 40, 20
POSTS = TOPICS * POSTS_A_TOPIC


def posts():
    for post in range(POSTS):
        topic = post % TOPICS
        title = f"The topic{topic} of theme{topic}: item{post}"
        yield Post(f"p{post}", title, 1, f"c{topic}", f"d{topic}.example")


def votes(*, users=USERS, tastes=True):
    """With tastes, each user keeps to one topic. Without, they vote blindly."""
    random = Random(0)
    for user in range(users):
        liked = range(user % TOPICS, POSTS, TOPICS) if tastes else range(POSTS)
        for post in random.sample(liked, UPVOTES):
            yield Vote(f"u{user}", f"p{post}", 1, 0)


def matrix(rows):
    return csr_array(np.array(rows, np.float32))


@pytest.fixture(scope="module")
def result():
    return evaluate_paper(chain(posts(), votes()))


@pytest.mark.parametrize("name", ["voters", "attributes", "keywords"])
def test_each_approach_finds_planted_tastes_and_the_controls_do_not(result, name):
    table = result["approaches"][name]["results"]
    assert [entry["k"] for entry in table] == [10, 25, 50, 100]
    for entry in table:
        assert entry["q"] == pytest.approx(entry["s"] / entry["r_ratio"])
        assert entry["r_ratio"] == pytest.approx(entry["r_size"] / POSTS)
        assert entry["q"] > 5
        assert entry["shuffled_clusters"]["q"] < 2
        assert entry["random_posts"]["q"] < 2


def test_blind_votes_score_at_chance_so_withheld_votes_do_not_leak():
    blind = evaluate_paper(chain(posts(), votes(users=4_000, tastes=False)))
    chance = POSTS / (POSTS - 18)  # a set leaves out the 18 known upvotes
    for approach in blind["approaches"].values():
        for entry in approach["results"]:
            assert entry["q"] == pytest.approx(chance, abs=0.15)
            assert entry["random_posts"]["q"] == pytest.approx(chance, abs=0.1)


def test_splits_and_features_are_the_papers():
    extra = [
        Post("lone", "Upvoted once", 1, "c0"),
        Vote("u0", "lone", 1, 0),
        Post("disliked", "Nobody approves", 1, "elsewhere"),
        Vote("u0", "disliked", -1, 0),
        Vote("u1", "disliked", -1, 0),
        Post("ignored", "Unvoted", 1, "nowhere"),
    ]
    approaches = evaluate_paper(chain(posts(), votes(), extra))["approaches"]
    sizes = {
        name: [approach[key] for key in ("clustered", "tested_users", "posts", "features")]
        for name, approach in approaches.items()
    }
    assert sizes == {
        "voters": [570, 30, POSTS + 1, POSTS + 1],
        "attributes": [570, 30, POSTS + 1, 2 * TOPICS],
        "keywords": [POSTS + 1, USERS, POSTS + 1, 2 * TOPICS + POSTS + 1],
    }


def test_only_the_seed_changes_the_result(result):
    events = [*posts(), *votes(), *votes(users=50), Seen("u0", ["p0"], 1)]
    Random(1).shuffle(events)
    assert evaluate_paper(events) == json.loads(json.dumps(result, allow_nan=False))
    assert evaluate_paper(events, seed=1)["approaches"] != result["approaches"]


def test_votes_alone_run_approach_1_and_the_others_say_why_not(result):
    alone = evaluate_paper(votes())
    assert alone["approaches"]["voters"] == result["approaches"]["voters"]
    assert set(alone["approaches"]["attributes"]) == {"skipped", "published"}
    assert "Not run: it needs upvoted posts with a keyword in the title" in paper_text(alone)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([], "at 0 votes"),
        (list(posts()), "at 0 votes"),
        ([Vote("u", "p", -1, 0)], "there are none"),
        ([*posts(), *votes(users=19)], "needs 20 users with 10 or more upvotes .* and has 19"),
    ],
)
def test_too_little_data_gives_a_message(events, message):
    with pytest.raises(TooLittleData, match=message):
        evaluate_paper(events)


def test_the_text_has_our_figures_and_the_corrected_table_3(result):
    lines = paper_text(result).splitlines()
    ours = result["approaches"]["keywords"]["results"][-1]
    last = [line for line in lines if line.startswith("100 |")][-1]
    assert f"{ours['s']:.4f}" in last
    assert f"{ours['q']:.2f} ± {ours['q_margin']:.2f}" in last
    assert last.split()[-4:] == ["0.9508", "3,084", "0.5714", "*1.66"]
    assert sum(line.startswith("* Corrected") for line in lines) == 1
    assert max(map(len, lines)) <= 100


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([1, -1, 0])), min_size=1))
def test_the_latest_vote_counts(history):
    _, value = max(history, key=lambda vote: (vote[0], [1, -1, 0].index(vote[1])))
    data = collect(Vote("u", "p", value, time) for time, value in history)
    assert data.votes.data.tolist() == ([value] if value else [])


@pytest.mark.parametrize(
    ("versions", "stems"),
    [
        ([Post("p", "red", 5), Post("p", "red green", 5, updated_at=6)], [2]),
        ([Post("p", "red", 5), PostDeleted("p", 5)], []),
        ([Post("p", "red", 5), PostDeleted("p", 4)], [1]),
        ([PostDeleted("p", 6), Post("p", "red green blue", 5, updated_at=7)], [3]),
        ([PostDeleted("p", 6)], []),
    ],
)
def test_the_latest_version_of_a_post_counts(versions, stems):
    for order in (versions, versions[::-1]):
        data = collect([Vote("u", "p", 1, 0), *order])
        assert data.stems.sum(axis=1).tolist() == stems
        assert data.votes.nnz == len(stems)


def test_versions_with_one_time_agree_in_either_order():
    events = [Post("p", "red", 5), Vote("u", "p", 1, 0), Post("p", "red green", 5)]
    assert collect(events).stems.nnz == collect(events[::-1]).stems.nnz


def test_events_are_not_kept():
    def stream():
        post = Post("p", "red", 1)
        vote = Vote("u", "p", 1, 0)
        before = sys.getrefcount(post), sys.getrefcount(vote)
        yield from [post, vote, Seen("u", ["p"], 1)]
        after = sys.getrefcount(post), sys.getrefcount(vote)
        assert after == before

    assert collect(stream()).votes.nnz == 1


def test_a_tenth_of_the_upvotes_is_withheld_and_no_downvote():
    every = matrix([[1] * 10 + [-1] * 20, [1] * 29 + [0], [1] * 30])
    trial = withhold(every, np.random.default_rng(0))
    assert trial.withheld.sum(axis=1).tolist() == [1, 2, 3]
    assert np.diff(trial.known.indptr).tolist() == [29, 27, 27]
    assert ((trial.known + trial.withheld) != every).nnz == 0


def test_scores_match_a_worked_example():
    trial = Trial(
        known=matrix([[1, -1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 0]]),
        withheld=matrix([[0, 0, 1, 0, 0, 1], [0, 0, 0, 0, 0, 1]]),
    )
    chosen = matrix([[1, 0, 0], [0, 1, 1]]) > 0
    found, sizes = trial.count(chosen, members(np.array([0, 0, 0, 1, 1, 2]), 3))
    assert (found.tolist(), sizes.tolist()) == ([1, 1], [1, 2])
    score = trial.score(found, sizes)
    assert [score[key] for key in ("s", "r_size", "r_ratio", "q")] == [0.75, 1.5, 0.25, 3]
    with pytest.raises(TooLittleData, match="no post to recommend"):
        trial.score(0 * found, 0 * sizes)


def test_kmeans_agrees_with_scikit_learn():
    rows = random_array((9_000, 6), density=0.9, format="csr", rng=0)
    labels, centres = kmeans(rows, rows[:4])
    reference = KMeans(4, init=rows[:4].toarray(), tol=0, max_iter=100).fit(rows)
    assert labels.tolist() == reference.labels_.tolist()
    assert pytest.approx(reference.cluster_centers_, abs=1e-4) == (centres.sums / centres.counts).T


def test_kmeans_refills_empty_clusters_and_drops_those_it_cannot():
    rows = matrix([[1, 0]] * 6 + [[0, 1], [5, 5]])
    labels, centres = kmeans(rows, rows[:5])
    assert np.count_nonzero(centres.counts) == 3
    assert pytest.approx(rows.toarray()) == (centres.sums[:, labels] / centres.counts[labels]).T
    assert centres.nearest(rows)[0].tolist() == labels.tolist()


def test_the_verdict_compares_clusters_with_shuffled_ones(result):
    assert "clusters find upvotes better than popularity alone" in result["verdict"]
    level = {"k": 10, "q": 2.1, "q_margin": 0.2, "shuffled_clusters": {"q": 2}}
    assert "no approach is clearly better" in paper_verdict({"voters": {"results": [level]}})
