"""The options of a read, alike through the library, HTTP and the read function."""

import math
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

import msgspec

from streamrec.errors import InvalidArgument
from streamrec.events.kinds import Id, Ids, Preferences
from streamrec.events.validation import validate


class Options(msgspec.Struct, frozen=True):
    """What narrows or widens one read."""

    community: Id | None = None
    """Only this community's posts."""
    subscribed: bool = False
    """Only the user's subscribed communities."""
    exclude: Ids = []
    include_seen: bool = False
    """Keep what the user wrote, saw or acted on."""
    preferences: Preferences | None = None
    """In place of the stored ones. They open no private post."""


NO_OPTIONS = Options()
MOST_MUTED_BYTES = 16_000
"""Of a read's own muted words, which Redis has to work through on each call."""

_WHOSE = {"type": "preferences", "user_id": "-", "timestamp": 0}


def read_options(given: Mapping[str, Any]) -> Options:
    """Check options as a caller gives them. One that is None is left out."""
    refuse_unknown(given, Options.__struct_fields__, "option")
    fields = {name: value for name, value in given.items() if value is not None}
    if not fields:
        return NO_OPTIONS
    preferences = _read_preferences(fields.pop("preferences")) if "preferences" in fields else None
    if "community" in fields:
        (fields["community"],) = read_ids("community", [fields["community"]], 1)
    if "exclude" in fields:
        fields["exclude"] = read_ids("exclude", fields["exclude"], 5_000)
    try:
        return msgspec.structs.replace(msgspec.convert(fields, Options), preferences=preferences)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$.")
        raise InvalidArgument(f"{path.rstrip('`')}: {problem}") from None


def read_ids(name: str, ids: Any, most: int) -> list[str]:
    """A list of ids, in which an integer means its digits."""
    if not isinstance(ids, Collection) or isinstance(ids, str | bytes | Mapping):
        raise InvalidArgument(f"{name}: must be a list of ids, not a {type(ids).__name__}")
    if len(ids) > most:
        raise InvalidArgument(f"{name}: {len(ids):,} ids are over the limit of {most:,}")
    try:
        plain = [id_.item() if hasattr(id_, "item") else id_ for id_ in ids]  # NumPy's
        texts = msgspec.convert([str(id_) if type(id_) is int else id_ for id_ in plain], list[Id])
        "".join(texts).encode()
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidArgument(f"{name}: {error}") from None
    return texts


def read_user(user_id: Any) -> str:
    """The id of a user who must be someone."""
    if user_id is None or user_id == "":
        raise InvalidArgument("user_id: name a user")
    return read_ids("user_id", [str(user_id)], 1)[0]


def refuse_unknown(given: Mapping[str, Any], known: tuple[str, ...], kind: str) -> None:
    """Name the first that is not known, and the one that may have been meant."""
    for name in given:
        if name not in known:
            close = get_close_matches(str(name), known, 1)
            advice = (
                f"did you mean {close[0]}?" if close else f"there are {', '.join(known) or 'none'}"
            )
            raise InvalidArgument(f"{str(name)[:100]}: there is no such {kind}; {advice}")


def _read_preferences(given: Any) -> Preferences:
    fields = msgspec.structs.asdict(given) if isinstance(given, Preferences) else given
    if not isinstance(fields, Mapping):
        raise InvalidArgument("preferences: must be an object with the fields of Preferences")
    refuse_unknown(fields, (*Preferences.__struct_fields__, "type"), "field of preferences")
    valid, rejected = validate([{**fields, **_WHOSE}], math.inf)
    if rejected:
        raise InvalidArgument(f"preferences: {rejected[0].reason}")
    assert isinstance(valid[0], Preferences)
    if len("".join(valid[0].muted_words).encode()) > MOST_MUTED_BYTES:
        raise InvalidArgument(f"muted_words: those of a read may take {MOST_MUTED_BYTES:,} bytes")
    return valid[0]
