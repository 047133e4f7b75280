"""One feed in the making: the user's taste, their preferences and their candidates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamrec.events.serving import Tuning
from streamrec.ranking.hot import SCORE_PER_HOUR
from streamrec.ranking.kernels import Array, kernel, wide
from streamrec.ranking.shortlist import Shortlist
from streamrec.ranking.site.history import NO_ACTIONS
from streamrec.ranking.site.impressions import NO_IMPRESSIONS
from streamrec.ranking.site.records import PreferencesRecord
from streamrec.ranking.site.site import Site
from streamrec.ranking.site.tables import Tables, picked
from streamrec.ranking.slate import (
    ANYWHERE,
    NOWHERE,
    SUBSCRIBED,
    Slate,
    choose_favourites,
    consider,
    consider_key,
    count_impressions,
    interest,
    is_wanted,
    new_slate,
)
from streamrec.ranking.taste import USUAL_WORTHS, Taste, load_taste, new_taste

NO_ROWS = np.zeros(0, np.int32)
NO_PREFERENCES, USUAL_TUNING = PreferencesRecord(), Tuning()
_MOST_COPIES = 50


class Reader(NamedTuple):
    """Whom a feed is for. Rows are those of one `Site`."""

    actions: Array = NO_ACTIONS
    preferences: PreferencesRecord = NO_PREFERENCES
    seen: Array = NO_ROWS
    history: bytes = b""
    """What the actions were read from."""
    shown_links: Sequence[str] = ()
    reset_at: float = -1.0
    """Their actions up to this time show nothing of their taste."""
    community: str | None = None
    only_subscribed: bool = False
    excluded: Array = NO_ROWS
    includes_seen: bool = False
    impressions: Array = NO_IMPRESSIONS
    seed: int = 0
    """Of their id, for what is left to chance."""


def contain(wordings: list[str], parts: Iterable[str]) -> Array:
    """Whether each wording has any of some parts."""
    found = np.zeros(len(wordings), bool)
    for part in parts:
        if places := [i for i, text in enumerate(wordings) if part in text]:
            found[places] = True
    return found


class Request:
    """Reused from one feed to the next, because its scratch space is as large as the site."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._sizes = (0, 0, 0, 0)
        self._named = self._muted = NO_ROWS
        self._impressions = NO_IMPRESSIONS

    def begin(
        self,
        reader: Reader,
        now: float,
        worths: Array = USUAL_WORTHS,
        tuning: Tuning = USUAL_TUNING,
    ) -> None:
        """Load a user."""
        self.tables = tables = self.site.tables
        sizes = len(tables.posts), len(tables.authors), len(tables.tags), tables.vectors.shape[1]
        if self._sizes != sizes:
            self._sizes, self.taste, self.slate = sizes, new_taste(tables), new_slate(tables)
            self._round = 0
        self.now, self.reader, self.tuning = now, reader, tuning
        self.known = (
            (NO_ACTIONS, NO_ROWS) if reader.includes_seen else (reader.actions, reader.seen)
        )
        """The actions and the seen posts that are left out, with their copies."""
        self.actions = reader.actions
        """Those that show the user's taste."""
        if reader.reset_at >= 0:
            self.actions = picked(
                reader.actions, np.flatnonzero(reader.actions["time"] > reader.reset_at)
            )
        load_taste(tables, self.taste, self.actions, worths, now)
        self.has_history = bool(self.taste.summary["actions"][0])
        if len(self._impressions) or len(reader.impressions):
            after = max(reader.reset_at, self.site.live_after(now))
            count_impressions(self.slate.ignored, self._impressions, reader.impressions, after)
            self._impressions = reader.impressions
        if len(self._named) or len(self._muted):
            self.slate.stances[self._named] = self.slate.authors_muted[self._muted] = 0
        self._named = self._muted = self.subscribed = self.boosted = NO_ROWS
        self._scope = SUBSCRIBED if reader.only_subscribed else ANYWHERE
        if reader.preferences is not NO_PREFERENCES or reader.community:
            self._take_stances(reader.preferences)
        if reader.community:
            tag = int(self.site.tags_of([reader.community], "c")[0])
            is_in_scope = tag and (tag in self.subscribed or not reader.only_subscribed)
            self._scope = tag if is_in_scope else NOWHERE

    def open_slate(self, *, only_live: bool = True) -> None:
        """Begin a round with no candidates."""
        self._round += 1
        after = self.site.live_after(self.now) if only_live else 0.0
        self.slate.state[0] = (self._round, 0, len(self.subscribed), self._scope, after)
        if len(self.reader.excluded):
            self.slate.rounds[self.reader.excluded] = -self._round

    def gather(self, shortlist: Shortlist, quota: int, per_community: int) -> None:
        """Start the slate with the list's best, and the best of the user's own communities."""
        self.open_slate()
        self.shortlist, (actions, seen) = shortlist, self.known
        has_own = len(self.subscribed) and not self.reader.community
        self.own = shortlist.covering(self.subscribed) if has_own else None
        """A part of the list with every post of their subscriptions, unless those are no matter."""
        self.best = self._in_scope(shortlist)
        """A part of the list with every post that is in the feed's scope."""
        _gather(
            self.tables, self.taste, self.slate, actions, seen, self.subscribed,
            self.best, shortlist.starts, shortlist.pool, shortlist.arrivals(), self._named,
            quota, per_community,
        )  # fmt: skip
        if self.own:
            _gather_own(self.tables, self.slate, *self.own, 4 * quota // 3)

    def gather_copies(self) -> None:
        """Add the other copies of the candidates' links."""
        if len((copies := self.shortlist.copies)[0]):
            _gather_copies(self.tables, self.slate, *copies)

    def consider(self, rows: Array, quota: int) -> int:
        """Add more candidates from the front of a list, as `slate.consider` does."""
        return consider(self.tables, self.slate, rows, quota)

    @property
    def count(self) -> int:
        """How many posts are on the slate."""
        return int(self.slate.state["count"][0])

    def candidates(self) -> Array:
        """The slate, without titles that have a muted word."""
        rows = self.slate.rows[: self.count]
        if muted := self.reader.preferences.muted_wordings:
            rows = rows[~contain(self.site.wordings[rows].tolist(), muted)]
        return rows

    def _in_scope(self, shortlist: Shortlist) -> Array:
        if self._scope == ANYWHERE:
            return shortlist.rows
        if self._scope == SUBSCRIBED:
            return self.own[0] if self.own else NO_ROWS
        return (
            shortlist.of_key(self._scope) if 0 < self._scope < shortlist.first_author else NO_ROWS
        )

    def _take_stances(self, preferences: PreferencesRecord) -> None:
        tags_of, stances = self.site.tags_of, self.slate.stances
        handicapped = tags_of(list(preferences.handicaps), "c")
        subscribed = tags_of(preferences.subscribed_communities, "c")
        refused, held = tags_of(preferences.refuses), tags_of(preferences.holds)
        held = np.concatenate(
            [held, tags_of([*preferences.subscribed_communities, self.reader.community or ""], "u")]
        )
        if preferences.language_tags:
            refused = np.concatenate(
                [refused, np.array(self.site.foreign_tags(preferences.language_tags), np.int32)]
            )
        if preferences.muted_authors:
            self._muted = self.site.authors_of(preferences.muted_authors)
            self.slate.authors_muted[self._muted] = self._muted > 0
        hours = np.array(list(preferences.handicaps.values()))
        stances["handicap"][handicapped] = hours * SCORE_PER_HOUR
        stances["subscribed"][subscribed] = stances["refused"][refused] = True
        stances["held"][held] = True
        stances[0] = 0
        self.subscribed = np.unique(subscribed[subscribed > 0])
        self.boosted = handicapped[(hours < 0) & (handicapped > 0)]
        self._named = np.concatenate([handicapped, self.subscribed, refused, held])


@kernel
def _gather(
    tables: Tables, taste: Taste, slate: Slate, actions: Array, seen: Array, subscribed: Array,
    best: Array, starts: Array, pool: Array, arrivals: Array, named: Array,
    quota: int, per_community: int,
) -> None:  # fmt: skip
    this_round = slate.state[0].round
    for action in actions:
        slate.rounds[action.row] = -this_round
    for row in seen:
        slate.rounds[row] = -this_round
    choose_favourites(tables, taste, slate, subscribed)
    consider(tables, slate, best, quota)
    consider(tables, slate, arrivals, len(arrivals))
    for tag in named:
        if slate.stances[tag].handicap < 0 and is_wanted(slate, wide(tag)):
            consider_key(tables, slate, starts, pool, wide(tag), quota, len(pool))
    for action in taste.actions[: taste.summary[0].actions]:
        tag = tables.posts[action.row].community
        stance = slate.stances[tag]
        if taste.tags[tag].long > 0 and stance.round != this_round and is_wanted(slate, wide(tag)):
            share, stance.round = interest(taste, slate, tag), this_round
            own = 2 + int(per_community * share)
            consider_key(tables, slate, starts, pool, wide(tag), own, len(pool))


@kernel
def _gather_own(tables: Tables, slate: Slate, best: Array, crowds: Array, quota: int) -> None:
    """Add the best of the subscribed communities together, from more than one if there are."""
    wanted, end = min(slate.state[0].subscriptions, 2) * quota, 0
    while wanted and end < len(best):
        stance = slate.stances[crowds[end, 0]]
        if stance.subscribed and stance.placed < quota:
            counted = consider(tables, slate, best[end : end + 1], wide(1))
            stance.placed += counted
            wanted -= counted
        end += 1
    for community in crowds[:end, 0]:
        slate.stances[community].placed = 0


@kernel
def _gather_copies(tables: Tables, slate: Slate, links: Array, rows: Array) -> None:
    for i in range(slate.state[0].count):
        link = tables.posts[slate.rows[i]].link
        first, end = np.searchsorted(links, link), np.searchsorted(links, link + 1)
        consider(tables, slate, rows[first:end], wide(_MOST_COPIES))
