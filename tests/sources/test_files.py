import bz2
import gzip
import json
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.cli.files import read_events
from streamrec.errors import InvalidArgument, SourceError
from streamrec.events.kinds import NO_TIME, Post, PostDeleted, Vote
from streamrec.events.validation import validate
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.lines import MAX_LINE_CHARACTERS, File, zstd
from streamrec.sources.files.reader import EventFile
from tests.sources.conftest import parse

T = 1_700_000_000  # 2023-11-14 22:13:20 UTC
HEADER = "user_id,post_id,value,timestamp\n"
VOTES_CSV = f"{HEADER}ann,007,1,{T}\n0042,p2,-1,{T + 1}\n"
VOTES = [Vote("ann", "007", 1, T), Vote("0042", "p2", -1, T + 1)]
POSTS_CSV = f'post_id,created_at,title,community\n007,{T},"Café, ""au lait""\nand more",food\n'


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


VOTES_JSON = json_lines(
    {"user_id": "ann", "post_id": "007", "value": 1, "timestamp": T},
    {"User ID": "0042", "postId": "p2", "value": "down", "timestamp": str(T + 1), "x": [1]},
)
VOTES_OBJECTS = [json.loads(line) for line in VOTES_JSON.splitlines()]


VARIANTS = {
    "clean": VOTES_CSV,
    "byte-order mark": "\ufeff" + VOTES_CSV,
    "CRLF": VOTES_CSV.replace("\n", "\r\n"),
    "CR": VOTES_CSV.replace("\n", "\r"),
    "no last line end": VOTES_CSV.strip(),
    "semicolons": VOTES_CSV.replace(",", ";"),
    "tabs": VOTES_CSV.replace(",", "\t"),
    "spaces": VOTES_CSV.replace(",", " , "),
    "quotes": '"' + VOTES_CSV.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "header in words": VOTES_CSV.replace(HEADER, " User ID,Post-Id,VALUE,Time Stamp \n"),
    "empty rows": VOTES_CSV.replace("\n", "\n\n  \n,,,\n"),
    "title": 'Votes, by "user\nDate,Time\n\n' + VOTES_CSV,
    "trailing separator": VOTES_CSV.replace("\n", ",\n"),
    "two files joined": VOTES_CSV.replace("0042", HEADER + "0042"),
    "words": VOTES_CSV.replace(",1,", ",Up,").replace(",-1,", ",down,"),
    "floats": VOTES_CSV.replace(",1,", ",1E+00,").replace(",-1,", ",-1.0,"),
    "Lemmy 0.19": VOTES_CSV.replace(HEADER, "person_id,post_id,score,published\n"),
    "Lemmy 1.0": f"person_id,post_id,vote_is_upvote,voted_at\nann,007,t,{T}\nx,y,,\n"
    f"0042,p2,0,{T + 1}",
    "RecBole": VOTES_CSV.replace(
        HEADER, "user_id:token,item_id:token,vote:float,timestamp:float\n"
    ).replace(",", "\t"),
    "Stack Exchange's names": VOTES_CSV.replace(HEADER, "UserId,PostId,Vote,CreationDate\n"),
    "two tables' ids": "id,id," + VOTES_CSV.strip().replace("\n", "\n1,2,"),
    "Excel's separator line": "sep=,\n" + VOTES_CSV,
    "ids guarded from Excel": VOTES_CSV.replace("007", '="007"').replace("0042", '="0042"'),
    "accountants' minus": VOTES_CSV.replace(",-1,", ",(1),"),
    "trailing minus": VOTES_CSV.replace(",-1,", ",1-,"),
    "full-width digits": VOTES_CSV.replace(",1,", ",１,"),
    "decimal commas": VOTES_CSV.replace(",", ";").replace("1;", "1,00;"),
    "code fence": f"```csv\n{VOTES_CSV}```\n",
    "comments": f"# exported today\n{VOTES_CSV}# end\n",
    "psql's table": VOTES_CSV.replace("\n", "\n---+---+---\n", 1).replace(",", " | ") + "(2 rows)",
    "Markdown's table": "| "
    + VOTES_CSV.replace("\n", "\n---,---,---,---\n", 1).replace(",", " | ").replace("\n", " |\n| "),
    "JSON Lines": VOTES_JSON,
    "JSON Lines in a fence": f"```json\n// votes\n{VOTES_JSON}```",
    "JSON Lines with commas": VOTES_JSON.replace("}\n", ",},\n"),
    "JSON Lines with NaN": VOTES_JSON.replace("[1]", "NaN"),
    "JSON array": json.dumps(VOTES_OBJECTS),
    "JSON array, indented": "\ufeff\n" + json.dumps(VOTES_OBJECTS, indent=2).replace("\n", "\r\n"),
    "JSON array with a last comma": "[\n" + VOTES_JSON.replace("\n", ",\n") + "]",
    "JSON arrays, one a line": "".join(json.dumps([row]) + "\n" for row in VOTES_OBJECTS),
    "JSON array in an object": json.dumps({"data": VOTES_OBJECTS}, indent=1),
    "JSON objects, indented": "".join(json.dumps(row, indent=2) + "\n" for row in VOTES_OBJECTS),
    "JSON Lines from Windows": "\ufeff\r\n" + VOTES_JSON.replace("\n", "\r\n\r\n"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variety_reads_like_a_clean_file(read, variant):
    assert read(VARIANTS[variant]) == (VOTES, [])


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd])
def test_compressed_files_are_read_whole_or_refused(read, codec):
    first, second = (codec.compress(line.encode()) for line in VOTES_JSON.splitlines(True))
    assert read(first + second) == (VOTES, [])
    with pytest.raises(SourceError, match="cannot read on"):
        read(first + second[:-9])


def test_a_zstd_frame_may_ask_for_pushshifts_window(read):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    frame = compressor.compress(VOTES_JSON.encode()) + compressor.flush()
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(frame)
    assert read(frame) == (VOTES, [])


@pytest.mark.parametrize(
    "spelling",
    [
        "1700000000.0",
        "1700000000000",
        "1700000000000000",
        "1.700000000E+09",
        "1,700,000,000",
        "1.700.000.000,00",
        "1 700 000 000",
        "1700000000,0",
        "2023-11-14T22:13:20Z",
        "2023-11-14 22:13:20",
        "2023-11-14 23:13:20.000+01",
        "2023-11-15T03:43:20+0530",
        "2023-11-14 22:13:20 UTC",
        "2023-11-14 17:13:20 -0500",
        "2023/11/14 22:13:20",
        "14.11.2023 22:13:20",
        "14/11/2023 22:13:20",
        "11/14/2023 10:13:20 PM",
        "14-Nov-2023 22:13:20",
        "November 14th, 2023 at 10:13:20 pm",
        "Tue, 14 Nov 2023 22:13:20 GMT",
        "Tue Nov 14 2023 23:13:20 GMT+0100 (Central European Standard Time)",
    ],
)
def test_spellings_of_one_moment(read, spelling):
    assert read(f'{HEADER}u,p,1,"{spelling}"') == ([Vote("u", "p", 1, T)], [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("u,p,1,01/02/2023", "--date-order"),
        ("u,p,1,14/11/23", "--date-order"),
        ("u,p,1,2023-11-14 22:13 EST", "--time-zone"),
        ("u,p,1,2023-02-30", "calendar"),
        ("u,p,1,45244.93", "--serial-dates"),
        ("u,p,1,202311142213", "is not a time"),
        ("u,p,1,1.7E+09", "rounded"),
        ("u,p,1,2999-01-01", "future"),
        (f"u,p,5,{T}", "value: '5'"),
        (f"u,p,None,{T}", "value is missing"),
        (f"u,1.23457E+17,1,{T}", "rounded"),
        (f"u,9007199254740992.0,1,{T}", "rounded"),
        (f"u,p,true,{T}", "value: 'true'"),
        (f"\\N,p,1,{T}", "user_id is missing"),
        ("u,p,1", "expected 4 columns and found 3"),
        (f"u,p,1,{T},5", "found 5"),
        (f'u,"p,1,{T}', "quote"),
        (f"caf\udce9,p,1,{T}", "--encoding"),
    ],
)
def test_a_bad_row_is_named_and_costs_no_other(read, row, cause):
    content = VOTES_CSV.replace("0042", f"{row}\n0042").encode(errors="surrogateescape")
    events, [message, total] = read(content)
    assert events == VOTES
    assert message.startswith("f:3: ")
    assert cause in message
    assert total == "f: 1 rejected"


@pytest.mark.parametrize("row", ["{", "[1]", '{"user_id":"u"}', "[" * 5_000, '{"a":1e999}'])
def test_a_bad_json_line_is_named_and_costs_no_other(read, row):
    events, [message, _] = read(VOTES_JSON + row)
    assert events == VOTES
    assert message.startswith("f:3: ")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("ann,007,1\n", "f:1: found no header"),
        ("user_id,post_id\nu,p\n", "f:1: no column for value"),
        ("user,post,vote,date,time\n", "timestamp could be 'date' or 'time'"),
        ("user_id,post_id,value,Value\n", "value could be"),
        ('{"user_id":{"0":"u"},"post_id":{"0":"p"}}', 'orient="records"'),
        (VOTES_CSV.encode("utf-16"), "--encoding"),
        (b"PK\x03\x04", "ZIP"),
        (HEADER + "x" * (MAX_LINE_CHARACTERS + 1), "f:2: the line is over the limit"),
        (HEADER + ("x" * 99 + '","\n') * 11_000, "f:2: the row is over the limit"),
    ],
    ids=range(10),
)
def test_an_unreadable_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(SourceError, match=cause):
        read(content)


def test_missing_files_and_folders_are_refused(tmp_path):
    for path in (tmp_path / "none", tmp_path):
        with pytest.raises(SourceError, match=path.name):
            list(read_events(parse("--votes", path)))
    with pytest.raises(InvalidArgument, match="only one"):
        list(read_events(parse("--votes", "-", "--posts", "-")))
    with pytest.raises(InvalidArgument, match="takes one file"):
        list(read_events(parse("--preferences", "a", "b")))


def test_options_settle_what_a_file_cannot_say(read):
    content = "wer;was;vote;wann\nzoë;p;1;01/02/2023 01:00\n".encode("cp1252")
    columns = ["--column=user_id=wer", "--column=post_id=was", "--column=timestamp=wann"]
    options = ["--encoding=cp1252", "--date-order=dmy", "--time-zone=Europe/Paris"]
    assert read(content, *columns, *options) == ([Vote("zoë", "p", 1, 1_675_209_600)], [])


@pytest.mark.parametrize(
    ("spelling", "options"),
    [
        ("14/11/23 22:13:20", ["--date-order=dmy"]),
        ("11/14/23 10:13:20 PM", ["--date-order=mdy"]),
        ("23-11-14 22:13:20", ["--date-order=ymd"]),
        ("14-Nov-23 22:13:20", []),
        ("45244.9259259259", ["--serial-dates"]),
        ("45244,9675925926", ["--serial-dates", "--time-zone=Europe/Paris"]),
        ("2023-11-14 17:13:20 EST", ["--time-zone=America/New_York"]),
    ],
)
def test_the_option_that_a_message_names_settles_a_time(read, spelling, options):
    assert read(f'{HEADER}u,p,1,"{spelling}"', *options) == ([Vote("u", "p", 1, T)], [])


@pytest.mark.parametrize("separator", ",\t")
def test_a_missing_header_can_be_given(read, separator):
    rows = VOTES_CSV.removeprefix(HEADER).replace(",", separator)
    with pytest.raises(SourceError, match="--header"):
        read(rows)
    assert read(rows, "--header", HEADER.strip()) == (VOTES, [])


def test_a_spreadsheets_own_rows_are_left_out_with_a_note(read):
    events, notes = read(VOTES_CSV.replace("ann", ",,points,seconds\nann") + "Total,,0,\n")
    assert events == VOTES
    assert notes == [
        "f: line 2 is a row of units, and was left out",
        "f: line 5 is a row of totals, and was left out",
    ]
    assert read(f"{HEADER},,1,{T}\n")[1][-1] == "f: 1 rejected"


def test_recboles_items(read):
    content = f"item_id:token\ttitle:token_seq\ttimestamp:float\n7\tRye loaf\t{T}.0\n"
    assert read(content, topic="posts") == ([Post("7", "Rye loaf", T)], [])


def test_only_the_first_bad_rows_are_printed(read):
    _, messages = read(HEADER + "u,p,9,\n" * 100, "--show-rejected=2")
    assert len(messages) == 4
    assert messages[-1] == "f: 100 rejected"


@pytest.mark.parametrize(
    "dump",
    [
        "ann,t3_9xk2,1\nuser,t3_00a1,-1\n",
        "ann\tt3_9xk2\tt5_6\t1\nuser  t3_00a1 pics -1\n",
        "account_id\tlink_id\tsr_id\tdir\nann\tt3_9xk2\tt5_6\t1\nuser\tt3_00a1\tt5_6\t-1\n",
    ],
)
def test_reddits_dumps_give_untimed_votes_on_bare_ids(read, dump):
    votes = [Vote("ann", "9xk2", 1, NO_TIME), Vote("user", "00a1", -1, NO_TIME)]
    assert read(dump) == (votes, ["f: 2 with no time"])


def test_posts_keep_their_text_and_lines_are_counted_through_it(read):
    events, messages = read(POSTS_CSV + f"p2,{T},,food\n", topic="posts")
    assert events == [Post("007", 'Café, "au lait"\nand more', T, "food")]
    assert messages[0] == "f:4: title is missing"


def test_a_databases_tsv_has_bare_quotes_and_nulls(read):
    content = (
        f'id\tname\tpublished\tcreator_id\tremoved\n1\t"Hi" all\t{T}\t\\N\tf\n2\tx\t{T}\t5\tt\n'
    )
    assert read(content, topic="posts") == ([Post("1", '"Hi" all', T), PostDeleted("2", T)], [])


def test_pushshift_submissions(read):
    shared = {"name": "t3_x", "title": "A title", "created": T + 28_800, "score": 7}
    content = json_lines(
        shared | {"id": "a", "created_utc": str(T), "author": "[deleted]", "domain": None},
        shared | {"id": "b", "created_utc": T, "subreddit": "pics", "author": "ann"},
        shared | {"id": "c", "created_utc": T, "removed_by_category": "moderator"},
        {"type": "post_deleted", "post_id": 12, "timestamp": T + 5},
    )
    posts = [Post("a", "A title", T), Post("b", "A title", T, "pics", author="ann")]
    assert read(content, topic="posts") == (
        [*posts, PostDeleted("c", T), PostDeleted("12", T + 5)],
        [],
    )


def test_comments_are_upvotes_only_on_request(read):
    comment = {
        "id": "c",
        "name": "t1_c",
        "link_id": "t3_a",
        "body": "",
        "score": -1,
        "created_utc": T,
    }
    others = [{"author": "[deleted]"}, {}, {"author": "op", "is_submitter": True}]
    content = json_lines(*(comment | more for more in [{"author": "ann"}, *others]))
    assert read(content, "--comments-as-upvotes") == ([Vote("ann", "a", 1, T)], [])
    content += json_lines(*(comment | {"score": score} for score in range(2, 9)))
    for topic in ("votes", "posts"):
        with pytest.raises(SourceError, match="these are comments"):
            read(content, topic=topic)


def test_real_pushshift_comments(read, real_data):
    content = (real_data / "pushshift/comments.ndjson").read_bytes()
    events, messages = read(content, "--comments-as-upvotes")
    assert ([vote.value for vote in events], messages) == ([1, 1], [])


POSTS_JSON = json_lines({"id": "a", "title": "t", "created_utc": "14 Nov 2023", "deleted": False})
SAMPLES = [("votes", text) for text in (*VARIANTS.values(), "ann,t3_a,1\n", "u t3_a pics 1\n")]
SAMPLES += [("posts", POSTS_CSV), ("posts", POSTS_JSON), ("events", VOTES_JSON)] * 8
SAMPLES += [
    ("preferences", f'user,timestamp,muted_words,handicaps\nu,{T},"a,b",c=1\nv,,[],{{}}')
] * 8
DAMAGE = st.binary(max_size=3) | st.sampled_from(
    [*b'" , ; [] {} null 1e400 -0 \\ud800 \\ 0001-01-01 9999-12-31 \xff \x00'.split(), b"\r", b"\n"]
)


@settings(max_examples=500)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 12), DAMAGE), max_size=4),
    st.sampled_from([bytes, bytes, gzip.compress]),
)
def test_damaged_files_give_valid_events_or_a_message(tmp_path, sample, edits, pack):
    topic, text = sample
    content = bytearray(pack(text.encode()))
    for at, length, damage in edits:
        at %= len(content) + 1
        content[at : at + length] = damage
    (tmp_path / "f").write_bytes(content)
    messages, events = [], []
    try:
        events += EventFile(File(str(tmp_path / "f"), "f"), topic, Reading(), messages.append)
    except SourceError as error:
        messages.append(str(error))
    assert validate(events, 2 * T) == (events, [])
    assert all(message.startswith("f:") for message in messages)
