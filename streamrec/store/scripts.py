"""The Lua sources, with their `--include` lines filled in. `SHARED` holds the core's constants."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import inspect as types

from streamrec.events.facts import LASTING_KINDS
from streamrec.events.kinds import DAY_SECONDS
from streamrec.events.precedence import VOTE_TIES
from streamrec.feed import policy
from streamrec.feed.content import eligibility
from streamrec.feed.options import MOST_MUTED_BYTES, Options
from streamrec.feed.receipts import MARK_LENGTH
from streamrec.ranking.hot import EPOCH, SCORE_PER_HOUR, SECONDS_PER_POINT
from streamrec.ranking.reasons import CODES, NEW_SECONDS, POPULAR_NET, WORDS, Reason
from streamrec.ranking.site import records
from streamrec.ranking.site.impressions import PAGES_KEPT
from streamrec.settings import MAX_FEED_DEPTH
from streamrec.store.wording_tables import wording_tables

FUNCTION_VERSION = 2
"""Of the read function. Raise it with each release that changes the function: the higher wins."""

CLOCK_SLACK_SECONDS = 60
DORMANT_SECONDS = 7 * DAY_SECONDS
"""A user who has been away for so long has no stored feed."""

EAGER_FEEDS_PER_SECOND = 50
"""What may go into bringing new posts to the feeds of the day's users, and again of the week's."""

_STALE_SECONDS = 30
"""Reading a stored feed that is this old gets it refreshed."""

IGNORED_SECONDS = DAY_SECONDS
"""For so long `status` names a field that events had and streamrec does not know."""

EXAMPLES_EACH = 3
"""So many rejected events are kept for each cause."""


def _schema(kind: Any) -> str:
    """A type as a Lua table, by which the read function checks what it is given."""
    info = kind if isinstance(kind, types.Type) else types.type_info(kind)
    if isinstance(info, types.Metadata):
        return _schema(info.type)
    if isinstance(info, types.UnionType):
        return _schema(next(each for each in info.types if not isinstance(each, types.NoneType)))
    if isinstance(info, types.StructType):
        fields = ", ".join(f"{field.name} = {_schema(field.type)}" for field in info.fields)
        return f"{{'object', fields = {{{fields}}}}}"
    if isinstance(info, types.ListType):
        return f"{{'list', most = {info.max_length}, of = {_schema(info.item_type)}}}"
    if isinstance(info, types.DictType):
        return f"{{'map', most = {info.max_length}, of = {_schema(info.value_type)}}}"
    if isinstance(info, types.StrType):
        return f"{{'string', most = {info.max_length}}}"
    return (
        f"{{'number', most = {info.le or 'nil'}}}"
        if isinstance(info, types.FloatType)
        else "{'boolean'}"
    )


_TIES = VOTE_TIES | {value: 0 for _, value in records.INTERACTIONS.values()}
_LETTERS = [records.VOTED, *(letter for letter, _ in records.INTERACTIONS.values())]
_FOLDER = Path(__file__).with_name("lua")
_SHARED = {
    "reasons": "{" + ", ".join(f"[[{WORDS[reason]}]]" for reason in Reason) + "}",
    "codes": "{" + ", ".join(map(json.dumps, CODES)) + "}",
    "numbers": "{" + ", ".join(f"{reason.name.lower()} = {reason}" for reason in Reason) + "}",
    "new_seconds": NEW_SECONDS,
    "popular_net": POPULAR_NET,
    "vote_ties": "{" + ", ".join(f"[{value}] = {tie}" for value, tie in _TIES.items()) + "}",
    "voted": json.dumps(records.VOTED),
    "wrote": json.dumps(records.WROTE),
    "lasting": "{" + ", ".join(f"'{k.__struct_config__.tag}'" for k in LASTING_KINDS) + "}",
    "adult": json.dumps(eligibility.ADULT),
    "never": json.dumps(eligibility.NEVER),
    "name_length": records.NAME_LENGTH,
    "ignored_seconds": IGNORED_SECONDS,
    "examples_each": EXAMPLES_EACH,
    "most_muted_bytes": MOST_MUTED_BYTES,
    "options": _schema(Options),
    "letters": "{" + ", ".join(map(json.dumps, _LETTERS)) + "}",
    "click": records.CLICK,
    "wrote_value": records.WROTE_VALUE,
    "half_lives": "{" + ", ".join(map(str, records.HALF_LIVES_SECONDS)) + "}",
    "pages_kept": PAGES_KEPT,
    "mark_length": MARK_LENGTH,
    "link_length": records.LINK_LENGTH,
    "epoch": EPOCH,
    "seconds_per_point": SECONDS_PER_POINT,
    "hour": SCORE_PER_HOUR,
    "subscription_bonus": policy.SUBSCRIPTION_BONUS,
    "least_rate": policy.LEAST_RATE,
    "author_rate": policy.AUTHOR_RATE,
    "same_text_seconds": policy.SAME_TEXT_SECONDS,
    "free_places": policy.FREE_PLACES,
    "max_depth": MAX_FEED_DEPTH,
    "eager_feeds_per_second": EAGER_FEEDS_PER_SECOND,
    "stale_seconds": _STALE_SECONDS,
    "dormant_seconds": DORMANT_SECONDS,
    "clock_slack_seconds": CLOCK_SLACK_SECONDS,
    "function_version": FUNCTION_VERSION,
}


@cache
def source(name: str) -> str:
    """The text of one script. It has each file that it includes once; a name may be a pattern."""
    included = set[Path]()

    def text_of(pattern: str) -> str:
        paths = [path for path in sorted(_FOLDER.glob(f"{pattern}.lua")) if path not in included]
        included.update(paths)
        text = "".join(path.read_text(encoding="utf-8") for path in paths)
        return re.sub(r"--include (.*)", lambda line: "".join(map(text_of, line[1].split())), text)

    shebang, _, body = text_of(name).partition("\n")
    if "SHARED.wording" in body:  # too large and slow to give to every script
        body = f"SHARED.wording = {wording_tables()}\n{body}"
    shared = ", ".join(f"{constant} = {value}" for constant, value in _SHARED.items())
    return f"{shebang}\nlocal SHARED = {{{shared}}}\n{body}"
