"""A user's taste, derived from the ledger afresh for each feed."""

import math
from typing import NamedTuple

import numpy as np

from streamrec.ranking.keywords import TERM_SPACE
from streamrec.ranking.tables import OF_POST, OF_USER, RECENT_VOTERS, WROTE, Array, Tables, kernel

HISTORY = 100
_HISTORY_WITH_VOTERS = 40
_LONG_FADE = 0.5 ** (1 / 40)
_SHORT_FADE = 0.5 ** (1 / 3)

TAG_TASTE = np.dtype([(name, "f4") for name in ("long", "short", "up", "down")], align=True)
USER_TASTE = np.dtype(
    [(name, "f4") for name in ("liked", "disliked", "fan", "peer", "recent_peer")], align=True
)
SUMMARY = np.dtype(
    [(name, "i8") for name in ("tags", "users", "rows", "downs", "last_community", "is_whole")]
    + [(name, "f8") for name in ("long", "short", "liked", "wrote", "log_age", "log_ups")]
    + [(name, "f8") for name in ("long_norm", "short_norm", "down_norm")]
    + [(name, "f8") for name in ("last_at", "last_created", "visit_at")],
    align=True,
)


class Taste(NamedTuple):
    """Scratch space that holds one user's taste at a time."""

    tags: Array
    users: Array
    summary: Array
    touched_tags: Array
    touched_users: Array
    rows: Array
    """The posts of the user's history, newest first."""
    voters: Array
    """Posts' latest upvoters: a cache of bounded size that outlasts the user."""
    voters_of: Array


def new_taste(tables: Tables, most_cached: int = 2**17) -> Taste:
    """Empty scratch space for these tables. The most posts to cache is a power of two."""
    tables.posts["voters_cached"][np.flatnonzero(tables.posts["voters_cached"])] = False
    cached = min(1 << len(tables.posts).bit_length(), most_cached)
    return Taste(
        np.zeros(len(tables.tags), TAG_TASTE),
        np.zeros(len(tables.users), USER_TASTE),
        np.zeros(1, SUMMARY),
        np.zeros(HISTORY * 20, np.int32),
        np.zeros(HISTORY * (RECENT_VOTERS + 1), np.int32),
        np.zeros(HISTORY, np.int32),
        np.zeros((cached, RECENT_VOTERS), np.int32),
        np.zeros(cached, np.int32),
    )


@kernel
def rarity(tables: Tables, tag: int) -> float:
    """A term's inverse document frequency."""
    return math.log((tables.totals[0].posts + 2) / (tables.tags[tag].posts + 1))


@kernel
def cache_voters(tables: Tables, taste: Taste, row: int) -> int:
    """The line of `taste.voters` that has a post's latest upvoters, until the next call."""
    line = row & (len(taste.voters) - 1)
    if not tables.posts[row].voters_cached:
        tables.posts[taste.voters_of[line]].voters_cached = False
        _find_voters(tables, row, taste.voters[line])
        taste.voters_of[line], tables.posts[row].voters_cached = row, True
    return line


@kernel
def _find_voters(tables: Tables, row: int, voters: Array) -> None:
    found, index = 0, tables.posts[row].newest
    for _ in range(4 * RECENT_VOTERS):
        if index == 0 or found == RECENT_VOTERS:
            break
        entry = tables.entries[index]
        if entry.value > 0:
            voters[found] = entry.user
            found += 1
        index = entry.older[OF_POST]
    for place in range(found, RECENT_VOTERS):
        voters[place] = 0


@kernel
def _clear(taste: Taste) -> None:
    me = taste.summary[0]
    for i in range(me.tags):
        tag = taste.tags[taste.touched_tags[i]]
        tag.long = tag.short = tag.up = tag.down = 0
    for i in range(me.users):
        other = taste.users[taste.touched_users[i]]
        other.liked = other.disliked = other.fan = other.peer = other.recent_peer = 0
    me.tags = me.users = me.rows = me.downs = me.last_community = 0
    me.long = me.short = me.liked = me.wrote = me.log_age = me.log_ups = 0
    me.last_at = me.last_created = me.visit_at = 0


@kernel
def _add_tag(taste: Taste, index: int, value: int, long: float, short: float) -> None:
    if index == 0:
        return
    tag = taste.tags[index]
    if tag.long == 0 and tag.down == 0:
        taste.touched_tags[taste.summary[0].tags] = index
        taste.summary[0].tags += 1
    if value < 0:
        tag.down += long
    else:
        tag.long += long
        tag.short += short
        tag.up += long * (value == 1)


@kernel
def _touch_user(taste: Taste, user: int) -> None:
    other = taste.users[user]
    if other.liked + other.disliked + other.fan + other.peer == 0:
        taste.touched_users[taste.summary[0].users] = user
        taste.summary[0].users += 1


@kernel
def _add_voters(
    tables: Tables, taste: Taste, user: int, row: int, wrote: bool, long: float, short: float
) -> None:
    closeness = 1 / math.sqrt(max(tables.posts[row].ups, 1))
    for voter in taste.voters[cache_voters(tables, taste, row)]:
        if voter == 0:
            break
        if voter != user:
            _touch_user(taste, int(voter))
            weight = closeness / math.sqrt(max(tables.users[voter].cast, 1))
            taste.users[voter].fan += long * wrote
            taste.users[voter].peer += long * weight
            taste.users[voter].recent_peer += short * weight


@kernel
def _normalise_terms(tables: Tables, taste: Taste) -> None:
    """Weigh the terms so that a plain sum over a title's terms is a TF-IDF dot product."""
    me = taste.summary[0]
    long = short = down = 1e-9
    for i in range(me.tags):
        if taste.touched_tags[i] < TERM_SPACE:
            tag = taste.tags[taste.touched_tags[i]]
            weight = rarity(tables, int(taste.touched_tags[i])) ** 2
            long += tag.long**2 * weight
            short += tag.short**2 * weight
            down += tag.down**2 * weight
            tag.long, tag.short, tag.down = tag.long * weight, tag.short * weight, tag.down * weight
    me.long_norm, me.short_norm, me.down_norm = math.sqrt(long), math.sqrt(short), math.sqrt(down)


@kernel
def load_taste(tables: Tables, taste: Taste, user: int, now: float) -> None:
    """Replace the scratch space's content by this user's latest votes and posts."""
    _clear(taste)
    me = taste.summary[0]
    long = short = 1.0
    index = tables.users[user].newest
    for _ in range(4 * HISTORY):
        if index == 0 or me.rows == HISTORY:
            break
        entry = tables.entries[index]
        index, value, post = entry.older[OF_USER], int(entry.value), tables.posts[entry.post]
        if value == 0 or post.created == 0:
            continue
        taste.rows[me.rows] = entry.post
        me.rows += 1
        for tag in (post.community, post.domain, post.cluster):
            _add_tag(taste, int(tag), value, long, short)
        for term in post.terms:
            if term == 0:
                break
            _add_tag(taste, int(term), value, long, short)
        if post.author and post.author != user:
            _touch_user(taste, int(post.author))
            taste.users[post.author].liked += long * (value > 0)
            taste.users[post.author].disliked += long * (value < 0)
        if value < 0:
            me.downs += 1
            long *= _LONG_FADE
            continue
        if me.rows <= _HISTORY_WITH_VOTERS:
            _add_voters(tables, taste, user, int(entry.post), value == WROTE, long, short)
        if me.long == 0:
            me.last_at, me.last_created, me.last_community = (
                entry.time,
                post.created,
                post.community,
            )
        if me.visit_at == 0 and now - entry.time > 1_800:
            me.visit_at = entry.time
        me.long += long
        me.short += short
        if value == WROTE:
            me.wrote += long
        elif entry.time > 0:
            me.liked += long
            me.log_age += long * log_hours(entry.time - post.created)
            me.log_ups += long * math.log1p(post.ups)
        long, short = long * _LONG_FADE, short * _SHORT_FADE
    me.is_whole = index == 0
    _normalise_terms(tables, taste)


@kernel
def log_hours(seconds: float) -> float:
    """A duration on the scale that the signals use: 0 at one hour, and finite at no time."""
    return math.log(min(max(seconds, 0.0), 1e7) / 3_600 + 0.03)
