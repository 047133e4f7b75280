"""Reading a slice of recent histories, and judging its accounts before anything is learned."""

import math
import secrets
from collections import defaultdict

import numpy as np

from streamrec.learning.models import Pause
from streamrec.learning.standing import Standings, fit_credence, vet
from streamrec.learning.timeline import Slice
from streamrec.pipeline.follow import Mirror
from streamrec.ranking.kernels import Array
from streamrec.ranking.site.credence import weigh_all
from streamrec.ranking.site.history import read_actions
from streamrec.ranking.site.impressions import read_impressions
from streamrec.ranking.site.records import WROTE_VALUE
from streamrec.ranking.site.tables import copied
from streamrec.store.histories import SLICE_ACTIONS, Recent, read_recent
from streamrec.store.standings import Verdict, read_suspects, write_verdicts


def vetted_slice(mirror: Mirror, most_users: int, now: float, pause: Pause) -> Slice | None:
    """Store the standings that have changed, unless the process only reads.

    There is no slice while it cannot be whole: too many feeds are due, or a shard is away.
    """
    store = mirror.store
    recent = read_recent(store, most_users, SLICE_ACTIONS, pause=pause)
    if recent.whole_after == math.inf:
        return None
    past, suspects = _slice(mirror, recent, now), read_suspects(store)
    was_suspected = np.array([user in suspects for user in recent.users], bool)
    standings = vet(past.tables.posts, past.actions, was_suspected, past.live_seconds)
    pause()
    if not store.reads_only:
        if verdicts := _changes(recent.users, past.actions, standings, suspects):
            write_verdicts(store, verdicts, now, pause)
            past = _slice(mirror, recent, now)
        past.actions["is_earned"] = standings.is_earned[past.actions["user"]]
    weigh_all(past.tables, fit_credence(past.tables.posts))
    return past._replace(barred=np.flatnonzero(standings.is_aimless | (standings.rings >= 0)))


def _slice(mirror: Mirror, recent: Recent, now: float) -> Slice:
    """The tallies are copied after the actions are read, so that they count every one."""
    if not mirror.store.reads_only:
        mirror.store.totals.settle()
    with mirror.lock:
        mirror.catch_up(now)
        site = mirror.copy.site
        written = {name: getattr(site.tables, name) for name in ("authors", "tags", "totals")}
        copies = {name: copied(table) for name, table in (written | {"posts": site.posts}).items()}
        tables, rows = site.tables._replace(**copies), site.numbering()
    actions, shown = read_actions(recent.histories, rows), read_impressions(recent.pages, rows)
    return Slice(tables, actions, recent.whole_after, site.live_seconds, shown)


def _changes(
    users: list[str], actions: Array, standings: Standings, suspects: dict[str, str]
) -> list[Verdict]:
    """A ring keeps the name that any of its members had."""
    names = defaultdict[int, str](lambda: secrets.token_hex(4), {-1: ""})
    rings, is_earned = standings.rings.tolist(), standings.is_earned.tolist()
    for user, ring in zip(users, rings, strict=True):
        if user in suspects:
            names.setdefault(ring, suspects[user])
    is_stale = actions["is_earned"] != standings.is_earned[actions["user"]]
    stale = set(actions["user"][is_stale & (actions["value"] != WROTE_VALUE)].tolist())
    return [
        Verdict(user, is_earned[i], names[rings[i]])
        for i, user in enumerate(users)
        if i in stale or names[rings[i]] != suspects.get(user, "")
    ]
