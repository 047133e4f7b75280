"""Posts and tallies for a copy in memory: all at its start, and after that what has changed."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec

from streamrec.feed.arms import Plan
from streamrec.ranking.site.records import PostRecord, Posts, Tallies
from streamrec.settings import Windows
from streamrec.store.serving import plan_of
from streamrec.store.shards.shard import Shard
from streamrec.store.users.histories import Context

_records = msgspec.json.Decoder(list[PostRecord | None]).decode
_PAGE = 400
_SUMMED = ("votes", "interactions", "erasures")


class Position(NamedTuple):
    """How far a copy has followed the changes of posts, of tallies and of rules."""

    posts: str = ""
    tallies: str = ""
    rules: str = ""


class State(msgspec.Struct):
    """The fields of `meta` that a copy goes by."""

    posts: int = 0
    votes: int = 0
    interactions: int = 0
    erasures: int = 0
    horizon: float = 0.0
    """The posts up to this time have expired."""
    clusters_version: str = ""
    weights_version: str = ""

    @property
    def actions(self) -> int:
        """Among several shards, `votes` has both kinds already."""
        return self.votes + self.interactions


class Changes(NamedTuple):
    """The site as it stands, and the present state of some posts that have changed."""

    head: Position
    reached: Position
    state: State
    windows: Windows
    unavailable: bytes | None
    plan: Plan
    posts: Posts | None
    tallies: Tallies | None
    rules: dict[str, tuple[str, ...]]
    """The needs of all the posts of a community or an author."""
    context: Context | None


class Page(NamedTuple):
    """A part of a load."""

    posts: Posts
    left: int
    begins_after: float
    """The time of the newest post before these."""


def read_changes(shard: Shard, after: Position, user_id: str = "") -> Changes:
    """The next changes, and optionally one user's context, in one round trip."""
    names = State.__struct_fields__
    summed = [f"all_{name}" if shard.has_peers and name in _SUMMED else name for name in names]
    request = {**after._asdict(), "meta": summed, "user": user_id}
    head, meta, site, posts, tallies, rules, context = shard.run("reading/follow", 0, request)
    fields = {name: value.decode() for name, value in zip(names, meta, strict=True) if value}
    return Changes(
        Position(*[head.decode()] * 3),
        Position(posts[0].decode(), tallies[0].decode(), rules[0].decode()),
        msgspec.convert(fields, State, strict=False),
        Windows(float(site[0]), float(site[1])),
        site[2],
        plan_of(*site[3:]),
        _posts(posts[1]) if posts[1:] else None,
        Tallies(*tallies[1]) if tallies[1:] else None,
        {name.decode(): needs_of(rule) for name, rule in zip(*rules[1], strict=True)}
        if rules[1:]
        else {},
        context and Context(*context),
    )


def read_newest(shard: Shard, now: float, older: int) -> Iterator[Page]:
    """The live posts and so many older ones, oldest first, however long the caller takes.

    Redis works on the next page while the caller has the last.
    """
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(shard.run, "reading/load", now, {"older": older})
        while True:
            left, last, before, posts = coming.result()
            if left:
                after = [part.decode() for part in last]
                coming = thread.submit(shard.run, "reading/load", now, {"after": after})
            yield Page(_posts(posts), left, float(before or 0))
            if not left:
                return


def fetch_posts(shard: Shard, ids: Sequence[str]) -> Iterator[Posts]:
    """These posts, known or not."""
    for start in range(0, len(ids), _PAGE):
        yield _posts(shard.run("reading/fetch", 0, ids[start : start + _PAGE]))


def _posts(parts: list[Any]) -> Posts:
    return Posts(parts[0], parts[1], _records(parts[2]), parts[3])


def needs_of(rule: bytes | None) -> tuple[str, ...]:
    """What a stored rule adds to its posts."""
    return tuple(msgspec.json.decode(rule)[0]) if rule else ()
