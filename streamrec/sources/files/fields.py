"""A row's cells as an event's fields, whether streamrec, Reddit or Lemmy wrote them."""

import re
from typing import Any, NoReturn
from xml.sax.saxutils import unescape

from streamrec.errors import InvalidEvent
from streamrec.events.deleted_rows import CHANGE_TIMES, UNDATED, is_deleted_row
from streamrec.events.kinds import DAY_SECONDS, NO_TIME
from streamrec.sources.files.cells import (
    BLANKS,
    NULLS,
    PLACEHOLDERS,
    Fields,
    Reading,
    read_flag,
    read_id,
    read_list,
    read_seconds,
    read_text,
)
from streamrec.sources.files.columns import META_KEYS, REQUIRED, Layout
from streamrec.sources.files.meanings import SKIP, UNSAVE, VOTE_VALUES, UnknownMeaning

_NOBODY = "[deleted]"
_NO_COMMENT = (*PLACEHOLDERS, 0, "0")
_META_ENTRY = re.compile(rf"""({"|".join(META_KEYS)})["']: *["']?(?!null|None)(\w+)""")
_FLAT_META = [(f"_meta.{key}", key) for key in META_KEYS]
_COMMENT_LINK = re.compile(r"/comments/\w+/[^/]*/\w")


def vote_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields | None:
    """None for a row that is nobody's vote. A column of kinds can make it an interaction."""
    user = cells.get("user_id", reading.user)
    if user == _NOBODY or (layout.has_comments and user in NULLS):
        return None
    deleted_at = _deletion_time(cells, reading) if layout.marks_deletions else None
    if reading.comments_as_upvotes:
        if deleted_at is None and (user == "AutoModerator" or read_flag(cells, "is_submitter")):
            return None
        meaning = "up"
    elif "kind" in cells and _kind_decides(cells, reading):
        meaning = _kind(cells["kind"], reading)
    elif deleted_at is not None:
        meaning = "undo"
    elif "value" in cells:
        meaning = reading.rules.of_value(str(cells["value"])) or _no_meaning(
            "value", cells["value"]
        )
    elif "vote_is_upvote" in cells:
        if cells["vote_is_upvote"] in NULLS:  # Lemmy: the post was read or saved, not voted on
            return None
        meaning = "up" if read_flag(cells, "vote_is_upvote") else "down"
    else:
        raise InvalidEvent("value is missing")
    if layout.is_one_account and _COMMENT_LINK.search(str(cells.get("permalink"))):
        raise InvalidEvent("this is a vote on a comment; those on posts are in post_votes.csv")
    return _action_fields(meaning, user, cells, layout, reading, deleted_at)


def interaction_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields | None:
    """None for a row that is nobody's. A like is a vote."""
    user = cells.get("user_id", reading.user)
    if user == _NOBODY:
        return None
    deleted_at = _deletion_time(cells, reading) if layout.marks_deletions else None
    meaning = _kind(cells.get("kind"), reading)
    return _action_fields(meaning, user, cells, layout, reading, deleted_at)


def _kind_decides(cells: Fields, reading: Reading) -> bool:
    """A value beside the kind counts, unless the kind says no vote, an undo, or down beside a 1."""
    if "value" not in cells and "vote_is_upvote" not in cells:
        return True
    kind = reading.rules.of_kind(str(cells["kind"]))
    if kind == "down":
        return reading.rules.of_value(str(cells.get("value"))) == "up"
    return kind not in (None, "up")


def _kind(cell: Any, reading: Reading) -> str:
    return reading.rules.of_kind(str(cell)) or _no_meaning("kind", cell)


def _no_meaning(name: str, cell: Any) -> NoReturn:
    if name == "kind" and str(cell).lower() == "vote":
        raise InvalidEvent("value is missing; a vote needs one, in the file of --votes")
    raise InvalidEvent(f"{name} is missing") if cell in BLANKS else UnknownMeaning(name, cell)


def _action_fields(
    meaning: str,
    user: Any,
    cells: Fields,
    layout: Layout,
    reading: Reading,
    deleted_at: float | None,
) -> Fields | None:
    """Who did what, on which post and when."""
    is_undone = deleted_at is not None or ("undone" in cells and read_flag(cells, "undone"))
    if meaning in VOTE_VALUES:
        if cells.get("comment_id") not in _NO_COMMENT and not reading.comments_as_upvotes:
            raise InvalidEvent(
                "comment_id: this is a vote on a comment, not on its post; leave such rows out, or "
                "the column if they should count"
            )
        fields: Fields = {"type": "vote", "value": 0 if is_undone else VOTE_VALUES[meaning]}
    elif meaning == SKIP:
        return None
    elif meaning == UNSAVE:
        fields = {"type": "interaction", "kind": "save", "undone": True}
    else:
        fields = {"type": "interaction", "kind": meaning, "undone": is_undone}
    post = cells.get("post_id")
    if user in NULLS or post in NULLS:
        remedy = "; if every row is one user's, pass --user" * ("user_id" not in cells)
        raise InvalidEvent(f"user_id is missing{remedy}" if user in NULLS else "post_id is missing")
    if layout.has_reddit_links and type(post) is str:
        post = post.removeprefix("t3_")
    timestamp = read_seconds(cells, "timestamp", reading) or NO_TIME
    if deleted_at is not None:
        # A change's time is its commit's, and would also beat a new vote of the same transaction.
        own = read_seconds(cells, "deleted_at", reading) or NO_TIME
        timestamp = max(timestamp, own) or deleted_at
        if not timestamp and "timestamp" in cells and is_deleted_row(cells):
            raise InvalidEvent(UNDATED)
    fields["user_id"] = read_id(user, "user_id", reading)
    fields["post_id"] = read_id(post, "post_id", reading)
    fields["timestamp"] = timestamp
    return fields


def post_fields(cells: Fields, layout: Layout, reading: Reading) -> Fields:
    """A post, or its deletion. That is dated like the post if need be, and so wins the tie."""
    fields: Fields = {
        name: value
        for name in ("post_id", "community", "domain", "url", "author")
        if (value := cells.get(name)) not in (PLACEHOLDERS if name in ("domain", "url") else NULLS)
    }
    for name in ("post_id", "author"):
        if name in fields:
            fields[name] = read_id(fields[name], name, reading)
    for name in ("created_at", "updated_at"):
        if seconds := read_seconds(cells, name, reading):
            fields[name] = seconds
    deleted_at = _deletion_time(cells, reading) if layout.marks_deletions else None
    if deleted_at is not None or _is_gone(cells):
        times = (read_seconds(cells, "timestamp", reading), fields.get("created_at"))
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
        if name in fields:
            fields[name] = read_text(fields[name])
    if "community" in fields:
        fields["community"] = read_id(fields["community"], "community", reading)
    for name in REQUIRED["posts"]:
        if name not in fields:
            raise InvalidEvent(f"{name} is missing")
    if fields.get("author") == _NOBODY:
        del fields["author"]
    if type(language := cells.get("language")) is str and language not in PLACEHOLDERS:
        fields["language"] = language
    marks = {name: cells[name] for name in ("nsfw", "over_18") if cells.get(name) not in BLANKS}
    return fields | {
        "type": "post",
        "subscribers_only": read_flag(cells, "subscribers_only"),
        "nsfw": any(read_flag(marks, name) for name in marks),
        "labels": read_list(cells.get("labels")),
    }


def _deletion_time(cells: Fields, reading: Reading) -> float | None:
    """None for a row that stands, and `NO_TIME` for a deleted one that does not say when."""
    deleted_at = read_seconds(cells, "deleted_at", reading)
    if deleted_at and deleted_at < DAY_SECONDS:  # a zero time, in any zone, stands for never
        deleted_at = None
    if not (deleted_at or is_deleted_row(cells) or read_flag(cells, "deleted")):
        return None
    changes = (read_seconds(cells, name, reading) for name in CHANGE_TIMES)
    return max(deleted_at or NO_TIME, next(filter(None, changes), NO_TIME))


def _is_gone(cells: Fields) -> bool:
    return (
        str(cells.get("type")).lower() == "post_deleted"
        or cells.get("removed_by_category") not in PLACEHOLDERS
        or read_flag(cells, "removed")
        or read_flag(cells, "is_hidden")
        or _was_gone_later(cells)
    )


def _was_gone_later(cells: Fields) -> bool:
    """Arctic Shift fetches a post twice. One that was deleted only at first has been restored."""
    meta = cells.get("_meta")
    if type(meta) is str:  # a CSV cell, as JSON or as pandas writes it
        meta = dict(_META_ENTRY.findall(meta))
    elif type(meta) is not dict:
        meta = {key: cells[name] for name, key in _FLAT_META if name in cells}
    return bool(meta) and (
        read_flag(meta, "was_deleted_later")
        or (
            meta.get("removal_type") not in PLACEHOLDERS
            and not read_flag(meta, "was_initially_deleted")
        )
        or meta.get("note") == "no_2nd_retrieval"
    )
