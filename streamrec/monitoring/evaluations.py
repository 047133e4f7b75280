"""The latest evaluation's verdict, and whether it still speaks for the site."""

import time
from typing import Any

import msgspec

from streamrec.events.kinds import DAY_SECONDS

SEARCHED = 5
"""How many of the latest results a status looks through."""


class Verdict(msgspec.Struct):
    """What an evaluation came to, in words."""

    protocol: str
    verdict: str
    age_seconds: float
    is_stale: bool


def is_stale(result: dict[str, Any]) -> bool:
    """Whether it is over a day old."""
    return bool(result.get("evaluated_at", 0) < time.time() - DAY_SECONDS)


def verdicts(results: list[dict[str, Any]]) -> list[Verdict]:
    """The latest of each protocol, of results that come newest first."""
    latest = {each.get("protocol", ""): each for each in reversed(results) if "verdict" in each}
    return [
        Verdict(name, each["verdict"], round(time.time() - each["evaluated_at"]), is_stale(each))
        for name, each in sorted(latest.items(), reverse=True)
    ]


def beaten_by(results: list[dict[str, Any]], strategy: str) -> list[str]:
    """The simple feeds that ranked clearly better than a strategy in the latest replay."""
    replays = [each["beaten_by"] for each in results if "beaten_by" in each]
    return list(replays[0].get(strategy, ())) if replays else []
