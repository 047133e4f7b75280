"""Posts and preferences as the store keeps and sends them."""

from typing import NamedTuple

import msgspec

from streamrec.events.kinds import Post

END = b"\xff"
"""Ends an id in a byte string. UTF-8 never holds this byte."""

VOTED, WROTE = "v", "w"
"""A ledger's field is one of these letters and a post's id."""

WROTE_VALUE = 2
"""The value of an authorship. Votes are 1 and -1, or 0 once they are undone."""

INTERACTIONS = {
    "click": ("c", 3),
    "comment": ("m", 4),
    "save": ("s", 5),
    "share": ("h", 6),
    "less": ("l", -2),
}
"""Each kind's letter, and its value unless it is undone. A tally counts those from CLICK on."""

CLICK, LESS, COUNTED_KINDS = 3, -2, 4

HALF_LIVES_SECONDS = (900.0, 7_200.0, 43_200.0, 259_200.0)
LINK_LENGTH, NAME_LENGTH = 10, 16
NOBODY = bytes(8)


class Byline(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """All in a post's record that derives from its author. lib/byline.lua empties it on erasure."""

    author: str = ""
    """The author's keyed hash."""
    link: str = ""
    """What a text post shares with its author's other copies. It stands in for the post's own."""
    name: str = ""
    """The start of the SHA-1 of their id, which the read function can compute."""


class PostRecord(msgspec.Struct, array_like=True, gc=False):
    """The latest state of a post. A deletion sets only the first two fields."""

    version: float
    tie: int
    created_at: float = -1.0
    community: str = ""
    subscribers_only: bool = False
    link: str = "0" * LINK_LENGTH
    title: str = ""
    domain: str = ""
    url: str = ""
    wording: str = ""
    terms: str = ""
    """The hashed keywords, as four hexadecimal digits each."""
    traits: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    byline: Byline = Byline()
    language: str = ""

    @property
    def is_deleted(self) -> bool:
        """Whether this is what a deletion left."""
        return self.created_at < 0

    def as_event(self, post_id: str, author: str | None = None) -> Post:
        """An event that would rank as this record does. Its language and labels are left out."""
        names = self.community or None, self.domain or None, self.url or None
        return Post(
            post_id,
            self.title,
            self.created_at,
            *names,
            author,
            None,
            self.subscribers_only,
            "n" in self.needs,
        )


class PreferencesRecord(msgspec.Struct, frozen=True):
    """What ranking needs of a user's stored preferences."""

    handicaps: dict[str, float] = {}
    subscribed_communities: list[str] = []
    refuses: list[str] = []
    holds: list[str] = []
    muted_wordings: list[str] = []
    muted_authors: list[str] = []
    language_tags: list[str] = []


class Tallies(NamedTuple):
    """Some posts' ids, with END between them, and their packed tallies."""

    ids: bytes
    tallies: bytes


class Posts(NamedTuple):
    """The same, with each post's record, if it has one, and its author's keyed hash."""

    ids: bytes
    tallies: bytes
    records: list[PostRecord | None]
    authors: bytes
