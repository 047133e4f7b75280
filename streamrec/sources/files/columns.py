"""Which column of a file holds which field of an event."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from streamrec.errors import InvalidEvent
from streamrec.events.deleted_rows import CHANGE_TIMES
from streamrec.events.kinds import KINDS_BY_TYPE, Preferences

SPARE = "?"
"""Begins the name of a cell that no field took, where it may be needed after all."""

META_KEYS = ("was_deleted_later", "was_initially_deleted", "removal_type", "note")
"""What Arctic Shift's `_meta` says of a post's fate."""

DEBEZIUM_MARKS = ("__deleted", "__op", *CHANGE_TIMES)

_DELETION: dict[str, tuple[str, ...]] = {
    "deleted": ("is_deleted",),
    "deleted_at": (),
    **dict.fromkeys(DEBEZIUM_MARKS, ()),
    **{name: (name.lstrip("_"),) for name in CHANGE_TIMES},
}

# A field's own name comes first, then these groups in order. Two names of one group are a tie.
_USER = ("person_id voter_id voter account_id", "username user", "author")
_POST = ("link_id t3_id submission_id item_id", "post link")
_OTHER_ITEMS = "content_id article_id story_id"
_CREATION = (
    "creation_time create_time create_date created_time created_date date_created time_created "
    "inserted_at unix_time unix_timestamp timestamp_ms timestamp_utc"
)
_KIND = (
    "feedback_type",
    "interaction_type interaction_kind event_type event_name action_type activity_type",
    "interaction event action activity",
)
_ROW_TIME = (
    "updated_at",
    "created_utc",
    "created_at published published_at created",
    "datetime date time ts",
    f"creation_date created_on {_CREATION}",
)
_SYNONYMS: dict[str, dict[str, tuple[str, ...]]] = {
    "posts": {
        "post_id": ("id", f"item_id submission_id {_OTHER_ITEMS}"),
        "title": ("post_title headline subject", "name"),
        "created_at": (
            "created_utc",
            "published published_at posted_at created created_on creation_date",
            "timestamp datetime date time",
            f"publish_date publish_time post_date {_CREATION}",
        ),
        "community": ("subreddit community_name", "community_id"),
        "domain": (),
        "url": (),
        "author": ("author_id creator_id", "user_id username user", "owner_user_id"),
        "updated_at": ("updated",),
        "subscribers_only": (),
        "nsfw": ("is_nsfw",),
        "over_18": (),
        "language": ("lang language_code",),
        "labels": (),
        "type": (),
        "timestamp": (),
        "removed": ("is_removed",),
        "is_hidden": (),
        "removed_by_category": (),
        "_meta": (),
        **{f"_meta.{key}": () for key in META_KEYS},
        **_DELETION,
    },
    "votes": {
        "user_id": _USER,
        "post_id": (*_POST, _OTHER_ITEMS),
        "value": ("vote vote_value direction dir", "score", "rating", "stars", "vote_type"),
        "kind": (*" ".join(_KIND).split(), "type"),  # no ties: a file with a value needs none
        "vote_is_upvote": ("is_upvote",),
        "timestamp": ("voted_at vote_time", *_ROW_TIME, "voted_on vote_date liked_at rated_at"),
        "permalink": (),
        "comment_id": (),
        "type": (),
        "is_submitter": (),
        **_DELETION,
    },
    "interactions": {
        "user_id": _USER,
        "post_id": (*_POST, _OTHER_ITEMS),
        "kind": (*_KIND, "type"),
        "timestamp": ("interacted_at occurred_at event_time event_timestamp", *_ROW_TIME),
        "undone": ("is_undone undo", "removed is_removed"),
        "comment_id": (),
        "type": (),
        **_DELETION,
    },
    "preferences": {
        **dict.fromkeys((*Preferences.__struct_fields__, "type", *DEBEZIUM_MARKS), ()),
        "user_id": (*_USER, "id"),
        "timestamp": ("updated_at updated", "created_at subscribed_at published published_at"),
        "subscribed_communities": ("subscriptions subscribed_community subscription",),
        "muted_communities": ("muted_community blocked_communities blocked_community",),
        "muted_words": ("muted_word muted_keywords blocked_words blocked_keywords",),
        "muted_authors": ("muted_author muted_users blocked_users blocked_user",),
        "muted_domains": ("muted_domain blocked_domains blocked_domain",),
        "muted_labels": ("muted_label muted_tags",),
    },
    "events": {
        name: ()
        for kind in KINDS_BY_TYPE.values()
        for name in ("type", *kind.__struct_fields__, *DEBEZIUM_MARKS)
    },
}
FIELDS = frozenset(field for fields in _SYNONYMS.values() for field in fields)
REQUIRED = {
    "posts": ("post_id", "title", "created_at"),
    "votes": ("user_id", "post_id", "value"),
    "interactions": ("user_id", "post_id", "kind"),
    "preferences": ("user_id",),
    "events": ("type",),
}
CONTENTS = tuple(_SYNONYMS)
"""What a file can hold, in the order in which files are read."""
_REDDIT_LINKS = ("linkid", "link", "t3id")
_OTHER_REMEDIES = {
    "value": ", or pass --comments-as-upvotes if every row is an upvote",
    "user_id": ", or pass --user ID if every row is one user's",
}
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_OF_ANOTHER_THING = re.compile(
    "id$|user|account|author|member|sign|join|regist|birth|login|post|item|publish|release"
    "|export|expir|delet|count|number|^$"
)


class Layout(NamedTuple):
    """What a header, or the keys of a JSON object, say about the rows."""

    positions: dict[str, int]
    has_reddit_links: bool
    has_comments: bool
    marks_deletions: bool
    is_escaped: bool
    """Whether `&`, `<` and `>` are written as in HTML, as they are in dumps of Reddit."""
    is_one_account: bool
    """Whether these are the votes in Reddit's export of an account's data."""
    names: dict[str, str]
    """The column of each field, in lower case and without punctuation."""


@lru_cache(4_096)
def _plain(name: str) -> str:
    """Underscores keep an exporter's own columns apart: `__op` is not a table's `op`."""
    name = _RECBOLE_TYPE.sub("", name.strip().casefold())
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
    is_one_account = topic == "votes" and {"id", "permalink", "direction"} <= set(plain)
    is_one_account &= "post_id" not in positions
    if topic == "votes":
        _settle_vote_columns(positions, plain, is_one_account)
    taken = {field: plain[position] for field, position in positions.items()}
    positions |= _spare(names, positions, topic, chosen)
    has_links = is_one_account or taken.get("post_id") in _REDDIT_LINKS
    has_comments = "linkid" in plain and not {"body", "parentid"}.isdisjoint(plain)
    has_comments &= topic in ("posts", "votes") or (topic == "interactions" and "kind" not in taken)
    marks_deletions = not positions.keys().isdisjoint(_DELETION)
    is_escaped = not {"createdutc", "subreddit"}.isdisjoint(plain)
    return Layout(
        positions, has_links, has_comments, marks_deletions, is_escaped, is_one_account, taken
    )


def _settle_vote_columns(positions: dict[str, int], plain: list[str], is_one_account: bool) -> None:
    """Leave out the columns that mean something else beside the others."""
    if is_one_account:
        positions["post_id"] = plain.index("id")
    else:
        positions.pop("permalink", None)
    kind, value = (
        plain[positions[name]] if name in positions else "" for name in ("kind", "value")
    )
    is_amount = kind == "feedbacktype" and value == "value"  # as in Gorse
    if is_amount or ("vote_is_upvote" in positions and value in ("rating", "stars", "votetype")):
        del positions["value"]
    if kind in ("kind", "type") and (value or "vote_is_upvote" in positions):
        del positions["kind"]  # it may be that of what was voted on


def _spare(
    names: Sequence[str], positions: dict[str, int], topic: str, chosen: tuple[tuple[str, str], ...]
) -> dict[str, int]:
    """Any unknown column of preferences or events, and those that may hold an action's time."""
    unused = [(at, name) for at, name in enumerate(names) if at not in positions.values()]
    if topic in ("preferences", "events"):
        return {SPARE + name.strip(): at for at, name in unused if name.strip()}
    if topic == "posts" or "timestamp" in positions or "timestamp" in dict(chosen):
        return {}
    return {
        SPARE + name.strip(): at
        for at, name in unused
        if not _OF_ANOTHER_THING.search(_plain(name))
    }


def check_layout(layout: Layout, names: Sequence[str], topic: str, given: Collection[str]) -> None:
    """Refuse a header that lacks a required field, unless an option has `given` it."""
    found = {*layout.positions, *given}
    if layout.has_comments or not found.isdisjoint(("vote_is_upvote", "kind")):
        found.add("value")
    if {"type", "timestamp"} <= found:  # may be deletions only
        found.add("title")
    if layout.is_one_account and "user_id" not in found:
        raise InvalidEvent(
            "this is Reddit's export of one account; say whose votes they are with --user ID"
        )
    for field in REQUIRED[topic]:
        if field not in found:
            raise InvalidEvent(
                f"no column for {field} among {', '.join(names)[:200]!r}; "
                f"name it with --column {field}=NAME{_OTHER_REMEDIES.get(field, '')}"
            )
