"""A user's feed as their arms make it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamrec.events.serving import SITE
from streamrec.feed.arms import Assignment, draft
from streamrec.feed.ranker import FeedItem, Ranked, Ranker
from streamrec.feed.receipts import write_receipt
from streamrec.ranking.request import Reader
from streamrec.ranking.site.records import LINK_LENGTH


class Feed(list[FeedItem]):
    """A page of a feed, best first. Send its `receipt` back in a `Shown` event."""

    def __init__(
        self,
        items: Iterable[FeedItem] = (),
        arm: str | None = None,
        model: int = 0,
        receipt: str = "",
    ) -> None:
        super().__init__(items)
        self.arm = arm
        """The user's, if they are in an experiment. Under `site`, show your own list."""
        self.model = model
        """The version of the weights that ranked it, or 0 if none did."""
        self.receipt = receipt


class Served(NamedTuple):
    """A feed, the ids of its posts, and if two arms share it each one's own."""

    ranked: Ranked
    ids: list[str]
    lists: list[Ranked]
    model: int
    receipt: str


def serve(
    ranker: Ranker, reader: Reader, user_id: str, assignment: Assignment, limit: int, now: float
) -> Served:
    """Each arm ranks under every filter, and only then are two of them drafted."""
    lists = [
        ranker.rank(reader, "hot", 0, now)  # which still loads the user's favourites
        if arm.strategy == SITE
        else ranker.rank(reader, arm.strategy, limit, now, arm.tuning)
        for arm in assignment.arms
    ]
    model = ranker.model * any(arm.strategy == "blend" for arm in assignment.arms)
    ranked, teams = (
        (lists.pop(), []) if len(lists) == 1 else _drafted(ranker, lists, limit, user_id)
    )
    ids = ranker.ids(ranked)
    receipt = write_receipt(model, assignment, zip(ids, teams, strict=False))
    return Served(ranked, ids, lists, model, receipt)


def _drafted(
    ranker: Ranker, lists: list[Ranked], limit: int, user_id: str
) -> tuple[Ranked, list[int]]:
    """The arms' scores do not compare, so a post's is minus its place."""
    links = [ranker.site.tables.posts["link"][each.rows].tolist() for each in lists]
    picks = draft([[f"{link:0{LINK_LENGTH}x}" for link in each] for each in links], limit, user_id)
    return Ranked(
        np.array([lists[side].rows[at] for side, at, _ in picks], np.int32),
        -np.arange(1.0, len(picks) + 1),
        [lists[side].reasons[at] for side, at, _ in picks],
        [lists[side].word_keys[at] for side, at, _ in picks],
        [lists[side].because_ids[at] for side, at, _ in picks],
    ), [team for _, _, team in picks]
