"""The time-ordered replay: predict first, learn after, through the production ranking code."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from streamrec.evaluation.replay.baselines import Baselines
from streamrec.evaluation.replay.scores import TOP, Prediction, summarise
from streamrec.evaluation.replay.timeline import Timeline
from streamrec.events.kinds import Post, Vote
from streamrec.ranking.network import Weights
from streamrec.ranking.offline import OfflineSite
from streamrec.ranking.training import MODELS, Trainer
from streamrec.settings import STRATEGIES, Windows

REQUESTS = 3_000
_BATCH = 100
_WARM_UP_VOTES = 250_000  # the models forget what is older, so refits before that are skipped
_NEW_POST_SECONDS = 3_600


class Setup(NamedTuple):
    """The settings that bear on ranking."""

    strategies: Sequence[str] = STRATEGIES
    windows: Windows = Windows()
    clusters: int = 100
    weights: Weights | None = None
    """Weights to judge as they are, in place of learning."""


class _Product:
    """The core as a worker drives it: batches in, expiry, and training when it is due."""

    def __init__(self, setup: Setup) -> None:
        self.offline = OfflineSite(setup.windows.live_seconds)
        self.posts: list[Post] = []
        self.votes: list[Vote] = []
        self._setup, self._trainer = setup, Trainer(self.offline.ranker, setup.clusters)
        self._progress = dict.fromkeys(MODELS, 0)

    def flush(self, now: float, *, learns: bool) -> None:
        self.offline.add(self.posts, self.votes, now)
        self.offline.expire(now - self._setup.windows.history_seconds)
        for name, count in zip(MODELS, (len(self.posts), len(self.votes)), strict=True):
            self._progress[name] += count
            if name == "weights" and self._setup.weights:
                self.offline.ranker.blend.weights = self._setup.weights
            elif learns and self._trainer.is_due(name, self._progress[name]):
                self._trainer.adopt(name, self._trainer.plan(name, self._progress[name])())
        self.posts, self.votes = [], []

    def feeds(self, user_id: str, now: float) -> dict[str, list[str]]:
        ranker, reader = self.offline.ranker, self.offline.reader(user_id)
        return {
            name: ranker.ids(ranker.rank(reader, name, TOP, now)) for name in self._setup.strategies
        }


def predict(timeline: Timeline, asked: Collection[int], setup: Setup) -> Iterator[Prediction]:
    """Every feed's top posts just before each of the asked votes."""
    product, baselines = _Product(setup), Baselines(timeline.posts, setup.windows.live_seconds)
    created = {post.post_id: post.created_at for post in timeline.posts}
    learns_from = min(asked) - _WARM_UP_VOTES
    for place, posts, vote in timeline.steps():
        user, now = vote.user_id, vote.timestamp
        product.posts += posts
        for post in posts:
            baselines.add_post(post)
        if place in asked or len(product.posts) + len(product.votes) >= _BATCH:
            product.flush(now, learns=place >= learns_from)
        if place in asked:
            groups = ["all"]
            groups += ["new users"] * (baselines.history_size(user) < 3)
            groups += ["new posts"] * (now - created[vote.post_id] < _NEW_POST_SECONDS)
            feeds = product.feeds(user, now) | baselines.feeds(user, now, TOP)
            yield Prediction(vote.post_id, groups, baselines.live_rows(now), feeds)
        product.votes.append(vote)
        baselines.add_vote(vote)


def evaluate_replay(timeline: Timeline, setup: Setup, requests: int = REQUESTS) -> dict[str, Any]:
    """Measure each strategy and simple feed on held-out upvotes."""
    predictions = list(predict(timeline, timeline.held_out(requests), setup))
    return {
        "protocol": "replay",
        "posts": len(timeline.posts),
        "votes": len(timeline.votes),
        "requests": len(predictions),
        "groups": {
            group: summarise([each for each in predictions if group in each.groups])
            for group in ("all", "new users", "new posts")
        },
    }
