"""What the word or the number in a row of votes or interactions stands for."""

import math
import re
import reprlib
import shlex
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from streamrec.errors import InvalidEvent
from streamrec.events.kinds import INTERACTION_KINDS

VOTE_VALUES = {"up": 1, "down": -1, "undo": 0}
SKIP = "skip"
UNSAVE = "unsave"
MEANINGS = (*VOTE_VALUES, *INTERACTION_KINDS, UNSAVE, SKIP)

_WORDS = {
    spelling: meaning
    for meaning, spellings in {
        "up": "upvote upvoted like liked star starred thumbsup",
        "down": "downvote downvoted dislike disliked thumbsdown",
        "undo": "unvote unlike unliked unstar",
        "click": "clicked view viewed pageview read open opened visit visited",
        "comment": "commented commentcreated reply replied",
        "save": "saved bookmark bookmarked favorite favorited favourite favourited",
        UNSAVE: "unsaved unbookmark unfavorite unfavourite",
        "share": "shared reshare repost reposted",
        "less": "showless seeless notinterested",
    }.items()
    for spelling in spellings.split()
} | {meaning: meaning for meaning in MEANINGS if meaning not in ("undo", SKIP)}
_VALUE_WORDS = {word: meaning for word, meaning in _WORDS.items() if meaning in VOTE_VALUES}
_VALUE_WORDS |= {"undo": "undo", "none": "undo"}  # in a column of kinds, these do not say of what
_VALUE_NUMBERS = {float(value): meaning for meaning, value in VOTE_VALUES.items()}

_BETWEEN_WORDS = re.compile(r"[\s_-]+")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d{1,2}|[.,]\d{4,})?|0[.,]\d+)(e[+-]?\d\d?)?")  # not 1,000
_ACCOUNTANTS_MINUS = re.compile(r"\((.+)\)|(.+)-")


class UnknownMeaning(InvalidEvent):
    """A cell that only `--map` can explain."""

    def __init__(self, name: str, cell: Any) -> None:
        self.shown = reprlib.repr(cell)
        usual = "1, -1, 0, up and down" if name == "value" else ", ".join(INTERACTION_KINDS)
        word = f"{cell!s:.30}" if str(cell).isprintable() else "VALUE"
        remedy = f"say what it means, as in --map={shlex.quote(f'{word}=skip')}"
        super().__init__(f"{name}: {self.shown} is none of {usual}; {remedy}")


class Rule(NamedTuple):
    """A word, or else a range of numbers, and what the user says that it means."""

    meaning: str
    word: str | None = None
    low: float = math.inf
    high: float = -math.inf


class Rules:
    """The user's rules, of which the first that fits counts, and then the usual meanings."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._rules = list(rules)
        self.has_scale = any(
            rule.meaning in ("up", "down") and not {rule.low, rule.high} <= _VALUE_NUMBERS.keys()
            for rule in self._rules
            if rule.word is None
        )
        """Whether numbers are ratings or codes, so that 1 is no upvote unless a rule says so."""
        self.skips = any(rule.meaning == SKIP for rule in self._rules)
        self.of_value = lru_cache(256)(self._of_value)
        self.of_kind = lru_cache(256)(self._of_kind)

    def _of_value(self, text: str) -> str | None:
        number = read_number(text)
        for meaning in self._chosen(text):
            is_other_files_code = number in _VALUE_NUMBERS and meaning in INTERACTION_KINDS
            if not is_other_files_code:
                return meaning
        if number is None:
            return None if text == "None" else _VALUE_WORDS.get(_word(text))
        return None if self.has_scale else _VALUE_NUMBERS.get(number)

    def _of_kind(self, text: str) -> str | None:
        return next(self._chosen(text), None) or _WORDS.get(_word(text))

    def _chosen(self, text: str) -> Iterator[str]:
        word, number = _word(text), read_number(text)
        for rule in self._rules:
            if rule.word == word if number is None else rule.low <= number <= rule.high:
                yield rule.meaning


def parse_rules(text: str) -> list[Rule]:
    """The rules of one `--map`, or a ValueError.

    >>> [(rule.word, rule.low) for rule in parse_rules("Fave,4..=up")]
    [('fave', inf), (None, 4.0)]
    """
    cells, _, meaning = text.rpartition("=")
    if meaning not in MEANINGS or not all(parts := [part.strip() for part in cells.split(",")]):
        raise ValueError(text)
    rules = []
    for part in parts:
        low, dots, high = part.partition("..")
        if dots:
            rules.append(Rule(meaning, None, float(low or "-inf"), float(high or "inf")))
        elif (number := read_number(part)) is not None:
            rules.append(Rule(meaning, None, number, number))
        else:
            rules.append(Rule(meaning, _word(part)))
    return rules


def read_number(text: str) -> float | None:
    """A vote's or a rating's number, in any of a spreadsheet's formats.

    >>> [read_number(text) for text in ("(1)", "4,5", "1E+00", "1,000")]
    [-1.0, 4.5, 1.0, None]
    """
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-")
    if negative := _ACCOUNTANTS_MINUS.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _word(text: str) -> str:
    return _BETWEEN_WORDS.sub("", unicodedata.normalize("NFKC", text).casefold())
