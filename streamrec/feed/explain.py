"""A feed's reasons: the strategy's causes against the user's own settings, and then in words."""

import numpy as np

from streamrec.feed.policy import SUBSCRIPTION_BONUS
from streamrec.ranking.causes import REASONS
from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.reasons import NO_ACTION, WORDS, Reason
from streamrec.ranking.request import Request
from streamrec.ranking.site.history import post_id_at
from streamrec.ranking.site.site import Site
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.slate import Slate, is_eligible
from streamrec.ranking.taste import Taste


def settle(
    request: Request, candidates: Array, rows: Array, causes: Array, lucky: int
) -> tuple[list[int], list[str | None]]:
    """Each post's key for `Words`, and the id of the upvoted post behind it or None.

    A subscription or a bonus replaces a cause that lifted the post less. Its rivals are all the
    candidates, as it may have lifted every one of the best. The row `lucky` is there by chance.
    """
    user, history = (request.tables, request.taste, request.slate), request.reader.history
    keys, starts = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    count = _settle(*user, candidates, rows, lucky, causes, keys, starts)
    ids = np.array([post_id_at(history, i) for i in starts[:count].tolist()] + [None], object)
    return keys.tolist(), ids.take(causes["action"]).tolist()


class Words(dict[int, str]):
    """The words for each key, which is a pair of a tag and a reason."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def __missing__(self, key: int) -> str:
        name = self._site.name_of(key // REASONS)
        self[key] = words = WORDS[Reason(key % REASONS)].format(community=name, domain=name)
        return words


@kernel
def _settle(
    tables: Tables, taste: Taste, slate: Slate, candidates: Array, rows: Array, lucky: int,
    causes: Array, keys: Array, starts: Array,
) -> int:  # fmt: skip
    """Return how many upvotes may be named.

    `starts` gets where they begin in the history, and a cause's action becomes its place in that.
    """
    posts, stances, unsubscribed, handicap, count = tables.posts, slate.stances, 0.0, 0.0, 0
    for row in candidates:
        stance = stances[posts[row].community]
        unsubscribed += not stance.subscribed
        handicap += min(stance.handicap, 0.0)
    for i in range(len(rows)):
        post, cause = posts[rows[i]], causes[i]
        stance = stances[post.community]
        subscription = SUBSCRIPTION_BONUS * stance.subscribed * unsubscribed / len(candidates)
        bonus = handicap / len(candidates) - stance.handicap
        if rows[i] == lucky:
            cause.reason, cause.action = Reason.CHANCE.value, NO_ACTION
        elif max(subscription, bonus) > max(cause.lift, 1e-6):
            cause.reason = Reason.BONUS.value if bonus > subscription else Reason.SUBSCRIBED.value
            cause.action = NO_ACTION
        if cause.action != NO_ACTION:
            action, place = taste.actions[cause.action], NO_ACTION
            if action.value == 1 and is_eligible(tables, slate, posts[action.row]):
                starts[count], place = action.start, 0
                while starts[place] != action.start:
                    place += 1
                count += place == count
            cause.action = place
        tag = post.domain if cause.reason == Reason.DOMAIN.value else post.community
        keys[i] = tag * REASONS + cause.reason
    return count
