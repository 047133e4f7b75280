"""Feeds with what is needed to draw them, a page at a time."""

import re

import msgspec

from streamrec.errors import InvalidArgument
from streamrec.ranking.ranker import FeedItem
from streamrec.ranking.records import LINK_LENGTH
from streamrec.settings import MAX_FEED_DEPTH, check_limit
from streamrec.store import Store
from streamrec.store.lookups import read_posts
from streamrec.store.mirror import Mirror

CURSOR_PATTERN = f"^([0-9a-f]{{{LINK_LENGTH}}}){{0,{MAX_FEED_DEPTH - 1}}}$"


class PageItem(msgspec.Struct):
    """A post in a list."""

    post_id: str
    title: str
    community: str | None
    domain: str | None
    url: str | None
    net_score: int
    created_at: float
    score: float
    reason: str


class Page(msgspec.Struct):
    """Pass `cursor` back for the next page. It is null on the last."""

    items: list[PageItem]
    cursor: str | None = None


def feed_page(
    mirror: Mirror, user_id: str, limit: int, strategy: str, now: float, cursor: str = ""
) -> Page:
    """Rank now. Like the read function's, the cursor lists the links shown so far."""
    check_limit(limit, 1)
    if not re.fullmatch(CURSOR_PATTERN, cursor):
        raise InvalidArgument("cursor: pass the one that the previous page gave")
    shown = [cursor[start : start + LINK_LENGTH] for start in range(0, len(cursor), LINK_LENGTH)]
    with mirror.serving(now, user_id) as (ranker, reader):
        reader = reader._replace(shown_links=shown)
        ranked = ranker.rank(reader, strategy, min(limit, MAX_FEED_DEPTH - len(shown)), now)
        items, links = ranker.items(ranked), ranker.site.tables.posts["link"][ranked.rows].tolist()
    page = Page(describe(mirror.store, items))
    if len(items) == limit and len(shown) + limit < MAX_FEED_DEPTH:
        page.cursor = cursor + "".join(f"{link:0{LINK_LENGTH}x}" for link in links)
    return page


def describe(store: Store, items: list[FeedItem]) -> list[PageItem]:
    """Add titles and the like. A post that has just been deleted is left out."""
    posts, described = read_posts(store, [item.post_id for item in items]), []
    for item in items:
        if item.post_id in posts:
            post, net = posts[item.post_id]
            names = post.community or None, post.domain or None, post.url or None
            described.append(
                PageItem(
                    item.post_id, post.title, *names, net, post.created_at, item.score, item.reason
                )
            )
    return described
