"""A row's cells as an event's fields, whether streamrec, Reddit or Lemmy wrote them."""

import re
import reprlib
import unicodedata
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, get_args
from xml.sax.saxutils import unescape

import msgspec

from streamrec.errors import InvalidEvent
from streamrec.events.deleted_rows import CHANGE_TIMES, UNDATED, is_deleted_row
from streamrec.events.kinds import NO_TIME, Event
from streamrec.sources.files.columns import META_KEYS, REQUIRED, Layout
from streamrec.sources.files.times import read_time

Fields = dict[str, Any]

_NULLS = (None, "", "\\N", "NULL")
_BLANKS = (*_NULLS, "None", "nan", "NaN")
_NOBODY = "[deleted]"
_TYPES = [kind.__struct_config__.tag for kind in get_args(Event)]
_VOTES = {
    spelling: value
    for value, spellings in {
        1: "1 up upvote upvoted like",
        -1: "-1 −1 down downvote downvoted dislike",
        0: "0 undo",
    }.items()
    for spelling in spellings.split()
}
_KINDS = {
    spelling: meaning
    for meaning, spellings in {
        ("click", False): "click clicked view viewed pageview read open opened visit visited",
        ("comment", False): "comment commented commentcreated reply replied",
        ("save", False): "save saved bookmark bookmarked favorite favorited favourite favourited",
        ("save", True): "unsave unsaved unbookmark unfavorite unfavourite",
        ("share", False): "share shared reshare repost reposted",
        ("less", False): "less showless seeless notinterested",
    }.items()
    for spelling in spellings.split()
}
"""Each spelling's kind, and whether it undoes that."""

_BETWEEN_WORDS = re.compile(r"[\s_-]+")
_WHOLE_VOTE = re.compile(r"[+-]?[01](\.0{1,2})?(e[+-]?0+)?")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_LABEL = re.compile(r"""["]([^"]*)"|'([^']*)'|([^,;\s][^,;]*)""")
_META_ENTRY = re.compile(rf"""({"|".join(META_KEYS)})["']: *["']?(?!null|None)(\w+)""")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a file cannot say about itself."""

    encoding: str = "utf-8-sig"
    columns: tuple[tuple[str, str], ...] = ()
    date_order: str | None = None
    time_zone: tzinfo = UTC
    comments_as_upvotes: bool = False


def vote_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields | None:
    """None for a row that is nobody's vote."""
    user = cells.get("user_id")
    if user == _NOBODY or (user in _NULLS and layout.has_comments):
        return None
    deleted_at = _deletion_time(cells, reading) if layout.marks_deletions else None
    if deleted_at is not None:
        value = 0
    elif reading.comments_as_upvotes:
        if user == "AutoModerator" or _flag(cells, "is_submitter"):
            return None
        value = 1
    elif "value" in cells:
        value = _vote(cells["value"])
    elif "vote_is_upvote" in cells:
        if cells["vote_is_upvote"] in _NULLS:  # Lemmy: the post was read or saved, not voted on
            return None
        value = 1 if _flag(cells, "vote_is_upvote") else -1
    else:
        raise InvalidEvent("value is missing")
    return _action_fields({"value": value}, cells, layout, reading, deleted_at)


def interaction_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields | None:
    """None for a row that is nobody's."""
    if cells.get("user_id") == _NOBODY:
        return None
    deleted_at = _deletion_time(cells, reading) if layout.marks_deletions else None
    kind, undoes = _kind(cells.get("kind"))
    fields = {"kind": kind, "undone": _flag(cells, "undone") or undoes or deleted_at is not None}
    return _action_fields(fields, cells, layout, reading, deleted_at)


def _action_fields(
    fields: Fields, cells: Fields, layout: Layout, reading: Reading, deleted_at: float | None
) -> Fields:
    """Add who acted, on which post and when."""
    user, post = cells.get("user_id"), cells.get("post_id")
    if user in _NULLS or post in _NULLS:
        raise InvalidEvent(f"{'user_id' if user in _NULLS else 'post_id'} is missing")
    if layout.has_reddit_links and type(post) is str:
        post = post.removeprefix("t3_")
    timestamp = _time(cells, "timestamp", reading) or NO_TIME
    if deleted_at is not None:
        # A change's time is its commit's, and would also beat a new vote of the same transaction.
        timestamp = max(timestamp, _time(cells, "deleted_at", reading) or NO_TIME) or deleted_at
        if not timestamp and "timestamp" in cells and is_deleted_row(cells):
            raise InvalidEvent(UNDATED)
    fields["user_id"], fields["post_id"], fields["timestamp"] = user, post, timestamp
    if cells.get("type") in _TYPES:
        fields["type"] = cells["type"]
    return fields


def post_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields:
    """A post, or its deletion. That is dated like the post if need be, and so wins the tie."""
    fields = {
        name: value
        for name in ("post_id", "community", "domain", "url", "author")
        if (value := cells.get(name)) not in _NULLS
    }
    for name in ("created_at", "updated_at"):
        if seconds := _time(cells, name, reading):
            fields[name] = seconds
    deleted_at = _deletion_time(cells, reading)
    if deleted_at is not None or _is_gone(cells):
        times = (_time(cells, "timestamp", reading), fields.get("created_at"))
        known = filter(None, (deleted_at, fields.get("updated_at"), *times))
        timestamp = max(known, default=None)
        if not timestamp and is_deleted_row(cells):
            raise InvalidEvent(UNDATED)
        return {"type": "post_deleted", "post_id": fields.get("post_id"), "timestamp": timestamp}
    if cells.get("title") not in (None, ""):
        fields["title"] = cells["title"]
    for name in ("title", "url") if layout.is_escaped else ():
        if type(fields.get(name)) is str:
            fields[name] = unescape(fields[name])
    for name in ("title", "community"):
        if type(fields.get(name)) is str:
            fields[name] = unicodedata.normalize("NFC", fields[name]).replace("\xa0", " ").strip()
    for name in REQUIRED["posts"]:
        if name not in fields:
            raise InvalidEvent(f"{name} is missing")
    if fields.get("author") == _NOBODY:
        del fields["author"]
    if cells.get("type") in _TYPES:
        fields["type"] = cells["type"]
    if type(language := cells.get("language")) is str and language not in _BLANKS:
        fields["language"] = language
    marks = {name: cells[name] for name in ("nsfw", "over_18") if cells.get(name) not in _BLANKS}
    return fields | {
        "subscribers_only": _flag(cells, "subscribers_only"),
        "nsfw": any(_flag(marks, name) for name in marks),
        "labels": _labels(cells.get("labels")),
    }


def _labels(cell: Any) -> list[Any]:
    """A list as JSON, pandas or PostgreSQL write it, or labels between commas or semicolons.

    What is no text or number, such as an object, is some other kind of label and is left out.
    """
    if type(cell) is str and cell not in _BLANKS:
        try:
            cell = msgspec.json.decode(cell, type=list[Any])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            found = _LABEL.findall(cell[1:-1] if cell[0] + cell[-1] in ("[]", "{}") else cell)
            cell = ["".join(parts).strip() for parts in found]
    labels = cell if type(cell) is list else [cell]
    return [label for label in labels if type(label) in (str, int) and label not in _BLANKS]


def _deletion_time(cells: Fields, reading: Reading) -> float | None:
    """None for a row that stands, and `NO_TIME` for a deleted one that does not say when."""
    deleted_at = _time(cells, "deleted_at", reading)
    if not (deleted_at or is_deleted_row(cells) or _flag(cells, "deleted")):
        return None
    changes = (_time(cells, name, reading) for name in CHANGE_TIMES)
    return max(deleted_at or NO_TIME, next(filter(None, changes), NO_TIME))


def _is_gone(cells: Fields) -> bool:
    return (
        str(cells.get("type")).lower() == "post_deleted"
        or cells.get("removed_by_category") not in _NULLS
        or _flag(cells, "removed")
        or _was_gone_later(cells)
    )


def _was_gone_later(cells: Fields) -> bool:
    """Arctic Shift fetches a post twice. One that was deleted only at first has been restored."""
    meta = cells.get("_meta")
    if type(meta) is str:  # a CSV cell, as JSON or as pandas writes it
        meta = dict(_META_ENTRY.findall(meta))
    elif type(meta) is not dict:
        meta = {key: cells.get(f"_meta.{key}") for key in META_KEYS}
    return (
        _flag(meta, "was_deleted_later")
        or (meta.get("removal_type") not in _NULLS and not _flag(meta, "was_initially_deleted"))
        or meta.get("note") == "no_2nd_retrieval"
    )


def _vote(value: Any) -> int:
    text = str(value).lower()
    if text in _VOTES:
        return _VOTES[text]
    if _WHOLE_VOTE.fullmatch(text):
        return int(float(text))
    raise InvalidEvent(f"value: {reprlib.repr(value)} is none of 1, -1, 0, up and down")


def _kind(value: Any) -> tuple[str, bool]:
    if value in _NULLS:
        raise InvalidEvent("kind is missing")
    text = _BETWEEN_WORDS.sub("", str(value).lower())
    if text in _KINDS:
        return _KINDS[text]
    remedy = "; votes go in the file of --votes" * (text == "vote" or bool(_VOTES.get(text)))
    raise InvalidEvent(
        f"kind: {reprlib.repr(value)} is none of click, comment, save, share and less{remedy}"
    )


def _flag(cells: Fields, name: str) -> bool:
    value = cells.get(name)
    try:
        return value not in _NULLS and _FLAGS[str(value).lower()]
    except KeyError:
        raise InvalidEvent(f"{name}: {reprlib.repr(value)} is neither true nor false") from None


def _time(cells: Fields, name: str, reading: Reading) -> float | None:
    value = cells.get(name)
    if value in _NULLS:
        return None
    try:
        return read_time(value, reading.date_order, reading.time_zone)
    except ValueError as error:
        raise InvalidEvent(f"{name}: {reprlib.repr(value)} {error}") from None
