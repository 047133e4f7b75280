"""A mapping from a site's tables to events. The follower and Debezium's records both go by one."""

import tomllib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import msgspec

from streamrec.errors import InvalidArgument
from streamrec.events.kinds import (
    INTERACTION_KINDS,
    Community,
    Event,
    Interaction,
    Post,
    PostDeleted,
    Preferences,
    Suspension,
    UserErased,
    Vote,
)
from streamrec.events.validation import parse_event, parse_row

BUILT_IN = {"lemmy": Path(__file__).with_name("lemmy.toml")}

KINDS: dict[str, type[Event]] = {
    "account": UserErased,
    "community": Community,
    "suspension": Suspension,
    "preferences": Preferences,
    "post": Post,
    "vote": Vote,
    **dict.fromkeys(INTERACTION_KINDS, Interaction),
}
"""The sections, in the order of reading: what hides a post is sent before the post."""

TIMES = ("created_at", "timestamp")

_ACTION_SUBJECT = ("user_id", "post_id")
_VERSIONS = ("timestamp", "updated_at", "suspended")


class Section(NamedTuple):
    """How one table's rows become one kind of event. Fields and conditions are SQL."""

    name: str
    table: str
    fields: dict[str, str]
    where: str
    watch: dict[str, str]
    """Other tables that the fields read, each with the condition that joins it to this one."""

    @property
    def is_action(self) -> bool:
        """Whether its rows are votes or interactions."""
        return KINDS[self.name] in (Vote, Interaction)

    @property
    def subject(self) -> tuple[str, ...]:
        """The fields that say what a row is about. They come first in `fields`."""
        return _ACTION_SUBJECT if self.is_action else KINDS[self.name].__struct_fields__[:1]


Mapping = dict[str, list[Section]]
"""Each section's alternatives. The first that fits the tables is used."""


def read_mapping(source: str, *, for_debezium: bool = False) -> Mapping:
    """A built-in mapping by its name, or else a file."""
    try:
        document = tomllib.loads(BUILT_IN.get(source, Path(source)).read_text("utf-8-sig"))
    except OSError as error:
        shown = "this URL" if "://" in source or "=" in source else repr(source)
        raise InvalidArgument(
            f"mapping: {shown} is neither {' nor '.join(BUILT_IN)} nor a file that can be read "
            f"({error.strerror})"
        ) from None
    except UnicodeError:
        raise InvalidArgument(f"mapping: save {source} as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidArgument(f"mapping: {source} is not TOML: {error}") from None
    replacements = document.pop("debezium", {})
    if not isinstance(replacements, dict):
        raise InvalidArgument("mapping: debezium holds sections, such as [debezium.post]")
    document |= replacements if for_debezium else {}
    _refuse_unknown("there is no section", document, KINDS)
    listed = {name: each if isinstance(each, list) else [each] for name, each in document.items()}
    mapping = {n: [_section(n, each) for each in listed[n]] for n in KINDS if listed.get(n)}
    if not mapping:
        raise InvalidArgument(f"mapping: {source} has no section, such as [post] or [vote]")
    return mapping


def event_of(name: str, row: dict[str, Any], version: float, now: float) -> Event | None:
    """The valid event of a section's row, dated `version`. An account that stands has none."""
    kind, is_deleted = KINDS[name], row.pop("deleted", False)
    if is_deleted:
        return retraction(name, [row[kind.__struct_fields__[0]]], version, now)
    if kind is UserErased:
        return None
    row["updated_at" if kind is Post else "timestamp"] = version
    implied = {"kind": name} if kind is Interaction else {}
    return parse_row(row | implied | {"type": kind.__struct_config__.tag}, now)


def retraction(name: str, subject: Sequence[Any], version: float, now: float) -> Event:
    """The valid event that takes back a section's row."""
    kind = PostDeleted if name == "post" else KINDS[name]
    opposites: dict[type, dict[str, Any]] = {
        Vote: {"value": 0},
        Interaction: {"kind": name, "undone": True},
        Community: {"removed": True},
        Suspension: {"suspended": False},
    }
    fields = dict(zip(kind.__struct_fields__, subject, strict=False)) | opposites.get(kind, {})
    tag = kind.__struct_config__.tag
    return parse_event(fields | {"type": tag, "timestamp": version}, None, now)


def types_of(name: str) -> dict[str, Any]:
    """The fields that a section may have, with their types."""
    kind = KINDS[name]
    types = get_type_hints(kind)
    if kind in (Vote, Interaction):
        names = (*_ACTION_SUBJECT, *["value"] * (kind is Vote), "timestamp")
        return {field: types[field] for field in names}
    own = {field: type_ for field, type_ in types.items() if field not in _VERSIONS}
    return own | ({"deleted": bool} if kind in (Post, UserErased) else {})


def _section(name: str, entries: Any) -> Section:
    if not isinstance(entries, dict):
        raise InvalidArgument(f"mapping: write {name} as a section, [{name}]")
    known = types_of(name)
    _refuse_unknown(f"[{name}] has no field", entries, [*known, "table", "where", "watch"])
    entries = ({"value": "1"} if name == "vote" else {}) | entries
    watch = entries.pop("watch", {})
    if not isinstance(watch, dict):
        raise InvalidArgument(f'mapping: write [{name}] watch as watch.TABLE = "CONDITION"')
    needed = [field.name for field in msgspec.structs.fields(KINDS[name]) if field.required]
    for field in ("table", *(each for each in needed if each in known and each != "timestamp")):
        if field not in entries:
            raise InvalidArgument(f"mapping: [{name}] needs {field}")
    for field, sql in (entries | watch).items():
        if not isinstance(sql, str) or not sql.strip():
            raise InvalidArgument(
                f'mapping: [{name}] {field} must be SQL between quotes, such as "score" or "true"'
            )
    fields = {field: entries[field] for field in known if field in entries}
    return Section(name, entries["table"], fields, entries.get("where", "true"), watch)


def _refuse_unknown(problem: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, list(known), 1)
            advice = f"did you mean {close[0]}?" if close else f"they are {', '.join(known)}"
            raise InvalidArgument(f"mapping: {problem} {name}; {advice}")
