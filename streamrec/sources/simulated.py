"""A seeded, simulated site. It shows the product at work and says nothing of its quality."""

import random
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from streamrec.events import Event, Post, Vote

# Each community's two topics: a domain, the things that it discusses, and its kinds of title.
_TOPICS = {
    "programming": [
        ("compilers.example", "Rust lifetimes|the Rust borrow checker|async Rust|Rust macros|Rust traits",
         "A visual guide to {}|What I got wrong about {}|{} explained in ten minutes|Debugging {} in production|Notes on {} after a year"),
        ("databases.example", "Postgres indexes|Postgres vacuum|SQL window functions|SQL query plans|Postgres replication",
         "A field guide to {}|The hidden cost of {}|Benchmarking {}|How we tamed {}|Five surprises in {}"),
    ],
    "baking": [
        ("crumb.example", "sourdough loaf|rye sourdough|sourdough focaccia|seeded bread|olive bread",
         "My first {}|An overnight {} for busy weeks|Why is my {} so dense?|The crumb on this {}|Cast iron {}, third try"),
        ("pastry.example", "lemon tart|chocolate cake|almond cake|plum tart|carrot cake",
         "Grandma's {} recipe|A one-bowl {}|I finally nailed the {}|Birthday {} for twenty|Can you freeze a {}?"),
    ],
    "space": [
        ("orbit.example", "lunar lander|Mars rover|reusable rocket|Mars helicopter|lunar rocket",
         "New {} passes its engine test|Inside the {} control room|The {} sends its first pictures|Launch date set for the {}|How the {} survives the cold"),
        ("skywatch.example", "Orion nebula|Andromeda galaxy|Crab nebula|Whirlpool galaxy|Eagle nebula",
         "The {} from my balcony|Twelve hours of exposure on the {}|A telescope map of the {}|Finding the {} with binoculars|The {} in infrared"),
    ],
    "gardening": [
        ("allotment.example", "cherry tomatoes|heirloom tomatoes|chili peppers|runner beans|sweet peppers",
         "This year's harvest of {}|Growing {} on a balcony|What is eating my {}?|Saving seed from {}|When to prune {}"),
        ("leafy.example", "monstera|fiddle leaf fig|moth orchid|staghorn fern|maidenhair fern",
         "My {} has a new leaf|Repotting a giant {}|Rescued this {} from the bin|Winter light for a {}|Propagating a {} in water"),
    ],
    "cycling": [
        ("switchback.example", "Alps|Pyrenees|Scottish Highlands|Dolomites|Carpathians",
         "Bikepacking across the {}|A gravel route through the {}|Nine days touring the {}|Packing list for the {}|The hardest climb in the {}"),
        ("workshop.example", "disc brakes|tubeless tyres|wheel bearings|rim brakes|gear cables",
         "How to service {}|Are cheap {} worth it?|Roadside repair of {}|Squeaky {}, solved|Tools for replacing {}"),
    ],
    "games": [
        ("meeple.example", "deck-building board game|cooperative board game|two-player card game|party card game|legacy board game",
         "The best {} of the year|I designed a {}|Teaching a {} to my parents|A {} that fits in a pocket|House rules for a {}"),
        ("pixels.example", "pixel platformer|indie roguelike|puzzle platformer|farming sim|space roguelike",
         "My {} is out today|Speedrunning a {} blindfolded|The soundtrack of this {}|Level design in a {}|A hidden gem of a {}"),
    ],
}  # fmt: skip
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
                post, topic, appeal = self._recent[
                    -1 - int(draw.expovariate(1 / 40)) % len(self._recent)
                ]
                *liked, disliked = self._tastes[user]
                odds = 0.15 if topic == disliked else appeal * (1 if topic in liked else 0.03)
                if user != post.author and draw.random() < odds:
                    return Vote(user, post.post_id, -1 if topic == disliked else 1, now)
        return self._submit(now)

    def _submit(self, now: float) -> Post:
        draw = self._random
        author = draw.choice(self.users)
        community, number = topic = draw.choice(self._tastes[author][:3])
        domain, things, forms = _TOPICS[community][number]
        title = draw.choice(forms.split("|")).format(draw.choice(things.split("|")))
        title = title[0].upper() + title[1:] + ("" if "?" in title else draw.choice(_ENDINGS))
        self._count += 1
        post = Post(f"p{self._count}", title, now, community, domain, author=author)
        self._recent.append(_Submission(post, topic, draw.betavariate(1, 2)))
        return post
