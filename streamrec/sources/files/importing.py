"""Sending files' events on, and counting what became of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice

from streamrec.events.kinds import Event, Post, Vote, is_too_old
from streamrec.sources.files.exports import as_of

BATCH_EVENTS = 4_000
_REMEMBERED_POSTS = 200_000


@dataclass
class Tally:
    """Of one file's valid events."""

    accepted: int = 0
    too_old: int = 0
    posts: int = 0
    live_posts: int = 0


@dataclass
class Importer:
    """Writes in batches, posts before their votes."""

    write: Callable[[list[Event]], None]
    history_start: float
    live_start: float
    version: float | None = None
    """Of the export. Rows are raised to it after their own times have told which are too old."""

    _post_ids: set[str] = field(default_factory=set)
    _votes_seen: bool = False
    _vote_matched: bool = False

    def send(self, events: Iterable[Event]) -> Tally:
        """Return once every event that is young enough has been written."""
        tally, remaining = Tally(), iter(events)
        while batch := list(islice(remaining, BATCH_EVENTS)):
            if kept := self._sift(batch, tally):
                self.write([as_of(e, self.version) for e in kept] if self.version else kept)
        return tally

    def ids_disagree(self) -> bool:
        """Whether no vote named any of the posts. Judged only where their ids fit in memory."""
        judged = self._votes_seen and 0 < len(self._post_ids) < _REMEMBERED_POSTS
        return judged and not self._vote_matched

    def _sift(self, batch: list[Event], tally: Tally) -> list[Event]:
        kept = [event for event in batch if not is_too_old(event, self.history_start)]
        tally.accepted += len(kept)
        tally.too_old += len(batch) - len(kept)
        posts = [event for event in batch if type(event) is Post]
        tally.posts += len(posts)
        tally.live_posts += sum(post.created_at > self.live_start for post in posts)
        if len(self._post_ids) < _REMEMBERED_POSTS:
            self._post_ids.update(post.post_id for post in posts)
        if not self._vote_matched and (voted := {e.post_id for e in batch if type(e) is Vote}):
            self._votes_seen, self._vote_matched = True, not voted.isdisjoint(self._post_ids)
        return kept
