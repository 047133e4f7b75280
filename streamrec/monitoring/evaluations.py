"""The latest evaluation's verdict, and whether it still speaks for the site."""

import time
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from streamrec.events.kinds import DAY_SECONDS
from streamrec.store.base import Store
from streamrec.store.notices.evaluations import read_evaluations

_RECENT = 5
_last_found = WeakKeyDictionary[Store, list[dict[str, Any]]]()


class Verdict(msgspec.Struct):
    """What an evaluation came to, in words."""

    protocol: str
    verdict: str
    age_seconds: float
    is_stale: bool


def read_latest(store: Store) -> list[dict[str, Any]]:
    """Each protocol's latest result, newest first.

    The paper's may lie behind a thousand replays, so a search goes on from the one before.
    """
    results = read_evaluations(store, _RECENT)
    if len(results) == _RECENT:
        known = _last_found.get(store)
        results += known if known and known[0] in results else read_evaluations(store)
    latest = dict[str, dict[str, Any]]()
    for result in results:
        latest.setdefault(result.get("protocol", ""), result)
    found = _last_found[store] = list(latest.values())
    return found


def is_stale(result: dict[str, Any]) -> bool:
    """Whether it is over a day old."""
    return bool(result.get("evaluated_at", 0) < time.time() - DAY_SECONDS)


def verdicts(results: list[dict[str, Any]]) -> list[Verdict]:
    """Of those that have one."""
    now = time.time()
    return [
        Verdict(
            each["protocol"], each["verdict"], round(now - each["evaluated_at"]), is_stale(each)
        )
        for each in results
        if "verdict" in each
    ]


def beaten_by(results: list[dict[str, Any]], strategy: str) -> list[str]:
    """The simple feeds that ranked clearly better than a strategy in the latest replay."""
    replays = [each["beaten_by"] for each in results if "beaten_by" in each]
    return list(replays[0].get(strategy, ())) if replays else []
