"""Which model ranks, and whether refits are refused."""

import msgspec

from streamrec.learning.versions import Refusal, Version
from streamrec.store.base import Store
from streamrec.store.serving import read_plan
from streamrec.store.site.models import read_catalogue


class Models(msgspec.Struct):
    """The blend's weights. Version 0 is the starting ones."""

    served: int = 0
    is_pinned: bool = False
    versions: list[Version] = []
    """Newest first."""
    refusals: int = 0
    refusal: Refusal | None = None
    """The last refit, if it was refused."""


def read_models(store: Store) -> Models:
    """As the store has them now."""
    catalogue, pinned = read_catalogue(store), read_plan(store).pinned
    served, versions = catalogue.served(pinned), list(reversed(catalogue.versions))
    return Models(served, 0 < served == pinned, versions, catalogue.refusals, catalogue.refusal)
