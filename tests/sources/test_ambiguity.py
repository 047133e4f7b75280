"""Files whose rows could be misread one by one: they are read rightly, or ask for an option."""

import json
import re

import pytest

from streamrec.cli.files import read_events
from streamrec.errors import SourceError
from streamrec.events.kinds import NO_TIME, Interaction, Post, PostDeleted, Vote
from streamrec.sources.files import survey
from tests.sources.conftest import parse

T = 1_700_000_000
DAY = 86_400


@pytest.fixture(autouse=True)
def short_head(monkeypatch):
    monkeypatch.setattr(survey, "HEAD_ROWS", 10)


def votes(values, column="value"):
    rows = "".join(f"u{number},p,{value},{T}\n" for number, value in enumerate(values))
    return f"user_id,item_id,{column},timestamp\n{rows}"


@pytest.mark.parametrize(
    ("column", "ratings", "meant"),
    [
        ("score", [1, 3, 5], [-1, 1]),
        ("value", [1, 3, 5], [-1, 1]),
        ("score", [1, 5], [-1, 1]),
        ("rating:float", [0.5, 1.0, 3.5, 4.0], [-1, -1, 1]),
        ("stars", [0, 1, 6, 10], [-1, -1, 1]),
        ("score", [0.1, 0.9, 1], [-1, 1, 1]),
        ("score", [1] * 35 + [5] * 9, [-1] * 35 + [1] * 9),
    ],
)
def test_ratings_count_only_by_the_rules_that_their_refusal_offers(
    tmp_path, column, ratings, meant
):
    (tmp_path / "f").write_text(votes(ratings, column))
    with pytest.raises(SourceError, match="these are ratings") as refusal:
        next(read_events(parse("--votes", tmp_path / "f")))
    rules = str(refusal.value).partition("as in ")[2].split()
    assert [vote.value for vote in read_events(parse("--votes", tmp_path / "f", *rules))] == meant


@pytest.mark.parametrize("column", ["value", "score"])
@pytest.mark.parametrize(
    "values", [[1] * 25, [1] * 25 + [-1] + [1] * 25, [1] * 12 + [5], [1, -1, 2]]
)
def test_votes_are_not_taken_for_ratings(read, column, values):
    events, _ = read(votes(values, column))
    assert [vote.value for vote in events] == [value for value in values if value in (1, -1)]


def test_one_star_is_no_upvote_under_rules_that_leave_it_out(read):
    events, messages = read(votes([1, 5]), "--map=4..5=up")
    assert events == [Vote("u1", "p", 1, T)]
    assert "--map" in messages[0]


def test_rules_give_other_codes_their_meaning(read):
    events, _ = read(
        votes([1, 0, "TRUE", "meh"]), "--map=0=down", "--map=true=up", "--map=meh=skip"
    )
    assert [vote.value for vote in events] == [1, -1, 1]
    assert read(votes([1]), "--map=1=click")[0] == [Vote("u0", "p", 1, T)]
    for rule in ("4", "4=great", "=up", "a..b=up"):
        with pytest.raises(SystemExit):
            parse(f"--map={rule}")


@pytest.mark.parametrize("topic", ["votes", "interactions"])
@pytest.mark.parametrize("amount", [{}, {"Value": 0}])
def test_gorses_feedback_is_votes_and_interactions(read, topic, amount):
    rows = [
        {"FeedbackType": kind, "UserId": "u", "ItemId": post, "time_stamp": T} | amount
        for kind, post in [("star", "a"), ("like", "b"), ("read", "c")]
    ]
    table = "\n".join(",".join(map(str, row)) for row in [rows[0], *(r.values() for r in rows)])
    meant = [Vote("u", "a", 1, T), Vote("u", "b", 1, T), Interaction("u", "c", "click", T)]
    assert read(table, topic=topic) == read(json.dumps(rows), topic=topic) == (meant, [])


def test_unknown_kinds_are_listed_with_the_way_to_map_them(read):
    content = votes(["buy", "buy", "pin", "like"], "event_type")
    events, messages = read(content)
    assert events == [Vote("u3", "p", 1, T)]
    assert re.search(r"'buy' \(2\), 'pin' \(1\).*--map", messages[-2])
    events, messages = read(content, "--map=buy=up", "--map=Pin=save")
    assert ([type(event) for event in events], messages) == ([Vote, Vote, Interaction, Vote], [])


def test_a_value_counts_unless_its_row_is_no_vote(read):
    rows = f"u,a,post_vote,-1,{T}\nu,b,like,0,{T}\nu,c,view,1,{T}\n"
    assert read(f"user,post,event_type,value,ts\n{rows}")[0] == [
        Vote("u", "a", -1, T),
        Vote("u", "b", 0, T),
        Interaction("u", "c", "click", T),
    ]
    assert read(f"user,post,kind,value,ts\nu,a,comment,1,{T}")[0] == [Vote("u", "a", 1, T)]


def test_a_hidden_post_is_deleted_although_it_is_not_removed(read):
    content = f"id,title,created_at,removed,is_hidden\na,Rye,{T},false,true"
    assert read(content, topic="posts")[0] == [PostDeleted("a", T)]


def test_a_dislike_or_an_undo_beside_a_value_is_no_upvote(read):
    rows = f"u,a,dislike,1,{T}\nu,b,dislike,0,{T}\nu,c,unvote,1,{T}\nu,d,unvote,-1,{T}\n"
    assert [vote.value for vote in read(f"user,post,action,value,ts\n{rows}")[0]] == [-1, 0, 0, 0]


@pytest.mark.parametrize(
    "cell", ["[12.0, 13.0]", "[12 13]", "[np.int64(12), np.int64(13)]", "('12', '13')"]
)
def test_a_list_of_ids_as_pandas_writes_it_loses_none(read, cell):
    content = f'user_id,muted_authors\nu,"{cell}"\nv,set()\nw,()'
    events, _ = read(content, topic="preferences")
    assert [event.muted_authors for event in events] == [["12", "13"], [], []]


def test_reddits_export_asks_whose_votes_they_are(read):
    content = "id,permalink,direction\n" + "".join(
        f"{post},https://reddit.example/r/x/comments/{post}/title/,{direction}\n"
        for post, direction in [("a", "up"), ("b", "down"), ("c", "none")]
    )
    with pytest.raises(SourceError, match=r"Reddit's export.*--user"):
        read(content)
    events, messages = read(content + "k9,/r/x/comments/a/title/k9/,up\n", "--user=me")
    assert events == [Vote("me", *vote, NO_TIME) for vote in [("a", 1), ("b", -1), ("c", 0)]]
    assert "a vote on a comment" in messages[0]
    assert read(votes([1]), "--user=me")[0] == [Vote("u0", "p", 1, T)]


@pytest.mark.parametrize("name", ["Fecha", "when", "cast_at"])
@pytest.mark.parametrize("time", [T, "2023-11-14 22:13:20", "14/11/2023 22:13:20"])
def test_the_only_column_of_times_is_the_time(read, name, time):
    rows = f"{T},u,p,1,{T},3,{time}\n" * 25
    events, [note] = read(f"id,user,post,vote,user_joined,weight,{name}\n{rows}")
    assert events == [Vote("u", "p", 1, T)] * 25
    assert repr(name) in note


def test_two_columns_of_times_need_a_choice(read):
    content = f"user,post,vote,start,end\nu,p,1,{T},{T + 1}\n"
    with pytest.raises(SourceError, match="'start' or 'end'; choose with --column"):
        read(content)
    assert read(content, "--column=timestamp=end")[0] == [Vote("u", "p", 1, T + 1)]
    assert read(content, "--column=timestamp=none")[0] == [Vote("u", "p", 1, NO_TIME)]


def posts(dates):
    return "id,title,date\n" + "".join(f"p{n},Title,{date}\n" for n, date in enumerate(dates))


@pytest.mark.parametrize("spelling", ["{}/03/2024", "3/{}/2024 0:00", "{}-03-2024"])
@pytest.mark.parametrize("days", [[11, 12, 13], [13, 11], [11] * 45 + [13, 12]])
def test_one_date_settles_the_order_of_all(read, spelling, days):
    events, messages = read(posts(map(spelling.format, days)), topic="posts")
    assert messages == []
    assert [post.created_at for post in events] == [1_709_164_800 + day * DAY for day in days]


def test_dates_in_both_orders_settle_nothing(read):
    dates = ["13/03/2024", *["11/03/2024"] * 30, "03/14/2024"]
    events, messages = read(posts(dates), topic="posts")
    assert [post.post_id for post in events] == ["p0", "p31"]
    assert "--date-order" in messages[0]
    assert "some dates have the day first" in messages[-2]


def test_ids_that_were_taken_for_numbers_are_restored(read):
    content = f"user,post,vote,ts\n4.0,123.0,1,{T}\n1e5,1.23E+02,1,{T}\n1.5,0123.0,1,{T}\n"
    events, [note] = read(content)
    ids = [(vote.user_id, vote.post_id) for vote in events]
    assert ids == [("4", "123"), ("1e5", "123"), ("1.5", "0123.0")]
    assert "--ids exact" in note
    assert read(content, "--ids=exact")[0][0] == Vote("4.0", "123.0", 1, T)
    row = {"id": 123.0, "title": "1.0", "date": T, "author": 4.0, "community_id": "5.0"}
    [post], _ = read(json.dumps(row), topic="posts")
    assert (post.post_id, post.title, post.author, post.community) == ("123", "1.0", "4", "5")


@pytest.mark.parametrize("other", ["1", "1.1"])
def test_posts_whose_ids_have_points_keep_them_and_their_votes(tmp_path, other):
    (tmp_path / "p").write_text(f"id,title,date\n1.0,Old,{T}\n{other},New,{T}\n")
    (tmp_path / "v").write_text(f"user,post,vote,ts\nu,1.0,1,{T}\n")
    events = read_events(parse("--posts", tmp_path / "p", "--votes", tmp_path / "v"))
    assert [event.post_id for event in events] == ["1.0", other, "1.0"]


def test_ids_that_only_look_alike_stay_apart_with_a_note(read):
    content = f"user,post,vote,ts\nzoe\u0308,p,1,{T}\n"
    [vote], [note] = read(content)
    assert (vote.user_id, "--ids nfc" in note) == ("zoe\u0308", True)
    assert read(content, "--ids=nfc") == ([Vote("zoë", "p", 1, T)], [])
    events, [note] = read(f"id,title,date,community\na,A,{T},Food\nb,B,{T},food", topic="posts")
    assert [post.community for post in events] == ["Food", "food"]
    assert "'Food' and 'food' count as two" in note


@pytest.mark.parametrize("word", ["NA", "nan", "None", "null", "<NA>", "N/A"])
def test_a_programs_word_for_an_empty_cell_deletes_and_hides_nothing(read, word):
    """R writes NA unless it is told not to."""
    names = ["removed_by_category", "_meta.removal_type", "url", "domain", "language", "labels"]
    content = f"id,title,created_at,{','.join(names)}\na,Rye,{T}{f',{word}' * len(names)}"
    assert read(content, topic="posts") == ([Post("a", "Rye", T)], [])


def test_such_a_word_stays_a_name_with_a_note(read):
    (post,), (note,) = read(f"id,title,created_at,author\na,Rye,{T},NA", topic="posts")
    assert (post.author, "author: 'NA' was read as a name" in note) == ("NA", True)


@pytest.mark.parametrize("never", ["0001-01-01T00:00:00Z", "1970-01-01 00:00:00", "1900-01-01"])
def test_a_zero_time_of_deletion_deletes_nothing(read, never):
    zone = "--time-zone=America/Chicago"
    posts = f"id,title,created_at,deleted_at\na,Rye,{T},{never}"
    assert read(posts, zone, topic="posts") == ([Post("a", "Rye", T)], [])
    assert read(f"user,post,value,ts,deleted_at\nu,a,1,{T},{never}", zone)[0] == [
        Vote("u", "a", 1, T)
    ]


def test_a_vote_on_a_comment_is_no_vote_on_its_post(read):
    content = f"user_id,story_id,comment_id,vote,ts\nu,a,,1,{T}\nu,a,7,-1,{T + 1}\nv,a,0,1,{T}"
    events, messages = read(content)
    assert events == [Vote("u", "a", 1, T), Vote("v", "a", 1, T)]
    assert messages[0].startswith("f:3: comment_id: this is a vote on a comment")
    assert len(read(content, "--comments-as-upvotes")[0]) == 3
    content = f"user_id,post_id,comment_id,kind,ts\nu,a,7,comment,{T}\nu,a,7,like,{T}"
    assert read(content, topic="interactions")[0] == [Interaction("u", "a", "comment", T)]


def test_advice_puts_no_control_character_on_the_terminal(read):
    _, messages = read(votes(['"\x1b[32mup\nmore"']))
    assert len(messages) == 2
    assert all(map(str.isprintable, messages))
