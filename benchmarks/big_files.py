"""Time and peak memory of reading simulated vote files the size of the paper's dump.

    python -m benchmarks.big_files [--votes N] [--formats dump csv ...] [--import]

Each file is read in a process of its own. `--import` runs `streamrec import` instead, into a new
embedded store or wherever the STREAMREC_ variables point.
"""

import argparse
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import time_command
from streamrec.sources.files.lines import zstd

ROWS = {
    "dump": "user{0},t3_{1:x},{2}\n",
    "csv": "user{0},{1:x},{2},{3}\n",
    "jsonl.zst": '{{"user_id":"user{0}","post_id":"{1:x}","value":{2},"timestamp":{3}}}\n',
    "json": '{{"user_id":"user{0}","post_id":"{1:x}","value":{2},"timestamp":{3}}},',
    "parquet": "user{0},p{1:x},{2},{3}\n",
    "dmy.csv": "user{0},{1:x},{2},{4}\n",
}
HEADER = "user_id,post_id,value,timestamp\n"
STARTS = {"csv": HEADER, "dmy.csv": HEADER, "parquet": HEADER, "json": "["}
READ = """
import argparse
from streamrec.cli.files import add_file_arguments, read_events
parser = argparse.ArgumentParser()
add_file_arguments(parser)
print(f"{sum(1 for _ in read_events(parser.parse_args())):,} read")
"""


def generate(path, form, votes):
    """About 240 votes a user and 3.6 a post, over the last 30 days."""
    chance, now = random.Random(0).random, int(time.time())
    with (zstd.open if form.endswith(".zst") else open)(path, "wt", encoding="utf-8") as file:
        file.write(STARTS.get(form, ""))
        for number in range(votes):
            post, value = int(chance() * votes / 3.6), 1 if chance() < 0.8 else -1
            at = now - int(chance() * 2_592_000)
            date = form == "dmy.csv" and time.strftime("%d/%m/%Y %H:%M:%S", time.gmtime(at))
            file.write(ROWS[form].format(number // 240, post, value, at, date))
        file.write("]" * (form == "json"))
    if form == "parquet":
        from pyarrow import csv, parquet

        parquet.write_table(csv.read_csv(path), path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--votes", type=int, default=7_400_000)
    parser.add_argument("--formats", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--import", dest="imports", action="store_true")
    options = parser.parse_args()
    for form in options.formats:
        with TemporaryDirectory() as folder:
            path = Path(folder, f"votes.{form}")
            generate(path, form, options.votes)
            importing = [
                sys.executable,
                "-m",
                "streamrec",
                "import",
                "--data-dir",
                Path(folder, "store"),
            ]
            command = importing if options.imports else [sys.executable, "-c", READ]
            run = time_command(*command, "--votes", path)
            print(f"{form}, {path.stat().st_size / 1e6:,.0f} MB: {run} ({run.output.strip()})")


if __name__ == "__main__":
    main()
