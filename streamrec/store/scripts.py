"""The Lua sources, with their `--include` lines filled in."""

import re
from functools import cache
from importlib.resources import files

from streamrec.ranking import policy
from streamrec.ranking.hot import SCORE_PER_HOUR
from streamrec.ranking.reasons import WORDS, Reason
from streamrec.settings import MAX_FEED_DEPTH

_STALE_SECONDS = 30
"""Reading a stored feed that is this old gets it refreshed."""

_SHARED = {
    "reasons": "{" + ", ".join(f"[[{WORDS[reason]}]]" for reason in Reason) + "}",
    "hot": int(Reason.HOT),
    "subscribed": int(Reason.SUBSCRIBED),
    "community": int(Reason.COMMUNITY),
    "hour": SCORE_PER_HOUR,
    "subscription_bonus": policy.SUBSCRIPTION_BONUS,
    "least_rate": policy.LEAST_RATE,
    "free_places": policy.FREE_PLACES,
    "max_depth": MAX_FEED_DEPTH,
    "stale_seconds": _STALE_SECONDS,
}


@cache
def source(name: str) -> str:
    """The text of one script."""
    if name == "shared":
        return f"local SHARED = {{{', '.join(f'{k} = {v}' for k, v in _SHARED.items())}}}\n"
    text = (files("streamrec.store") / "lua" / f"{name}.lua").read_text(encoding="utf-8")
    return re.sub(r"--include (.*)", lambda line: "".join(map(source, line[1].split())), text)
