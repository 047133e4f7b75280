"""Which model ranks, whether refits are refused, and whether the served strategy still leads."""

import msgspec

from streamrec.learning.versions import Refusal, Version
from streamrec.store.base import Store
from streamrec.store.evaluations import read_evaluations
from streamrec.store.models import read_catalogue
from streamrec.store.serving import read_plan

_EVALUATIONS_SEARCHED = 5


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


def beaten_by(store: Store, strategy: str) -> list[str]:
    """The simple feeds that ranked clearly better than a strategy in the latest replay."""
    results = read_evaluations(store, _EVALUATIONS_SEARCHED)
    replays = [each["beaten_by"] for each in results if "beaten_by" in each]
    return list(replays[0].get(strategy, ())) if replays else []
