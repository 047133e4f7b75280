"""The paper's third approach: posts from the title clusters that the user upvotes."""

from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import Request
from streamrec.ranking.strategies.base import Favouring
from streamrec.ranking.tables import Array

_LEAST_UP_RATIO = 2.0


class Keywords(Favouring):
    """A cluster is chosen when the user's upvotes in it are over twice their downvotes."""

    reason = Reason.CLUSTER

    def favours(self, request: Request, rows: Array) -> Array:
        clusters, tags = request.tables.posts["cluster"][rows], request.taste.tags
        chosen: Array = tags["up"][clusters] > _LEAST_UP_RATIO * tags["down"][clusters]
        return chosen
