"""JSON documents and Parquet, which are read a row at a time like any other file."""

import gzip
import io
import json
import sys
import tracemalloc
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from streamrec.cli.files import read_events
from streamrec.errors import SourceError
from streamrec.events.kinds import Post, Preferences, Vote
from streamrec.sources.files import lines
from streamrec.sources.files.formats import json_document
from tests.sources.conftest import parse

T = 1_700_000_000
ROW = {"user_id": "u", "post_id": "7", "value": 1, "timestamp": T}
VOTE = Vote("u", "7", 1, T)
TEXT = json.dumps(ROW)


@pytest.fixture
def small_limit(monkeypatch):
    for module in (lines, json_document):
        monkeypatch.setattr(module, "MAX_LINE_CHARACTERS", 500)


def as_parquet(columns, **options):
    parquet.write_table(pa.table(columns), content := io.BytesIO(), **options)
    return content.getvalue()


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_may_be_longer_than_any_line(read, small_limit, indent):
    rows = [ROW | {"user_id": f"]é,{number}" * (number % 9 + 1)} for number in range(300)]
    votes = [Vote(**row) for row in rows]
    assert read(json.dumps(rows, indent=indent, ensure_ascii=False)) == (votes, [])


def test_an_array_is_not_held_in_memory(tmp_path, small_limit):
    (tmp_path / "f").write_text(json.dumps([ROW | {"body": "x" * 400}] * 10_000))
    tracemalloc.start()
    count = sum(1 for _ in read_events(parse("--votes", tmp_path / "f")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < (tmp_path / "f").stat().st_size / 2


def test_a_bad_element_is_named_by_its_line_and_costs_no_other(read):
    half = json.dumps(ROW | {"user_id": "\ud83d"})
    events, messages = read(f'[\n{TEXT},\n5,\n{{"user_id":\n"u"}},\n{half},\n{TEXT}\n]')
    assert events == [VOTE, VOTE]
    assert [message.split(": ")[0] for message in messages] == ["f:3", "f:4", "f:6", "f"]


def test_a_row_is_told_from_an_object_that_wraps_rows(read):
    row = {"items": [{"a": 1}]} | ROW
    assert read(json.dumps(row)) == read(json.dumps([row])) == ([VOTE], [])
    events, messages = read(json.dumps({"count": 1, "feedback": [ROW]}))
    assert events == []
    assert "jq -c '.feedback[]'" in messages[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"[{TEXT},\n{TEXT},", "f:2: the array has no end"),
        (f"[{TEXT},\n\n{TEXT[:-5]}", "f:3: not valid JSON"),
        (f'{{"votes": [{TEXT}], "posts": []}}', "more than its array, such as 'posts'"),
        (json.dumps([ROW | {"body": "x" * 5_000}]), "the row is over the limit"),
    ],
    ids=range(4),
)
def test_a_broken_document_is_refused(read, small_limit, content, cause):
    with pytest.raises(SourceError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"post_id": [7], "value": pa.array([1], pa.int8())},
        {"post_id": [7.0], "value": [1.0], "timestamp": [T * 1e3]},
        {"post_id": [Decimal(7)], "user_id": [b"u"]},
        {"user_id": pa.array(["u"]).dictionary_encode(), "other": [[{"a": 1}]]},
        {"timestamp": pa.array([T * 10**9], pa.timestamp("ns"))},
        {"timestamp": pa.array([T * 10**6], pa.timestamp("us", "Asia/Tokyo"))},
    ],
    ids=range(7),
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquets_types_give_one_vote(read, change, pack):
    assert read(pack(as_parquet({name: [ROW[name]] for name in ROW} | change))) == ([VOTE], [])


def test_parquet_has_lists_maps_uuids_and_gaps(read):
    day = datetime.fromtimestamp(T, UTC).date()
    posts = {"id": [1, 2], "title": ["Rye", None], "date": [day, day], "author": [float("nan"), 1]}
    events, messages = read(as_parquet(posts | {"labels": [["a"], []]}), topic="posts")
    assert events == [Post("1", "Rye", T - T % 86_400, labels=("a",))]
    assert messages[0] == "f:2: title is missing"
    user = uuid.UUID(int=5)
    preferences = {
        "user_id": pa.array([user.bytes], pa.uuid()),
        "timestamp": [T],
        "handicaps": pa.array([[("news", 6.0)]], pa.map_(pa.string(), pa.float64())),
    }
    expected = Preferences(str(user), T, {"news": 6})
    assert read(as_parquet(preferences), topic="preferences") == ([expected], [])


def test_several_files_are_all_read(tmp_path):
    for user in "abc":
        rows = pa.Table.from_pylist([ROW | {"user_id": user}] * 3)
        parquet.write_table(rows, tmp_path / user, row_group_size=2)
    options = parse("--votes", tmp_path / "a", tmp_path / "b", "--votes", tmp_path / "c")
    assert "".join(vote.user_id for vote in read_events(options)) == "aaabbbccc"


def test_parquet_that_cannot_be_read_says_why(read, monkeypatch):
    content = as_parquet({"user_id": ["u"], "value": [1]})
    with pytest.raises(SourceError, match="--column post_id=NAME"):
        read(content)
    with pytest.raises(SourceError, match="cannot read on as Parquet"):
        read(content[:-20])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(SourceError, match=r"streamrec\[parquet\]"):
        read(content)
