"""Reading a slice of recent histories, and judging its accounts before anything is learned."""

import math
import secrets
from collections import Counter
from copy import replace

import numpy as np

from streamrec.learning.models import Pause
from streamrec.learning.rings import Ring
from streamrec.learning.standing import fit_credence, vet
from streamrec.learning.timeline import Slice
from streamrec.pipeline.follow import Mirror
from streamrec.ranking.kernels import Array
from streamrec.ranking.site.credence import weigh_all
from streamrec.ranking.site.history import read_actions
from streamrec.ranking.site.impressions import read_impressions
from streamrec.ranking.site.records import WROTE_VALUE
from streamrec.ranking.site.tables import copied
from streamrec.store.users.histories import SLICE_ACTIONS, Recent, read_recent
from streamrec.store.users.standings import BLOC, MUTUAL, Verdict, read_suspects, write_verdicts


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
    rings = _named(recent.users, standings.rings, suspects)
    is_suspected = np.array([user in rings for user in recent.users], bool)
    if not store.reads_only:
        is_earned = standings.is_earned & ~is_suspected
        if verdicts := _changes(recent.users, past.actions, is_earned, rings, suspects):
            write_verdicts(store, verdicts, now, pause)
            past = _slice(mirror, recent, now)
        past.actions["is_earned"] = is_earned[past.actions["user"]]
    weigh_all(past.tables, fit_credence(past.tables.posts))
    return past._replace(barred=np.flatnonzero(standings.is_aimless | is_suspected))


def _slice(mirror: Mirror, recent: Recent, now: float) -> Slice:
    """The tallies are copied after the actions are read, so that they count every one."""
    if not mirror.store.reads_only:
        mirror.store.totals.settle()
    with mirror.lock:
        mirror.catch_up(now)
        site = mirror.copy.site
        written = {name: getattr(site.tables, name) for name in ("authors", "tags", "totals")}
        copies = {name: copied(table) for name, table in (written | {"posts": site.posts}).items()}
        tables, rows = replace(site.tables, **copies), site.numbering()
    actions, shown = read_actions(recent.histories, rows), read_impressions(recent.pages, rows)
    return Slice(tables, actions, recent.whole_after, site.live_seconds, shown)


def _named(users: list[str], rings: list[Ring], suspects: dict[str, str]) -> dict[str, str]:
    """Each suspect's ring, by any name that it had. One stands unless most of it was judged."""
    sizes, judged = Counter(suspects.values()), Counter(map(suspects.get, users))
    names = {user: name for user, name in suspects.items() if 2 * judged[name] <= sizes[name]}
    for ring in rings:
        members, kind = [users[i] for i in ring.members], MUTUAL if ring.is_mutual else BLOC
        known = [name for user in members if (name := suspects.get(user, "")).startswith(kind)]
        names |= dict.fromkeys(members, min(known, default=kind + secrets.token_hex(4)))
    return names


def _changes(
    users: list[str], actions: Array, is_earned: Array, rings: dict[str, str], old: dict[str, str]
) -> list[Verdict]:
    is_stale = actions["is_earned"] != is_earned[actions["user"]]
    stale = set(actions["user"][is_stale & (actions["value"] != WROTE_VALUE)].tolist())
    return [
        Verdict(user, bool(is_earned[i]), rings.get(user, ""))
        for i, user in enumerate(users)
        if i in stale or rings.get(user) != old.get(user)
    ]
