"""Why a post is in a feed. The codes are stored, so they never change."""

from enum import IntEnum


class Reason(IntEnum):
    """A reason's code."""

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
}
