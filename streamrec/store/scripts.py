"""The Lua sources, with their `--include` lines filled in. `shared` holds the core's constants."""

import re
from functools import cache
from importlib.resources import files

from streamrec.events.precedence import VOTE_TIES
from streamrec.ranking import policy
from streamrec.ranking.hot import EPOCH, SCORE_PER_HOUR, SECONDS_PER_POINT
from streamrec.ranking.reasons import WORDS, Reason
from streamrec.ranking.records import LINK_LENGTH
from streamrec.settings import MAX_FEED_DEPTH

_STALE_SECONDS = 30
"""Reading a stored feed that is this old gets it refreshed."""

_SHARED = {
    "reasons": "{" + ", ".join(f"[[{WORDS[reason]}]]" for reason in Reason) + "}",
    "hot": int(Reason.HOT),
    "subscribed": int(Reason.SUBSCRIBED),
    "community": int(Reason.COMMUNITY),
    "vote_ties": "{" + ", ".join(f"[{value}] = {tie}" for value, tie in VOTE_TIES.items()) + "}",
    "link_length": LINK_LENGTH,
    "epoch": EPOCH,
    "seconds_per_point": SECONDS_PER_POINT,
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
