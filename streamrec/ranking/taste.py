"""A user's taste, derived afresh for each feed from their own actions and no one else's."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamrec.ranking.bundles import Bundle
from streamrec.ranking.kernels import Array, inner_kernel, kernel, wide
from streamrec.ranking.site.history import ACTION
from streamrec.ranking.site.records import CLICK, LESS, WROTE_VALUE
from streamrec.ranking.site.tables import Tables, rarity
from streamrec.ranking.titles.keywords import MAX_TERMS, TERM_SPACE

HISTORY = 100
USUAL_WORTHS = np.array([0.5, 1.0, 1.0, 1.0], np.float32)
"""Of a click, a comment, a save and a share, in upvotes, until the site has shown its own."""

_LONG_FADE = 0.5 ** (1 / 40)
_SHORT_FADE = 0.5 ** (1 / 3)
_STEPS = 64  # in the weight of one upvote, where it is an integer

_LATEST = ("latest", "i2")  # the place in `Taste.actions` of the latest upvote or own post
TAG_TASTE = np.dtype(
    [*((name, "f4") for name in ("long", "short", "up", "down")), _LATEST, ("likes", "i2")],
    align=True,
)
AUTHOR_TASTE = np.dtype([("liked", "f4"), ("disliked", "f4"), _LATEST, ("likes", "i2")], align=True)
SUMMARY = np.dtype(
    [(name, "i8") for name in ("tags", "authors", "actions", "downs", "lesses", "last_community")]
    + [(name, "f8") for name in ("long", "short", "liked", "wrote", "log_age", "log_ups")]
    + [(name, "f8") for name in ("long_norm", "short_norm", "down_norm")]
    + [(name, "f8") for name in ("clicked", "disliked")]
    + [(name, "f8") for name in ("last_at", "last_created", "visit_at")],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Taste(Bundle):
    """Scratch space that holds one user's taste at a time."""

    tags: Array
    authors: Array
    summary: Array
    touched_tags: Array
    touched_authors: Array
    actions: Array
    """The user's latest actions on posts that are held, newest first."""
    meanings: Array
    """The sums of the liked titles' vectors, less the site's mean: the long one and the short."""


def new_taste(tables: Tables) -> Taste:
    """Empty scratch space for these tables."""
    return Taste(
        np.zeros(len(tables.tags), TAG_TASTE),
        np.zeros(len(tables.authors), AUTHOR_TASTE),
        np.zeros(1, SUMMARY),
        np.zeros(HISTORY * (MAX_TERMS + 3), np.int32),
        np.zeros(HISTORY, np.int32),
        np.zeros(HISTORY + 1, ACTION),
        np.zeros((2, tables.vectors.shape[1]), np.int32),
    )


@inner_kernel
def log_hours(seconds: float) -> float:
    """A duration on the scale that the signals use: 0 at one hour, and finite at no time."""
    return math.log(min(max(seconds, 0.0), 1e7) / 3_600 + 0.03)


@inner_kernel
def _clear(taste: Taste) -> None:
    me = taste.summary[0]
    for i in range(me.tags):
        tag = taste.tags[taste.touched_tags[i]]
        tag.long = tag.short = tag.up = tag.down = tag.likes = 0
    for i in range(me.authors):
        author = taste.authors[taste.touched_authors[i]]
        author.liked = author.disliked = author.likes = 0
    taste.meanings[:] = 0
    me.tags = me.authors = me.actions = me.downs = me.lesses = me.last_community = 0
    me.long = me.short = me.liked = me.wrote = me.log_age = me.log_ups = 0
    me.last_at = me.last_created = me.visit_at = me.clicked = me.disliked = 0


@inner_kernel
def _is_newer(posts: Array, action: Any, other: Any) -> bool:
    """Actions with one time go by their posts, so that the order of arrival never shows."""
    if action.time != other.time:
        return bool(action.time > other.time)
    post, theirs = posts[action.row], posts[other.row]
    return bool(
        (post.created, post.own_link, action.value) > (theirs.created, theirs.own_link, other.value)
    )


@inner_kernel
def _choose_latest(posts: Array, taste: Taste, actions: Array) -> None:
    """An insertion sort: a history is mostly in time order already."""
    latest, count = taste.actions, 0
    for i in range(len(actions) - 1, -1, -1):
        if posts[actions[i].row].created > 0:
            place = count
            while place and _is_newer(posts, actions[i], latest[place - 1]):
                latest[place] = latest[place - 1]
                place -= 1
            latest[place], count = actions[i], min(count + 1, HISTORY)
    taste.summary[0].actions = count


@inner_kernel
def _add_tag(taste: Taste, index: int, place: int, value: int, long: float, short: float) -> None:
    if index == 0:
        return
    tag = taste.tags[index]
    if tag.long == 0 and tag.down == 0:
        taste.touched_tags[taste.summary[0].tags] = index
        taste.summary[0].tags += 1
    if value < 0:
        tag.down += long
    else:
        if not tag.likes:
            tag.latest = place
        tag.likes += value < CLICK
        tag.long += long
        tag.short += short
        tag.up += long * (value == 1)


@inner_kernel
def _add_author(taste: Taste, index: int, place: int, value: int, long: float) -> None:
    author = taste.authors[index]
    if author.liked + author.disliked == 0:
        taste.touched_authors[taste.summary[0].authors] = index
        taste.summary[0].authors += 1
    if not author.likes:
        author.latest = place
    author.likes += value == 1
    author.liked += long * (value > 0)
    author.disliked += long * (value < 0)


@inner_kernel
def _add_meaning(vector: Array, usual: Array, sums: Array, long: float, short: float) -> None:
    is_embedded = False
    for value in vector:
        is_embedded |= value != 0
    long_steps, short_steps = np.int32(_STEPS * long + 0.5), np.int32(_STEPS * short + 0.5)
    for i in range(len(vector) * is_embedded):
        sums[0, i] += long_steps * (np.int32(vector[i]) - usual[i])
        sums[1, i] += short_steps * (np.int32(vector[i]) - usual[i])


@inner_kernel
def _normalise_terms(tables: Tables, taste: Taste) -> None:
    """Weigh the terms so that a plain sum over a title's terms is a TF-IDF dot product."""
    me = taste.summary[0]
    long = short = down = 1e-9
    for i in range(me.tags):
        if taste.touched_tags[i] < TERM_SPACE:
            tag = taste.tags[taste.touched_tags[i]]
            weight = rarity(tables, wide(taste.touched_tags[i])) ** 2
            long += tag.long**2 * weight
            short += tag.short**2 * weight
            down += tag.down**2 * weight
            tag.long, tag.short, tag.down = tag.long * weight, tag.short * weight, tag.down * weight
    me.long_norm, me.short_norm, me.down_norm = math.sqrt(long), math.sqrt(short), math.sqrt(down)


@kernel
def load_taste(tables: Tables, taste: Taste, actions: Array, worths: Array, now: float) -> None:
    """Replace the scratch space's content by the taste that these actions show."""
    _clear(taste)
    _choose_latest(tables.posts, taste, actions)
    me = taste.summary[0]
    long_left = short_left = 1.0
    for place, action in enumerate(taste.actions[: me.actions]):
        value, post = wide(action.value), tables.posts[action.row]
        worth = float(worths[value - CLICK]) if value >= CLICK else 1.0
        long, short = worth * long_left, worth * short_left
        for tag in (post.community, post.domain, post.cluster):
            _add_tag(taste, wide(tag), place, value, long, short)
        for term in post.terms:
            if term == 0:
                break
            _add_tag(taste, wide(term), place, value, long, short)
        if post.author and value != WROTE_VALUE:
            _add_author(taste, wide(post.author), place, value, long)
        if value < 0:
            me.downs, me.lesses = me.downs + 1, me.lesses + (value == LESS)
            me.disliked += long
            long_left *= _LONG_FADE
            continue
        _add_meaning(tables.vectors[action.row], tables.vectors[0], taste.meanings, long, short)
        if me.long == 0:
            me.last_at, me.last_created = action.time, post.created
            me.last_community = post.community
        if me.visit_at == 0 and now - action.time > 1_800:
            me.visit_at = action.time
        me.long += long
        me.short += short
        me.clicked += long * (value >= CLICK)
        if value == WROTE_VALUE:
            me.wrote += long
        elif action.time > 0:
            me.liked += long
            me.log_age += long * log_hours(action.time - post.created)
            me.log_ups += long * math.log1p(post.likes)
        long_left, short_left = long_left * _LONG_FADE**worth, short_left * _SHORT_FADE**worth
    _normalise_terms(tables, taste)
