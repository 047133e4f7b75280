"""Files in every format, read as `streamrec import` does."""

import bz2
import csv
import gzip
import io
import json
import lzma
import time

import pyarrow
from pyarrow import parquet

from benchmarks.fuzz.damage import as_json, damaged_bytes, damaged_value, odd_value
from benchmarks.fuzz.messages import NAMES, plain_events
from streamrec.cli.files import event_files
from streamrec.errors import StreamrecError
from streamrec.events.validation import validate
from streamrec.sources.files.columns import FIELDS
from streamrec.sources.files.lines import zstd
from tests.sources.conftest import parse

KINDS = {
    "votes": ["vote"],
    "posts": ["post"],
    "interactions": ["interaction"],
    "preferences": ["preferences"],
}
COLUMNS = [
    *sorted({*NAMES, *FIELDS}),
    *("id", "link", "link_id", "created_utc", "subreddit", "score", "rating", "date", "time"),
    *("_meta", "removed_by_category", "is_hidden", "is_submitter", "body", "parent_id", "over_18"),
    *("feedback_type", "vote_is_upvote", "user_id:token", "permalink", "direction", "User ID", ""),
]
OPTIONS = [
    *(["--date-order", order] for order in ("dmy", "mdy", "ymd")),
    *(["--time-zone", zone] for zone in ("America/New_York", "Pacific/Kiritimati")),
    *(["--ids", way] for way in ("exact", "nfc")),
    *(["--encoding", name] for name in ("utf-16", "latin-1", "shift_jis")),
    *(["--column", pair] for pair in ("timestamp=none", "post_id=id", "value=score")),
    ["--serial-dates"],
    ["--comments-as-upvotes"],
    ["--user", "ada"],
    ["--header", "user_id,post_id,value,timestamp"],
    ["--map", "4..=up", "--map", "..2=down", "--map", "u,c=skip"],
]
COMPRESSORS = [
    gzip.compress,
    bz2.compress,
    lambda data: lzma.compress(data, preset=0),
    zstd.compress,
]
ARROW_TYPES = ["timestamp[s]", "timestamp[ns]", "date32", "time32[s]", "duration[s]", "binary"]


def as_table(draw, rows, names):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=draw.choice(",,,\t;|"), escapechar="\\")
    writer.writerows([names] * (draw.random() < 0.95))
    writer.writerows([row.get(name) for name in names] for row in rows)
    return text.getvalue().encode(errors="surrogatepass")


def as_dump(draw, rows, _):
    line = draw.choice(["{},t3_{},{}\n", "{}\tt3_{}\t{}\n", "{} {} pics {}\n"])
    lines = (line.format(*map(row.get, ("user_id", "post_id", "value"))) for row in rows)
    return "".join(lines).encode(errors="surrogatepass")


def as_lines(draw, rows, _):
    return b"".join(as_json(draw, row) + b"\n" for row in rows)


def as_document(draw, rows, _):
    return as_json(draw, draw.choice([rows, {"data": rows}]), indent=draw.choice([None, 1]))


def as_parquet(draw, rows, names):
    def column(cells):
        try:
            if draw.random() < 0.03:
                numbers = [draw.choice([0, -1, 86_399, 2**31 - 1]) for _ in cells]
                kind = pyarrow.type_for_alias(draw.choice(ARROW_TYPES))
                return pyarrow.array(numbers, kind)
            return pyarrow.array(cells)
        except pyarrow.ArrowException, OverflowError, UnicodeError, TypeError:
            return pyarrow.array(
                [cell if cell is None else ascii(cell).strip("'") for cell in cells]
            )

    columns = {ascii(name)[1:-1]: column([row.get(name) for row in rows]) for name in names}
    try:
        packing = draw.choice(["none", "none", "snappy"])
        parquet.write_table(pyarrow.table(columns), file := io.BytesIO(), compression=packing)
    except pyarrow.ArrowException, OSError:  # such as an object with no key
        return as_lines(draw, rows, names)
    return file.getvalue()


class Target:
    def __init__(self, folder, _):
        self._path, self._plain, self._events = folder / "file", plain_events(1_700_000_000), 0
        self._parsed = {}

    def draw(self, draw):
        topic = draw.choice([*KINDS, "events"])
        kinds = draw.choices(KINDS.get(topic) or list(self._plain), k=draw.randint(1, 6))
        rows = [dict(draw.choice(self._plain[kind])) for kind in kinds]
        for _ in range(draw.randrange(3)):  # a whole column is renamed, added, or both
            old, new, cell = (
                draw.choice([*rows[0], *"abcde"]),
                draw.choice(COLUMNS),
                odd_value(draw),
            )
            for row in rows:
                row[new] = row.pop(old, cell)
        if topic != "events" and draw.random() < 0.7:
            rows = [{name: row[name] for name in row if name != "type"} for row in rows]
        for _ in range(draw.randrange(5)):
            row = damaged_value(draw, rows[at := draw.randrange(len(rows))], COLUMNS)
            rows[at] = row if type(row) is dict else rows[at]
        writers = [as_table, as_table, as_lines, as_document, as_parquet]
        write = draw.choice(writers + [as_dump] * (topic == "votes"))
        data = write(draw, rows, list({name: 0 for row in rows for name in row}))
        options = [word for each in draw.sample(OPTIONS, draw.randrange(3)) for word in each]
        if "utf-16" in options and write is not as_parquet:
            data = data.decode(errors="replace").encode("utf-16")
        while draw.random() < 0.35:
            data = damaged_bytes(draw, data)
        if draw.random() < 0.1:
            data = draw.choice(COMPRESSORS)(data)
            data = damaged_bytes(draw, data) if draw.random() < 0.5 else data
        return json.dumps([f"--{topic}", *options]), data

    def check(self, given):
        arguments, data = given
        if arguments not in self._parsed:
            topic, *options = json.loads(arguments)
            self._parsed[arguments] = parse(topic, self._path, *options)
        self._path.write_bytes(data)
        (file,) = event_files(self._parsed[arguments])
        file.report = lambda _: None
        try:
            for event in file:
                self._events += 1
                assert validate([event], time.time()) == ([event], []), f"{event} is not valid"
        except StreamrecError:
            return "refused"
        return "read, with bad rows" if file.rejected else "read whole"

    def summary(self):
        return f"They held {self._events:,} valid events."
