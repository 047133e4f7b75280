"""Fetching the posts that votes name, into a file that is also the record of progress."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
from tqdm import tqdm

from streamrec.errors import SourceError
from streamrec.events.kinds import Post, PostDeleted
from streamrec.sources.reddit.api import PAGE_POSTS, RedditClient
from streamrec.sources.reddit.posts import to_event

_REDDIT_ID = re.compile(r"(t3_)?[0-9a-z]{1,13}")
_ROW_START = b'{"type":"post'


def hydrate(client: RedditClient, post_ids: Iterable[str], out: Path) -> Counter[str]:
    """Append each post that `out` lacks, under the id that the votes use, and count the outcomes.

    Ids that Reddit does not know go to `<out>.missing`, so that they are asked for only once.
    """
    missing = out.with_name(f"{out.name}.missing")
    done = _fetched(out) | set(
        missing.read_text("ascii", "replace").split() if missing.exists() else ()
    )
    outcomes: Counter[str] = Counter()
    wanted = []
    for id_ in dict.fromkeys(post_ids):
        if id_ in done:
            outcomes["done before"] += 1
        elif _REDDIT_ID.fullmatch(id_):
            wanted.append(id_)
        else:
            outcomes["not a Reddit id"] += 1
    with out.open("ab") as rows, tqdm(total=len(wanted), unit=" posts", disable=None) as bar:
        for start in range(0, len(wanted), PAGE_POSTS):
            batch = {id_: id_.removeprefix("t3_") for id_ in wanted[start : start + PAGE_POSTS]}
            submissions = client.look_up(list(batch.values()))
            unknown = []
            for id_, bare in batch.items():
                found = submissions.get(bare)
                if event := found and to_event(found | {"id": id_}, time.time()):
                    rows.write(msgspec.json.encode(event) + b"\n")
                    outcomes["fetched" if isinstance(event, Post) else "removed"] += 1
                else:
                    unknown.append(id_)
            rows.flush()
            if unknown:
                outcomes["unknown"] += len(unknown)
                with missing.open("a", encoding="ascii") as notes:
                    notes.write("\n" + " ".join(unknown))
            bar.update(len(batch))
    return outcomes


def _fetched(out: Path) -> set[str]:
    """The ids in the file. A last row that an interruption cut short is dropped."""
    ids: set[str] = set()
    if not out.exists():
        return ids
    decoder = msgspec.json.Decoder(Post | PostDeleted)
    with out.open("r+b") as rows:
        for number, row in enumerate(rows, 1):
            is_last = not row.endswith(b"\n")
            try:
                ids.add(decoder.decode(row).post_id)
            except msgspec.DecodeError, UnicodeError:
                if not is_last or not _ROW_START.startswith(row[: len(_ROW_START)]):
                    raise SourceError(
                        f"{out}:{number}: hydrate did not write this; choose another --out"
                    ) from None
                rows.truncate(rows.tell() - len(row))
            else:
                if is_last:
                    rows.write(b"\n")
    return ids
