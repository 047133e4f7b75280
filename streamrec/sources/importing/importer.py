"""Sending files' events on, and counting what became of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice

from streamrec.events.kinds import NO_TIME, Action, Event, Post, PostDeleted, is_too_old
from streamrec.sources.importing.exports import as_of
from streamrec.sources.importing.shift import latest_time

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
    newest_old: float = NO_TIME
    """The time of the newest event that is too old to keep, or post too old to recommend."""
    actions: int = 0
    strays: int = 0
    """Actions on none of the imported posts. They are counted only if those posts' ids all fit."""
    stray_id: str = ""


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

    post_ids: dict[str, None] = field(default_factory=dict)

    def send(self, events: Iterable[Event]) -> Tally:
        """Return once every event that is young enough has been written."""
        tally, remaining = Tally(), iter(events)
        while batch := list(islice(remaining, BATCH_EVENTS)):
            if kept := self._sift(batch, tally):
                self.write([as_of(e, self.version) for e in kept] if self.version else kept)
                erased = self.count_erased(kept)
                tally.accepted, tally.erased = tally.accepted - erased, tally.erased + erased
        return tally

    def _sift(self, batch: list[Event], tally: Tally) -> list[Event]:
        kept = [event for event in batch if not is_too_old(event, self.history_start)]
        tally.accepted += len(kept)
        tally.too_old += len(batch) - len(kept)
        posts = [event for event in batch if type(event) is Post]
        tally.posts += len(posts)
        tally.live_posts += sum(post.created_at > self.live_start for post in posts)
        old = [post.created_at for post in posts if post.created_at <= self.live_start]
        if len(kept) < len(batch):
            old += [latest_time(e) for e in batch if is_too_old(e, self.history_start)]
        tally.newest_old = max([tally.newest_old, *old])
        self._match(batch, tally)
        return kept

    def _match(self, batch: list[Event], tally: Tally) -> None:
        if len(self.post_ids) < _REMEMBERED_POSTS:
            self.post_ids |= {e.post_id: None for e in batch if isinstance(e, (Post, PostDeleted))}
        if 0 < len(self.post_ids) < _REMEMBERED_POSTS:
            named = [event.post_id for event in batch if isinstance(event, Action)]
            strays = [post_id for post_id in named if post_id not in self.post_ids]
            tally.actions, tally.strays = tally.actions + len(named), tally.strays + len(strays)
            tally.stray_id = tally.stray_id or next(iter(strays), "")
