"""Why a post is in a feed. The numbers are stored and the codes published, so neither changes."""

from enum import IntEnum

import numpy as np


class Reason(IntEnum):
    """A reason's number."""

    HOT = 0
    SUBSCRIBED = 1
    COMMUNITY = 2
    TITLE = 3
    DOMAIN = 4
    AUTHOR = 5
    VOTERS = 6  # only in feeds that an earlier release stored
    CLUSTER = 7
    GROUP = 8
    NEW = 9
    RISING = 10
    POPULAR = 11
    AUTHOR_RECORD = 12
    BONUS = 13
    CHANCE = 14


WORDS = {
    Reason.HOT: "From the hot list",
    Reason.SUBSCRIBED: "You subscribe to {community}",
    Reason.COMMUNITY: "You are active in {community}",
    Reason.TITLE: "Similar to titles that you upvoted or wrote",
    Reason.DOMAIN: "You have upvoted or posted links to {domain}",
    Reason.AUTHOR: "You have upvoted this author before",
    Reason.VOTERS: "From the hot list",
    Reason.CLUSTER: "On a topic that you upvote",
    Reason.GROUP: "Upvoted by people with tastes like yours",
    Reason.NEW: "New on the site",
    Reason.RISING: "Getting upvotes now",
    Reason.POPULAR: "Popular on the site",
    Reason.AUTHOR_RECORD: "By an author whose posts do well",
    Reason.BONUS: "You asked for more from {community}",
    Reason.CHANCE: "A new post that few have voted on",
}
CODES = ["hot" if reason is Reason.VOTERS else reason.name.lower() for reason in Reason]

NEW_SECONDS = 7_200
"""A post is new for so long."""

POPULAR_NET = 3
"""A popular post has at least this net score."""

CAUSE = np.dtype([("lift", "f4"), ("reason", "i1"), ("action", "i1")], align=True)
"""A reason, and the points of hot score by which it puts a post above its rivals' mean.

`action` is the place in `Taste.actions` of the upvote that it rests on, or else NO_ACTION.
"""

NO_ACTION = -1
