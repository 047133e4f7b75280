"""One feed in the making: the user's taste, their preferences and their candidates."""

import numpy as np

from streamrec.ranking import rules
from streamrec.ranking.hot import SCORE_PER_HOUR
from streamrec.ranking.records import Reader
from streamrec.ranking.shortlist import Shortlist
from streamrec.ranking.site import Site
from streamrec.ranking.tables import Array, Tables, kernel
from streamrec.ranking.taste import Taste, load_taste, new_taste

_NO_ROWS = np.zeros(0, np.int32)


class Request:
    """Reused from one feed to the next, because its scratch space is as large as the site."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._sizes = (0, 0, 0)
        self._named = _NO_ROWS

    def begin(self, reader: Reader, now: float) -> None:
        """Load a user."""
        site, preferences = self.site, reader.preferences
        self.tables = tables = site.tables
        if self._sizes != (sizes := (len(tables.posts), len(tables.users), len(tables.tags))):
            self._sizes, self.taste, self.slate = sizes, new_taste(tables), rules.new_slate(tables)
            self._round = 0
        self.now, self.reader = now, reader
        self.user = site.user_of(reader.user)
        load_taste(tables, self.taste, self.user, now)
        self.has_history = bool(self.taste.summary["rows"][0])
        self.seen = site.rows_of(reader.seen) if reader.seen else _NO_ROWS

        stances = self.slate.stances
        if len(self._named):
            stances[self._named] = 0
        self._named = self.subscribed = _NO_ROWS
        if (
            preferences.handicaps
            or preferences.subscribed_communities
            or preferences.muted_communities
        ):
            handicapped, self.subscribed, muted = map(
                self._tags,
                (
                    list(preferences.handicaps),
                    preferences.subscribed_communities,
                    preferences.muted_communities,
                ),
            )
            hours = np.array(list(preferences.handicaps.values()))
            stances["handicap"][handicapped] = hours * SCORE_PER_HOUR
            stances["subscribed"][self.subscribed] = True
            stances["muted"][muted] = True
            stances[0] = 0
            self.subscribed = np.unique(self.subscribed[self.subscribed > 0])
            self._named = np.concatenate([handicapped, self.subscribed, muted])

    def gather(self, shortlist: Shortlist, quota: int, per_community: int) -> None:
        """Start the slate with the list's best, and the best of the user's own communities."""
        self._round += 1
        live_after = self.site.live_after(self.now)
        self.slate.state[0] = (self.user, self._round, 0, len(self.subscribed), live_after)
        if len(self.seen):
            self.slate.rounds[self.seen] = -self._round
        _gather(
            self.tables, self.taste, self.slate, shortlist.rows, shortlist.starts, shortlist.pool,
            shortlist.arrivals(), self._named, quota, per_community,
        )  # fmt: skip
        if len(self.subscribed):
            _gather_subscribed(
                self.tables, self.slate, shortlist.rows, shortlist.communities, 2 * quota
            )

    def consider(self, rows: Array, quota: int) -> int:
        """Add more candidates from the front of a list, as `rules.consider` does."""
        return rules.consider(self.tables, self.slate, rows, quota)

    @property
    def count(self) -> int:
        """How many posts are on the slate."""
        return int(self.slate.state["count"][0])

    def candidates(self) -> Array:
        """The slate, without titles that have a muted word."""
        rows = self.slate.rows[: self.count]
        if muted := self.reader.preferences.muted_wordings:
            wordings = self.site.wordings[rows].tolist()
            rows = rows[
                np.array([not any(map(text.__contains__, muted)) for text in wordings], bool)
            ]
        return rows

    def shown_links(self) -> Array:
        """The links of the earlier pages and of the live posts that the user has seen."""
        links = np.array([int(link, 16) for link in self.reader.shown_links], np.int64)
        if not len(self.seen):
            return links
        seen = self.tables.posts[["created", "link"]][self.seen]
        return np.append(links, seen["link"][seen["created"] > self.site.live_after(self.now)])

    def _tags(self, communities: list[str]) -> Array:
        return np.array([self.site.community_tag(name) for name in communities], np.int32)


@kernel
def consider_key(
    tables: Tables, slate: rules.Slate, starts: Array, pool: Array, key: int, quota: int
) -> None:
    """Add the best posts of one key of a shortlist. A key newer than the list has none."""
    if key + 2 < len(starts):
        rules.consider(tables, slate, pool[starts[key] : starts[key + 1]], quota)


@kernel
def _gather(
    tables: Tables, taste: Taste, slate: rules.Slate, best: Array, starts: Array, pool: Array,
    arrivals: Array, named: Array, quota: int, per_community: int,
) -> None:  # fmt: skip
    me = taste.summary[0]
    if me.is_whole:  # marking a short history is cheaper than a look-up for each candidate
        slate.state[0].user = 0
        for i in range(me.rows):
            slate.rounds[taste.rows[i]] = -slate.state[0].round
    rules.consider(tables, slate, best, quota)
    rules.consider(tables, slate, arrivals, len(arrivals))
    for community in named:
        if slate.stances[community].handicap < 0 and not slate.stances[community].muted:
            consider_key(tables, slate, starts, pool, int(community), quota)
    for i in range(me.rows):
        tag = int(tables.posts[taste.rows[i]].community)
        if taste.tags[tag].long > 0 and not slate.stances[tag].muted:
            if slate.stances[tag].round != slate.state[0].round:
                share = rules.interest(taste, slate, tag)
                consider_key(tables, slate, starts, pool, tag, 2 + int(per_community * share))
            slate.stances[tag].round = slate.state[0].round


@kernel
def _gather_subscribed(
    tables: Tables, slate: rules.Slate, best: Array, communities: Array, quota: int
) -> None:
    for i in range(len(best)):
        if quota == 0:
            break
        if slate.stances[communities[i]].subscribed:
            quota -= rules.consider(tables, slate, best[i : i + 1], 1)
