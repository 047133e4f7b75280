"""The arrays in memory: compact numbering, histories, and lists made in slices."""

import struct
from copy import deepcopy, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec import Post
from streamrec.feed.content.describe import describe_post
from streamrec.feed.ranker import Ranker
from streamrec.learning.models import latest_posts, next_centroids
from streamrec.ranking.request import Reader
from streamrec.ranking.shortlist import Shortlist, Shortlists
from streamrec.ranking.site.credence import Credence, weigh_all
from streamrec.ranking.site.history import excerpt, post_id_at, read_actions
from streamrec.ranking.site.numbering import Numbering, keys_of
from streamrec.ranking.site.records import END, Posts, PreferencesRecord
from streamrec.ranking.site.site import Site
from streamrec.ranking.strategies import Blend
from streamrec.ranking.titles.clusters import Centroids
from tests.sites import DAY

NOW = 1_700_000_000.0
keys = st.integers(-3, 30) | st.integers(-(2**63), 2**63 - 1)
ids = st.sampled_from(["a", "b", "ab", "ÿ", "\0", "v"]) | st.text(min_size=1)
times = st.floats(0, 2e9) | st.just(struct.unpack("<d", b"\xff" * 6 + b"\xd0\x41")[0])
entries = st.tuples(st.sampled_from("vw"), ids, times, st.integers(-1, 2))


@given(st.lists(st.lists(keys)))
def test_numbering_agrees_with_a_dictionary(steps):
    numbering, model = Numbering(), {0: 0}
    for step in steps:
        array = np.array(step, np.int64)
        assert numbering.find(array).tolist() == [model.get(key, 0) for key in step]
        assert numbering.add(array).tolist() == [model.setdefault(key, len(model)) for key in step]
    assert len(numbering) == len(model)


@given(st.lists(st.lists(entries), max_size=3))
def test_of_a_historys_entries_for_one_field_the_last_counts(users):
    rows, text, expected = Numbering(), b"", {}
    rows.add(keys_of(b"a\xffab"))
    for user, written in enumerate(users):
        for letter, post_id, time, value in written:
            text += (letter + post_id).encode() + END + struct.pack("<db", time, value) + END
            expected[user, letter, post_id] = time, value
        text += END
    actions = read_actions(text, rows)
    assert [
        (a["user"], post_id_at(text, a["start"]), a["row"], a["time"], a["value"]) for a in actions
    ] == [
        (user, post_id, {"a": 1, "ab": 2}.get(post_id, 0), time, value)
        for (user, _, post_id), (time, value) in expected.items()
        if value
    ]
    own = actions[actions["user"] == 0]
    fields = ["row", "time", "value"]
    assert read_actions(excerpt(text, own), rows)[fields].tolist() == own[fields].tolist()


def add(site, posts, now):
    joined, records = END.join(post.post_id.encode() for post in posts), map(describe_post, posts)
    site.set_posts(Posts(joined, bytes(48 * len(posts)), list(records), bytes(8 * len(posts))), now)


def test_a_shortlist_is_renewed_in_slices_and_misses_no_new_post():
    site, weighed = Site(7 * DAY), []
    add(site, [Post(f"p{i}", "Title", NOW - i) for i in range(50_000)], NOW)

    def newest_first(rows, _):
        weighed[-1] += len(rows)
        return site.posts["created"][rows]

    shortlists = Shortlists(site, newest_first)
    for step in range(300):
        now = NOW + step / 50
        add(site, [Post(f"new{step}", "Title", now)], now)
        weighed.append(0)
        shortlist = shortlists.at(now)
        assert np.array_equal(np.union1d(shortlist.rows, shortlist.arrivals()), site.live_rows(now))
        assert (np.diff(site.posts["created"][shortlist.rows]) <= 0).all()
    assert sum(weighed[1:]) > 3 * 50_000
    assert max(weighed[1:]) < 15_000


def test_posts_that_change_between_a_shortlists_steps_are_filed_once():
    site = Site(7 * DAY)
    add(site, [Post(f"p{i}", "Rye", NOW - i, "old") for i in range(5_000)], NOW)
    shortlist = Shortlist(site, NOW)
    for step, _ in enumerate(shortlist.build(lambda rows, _: site.posts["created"][rows], 20)):
        edits = [Post(f"p{i}", "Two words", NOW - i, f"new{step}-{i}") for i in range(0, 5_000, 4)]
        add(site, edits, NOW)
    communities = shortlist.crowds[:, 0]
    for community in np.unique(communities[communities > 0]).tolist():
        assert np.array_equal(shortlist.of_key(community), shortlist.rows[communities == community])
    assert len(shortlist.of_key(int(site.tags_of(["cold"])[0]))) > 3_750


def test_a_shortlist_picks_out_rare_communities_and_listed_posts_in_its_own_order():
    site = Site(7 * DAY)
    posts = [Post(f"p{i}", "Rye", NOW - i * 7 % 5_003, f"c{min(i % 50, 3)}") for i in range(5_000)]
    add(site, [*posts, Post("old", "Rye", NOW - 9 * DAY, "c0")], NOW)
    shortlist = Shortlists(site, lambda rows, _: site.posts["created"][rows]).at(NOW)
    add(site, [Post("later", "Rye", NOW, "new")], NOW)
    rare = site.tags_of(["c0", "c2", "new"], "c")
    rows, crowds = shortlist.covering(rare)
    assert rows.tolist() == shortlist.rows[np.isin(shortlist.crowds[:, 0], rare)].tolist()
    assert crowds[:, 0].tolist() == site.posts["community"][rows].tolist()
    assert len(rows) == 200
    assert shortlist.covering(site.tags_of(["c3"], "c"))[0] is shortlist.rows
    assert shortlist.among(np.arange(9_000))[0].tolist() == shortlist.rows.tolist()


def test_a_merit_is_kept_only_while_its_post_and_the_weights_stay_and_little_time_passes():
    site = Site(7 * DAY)
    add(site, [Post(f"p{i}", "Rye", NOW - DAY) for i in range(600)], NOW)
    blend, rows = Blend(site), site.live_rows(NOW)
    first = blend.merit(rows, NOW)
    add(site, [Post("p0", "Rye", NOW - 2 * DAY)], NOW)
    soon = blend.merit(rows, NOW + 60)
    assert np.flatnonzero(soon != first).tolist() == [0]
    assert ((later := blend.merit(rows, NOW + 7_200)) < soon).all()
    blend.weights = blend.weights._replace(linear=2 * blend.weights.linear)
    assert blend.merit(rows, NOW + 7_200) == pytest.approx(2 * later, rel=1e-3)


def test_reclustering_in_steps_ends_as_at_once():
    site = Site(7 * DAY)
    add(site, [Post(f"p{i}", f"w{i % 5} x{i % 5}", NOW) for i in range(50)], NOW)
    site.use_centroids(next_centroids(Centroids.none(), latest_posts(site), 50, 5, 0))
    site.recluster(20)
    assert (site.posts["cluster"] > 0).tolist() == [False] * 31 + [True] * 20
    while site.unclustered:
        site.recluster(20)
    stepped = site.posts["cluster"].copy()
    site.use_centroids(site.centroids)
    site.recluster()
    assert stepped[1:].all()
    assert np.array_equal(site.posts["cluster"], stepped)


@pytest.mark.parametrize("strategy", ["blend", "hot", "keywords"])
@pytest.mark.parametrize("scope", [{"community": "quiet"}, {"only_subscribed": True}])
def test_a_narrow_feed_does_not_go_through_the_whole_site(strategy, scope):
    site = Site(7 * DAY)
    add(site, [Post(f"p{i}", "Rye bread", NOW - i, f"c{i % 3}") for i in range(9_000)], NOW)
    add(site, [Post(f"q{i}", "Rye bread", NOW - DAY - i, "quiet") for i in range(30)], NOW)
    history = b"vp0" + END + struct.pack("<db", NOW, 1) + END
    subscriber = PreferencesRecord(subscribed_communities=["quiet"])
    reader = Reader(site.actions_of(history), subscriber, history=history, **scope)
    ranker = Ranker(site)
    assert {*ranker.ids(ranker.rank(reader, strategy, 50, NOW))} == {f"q{i}" for i in range(30)}
    assert np.count_nonzero(ranker._request.slate.rounds) < 500


def test_a_copy_of_the_tables_is_read_in_place_of_the_original():
    site = Site(7 * DAY)
    add(site, [Post("p", "Rye", NOW)], NOW)
    site.tables.posts["ups"][1] = 3
    weigh_all(copy := deepcopy(site.tables), Credence())
    assert (copy.posts["likes"][1], site.tables.posts["likes"][1]) == (3, 0)
    with pytest.raises(TypeError, match="contiguous"):
        replace(copy, posts=copy.posts[::2])
