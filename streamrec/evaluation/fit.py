"""Whether files belong together, judged before a score is spent on them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from streamrec.errors import TooLittleData
from streamrec.events.kinds import NO_TIME, Action, Event, Post, PostDeleted

MOST = 0.5
"""If a fault touches more than this share of the actions, no score is given."""
NOTABLE = 0.1
"""If it touches more than this, the score comes with a warning."""

Fault = tuple[float, str]
"""The share that something touches, and a sentence on it with its remedy."""


class Census:
    """Counts the actions that a replay has to leave out, as the events pass."""

    def __init__(self) -> None:
        self._posts = dict[str, None]()
        self._named = Counter[str]()
        self._untimed = 0
        self._nouns = set[type]()

    def watch(self, events: Iterable[Event]) -> Iterator[Event]:
        """The same events."""
        for event in events:
            if isinstance(event, Action):
                self._named[event.post_id] += 1
                self._untimed += event.timestamp == NO_TIME
                self._nouns.add(type(event))
            elif isinstance(event, Post | PostDeleted):
                self._posts[event.post_id] = None
            yield event

    def replay_faults(self, standing: Iterable[Post]) -> list[Fault]:
        """What keeps actions out of a replay of the posts that are not deleted."""
        if not (actions := self._named.total()):
            return [(1, "there are no votes or interactions; pass --votes or --interactions")]
        if not self._posts:
            return [(1, "there are no posts; pass --posts, or --protocol paper for votes alone")]
        gone = self._posts.keys() - {post.post_id for post in standing}
        lost = sum(self._named[post_id] for post_id in gone) / actions
        deleted = (
            f"{percent(lost)} of the {self._noun()} are on deleted posts, which are left out; "
            "check the posts' columns deleted and removed"
        )
        return [*self.id_faults(), (lost, deleted), *self.time_faults()]

    def time_faults(self) -> list[Fault]:
        """Actions with no time."""
        share = self._untimed and self._untimed / self._named.total()
        untimed = (
            f"{percent(share)} of the {self._noun()} have no time; name its column with --column "
            "timestamp=NAME, or measure votes without times with --protocol paper"
        )
        return [(share, untimed)]

    def id_faults(self) -> list[Fault]:
        """Actions on posts that the files lack, if they have any posts."""
        strays = Counter({key: n for key, n in self._named.items() if key not in self._posts})
        if not (strays and self._posts):
            return []
        share = strays.total() / self._named.total()
        which = f"{percent(share)} of the {self._noun()} name no known post"
        return [(share, f"{which}: {self._mismatch([key for key, _ in strays.most_common(100)])}")]

    def _noun(self) -> str:
        names = sorted((f"{kind.__name__.lower()}s" for kind in self._nouns), reverse=True)
        return " and ".join(names)

    def _mismatch(self, strays: list[str]) -> str:
        """An id of each side, if possible two that differ only in a prefix, case or zeros."""
        posts = {_core(post_id): post_id for post_id in self._posts}
        alike = [stray for stray in strays if _core(stray) in posts]
        if 2 * len(alike) > len(strays):
            return (
                f"their ids, such as {alike[0]!r}, match no post, though one is "
                f"{posts[_core(alike[0])]!r}; spell the ids alike in both files"
            )
        known = next(iter(self._posts))
        return (
            f"their ids, such as {strays[0]!r}, match no post, whose ids are like {known!r}; "
            "export the posts that they are on, or read the ids from another column with "
            "--column post_id=NAME"
        )


def _core(post_id: str) -> str:
    return re.split(r"[-_:/]", post_id.strip(" /"))[-1].lstrip("0").casefold()


def percent(share: float) -> str:
    """A share in whole percent, which is 100 only for all.

    >>> percent(0.98), percent(0.999), percent(1)
    ('98%', '99%', '100%')
    """
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"


def judge(faults: Iterable[Fault], most: float = MOST) -> list[str]:
    """The warnings that a score needs. `TooLittleData` is raised if it would mean nothing."""
    notable = [(share, text) for share, text in faults if share > NOTABLE]
    if fatal := [text for share, text in notable if share > most]:
        raise TooLittleData(f"no score, as {fatal[0]}")
    return [text for _, text in notable]
