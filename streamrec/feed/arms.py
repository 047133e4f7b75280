"""Which arms serve a user, and how two of them share a page. page/arms.lua does the same."""

from collections.abc import Sequence
from hashlib import sha1
from typing import NamedTuple

from streamrec.events.serving import BLEND, Arm, Experiment

NO_TEAM, INTERLEAVED = 0, "interleaved"


class Assignment(NamedTuple):
    """One arm, or two that are interleaved. `number` is a single arm's in its experiment."""

    arms: tuple[Arm, ...]
    experiment: Experiment | None = None
    number: int | None = None

    @property
    def name(self) -> str | None:
        """What a page calls its arm."""
        if self.experiment:
            return INTERLEAVED if self.experiment.interleaves else self.arms[0].name
        return None


class Plan(NamedTuple):
    """What is served now. `pinned` is a model's version, or 0 for the latest."""

    default: Arm = BLEND
    experiment: Experiment | None = None
    pinned: int = 0

    @property
    def strategies(self) -> set[str]:
        """All that serve someone."""
        arms = self.experiment.arms if self.experiment else ()
        return {arm.strategy for arm in (self.default, *arms)}

    def assign(self, user_id: str) -> Assignment:
        """A visitor, who has no id, is in no experiment."""
        if not (user_id and (experiment := self.experiment)):
            return Assignment((self.default,))
        entered_at, number = enrolment(experiment, user_id)
        if entered_at is None:
            return Assignment((self.default,))
        if experiment.interleaves:
            return Assignment(experiment.arms, experiment)
        return Assignment((experiment.arms[number],), experiment, number)


def _digest(text: str) -> str:
    return sha1(text.encode(), usedforsecurity=False).hexdigest()


def enrolment(experiment: Experiment, user_id: str) -> tuple[float | None, int]:
    """When an experiment took a user in, if it has, and their arm, which no later share changes."""
    digest = _digest(f"{experiment.name}:{user_id}")
    spot, number = int(digest[:8], 16) / 2**32, int(digest[8:16], 16) % len(experiment.arms)
    return next((time for time, share in experiment.shares if spot < share), None), number


def draft(lists: Sequence[Sequence[str]], limit: int, user_id: str) -> list[tuple[int, int, int]]:
    """Team draft over two lists of links. Each pick is a list, a place in it, and its team.

    In a round both teams place their best post that is left, in the order of a coin. The coin is a
    hash of the user and the two posts. A post that both want counts for neither.
    """
    picks, placed, at = list[tuple[int, int, int]](), set[str](), [0, 0]
    while len(picks) < limit:
        for side, links in enumerate(lists):
            while at[side] < len(links) and links[at[side]] in placed:
                at[side] += 1
        wanted = {lists[side][at[side]]: side for side in (1, 0) if at[side] < len(lists[side])}
        if not (order := sorted(wanted)):
            break
        if ord(_digest("".join(order) + user_id)[0]) % 2:
            order.reverse()
        for side in map(wanted.__getitem__, order):
            picks.append((side, at[side], side + 1 if len(order) == 2 else NO_TEAM))
        placed.update(order)
    return picks[:limit]
