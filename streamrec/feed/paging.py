"""A cursor lists the links shown so far, as the read function's does.

After a dot, that function may add how far it has searched, which ranking in Python does not need.
"""

import re

from streamrec.errors import InvalidArgument
from streamrec.ranking.site.records import LINK_LENGTH
from streamrec.settings import MAX_FEED_DEPTH

CURSOR_PATTERN = f"^([0-9a-f]{{{LINK_LENGTH}}}){{0,{MAX_FEED_DEPTH - 1}}}([.][0-9a-f]{{16,2064}})?$"


def shown_links(cursor: str) -> list[str]:
    """The links of the earlier pages."""
    if not re.fullmatch(CURSOR_PATTERN, cursor):
        raise InvalidArgument("cursor: pass the one that the previous page gave")
    cursor = cursor.partition(".")[0]
    return [cursor[start : start + LINK_LENGTH] for start in range(0, len(cursor), LINK_LENGTH)]


def next_cursor(cursor: str, links: list[int], limit: int) -> str | None:
    """The cursor after a page with these links, unless it is the last."""
    cursor = cursor.partition(".")[0] + "".join(f"{link:0{LINK_LENGTH}x}" for link in links)
    return cursor if len(links) == limit and len(cursor) < MAX_FEED_DEPTH * LINK_LENGTH else None
