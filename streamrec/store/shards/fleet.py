"""A store's shards together: whose a user is, asking them all, and whom to ask about posts."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from zlib import crc32

from streamrec.errors import StoreUnavailable
from streamrec.store.shards.shard import Shard, Standing

_MOST_THREADS = 2_000  # they start as they are needed, and a call may wait for others
_ELECTION_SECONDS = 1


def shard_number(user_id: str, shards: int) -> int:
    """Frontends compute this too.

    >>> shard_number("ada", 6)
    0
    """
    return crc32(user_id.encode()) % shards


class Fleet:
    """Every shard has every post, so any that is whole and not behind can stand for the site."""

    def __init__(self, shards: list[Shard], posts_topic: str) -> None:
        self._shards, self._posts_topic = shards, f"{posts_topic}:"
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "shards")
        self._lead, self._electing, self._elected_at = random.choice(shards), threading.Lock(), 0.0
        self._best: tuple[bool, int] | None = None

    def __len__(self) -> int:
        return len(self._shards)

    def __iter__(self) -> Iterator[Shard]:
        return iter(self._shards)

    def __getitem__(self, number: int) -> Shard:
        return self._shards[number]

    def of(self, user_id: str) -> Shard:
        """The shard that has all that is a user's."""
        return self._shards[shard_number(user_id, len(self._shards))]

    def attempt[Result](
        self, work: Callable[[Shard], Result], shards: Iterable[Shard] | None = None
    ) -> dict[Shard, Result | StoreUnavailable]:
        """Work on these shards, or on all, at once. One that is unavailable gives its error."""

        def outcome(shard: Shard) -> Result | StoreUnavailable:
            try:
                return work(shard)
            except StoreUnavailable as error:
                return error.with_traceback(None)

        chosen = self._shards if shards is None else list(shards)
        mapping = self._threads.map if len(chosen) > 1 else map
        return dict(zip(chosen, mapping(outcome, chosen), strict=True))

    def each[Result](
        self, work: Callable[[Shard], Result], shards: Iterable[Shard] | None = None
    ) -> dict[Shard, Result]:
        """The results of the shards that are available. It fails only if none of them is."""
        outcomes = self.attempt(work, shards)
        results = {s: r for s, r in outcomes.items() if not isinstance(r, StoreUnavailable)}
        return results or _results(outcomes)

    def every[Result](
        self, work: Callable[[Shard], Result], shards: Iterable[Shard] | None = None
    ) -> dict[Shard, Result]:
        """The same, but it fails if one is unavailable, after the others have done their part."""
        return _results(self.attempt(work, shards))

    def on_key[Result](self, name: str, command: Callable[[Any, str], Result]) -> list[Result]:
        """Give a command each available shard's client, and its key of this name."""

        def run(shard: Shard) -> Result:
            with shard.using() as redis:
                return command(redis, shard.key(name))

        return list(self.each(run).values())

    def any[Result](self, read: Callable[[Shard], Result]) -> Result:
        """Read from the lead, which stays the same for as long as it is fit."""
        if len(self._shards) == 1:
            return read(self._lead)
        is_due = time.monotonic() > self._elected_at + _ELECTION_SECONDS
        if is_due and self._electing.acquire(blocking=self._best is None):
            try:
                self._elect()
            finally:
                self._electing.release()
        try:
            return read(self._lead)
        except StoreUnavailable:
            self._elect()
            return read(self._lead)

    def close(self) -> None:
        """Disconnect."""
        self._threads.shutdown(wait=False)
        for shard in self._shards:
            shard.close()

    def _elect(self) -> None:
        """A lead gives way once it lacks what another had a moment ago, and not while in flight."""
        merits = {shard: self._merit(found) for shard, found in self.each(Shard.look).items()}
        best, own = max(merits.values()), merits.get(self._lead)
        if not own or own[0] < best[0] or own < min(self._best or best, best):
            self._lead = random.choice([shard for shard in merits if merits[shard] == best])
        self._best, self._elected_at = best, time.monotonic()

    def _merit(self, standing: Standing) -> tuple[bool, int]:
        offsets = standing.offsets.items()
        read = sum(offset for name, offset in offsets if name.startswith(self._posts_topic))
        return not standing.unavailable, read or standing.count("posts")


def _results[Result](outcomes: dict[Shard, Result | StoreUnavailable]) -> dict[Shard, Result]:
    results = {}
    for shard, outcome in outcomes.items():
        if isinstance(outcome, StoreUnavailable):
            raise outcome
        results[shard] = outcome
    return results
