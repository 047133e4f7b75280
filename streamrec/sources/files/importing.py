"""Sending files' events on, and counting what became of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice

from streamrec.events.kinds import Action, Event, Post, is_too_old
from streamrec.sources.files.exports import as_of

BATCH_EVENTS = 4_000
_REMEMBERED_POSTS = 200_000


@dataclass
class Tally:
    """Of one file's valid events."""

    accepted: int = 0
    too_old: int = 0
    erased: int = 0
    posts: int = 0
    live_posts: int = 0
    names_posts: bool | None = None
    """Whether any action is on one of the imported posts. None if the file has no actions."""


@dataclass
class Importer:
    """Writes in batches, posts before the actions on them."""

    write: Callable[[list[Event]], None]
    history_start: float
    live_start: float
    version: float | None = None
    """Of the export. Rows are raised to it after their own times have told which are too old."""
    count_erased: Callable[[list[Event]], int] = lambda _: 0
    """How many of some events an erasure refuses."""

    _post_ids: set[str] = field(default_factory=set)

    def send(self, events: Iterable[Event]) -> Tally:
        """Return once every event that is young enough has been written."""
        tally, remaining = Tally(), iter(events)
        while batch := list(islice(remaining, BATCH_EVENTS)):
            if kept := self._sift(batch, tally):
                self.write([as_of(e, self.version) for e in kept] if self.version else kept)
                erased = self.count_erased(kept)
                tally.accepted, tally.erased = tally.accepted - erased, tally.erased + erased
        return tally

    def ids_disagree(self, tally: Tally) -> bool:
        """Whether a file's actions named none of the posts. Judged only if their ids all fit."""
        return tally.names_posts is False and 0 < len(self._post_ids) < _REMEMBERED_POSTS

    def _sift(self, batch: list[Event], tally: Tally) -> list[Event]:
        kept = [event for event in batch if not is_too_old(event, self.history_start)]
        tally.accepted += len(kept)
        tally.too_old += len(batch) - len(kept)
        posts = [event for event in batch if type(event) is Post]
        tally.posts += len(posts)
        tally.live_posts += sum(post.created_at > self.live_start for post in posts)
        if len(self._post_ids) < _REMEMBERED_POSTS:
            self._post_ids.update(post.post_id for post in posts)
        if not tally.names_posts and (named := {e.post_id for e in batch if isinstance(e, Action)}):
            tally.names_posts = not named.isdisjoint(self._post_ids)
        return kept
