"""The cause of a rejection, out of a small set that holds nothing which a sender wrote."""

import re
from typing import get_args

from streamrec.events.kinds import Event

_FIELDS = {"type", *(name for kind in get_args(Event) for name in kind.__struct_fields__)}
_FIELD = re.compile(r"(\w+): |Object missing required field `(\w+)`")
_OF_TIMES = {"send Unix seconds": "in milliseconds", "check the sender's clock": "in the future"}
_OF_MESSAGES = {
    "not valid JSON": "not valid JSON",
    "the message is empty": "empty message",
    "the message is null": "tombstone",
    "the message is over": "too large",
    "the array is over": "too large",
    "the JSON is nested": "nested too deeply",
    "an event is a JSON object": "not an object",
}


def cause_of(reason: str) -> str:
    """What rejections are counted by.

    >>> cause_of("value: 7 is not allowed"), cause_of("Object missing required field `title`")
    ('invalid value', 'missing title')
    >>> cause_of("timestamp: 1700000000000 looks like milliseconds; send Unix seconds")
    'timestamp in milliseconds'
    >>> cause_of("ada: anything")
    'other'
    """
    if (match := _FIELD.match(reason)) and (name := match[1] or match[2]) in _FIELDS:
        for ending, words in _OF_TIMES.items():
            if reason.endswith(ending):
                return f"{name} {words}"
        return f"{'invalid' if match[1] else 'missing'} {name}"
    return next((c for start, c in _OF_MESSAGES.items() if reason.startswith(start)), "other")
