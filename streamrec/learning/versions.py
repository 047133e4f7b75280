"""The blend's last models, and the refits that were refused."""

import io
from collections.abc import Mapping
from typing import NamedTuple, Self

import msgspec
import numpy as np

from streamrec.ranking.kernels import Array
from streamrec.ranking.weights import Weights

KEPT = 10


class Version(msgspec.Struct, frozen=True):
    """A model that went live. Its number is the second of its fit, or else the next free one."""

    version: int
    fitted_at: float
    gain: float | None = None
    """In log likelihood for each held-out like, over the model before it, if it could be tested."""


class Refusal(msgspec.Struct, frozen=True):
    """A refit that did not go live."""

    at: float
    reason: str


class Catalogue(msgspec.Struct, frozen=True):
    """The models that are kept, the latest last."""

    versions: tuple[Version, ...] = ()
    trained_until: float = 0.0
    """The latest has learned from no action after this time."""
    refusals: int = 0
    refusal: Refusal | None = None
    """The last refit, if it was refused."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Weights that an earlier release stored are version 1."""
        if "catalogue" in arrays:
            return msgspec.json.decode(arrays["catalogue"].tobytes(), type=cls)
        return cls((Version(1, 0.0),) if "typical" in arrays and arrays["typical"].any() else ())

    @property
    def latest(self) -> int:
        """The version of the latest, or 0 before the first fit."""
        return self.versions[-1].version if self.versions else 0

    def served(self, pinned: int) -> int:
        """The version that ranks."""
        return pinned if any(each.version == pinned for each in self.versions) else self.latest


class Shelf(NamedTuple):
    """The latest weights, and the others packed, by their versions."""

    catalogue: Catalogue
    latest: Weights
    older: dict[int, Array]

    @classmethod
    def empty(cls) -> Self:
        """That of a new site."""
        return cls(Catalogue(), Weights.starting(), {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The reverse of `arrays`."""
        older = {int(name): arrays[name] for name in arrays if name.isdigit()}
        return cls(Catalogue.from_arrays(arrays), Weights.from_arrays(arrays), older)

    def arrays(self) -> dict[str, Array]:
        """What is stored."""
        catalogue = np.frombuffer(msgspec.json.encode(self.catalogue), np.uint8)
        older = {str(version): packed for version, packed in self.older.items()}
        return self.latest.arrays() | older | {"catalogue": catalogue}

    def weights(self, version: int) -> Weights:
        """Those of a version that is kept."""
        if version not in self.older:
            return self.latest
        return Weights.from_arrays(dict(np.load(io.BytesIO(self.older[version].tobytes()))))

    def with_fit(
        self, weights: Weights, gain: float | None, trained_until: float, pinned: int, now: float
    ) -> Self:
        """With a new latest model. The oldest gives way, unless it is pinned."""
        old, packed = self.catalogue, io.BytesIO()
        versions = [*old.versions, Version(max(int(now), old.latest + 1), now, gain)]
        if len(versions) > KEPT:
            del versions[versions[0].version == pinned]
        np.savez(packed, allow_pickle=False, **self.latest.arrays())
        known = self.older | {old.latest: np.frombuffer(packed.getvalue(), np.uint8)}
        older = {each.version: known[each.version] for each in versions[:-1]}
        return type(self)(Catalogue(tuple(versions), trained_until, old.refusals), weights, older)

    def with_refusal(self, reason: str, now: float) -> Self:
        """With the same models."""
        changes = {"refusals": self.catalogue.refusals + 1, "refusal": Refusal(now, reason)}
        return self._replace(catalogue=msgspec.structs.replace(self.catalogue, **changes))
