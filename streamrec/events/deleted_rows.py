"""Records that Debezium flattened from a DELETE. They hold the old row, and mean its opposite."""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from streamrec.errors import InvalidEvent
from streamrec.events.kinds import Event, Interaction, Post, PostDeleted, Vote

TICKS = (("ns", 10**9), ("us", 10**6), ("ms", 10**3))
"""Each unit of a change's time, the finest first, with its ticks in a second."""

CHANGE_TIMES = {
    f"__{clock}ts_{unit}": per_second
    for clock in ("source_", "")  # the database's, before that of a connector that may lag
    for unit, per_second in TICKS
}
"""The fields that say when a row was deleted, the best first, with their ticks in a second."""

UNDATED = (
    "timestamp: a deleted row needs a time, to beat the row that it deletes; "
    "set add.fields=source.ts_ms on Debezium's transform"
)

FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
"""How exports spell a boolean, in lower case."""

_MARKS = FLAGS | dict.fromkeys(("none", "null", "\\n", ""), False)
_Marks = msgspec.defstruct(
    "_Marks",
    [("deleted", Any, None), ("op", Any, None)],
    rename={"deleted": "__deleted", "op": "__op"},
)
_decode_marks: Callable[[str], Any] = msgspec.json.Decoder(_Marks).decode


def is_deleted_row(fields: Mapping[str, Any]) -> bool:
    """Whether a record's fields mark it as a DELETE."""
    return ("__deleted" in fields or "__op" in fields) and _marks_deletion(
        fields.get("__deleted"), fields.get("__op")
    )


def is_deleted_json(text: str) -> bool:
    """The same for a JSON object, which is decoded only if it could spell such a field."""
    if "__" not in text and "\\" not in text:
        return False
    marks = _decode_marks(text)
    return _marks_deletion(marks.deleted, marks.op)


def as_removal(
    fields: Mapping[str, Any], kind: type[Event], to_seconds: Callable[[str, Any], Any]
) -> dict[str, Any]:
    """The fields of the undo or the deletion. Both win a tie, so the row's own time is enough.

    A database may leave every column but the key null or zero. An undo takes the change's time only
    then: that is the commit's, and would also beat a new vote of the same transaction.
    """
    if kind is Vote:
        removal = {"type": "vote", "user_id": fields.get("user_id"), "value": 0}
        names = ["timestamp"]
    elif kind is Interaction:
        removal = {name: fields.get(name) for name in ("user_id", "kind")}
        removal, names = removal | {"type": "interaction", "undone": True}, ["timestamp"]
    elif kind in (Post, PostDeleted):
        removal = {"type": "post_deleted"}
        names = ["created_at", "updated_at", "timestamp"]
    else:
        raise InvalidEvent(
            f"__deleted: a deleted row of {kind.__struct_config__.tag} has no meaning as an event; "
            "filter such records out, and send empty preferences to clear a user's"
        )
    times = [_number(name, to_seconds(name, fields[name])) for name in names if fields.get(name)]
    if (name := next(filter(fields.get, CHANGE_TIMES), None)) and not (
        kind in (Vote, Interaction) and any(times)
    ):
        times.append(_number(name, fields[name]) / CHANGE_TIMES[name])
    if not any(times):
        raise InvalidEvent(UNDATED)
    return removal | {"post_id": fields.get("post_id"), "timestamp": max(times)}


def _marks_deletion(deleted: Any, operation: Any) -> bool:
    if (flag := _MARKS.get(str(deleted).lower())) is None:
        raise InvalidEvent(f"__deleted: {reprlib.repr(deleted)} is neither true nor false")
    return flag or operation in ("d", "D")


def _number(name: str, value: Any) -> float:
    try:
        return msgspec.convert(value, float, strict=False)
    except msgspec.ValidationError:
        raise InvalidEvent(f"{name}: {reprlib.repr(value)} is not a time") from None
