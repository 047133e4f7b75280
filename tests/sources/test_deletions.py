"""Rows that say, in some exporter's way, that a post or a vote is gone."""

import csv
import io
import json

import pytest

from streamrec.events.kinds import NO_TIME, Post, PostDeleted, Vote
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.lines import File
from streamrec.sources.files.reader import EventFile

T = 1_700_000_000
VOTE = {"user_id": "u", "post_id": "p", "value": 1, "timestamp": T}
POST = {"id": "p", "title": "Rye", "created_utc": T}
DELETED = {"__deleted": "true"}


@pytest.fixture(params=["json", "csv"])
def read(request, tmp_path):
    """The event of a file with this one row, or the reason against it."""

    def read(row, topic):
        csv.writer(table := io.StringIO()).writerows([row, row.values()])
        (tmp_path / "f").write_text(table.getvalue() if request.param == "csv" else json.dumps(row))
        found = []
        found += EventFile(File.at(tmp_path / "f"), topic, Reading(), found.append)
        (only,) = found
        return only

    return read


@pytest.mark.parametrize(
    ("change", "time"),
    [
        (DELETED, T),
        ({"__deleted": True, "deleted": False}, T),
        ({"__op": "d"}, T),
        (DELETED | {"__ts_ms": (T + 9) * 1_000}, T + 9),
        (DELETED | {"__ts_ms": (T + 9) * 1_000, "__source_ts_ms": (T + 5) * 1_000}, T + 5),
        (DELETED | {"__source_ts_ms": (T - 5) * 1_000}, T),
        ({"Deleted": "true", "Source Ts Ms": (T + 5) * 1_000}, T + 5),
        ({"is_deleted": "t"}, T),
        ({"deleted_at": T + 3}, T + 3),
    ],
)
def test_a_deleted_row_is_an_undo_or_a_deletion(read, change, time):
    assert read(VOTE | change, "votes") == Vote("u", "p", 0, change.get("deleted_at", T))
    assert read(POST | change, "posts") == PostDeleted("p", time)


@pytest.mark.parametrize(
    "change",
    [
        {"__deleted": "false", "__op": "u", "__ts_ms": (T + 9) * 1_000, "deleted": False},
        {"__deleted": None, "deleted_at": None},
        {"op": "d", "meta": "was_deleted_later", "_meta": None},
    ],
)
def test_other_rows_stand(read, change):
    assert read(VOTE | change, "votes") == Vote("u", "p", 1, T)
    assert read(POST | change, "posts") == Post("p", "Rye", T)


def test_a_row_with_only_its_key_needs_the_time_of_the_change(read):
    vote = VOTE | DELETED | {"value": None, "timestamp": None}
    post = POST | DELETED | {"title": None, "created_utc": 0}
    assert "add.fields" in read(vote, "votes")
    assert "add.fields" in read(post, "posts")
    assert read(vote | {"__ts_ms": T * 1_000}, "votes") == Vote("u", "p", 0, T)
    assert read(post | {"__ts_ms": T * 1_000}, "posts") == PostDeleted("p", T)


def test_a_table_of_untimed_votes_has_untimed_undos(read):
    row = {"person_id": "u", "post_id": "p", "vote_is_upvote": None} | DELETED
    assert read(row, "votes") == Vote("u", "p", 0, NO_TIME)


@pytest.mark.parametrize(
    ("meta", "is_gone"),
    [
        ({"was_deleted_later": True}, True),
        ({"was_deleted_later": True, "was_initially_deleted": True}, True),
        ({"removal_type": "moderator"}, True),
        ({"note": "no_2nd_retrieval"}, True),
        ({"was_initially_deleted": True, "removal_type": "automod_filtered"}, False),
        ({"was_deleted_later": False, "removal_type": None}, False),
        ({"note": "initially_unavailable", "is_edited": True, "retrieved_2nd_on": T + 9}, False),
    ],
)
def test_arctic_shifts_second_look_decides(read, meta, is_gone):
    flattened = {f"_meta.{key}": value for key, value in meta.items()}
    for spelling in ({"_meta": meta}, {"_meta": json.dumps(meta)}, flattened):
        expected = PostDeleted("p", T) if is_gone else Post("p", "Rye", T)
        assert read(POST | spelling, "posts") == expected


def test_only_reddits_titles_and_links_are_unescaped_and_only_once(read):
    text = {"title": "Salt &amp; rye &gt; &amp;lt; &copy", "url": "a.example/?a=1&amp;b=2"}
    post = read(POST | text, "posts")
    assert (post.title, post.url) == ("Salt & rye > &lt; &copy", "a.example/?a=1&b=2")
    assert read({"post_id": "p", "created_at": T} | text, "posts").title == text["title"]


@pytest.mark.parametrize("name", ["over_18", "nsfw", "NSFW"])
@pytest.mark.parametrize("labels", [["a b", "c"], "a b; c", '{"a b",c}'])
def test_what_decides_who_may_see_a_post_is_read(read, name, labels):
    post = read(POST | {name: True, "language": "pt-BR", "labels": labels}, "posts")
    assert (post.nsfw, post.language, post.labels) == (True, "pt-BR", ("a b", "c"))


def test_either_column_marks_a_post_adult_and_unusable_labels_cost_no_post(read):
    odd = {"nsfw": False, "over_18": True, "language": None, "labels": '[{"name": "bug"}, ""]'}
    assert read(POST | odd, "posts") == Post("p", "Rye", T, nsfw=True)
    assert read(POST | {"nsfw": "nan", "labels": r'["\ud800"]'}, "posts").labels == (r"\ud800",)
