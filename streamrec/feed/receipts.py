"""A page's receipt: its model, and in an experiment which arm placed each post. It names no user.

Between dots it has the model's version, the experiment's id, and the arm's number or else `i` with
a team and a mark for each post that counts. page/arms.lua writes the same.
"""

import re
from collections.abc import Iterable
from hashlib import sha1

import msgspec

from streamrec.events.kinds import Shown
from streamrec.feed.arms import NO_TEAM, Assignment

MARK_LENGTH = 5
_MOST_POSTS = 200
_RECEIPT = re.compile(r"([0-9a-f]{1,13})\.([0-9a-f]{8})\.(?:([0-9])|i((?:[12][0-9a-f]{5})*))")


class Exposure(msgspec.Struct, array_like=True, frozen=True):
    """A page of an experiment that was shown. `number` is its arm's, unless it was interleaved."""

    timestamp: float
    model: int
    number: int | None
    arms: dict[str, int]
    """For each post that counts, the number of the arm that placed it."""


def _mark(post_id: str) -> str:
    return sha1(post_id.encode(), usedforsecurity=False).hexdigest()[:MARK_LENGTH]


def write_receipt(model: int, assignment: Assignment, teams: Iterable[tuple[str, int]]) -> str:
    """`teams` has each post's id and team, if the page is interleaved."""
    if not assignment.experiment:
        return f"{model:x}"
    marks = "".join(f"{team}{_mark(post_id)}" for post_id, team in teams if team != NO_TEAM)
    arm = f"i{marks}" if assignment.number is None else assignment.number
    return f"{model:x}.{assignment.experiment.id}.{arm}"


def read_receipt(event: Shown) -> tuple[str, Exposure] | None:
    """The id of the page's experiment and what it showed, if it was of one."""
    if not (match := _RECEIPT.fullmatch(event.receipt or "")):
        return None
    ids, number = event.post_ids[:_MOST_POSTS], int(match[3]) if match[3] else None
    if number is None:
        teams = {mark: int(team) - 1 for team, mark in re.findall("(.)(.{5})", match[4])}
        arms = {id_: teams[mark] for id_ in ids if (mark := _mark(id_)) in teams}
    else:
        arms = dict.fromkeys(ids, number)
    return match[2], Exposure(event.timestamp, int(match[1], 16), number, arms)
