"""The ways to score posts for a user, behind one interface.

It may import the rest of `ranking`.
"""

from streamrec.ranking.strategies.base import Hot, Strategy
from streamrec.ranking.strategies.blend import Blend
from streamrec.ranking.strategies.keywords import Keywords
from streamrec.ranking.strategies.lemmy_hot import LemmyHot
from streamrec.ranking.strategies.user_groups import Attributes, Voters

BY_NAME: dict[str, type[Strategy]] = {
    "blend": Blend,
    "hot": Hot,
    "lemmy_hot": LemmyHot,
    "keywords": Keywords,
    "voters": Voters,
    "attributes": Attributes,
}

__all__ = ["BY_NAME", "Blend", "Strategy"]
