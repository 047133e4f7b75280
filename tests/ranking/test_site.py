"""The arrays in memory: compact numbering, histories, and lists made in slices."""

import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamrec import Post
from streamrec.feed.describe import describe_post
from streamrec.ranking.shortlist import Shortlists
from streamrec.ranking.site.history import excerpt, post_id_at, read_actions
from streamrec.ranking.site.numbering import Numbering, keys_of
from streamrec.ranking.site.records import END, Posts
from streamrec.ranking.site.site import Site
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
