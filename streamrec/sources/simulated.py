"""A seeded, simulated site. It shows the product at work and says nothing of its quality."""

import random
import tomllib
from collections import deque
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from streamrec.events.kinds import Event, Post, Vote

_TOPICS = tomllib.loads((files("streamrec.sources") / "simulated.toml").read_text("utf-8"))
_ENDINGS = ("", "", "", " (with photos)", ", part two", ": lessons learned", " [long read]")
_NAMES = "ash birch cedar elm fir hazel larch maple oak pine rowan willow"
_ANIMALS = "badger crane finch fox hare heron lynx mole newt otter owl wren"
_SECONDS_PER_EVENT = 20.0
_POST_SHARE = 0.06


class _Submission(NamedTuple):
    post: Post
    topic: tuple[str, int]
    appeal: float


class SimulatedSite:
    """Users who each like three topics and dislike one, voting mostly on recent posts."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._topics = [(community, i) for community in _TOPICS for i in range(2)]
        self.users = [f"{tree}_{animal}" for tree in _NAMES.split() for animal in _ANIMALS.split()]
        self._tastes = {user: self._random.sample(self._topics, 4) for user in self.users}
        self._turns: dict[tuple[str, int], int] = {}
        self._recent = deque[_Submission](maxlen=400)
        self._count = 0

    def history(self, start: float, end: float) -> Iterator[Event]:
        """Events between two times, in order."""
        while (start := start + self._random.expovariate(1 / _SECONDS_PER_EVENT)) < end:
            yield self.event(start)

    def event(self, now: float) -> Event:
        """The next thing that happens."""
        draw = self._random
        while len(self._recent) >= 10 and draw.random() > _POST_SHARE:
            for _ in range(50):
                user = draw.choice(self.users)
                read = self._recent[-1 - int(draw.expovariate(1 / 40)) % len(self._recent)]
                if vote := self._react(user, read, now):
                    return vote
        return self._submit(now)

    def votes_on(self, user: str, post_ids: list[str], now: float) -> list[Vote]:
        """What a user makes of a page, of which they read the less the further down it is."""
        known = {each.post.post_id: each for each in self._recent}
        read = [id_ for place, id_ in enumerate(post_ids, 1) if self._random.random() < place**-0.7]
        return [
            vote for id_ in read if id_ in known and (vote := self._react(user, known[id_], now))
        ]

    def _react(self, user: str, read: _Submission, now: float) -> Vote | None:
        (post, topic, appeal), (*liked, disliked) = read, self._tastes[user]
        odds = 0.15 if topic == disliked else appeal * (1 if topic in liked else 0.03)
        if user != post.author and self._random.random() < odds:
            return Vote(user, post.post_id, -1 if topic == disliked else 1, now)
        return None

    def _submit(self, now: float) -> Post:
        draw = self._random
        author = draw.choice(self.users)
        community, number = topic = draw.choice(self._tastes[author][:3])
        words = _TOPICS[community][number]
        titles = [form.format(thing) for form in words["forms"] for thing in words["things"]]
        turn = self._turns[topic] = self._turns.get(topic, 0) + 7  # no repeat until all have run
        title = titles[turn % len(titles)]
        title = title[0].upper() + title[1:] + ("" if "?" in title else draw.choice(_ENDINGS))
        self._count += 1
        post = Post(f"p{self._count}", title, now, community, words["domain"], author=author)
        self._recent.append(_Submission(post, topic, draw.betavariate(1, 2)))
        return post
