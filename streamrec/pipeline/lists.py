"""The lists that a site shows: feeds under a read's options, hot, and the caller's own posts."""

import msgspec

from streamrec.events.facts import sealed
from streamrec.events.serving import SITE, Arm
from streamrec.feed.arms import Assignment
from streamrec.feed.content.describe import describe_preferences, short_hash
from streamrec.feed.content.eligibility import ADULT
from streamrec.feed.lifts import Lift
from streamrec.feed.options import NO_OPTIONS, Options
from streamrec.feed.paging import next_cursor, shown_links
from streamrec.feed.ranker import FeedItem
from streamrec.feed.serving import Feed, serve
from streamrec.pipeline.follow import Mirror
from streamrec.ranking.reasons import CODES, WORDS, Reason
from streamrec.ranking.request import Reader
from streamrec.ranking.site.records import END, PreferencesRecord
from streamrec.settings import MAX_FEED_DEPTH
from streamrec.store import Store
from streamrec.store.site.lookups import read_hot, read_records

MOST_CANDIDATES = 1_000
UNKNOWN = "unknown"
"""The reason's code of a candidate that the store does not know."""


def feed(
    mirror: Mirror,
    user_id: str,
    limit: int,
    strategy: str | None,
    cursor: str,
    options: Options,
    now: float,
) -> tuple[Feed, str | None]:
    """A page of a feed, and the cursor of the next. With no id it is a visitor's."""
    shown = shown_links(cursor)
    with mirror.serving(now, user_id) as (ranker, reader):
        reader = _under(options, reader._replace(shown_links=shown) if shown else reader, mirror)
        assignment, most = _assign(mirror, user_id, strategy), MAX_FEED_DEPTH - len(shown)
        ranked, ids, _, model, receipt = serve(
            ranker, reader, user_id, assignment, min(limit, most), now
        )
        items, links = ranker.items(ranked, ids), ranker.site.tables.posts["link"][ranked.rows]
    return Feed(items, assignment.name, model, receipt), next_cursor(cursor, links.tolist(), limit)


def _assign(mirror: Mirror, user_id: str, strategy: str | None) -> Assignment:
    """A read that names its strategy is outside any experiment."""
    return (
        Assignment((Arm(strategy, strategy),))
        if strategy
        else mirror.store.own_plan.assign(user_id)
    )


def _sole_arm(mirror: Mirror, user_id: str, strategy: str | None) -> Arm:
    arm, *others = _assign(mirror, user_id, strategy).arms
    return mirror.store.own_plan.default if others or arm.strategy == SITE else arm


def rank(
    mirror: Mirror,
    user_id: str,
    post_ids: list[str],
    strategy: str | None,
    options: Options,
    now: float,
) -> list[FeedItem]:
    """The candidates that the user may see, best first, and then the unknown ones."""
    excluded = set(options.exclude)
    ids = [id_ for id_ in dict.fromkeys(post_ids) if id_ not in excluded]
    records = read_records(mirror.store, ids)
    with mirror.serving(now, user_id) as (ranker, reader):
        reader = _under(options, reader, mirror)
        muted = reader.preferences.muted_wordings
        known = [
            id_
            for id_, (post, _) in records.items()
            if not any(map(post.wording.__contains__, muted))
        ]
        mirror.borrow(known, now)
        rows = ranker.site.rows_of(END.join(map(str.encode, known)))
        arm = _sole_arm(mirror, user_id, strategy)
        ranked = ranker.order(reader, arm.strategy, rows, now, arm.tuning)
        names = dict(zip(rows.tolist(), known, strict=True))
        items = ranker.items(ranked, [names[row] for row in ranked.rows.tolist()])
    last = items[-1].score - 1 if items else 0.0
    return items + [FeedItem(id_, last, "", UNKNOWN) for id_ in ids if id_ not in records]


class Why(msgspec.Struct):
    """A post's lead over the mean of a feed's best 100, in parts. One that is shut out has none."""

    strategy: str
    is_eligible: bool
    lifts: list[Lift]


def why(
    mirror: Mirror, user_id: str, post_id: str, strategy: str | None, options: Options, now: float
) -> Why:
    """By the arm that `rank` goes by."""
    is_eligible = any(
        item.reason_code != UNKNOWN
        for item in rank(mirror, user_id, [post_id], strategy, options, now)
    )
    with mirror.serving(now, user_id) as (ranker, reader):
        arm = _sole_arm(mirror, user_id, strategy)
        if not (is_eligible and (row := int(ranker.site.rows_of(post_id.encode())[0]))):
            return Why(arm.strategy, False, [])
        reader = _under(options, reader, mirror)
        return Why(arm.strategy, True, ranker.why(reader, arm.strategy, row, now, arm.tuning))


def hot(
    store: Store, community: str | None, limit: int, cursor: str
) -> tuple[list[FeedItem], str | None]:
    """A page of a hot list. Its cursor names posts, as it shows every copy of a link."""
    shown = {int(mark, 16) for mark in shown_links(cursor)}
    depth = min(len(shown) + limit, MAX_FEED_DEPTH)
    posts = read_hot(store, community, depth, store.clock.for_reading())
    posts = [post for post in posts if _mark(post.post_id) not in shown][: depth - len(shown)]
    items = [FeedItem(p.post_id, p.score, WORDS[Reason.HOT], CODES[Reason.HOT]) for p in posts]
    return items, next_cursor(cursor, [_mark(post.post_id) for post in posts], limit)


def _mark(post_id: str) -> int:
    return int(short_hash(post_id), 16)


def _under(options: Options, reader: Reader, mirror: Mirror) -> Reader:
    if options is NO_OPTIONS:
        return reader
    preferences = reader.preferences
    if options.preferences:
        record = describe_preferences(sealed(options.preferences, mirror.store.hashed)[0])
        opened = {ADULT, *preferences.holds}
        record["holds"] = [need for need in record.get("holds", ()) if need in opened]
        preferences = msgspec.convert(record, PreferencesRecord)
    return reader._replace(
        preferences=preferences,
        community=options.community,
        only_subscribed=options.subscribed,
        excluded=mirror.copy.site.rows_of(END.join(map(str.encode, options.exclude))),
        includes_seen=options.include_seen,
    )
