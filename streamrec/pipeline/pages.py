"""Feeds with what is needed to draw them, a page at a time."""

import msgspec

from streamrec.feed.options import NO_OPTIONS, Options
from streamrec.feed.ranker import FeedItem
from streamrec.pipeline.jobs import Pipeline
from streamrec.pipeline.lists import UNKNOWN
from streamrec.settings import check_limit
from streamrec.store import Store
from streamrec.store.site.lookups import read_posts


class PageItem(msgspec.Struct):
    """A post in a list. One that is unknown, which only `rank` returns, has an empty title."""

    post_id: str
    title: str
    community: str | None
    domain: str | None
    url: str | None
    net_score: int
    created_at: float
    score: float
    reason: str
    reason_code: str
    because_post_id: str | None


class Page(msgspec.Struct):
    """Pass `cursor` back for the next page. It is null on the last."""

    items: list[PageItem]
    cursor: str | None = None


class FeedPage(Page, kw_only=True):
    """Send `receipt` back in a `shown` event. Under the arm `site`, show your own list."""

    arm: str | None
    """The user's, if they are in an experiment."""
    model: int
    receipt: str


def feed_page(
    pipeline: Pipeline,
    user_id: str,
    limit: int,
    strategy: str | None = None,
    cursor: str = "",
    options: Options = NO_OPTIONS,
) -> FeedPage:
    """Rank now."""
    check_limit(limit, 1)
    items, next_cursor = pipeline.feed(user_id, limit, strategy, cursor, options)
    described = describe(pipeline.store, items)
    return FeedPage(described, next_cursor, arm=items.arm, model=items.model, receipt=items.receipt)


def describe(store: Store, items: list[FeedItem]) -> list[PageItem]:
    """Add titles and the like. A post that has just been deleted is left out."""
    posts, described = read_posts(store, [item.post_id for item in items]), []
    for item in items:
        if item.post_id in posts:
            post, net = posts[item.post_id]
            names = post.community or None, post.domain or None, post.url or None
            why = item.reason, item.reason_code, item.because_post_id
            described.append(
                PageItem(item.post_id, post.title, *names, net, post.created_at, item.score, *why)
            )
        elif item.reason_code == UNKNOWN:
            described.append(
                PageItem(item.post_id, "", None, None, None, 0, 0, item.score, "", UNKNOWN, None)
            )
    return described
