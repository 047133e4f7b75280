"""This process's copy of the posts, kept in step with the store."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from zlib import crc32

import msgspec
import numpy as np

from streamrec.errors import InvalidArgument, StoreUnavailable
from streamrec.feed.ranker import Ranker
from streamrec.learning.versions import Shelf
from streamrec.ranking.request import NO_PREFERENCES, NO_ROWS, Reader
from streamrec.ranking.site.credence import Credence
from streamrec.ranking.site.history import excerpt, post_id_at
from streamrec.ranking.site.impressions import NO_IMPRESSIONS
from streamrec.ranking.site.records import END, PreferencesRecord
from streamrec.ranking.site.site import Site
from streamrec.ranking.site.tables import picked
from streamrec.ranking.taste import HISTORY
from streamrec.ranking.titles.clusters import Centroids
from streamrec.store import Store
from streamrec.store.shards.shard import Shard, refuse_if_unavailable
from streamrec.store.site.changes import (
    Changes,
    Position,
    State,
    fetch_posts,
    read_changes,
    read_newest,
)
from streamrec.store.site.models import MODELS, Arrays, read_model
from streamrec.store.users.histories import Context, scan_history
from streamrec.store.users.standings import MUTUAL, read_suspects

OLDER_POSTS = 100_000
"""How many posts a copy holds that are no longer live."""

_LENT_ACTIONS = 20  # of a user's latest: their posts are fetched, however old
_LOG_SECONDS = 5
_preferences = msgspec.json.Decoder(PreferencesRecord).decode

logger = logging.getLogger(__name__)


class Copy:
    """A site and the models that rank it, as of one position in one run of one shard."""

    def __init__(self, site: Site, start: Changes, run: str) -> None:
        self.site, self.ranker = site, Ranker(site)
        self.position, self.windows, self.state, self.run = (
            start.head._replace(rules="0"),
            start.windows,
            State(),
            run,
        )
        self.plan, self.shelf = start.plan, Shelf.empty()
        self.versions = dict.fromkeys(MODELS, "")
        self.fitted_at = dict.fromkeys(MODELS, 0)
        """The site's count of posts, or of votes, when each model was fitted."""
        self._loaded = len(site)

    @property
    def waste(self) -> float:
        """At 1, it has gained so many posts, or lost so many to expiry, that a new load pays."""
        site = self.site
        outgrown = (len(site) - self._loaded) / max(self._loaded // 2, OLDER_POSTS)
        return max(outgrown, site.expired / (1_000 + len(site) // 3))

    def continues(self, changes: Changes, now: float) -> bool:
        """Whether these changes can bring it up to date."""
        is_rewound = int(changes.head.posts) < max(map(int, self.position))
        is_fit = self.site.can_serve(now) and self.waste < 2
        return is_fit and not is_rewound and changes.windows == self.windows

    def apply(self, changes: Changes, now: float) -> None:
        """Take on the state that the changes describe."""
        if changes.state.horizon != self.state.horizon:
            self.site.expire(changes.state.horizon)
        if changes.posts:
            self.site.set_posts(changes.posts, now)
        if changes.tallies:
            self.site.set_tallies(changes.tallies)
        self.site.set_rules(changes.rules)
        self.position, self.state = changes.reached, changes.state
        if changes.plan != self.plan:
            self.plan = changes.plan
            self._choose_weights()

    def adopt(self, name: str, arrays: Arrays) -> None:
        """Start ranking with a model."""
        parts = dict(arrays)
        self.fitted_at[name] = int(parts.pop("progress"))
        if name == "clusters":
            self.site.use_centroids(Centroids(**parts))
        else:
            self.shelf = Shelf.from_arrays(parts)
            self._choose_weights()
            self.site.use_credence(Credence(*parts.get("credence", ())))

    def _choose_weights(self) -> None:
        self.ranker.model = self.shelf.catalogue.served(self.plan.pinned)
        self.ranker.blend.weights = self.shelf.weights(self.ranker.model)


class Mirror:
    """Hold `lock` while using `copy`. It is replaced when the posts are loaded afresh."""

    copy: Copy

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lock = threading.RLock()
        self.on_progress: Callable[[float | None], None] = lambda _: None
        """Is told what share of a load is done, and then None."""
        self.reclustered_at_once: int | None = None
        """With a limit, no feed waits long for new clusters, and `renew` does the rest."""
        self._unavailable: bytes | None = None

    @property
    def is_loaded(self) -> bool:
        """Whether catching up is likely to be quick."""
        return hasattr(self, "copy")

    def catch_up(self, now: float, user_id: str = "") -> Context | None:
        """Apply every change so far, and return a user as they stand.

        If nothing has changed, that takes one round trip, and one more to a shard of their own.
        """
        store = self.store
        with self.lock:
            lead, changes = store.shards.any(lambda lead: (lead, self._follow(lead, now, user_id)))
            self._unavailable = changes.unavailable
        if user_id and (own := store.shards.of(user_id)) is not lead:
            changes = read_changes(own, Position(), user_id)
            refuse_if_unavailable(changes.unavailable)
        return changes.context

    def _follow(self, lead: Shard, now: float, user_id: str) -> Changes:
        user_id = user_id if self.store.shards.of(user_id) is lead else ""
        while True:
            if not self.is_loaded:
                self.copy = self._load(lead, now)
            changes = read_changes(lead, self.copy.position, user_id)
            self.store.windows, self.store.plan = changes.windows, changes.plan
            if self.copy.run != lead.server_run() or not self.copy.continues(changes, now):
                del self.copy
                continue
            self.copy.apply(changes, now)
            if changes.reached == changes.head:
                self._adopt_models(lead, self.copy, changes.state)
                self.copy.site.recluster(self.reclustered_at_once)
                return changes

    def renew(self, now: float) -> bool:
        """Catch up, and replace a copy that wastes room. The old one serves meanwhile.

        Return whether posts still wait for their clusters.
        """
        with self.lock:
            self.catch_up(now)
            if self.copy.waste < 1:
                return bool(self.copy.site.unclustered)
        copy = self.store.shards.any(lambda lead: self._load(lead, now))
        with self.lock:
            self.copy = copy
            self.catch_up(now)
        return False

    @contextmanager
    def serving(self, now: float, user_id: str = "") -> Iterator[tuple[Ranker, Reader]]:
        """The ranker, up to date and for this thread alone. The store must be whole."""
        try:
            user_id.encode()
        except UnicodeError:
            raise InvalidArgument(f"user_id: {user_id!r} is not valid Unicode") from None
        with self.lock:
            context = self.catch_up(now, user_id)
            refuse_if_unavailable(self._unavailable)
            reader = self.readers([(user_id, context)], now)[0] if context else Reader()
            yield self.copy.ranker, reader

    def readers(self, users: Sequence[tuple[str, Context]], now: float) -> list[Reader]:
        """Users as ranking takes them. Call it under the lock, after catching up."""
        site, shorten = self.copy.site, partial(self._shorten, now=now)
        histories = [
            scan_history(self.store, user_id, shorten) if c.history is None else c.history
            for user_id, c in users
        ]
        if site.holds_after:
            self.borrow([id_ for history in histories for id_ in self._lacking(history)], now)
        return [
            Reader(
                site.actions_of(history),
                _preferences(context.preferences) if context.preferences else NO_PREFERENCES,
                site.rows_of(context.seen) if context.seen else NO_ROWS,
                history,
                reset_at=float(context.reset_at or -1),
                impressions=site.impressions_of(context.pages) if context.pages else NO_IMPRESSIONS,
                seed=crc32(user_id.encode()),
            )
            for history, (user_id, context) in zip(histories, users, strict=True)
        ]

    def borrow(self, post_ids: list[str], now: float) -> None:
        """Hold these posts too, however old they are."""
        ids = list(set(post_ids))
        rows = self.copy.site.rows_of(END.join(map(str.encode, ids)))
        lacking = [ids[i] for i in np.flatnonzero(rows == 0)]
        for posts in self.store.shards.any(lambda lead: list(fetch_posts(lead, lacking))):
            self.copy.site.set_posts(posts, now, are_lent=True)

    def _lacking(self, history: bytes) -> list[str]:
        actions = self.copy.site.actions_of(history)
        if actions["row"].all():
            return []
        latest = picked(actions, np.argsort(actions["time"], kind="stable")[-_LENT_ACTIONS:])
        return [
            post_id_at(history, start) for start in latest["start"][latest["row"] == 0].tolist()
        ]

    def _shorten(self, history: bytes, now: float) -> bytes:
        """Keep enough for a taste, and every action whose post is live or may yet come."""
        site = self.copy.site
        if not self.store.reads_only:  # others will use it, whatever this process's clock says
            with suppress(StoreUnavailable):
                now = min(now, self.store.clock.for_writing())
        actions, live_after = site.actions_of(history), site.live_after(now)
        actions = picked(actions, np.argsort(actions["time"], kind="stable"))
        times, created = actions["time"], site.tables.posts["created"][actions["row"]]
        may_come = (created == 0) & ((times == 0) | (times > live_after) | (site.holds_after == 0))
        kept = may_come | (created > live_after)
        kept[np.flatnonzero(created)[-2 * HISTORY :]] = kept[-_LENT_ACTIONS:] = True
        return excerpt(history, picked(actions, np.flatnonzero(kept)))

    def _load(self, lead: Shard, now: float) -> Copy:
        """What changes meanwhile is followed afterwards, however long this takes."""
        start, run = read_changes(lead, Position()), lead.server_run()
        site, logged_at = None, time.monotonic()
        try:
            for posts, left, begins_after in read_newest(lead, now, OLDER_POSTS):
                if site is None:
                    embeds = bool(self.store.settings.title_model)
                    site = Site(start.windows.live_seconds, begins_after, embeds=embeds)
                site.set_posts(posts, now)
                self.on_progress(len(site) / (len(site) + left))
                if time.monotonic() > logged_at + _LOG_SECONDS:
                    logged_at = time.monotonic()
                    logger.info("loading posts: %d done, %d left", len(site) - 1, left)
        finally:
            self.on_progress(None)
        assert site is not None
        self._adopt_models(lead, copy := Copy(site, start, run), start.state)
        site.recluster()
        return copy

    def _adopt_models(self, lead: Shard, copy: Copy, state: State) -> None:
        for name in MODELS:
            if getattr(state, f"{name}_version") != copy.versions[name]:
                copy.versions[name], arrays = read_model(lead, name)
                if arrays:
                    copy.adopt(name, arrays)
                if name == "weights":  # the two are renewed together
                    rings = read_suspects(self.store).items()
                    gainers = [user for user, ring in rings if ring.startswith(MUTUAL)]
                    copy.site.set_suspects(b"".join(map(self.store.hashed, gainers)))
