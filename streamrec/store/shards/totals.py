"""Summing the shards' parts of each post's tally, and writing the totals to every shard.

Totals are absolute, so writing one again does no harm. Each shard keeps, with its totals, how far
they reach into every shard's changes. So a shard that loses writes or is emptied asks for just what
it lacks. A write goes through only if no other has come since its parts were read.
"""

import secrets
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from streamrec.errors import StoreUnavailable
from streamrec.ranking.site.records import END, HALF_LIVES_SECONDS
from streamrec.ranking.site.tables import TALLY, VOTE_BYTES, read_tallies
from streamrec.store.shards.fleet import Fleet
from streamrec.store.shards.shard import Shard

_POSTS_PER_CALL = 1_000
_POSTS_PER_STEP = 30_000


class Cursor(msgspec.Struct, frozen=True, array_like=True):
    """How far some totals reach into one shard's changes."""

    run: str = ""
    """That shard's run. Empty if totals have been written without it."""
    reached: int = 0
    redo: int = 0
    """The changes before this position are to be summed again, as the shard may have lost some."""
    votes: int = 0
    erasures: int = 0


class _View(NamedTuple):
    """A shard as a step begins. `now` would be the cursor of totals that lack nothing of it."""

    now: Cursor
    is_whole: bool
    cursors: tuple[Cursor, ...]
    turn: str
    age_seconds: float


_cursors = msgspec.json.Decoder(tuple[Cursor, ...]).decode


class Totals:
    """Any process may sum at any time. With one shard there is nothing to do."""

    def __init__(self, shards: Fleet) -> None:
        self._shards, self._name = shards, secrets.token_hex(4)
        self._record = np.dtype([("counts", "<i4", (len(shards), 2)), ("total", TALLY)])

    def tick(self, yields_for_seconds: float) -> bool:
        """Take a step, unless another process has so lately. Return whether more is left."""
        if len(self._shards) == 1:
            return False
        views = self._shards.each(_view)
        first = next(iter(views.values()))
        if first.age_seconds < yields_for_seconds and not first.turn.startswith(self._name):
            return False
        return any(self._step(views))

    def settle(self) -> None:
        """Bring the totals of every shard that answers up to the present."""
        while len(self._shards) > 1 and self._step(self._shards.each(_view))[0]:
            pass

    def _step(self, views: dict[Shard, _View]) -> tuple[bool, bool]:
        """Whether new changes are left, and whether old ones are. Shards that lack alike share."""
        groups = defaultdict[tuple[Cursor, ...], list[Shard]](list)
        for target in views:
            groups[tuple(_start(views, target, source) for source in self._shards)].append(target)
        left = [self._sum(views, targets, cursors) for cursors, targets in groups.items()]
        return any(new for new, _ in left), any(old for _, old in left)

    def _sum(
        self, views: dict[Shard, _View], targets: list[Shard], cursors: tuple[Cursor, ...]
    ) -> tuple[bool, bool]:
        shards, after, ids = self._shards, list(cursors), set[bytes]()
        sources = [source for source in shards if cursors[source.number].run]
        most = _POSTS_PER_STEP // len(shards)

        def changes(source: Shard) -> tuple[Cursor, bytes]:
            cursor, now = cursors[source.number], views[source].now
            terms = {"reached": str(cursor.reached), "redo": str(cursor.redo), "most": most}
            cut_at, redo, changed = source.run("totals/changes", 0, terms)
            reached = min(int(cut_at or now.reached), now.reached)
            return msgspec.structs.replace(now, reached=reached, redo=int(redo or 0)), changed

        changing = [s for s in sources if cursors[s.number] != views[s].now]
        for source, (cursor, changed) in shards.every(changes, changing).items():
            after[source.number] = cursor
            ids.update(filter(None, changed.split(END)))
        if not ids and all(views[target].cursors == tuple(after) for target in targets):
            return False, False
        names = [id_.decode() for id_ in ids]
        pages = [names[i : i + _POSTS_PER_CALL] for i in range(0, len(names) or 1, _POSTS_PER_CALL)]
        records = [self._gather(page, sources, targets[0]) for page in pages]
        writing = partial(self._write, views, list(zip(pages, records, strict=True)), after)
        outcomes = shards.attempt(writing, targets).values()
        if all(isinstance(outcome, StoreUnavailable) for outcome in outcomes):
            return False, False
        is_cut = any(after[s.number].reached < views[s].now.reached for s in sources)
        return is_cut or False in outcomes, any(after[s.number].redo for s in sources)

    def _gather(self, ids: list[str], sources: list[Shard], target: Shard) -> bytes:
        """A shard that cannot be asked counts with the votes that it last had, and no more."""
        records = np.zeros(len(ids), self._record)
        if not ids:
            return b""
        if len(sources) < len(self._shards):
            last = target.run("totals/read", 0, {"ids": ids, "counts": True})
            records["counts"] = np.frombuffer(last, "<i4").reshape(len(ids), -1, 2)
        found = self._shards.every(
            lambda shard: read_tallies(shard.run("totals/read", 0, {"ids": ids}), len(ids)), sources
        )
        total = records["total"]
        total["trend_at"] = np.max([part["trend_at"] for part in found.values()], 0, initial=0)
        for source, part in found.items():
            records["counts"][:, source.number] = np.column_stack([part["ups"], part["downs"]])
            ago = (total["trend_at"] - part["trend_at"])[:, None]
            fades = 0.5 ** (ago / HALF_LIVES_SECONDS)
            total["trend"] += part["trend"] * fades
            total["stir"] += part["stir"] * fades[:, None]
            total["unproven_trend"] += part["unproven_trend"] * fades
            for name in ("interactions", "unproven_likes", "unproven_downs"):
                total[name] += part[name]
        total["ups"], total["downs"] = records["counts"].sum(1).T
        unused = 0 if total["interactions"].any() else TALLY.itemsize - VOTE_BYTES
        return (
            records.view(np.uint8).reshape(len(ids), -1)[:, : records.itemsize - unused].tobytes()
        )

    def _write(
        self,
        views: dict[Shard, _View],
        pages: list[tuple[list[str], bytes]],
        cursors: list[Cursor],
        target: Shard,
    ) -> bool:
        turn, closing = views[target].turn, {
            "cursors": msgspec.json.encode(cursors).decode(),
            "votes": str(sum(cursor.votes for cursor in cursors)),
            "erasures": str(sum(cursor.erasures for cursor in cursors)),
        }  # fmt: skip
        for number, (ids, records) in enumerate(pages, 1):
            call = {"ids": ids, "follows": turn, "turn": self._name + secrets.token_hex(6)}
            if not target.run(
                "totals/write", 0, call | closing if number == len(pages) else call, records
            ):
                return False
            turn = str(call["turn"])
        return True


def _view(shard: Shard) -> _View:
    run = shard.server_run()  # first, so that a failover after it shows in the next step
    top, votes, erasures, unavailable, cursors, turn, age = shard.run("totals/view", 0)
    now = Cursor(run, int(top), 0, int(votes), int(erasures))
    return _View(now, not unavailable, _cursors(cursors), turn.decode(), age / 1e6)


def _start(views: dict[Shard, _View], target: Shard, source: Shard) -> Cursor:
    """Where a target's totals go on from in a source. With no run, that source is left out."""
    stored, view = views[target].cursors, views.get(source)
    if not stored:  # every post that a shard knows is among its own changes
        now = view.now if view else Cursor()
        return Cursor(now.run, 0 if source is target else now.reached)
    cursor = stored[source.number]
    if view and cursor.run == view.now.run:
        return cursor
    if view and (view.is_whole or not views[target].is_whole):
        return Cursor(view.now.run, view.now.reached, view.now.reached + 1)
    return msgspec.structs.replace(cursor, run="")
