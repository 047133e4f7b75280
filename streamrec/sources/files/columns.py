"""Which column of a file holds which field of an event."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from streamrec.errors import InvalidEvent
from streamrec.events.deleted_rows import CHANGE_TIMES

META_KEYS = ("was_deleted_later", "was_initially_deleted", "removal_type", "note")
"""What Arctic Shift's `_meta` says of a post's fate."""

_DELETION: dict[str, tuple[str, ...]] = {
    "deleted": ("is_deleted",),
    "deleted_at": (),
    "__deleted": (),
    "__op": (),
    **{name: (name.lstrip("_"),) for name in CHANGE_TIMES},
}

# A field's own name comes first, then these groups in order. Two names of one group are a tie.
_USER = ("person_id voter_id voter account_id", "username user", "author")
_POST = ("link_id t3_id submission_id item_id", "post link")
_ROW_TIME = (
    "updated_at",
    "created_utc",
    "created_at published published_at created",
    "datetime date time ts",
)
_SYNONYMS = {
    "posts": {
        "post_id": ("id",),
        "title": ("post_title headline subject", "name"),
        "created_at": (
            "created_utc",
            "published published_at posted_at created created_on creation_date",
            "timestamp datetime date time",
        ),
        "community": ("subreddit community_name", "community_id"),
        "domain": (),
        "url": (),
        "author": ("author_id creator_id", "user_id username user"),
        "updated_at": ("updated",),
        "subscribers_only": (),
        "nsfw": ("is_nsfw",),
        "over_18": (),
        "language": ("lang language_code",),
        "labels": (),
        "type": (),
        "timestamp": (),
        "removed": ("is_removed",),
        "removed_by_category": (),
        "_meta": (),
        **{f"_meta.{key}": () for key in META_KEYS},
        **_DELETION,
    },
    "votes": {
        "user_id": _USER,
        "post_id": _POST,
        "value": ("vote vote_value direction dir", "score"),
        "vote_is_upvote": ("is_upvote",),
        "timestamp": ("voted_at vote_time", *_ROW_TIME),
        "type": (),
        "is_submitter": (),
        **_DELETION,
    },
    "interactions": {
        "user_id": _USER,
        "post_id": (*_POST, "content_id article_id"),
        "kind": (
            "interaction_type interaction_kind event_type event_name action_type activity_type",
            "interaction event action activity",
            "type",
        ),
        "timestamp": ("interacted_at occurred_at event_time event_timestamp", *_ROW_TIME),
        "undone": ("is_undone undo", "removed is_removed"),
        "type": (),
        **_DELETION,
    },
}
FIELDS = frozenset(field for fields in _SYNONYMS.values() for field in fields)
REQUIRED = {
    "posts": ("post_id", "title", "created_at"),
    "votes": ("user_id", "post_id", "value"),
    "interactions": ("user_id", "post_id", "kind"),
}
TOPICS = tuple(_SYNONYMS)
"""What a file can hold, in the order in which files are read."""

_REDDIT_LINKS = ("linkid", "link", "t3id")


class Layout(NamedTuple):
    """What a header, or the keys of a JSON object, say about the rows."""

    positions: dict[str, int]
    has_reddit_links: bool
    has_comments: bool
    marks_deletions: bool
    is_escaped: bool
    """Whether `&`, `<` and `>` are written as in HTML, as they are in dumps of Reddit."""


@lru_cache(4_096)
def _plain(name: str) -> str:
    """Underscores keep an exporter's own columns apart: `__op` is not a table's `op`."""
    name = name.strip().casefold()
    is_added = name.startswith("__") or name == "_meta"
    return "_" * is_added + re.sub(r"[\W_]+", "", name)


@lru_cache(32)
def _ranks(topic: str, chosen: tuple[tuple[str, str], ...]) -> Mapping[str, list[tuple[str, int]]]:
    """For each known column name, the fields that it can fill and its rank for each."""
    ranks: dict[str, list[tuple[str, int]]] = {}
    for field, groups in _SYNONYMS[topic].items():
        for rank, group in enumerate((field, *groups), 1):
            for name in group.split():
                ranks.setdefault(_plain(name), []).append((field, rank))
    for field, name in chosen:
        if field in _SYNONYMS[topic]:
            ranks.setdefault(_plain(name), []).append((field, 0))
    return ranks


def count_known(names: Sequence[str], topic: str, chosen: tuple[tuple[str, str], ...]) -> int:
    """How many of the names mean something, which tells a header from a title."""
    return len(_ranks(topic, chosen).keys() & set(map(_plain, names)))


def find_layout(names: Sequence[str], topic: str, chosen: tuple[tuple[str, str], ...]) -> Layout:
    """Match names to fields. `chosen` pairs a field with the column that the user named for it."""
    plain, ranks = list(map(_plain, names)), _ranks(topic, chosen)
    candidates: dict[str, list[tuple[int, int]]] = {}
    for position, name in enumerate(plain):
        for field, rank in ranks.get(name, ()):
            candidates.setdefault(field, []).append((rank, position))
    positions = {}
    for field, found in candidates.items():
        (rank, position), *others = sorted(found)
        if others and others[0][0] == rank:
            raise InvalidEvent(
                f"{field} could be {names[position]!r} or {names[others[0][1]]!r}; "
                f"remove one, or choose with --column {field}=NAME"
            )
        positions[field] = position
    has_links = "post_id" in positions and plain[positions["post_id"]] in _REDDIT_LINKS
    has_comments = "linkid" in plain and not {"body", "parentid"}.isdisjoint(plain)
    has_comments &= "kind" not in positions
    marks_deletions = not positions.keys().isdisjoint(_DELETION)
    is_escaped = not {"createdutc", "subreddit"}.isdisjoint(plain)
    return Layout(positions, has_links, has_comments, marks_deletions, is_escaped)
