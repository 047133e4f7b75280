"""Who may see what. Each rule is written here and nowhere else.

A post has traits and needs, and a user's preferences refuse and hold some. A user may see a post if
they refuse none of its traits and hold all that it needs. A post with no needs is public. Ranking
and the read function only compare these tokens, whose first letter is their kind.
"""

from streamrec.events.kinds import Post, Preferences
from streamrec.feed.wording import muting


def traits(post: Post) -> tuple[str, ...]:
    """What a user may refuse of a post."""
    return (f"c{post.community}",) if post.community else ()


def needs(post: Post) -> tuple[str, ...]:
    """What a user must hold to see a post."""
    return (f"c{post.community}",) if post.subscribers_only else ()


def refuses(preferences: Preferences) -> list[str]:
    """The traits that a user does not want."""
    return [f"c{community}" for community in preferences.muted_communities]


def holds(preferences: Preferences) -> list[str]:
    """The needs that a user meets."""
    return [f"c{community}" for community in preferences.subscribed_communities]


def muted_wordings(preferences: Preferences) -> list[str]:
    """A post is left out if its title's wording contains one of these."""
    return [text for phrase in preferences.muted_words for text in muting(phrase)]
