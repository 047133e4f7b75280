"""What must outlast the input topics, as the compacted topic `facts` holds it.

A lasting event is copied there under a key of its own, so the order of writing never matters. Once
a later version or an erasure has replaced it, its key gets a tombstone.
"""

from collections.abc import Callable
from hashlib import blake2b
from typing import Annotated, get_args

import msgspec

from streamrec.events.kinds import KINDS_BY_TOPIC, Community, Preferences, Suspension, TasteReset
from streamrec.events.serving import Default, Experiment

FACTS = "facts"
READ_TOPICS = (*KINDS_BY_TOPIC, FACTS)
"""The topics that workers consume."""


class Muted(msgspec.Struct, tag="muted", frozen=True):
    """The id of an author whom someone muted at this time. It is erased with that author."""

    user_id: str
    timestamp: float


Lasting = Preferences | TasteReset | Suspension | Muted | Community | Default | Experiment
LASTING_KINDS: tuple[type[Lasting], ...] = get_args(Lasting)


class Erasure(msgspec.Struct, tag="erasure", frozen=True):
    """An erasure that names its user by a keyed hash alone."""

    user_hash: Annotated[bytes, msgspec.Meta(min_length=8, max_length=8)]
    timestamp: float


class Secret(msgspec.Struct, tag="secret", frozen=True):
    """The key of those hashes. The first in the topic counts."""

    secret: str


class Copied(msgspec.Struct, tag="copied", frozen=True):
    """The facts before this offset of a partition, which is named `topic:number`, are here."""

    writer: str
    partition: str
    offset: int


Fact = Lasting | Erasure | Secret | Copied


class Kept(msgspec.Struct, frozen=True):
    """A lasting event as it was read from the topic."""

    key: str
    event: Lasting
    has_own_hashes: bool = True
    """Whether its hashes are by the secret of the store that reads it."""


decode_fact = msgspec.json.Decoder(Fact).decode


def as_record(fact: Fact) -> tuple[bytes, bytes]:
    """A fact's key and value. No key shows a user's id."""
    value = msgspec.json.encode(fact, order="sorted")
    name = f"{fact.writer} {fact.partition}".encode() if isinstance(fact, Copied) else value
    return (
        f"{fact.__struct_config__.tag}:{blake2b(name, digest_size=16).hexdigest()}".encode(),
        value,
    )


def sealed(event: Preferences, hashed: Callable[[str], bytes]) -> tuple[Preferences, list[Muted]]:
    """Preferences as they are kept: with the muted authors' keyed hashes, and their ids apart.

    So no one's preferences need rewriting when an author whom they muted is erased.
    """
    authors = list(dict.fromkeys(event.muted_authors))
    hashes = [hashed(author).hex() for author in authors]
    names = [Muted(author, event.timestamp) for author in authors]
    return msgspec.structs.replace(event, muted_authors=hashes), names
