"""The paper's third approach: posts from the title clusters that the user upvotes."""

from collections.abc import Callable

from streamrec.ranking.kernels import Array
from streamrec.ranking.reasons import Reason
from streamrec.ranking.request import Request
from streamrec.ranking.strategies.base import Favouring

_LEAST_UP_RATIO = 2.0


class Keywords(Favouring):
    """A cluster is chosen when the user's upvotes in it are over twice their downvotes."""

    reason = Reason.CLUSTER

    def favoured(self, request: Request) -> Callable[[Array], Array]:
        clusters, tags = request.tables.posts["cluster"], request.taste.tags

        def is_favoured(rows: Array) -> Array:
            tastes = tags.take(clusters[rows])
            chosen: Array = tastes["up"] > _LEAST_UP_RATIO * tastes["down"]
            return chosen

        return is_favoured

    def explain(self, request: Request, rows: Array, order: Array, rivals: Array) -> Array:
        causes = super().explain(request, rows, order, rivals)
        chosen = causes["reason"] == self.reason
        clusters = request.tables.posts["cluster"][rows[order[chosen]]]
        causes["action"][chosen] = request.taste.tags["latest"][clusters]
        return causes
