"""The time-ordered replay: predict first, learn after, through the workers' own pipeline."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from streamrec.evaluation.replay.baselines import Baselines
from streamrec.evaluation.replay.scores import TOP, Prediction, summarise, summarise_downvoted
from streamrec.evaluation.replay.timeline import Timeline, liking
from streamrec.evaluation.replay.verdict import beaten_by, replay_verdict
from streamrec.events.kinds import DAY_SECONDS, Event, Vote
from streamrec.pipeline.expire import expire
from streamrec.pipeline.ingest import ingest
from streamrec.pipeline.jobs import Pipeline
from streamrec.settings import STRATEGIES, Settings, Windows
from streamrec.store import Store

REQUESTS = 3_000
_BATCH = 500
WARM_UP_ACTIONS = 30_000  # the models forget what is older, so refits before that are skipped
_NEW_POST_SECONDS = 3_600


class Setup(NamedTuple):
    """The settings that bear on ranking."""

    strategies: Sequence[str] = STRATEGIES
    windows: Windows = Windows()
    clusters: int = 100
    title_model: str | None = None


class _Product:
    """The pipeline on a temporary store, with a clock that follows the events."""

    def __init__(self, setup: Setup) -> None:
        self.now, self.events, self._setup = 0.0, list[Event](), setup
        live_days, history_days = (seconds / DAY_SECONDS for seconds in setup.windows)
        settings = Settings(
            live_days=live_days,
            history_days=history_days,
            clusters=setup.clusters,
            title_model=setup.title_model,
        )
        self.store = Store(settings, lambda: self.now)
        self._pipeline = Pipeline(self.store)

    def flush(self, *, learns: bool) -> None:
        ingest(self.store, self.events)
        self.events = []
        if learns:
            self._pipeline.settle()
        while not learns and expire(self.store):
            pass

    def feeds(self, user_id: str) -> dict[str, list[str]]:
        return {
            name: [item.post_id for item in self._pipeline.feed(user_id, TOP, name)[0]]
            for name in self._setup.strategies
        }


def predict(timeline: Timeline, asked: Collection[int], setup: Setup) -> Iterator[Prediction]:
    """Every feed's top posts just before each of the asked actions."""
    product, baselines = _Product(setup), Baselines(timeline.posts, setup.windows.live_seconds)
    created = {post.post_id: post.created_at for post in timeline.posts}
    learns_from = min(asked) - WARM_UP_ACTIONS
    with product.store:
        for place, posts, action in timeline.steps():
            user, now, learns = action.user_id, action.timestamp, place >= learns_from
            product.now = now
            product.events += posts
            for post in posts:
                baselines.add_post(post)
            if place in asked or len(product.events) >= _BATCH * (1 if learns else 20):
                product.flush(learns=learns)
            if place in asked:
                groups = ["all"]
                groups += ["new users"] * (baselines.history_size(user) < 3)
                groups += ["new posts"] * (now - created[action.post_id] < _NEW_POST_SECONDS)
                groups = groups if liking(action) > 0 else ["downvoted"]
                feeds = product.feeds(user) | baselines.feeds(user, now, TOP)
                yield Prediction(action.post_id, groups, baselines.live_rows(now), feeds)
            product.events.append(action)
            baselines.add_action(action)


def evaluate_replay(timeline: Timeline, setup: Setup, requests: int = REQUESTS) -> dict[str, Any]:
    """Measure each strategy and simple feed on held-out actions."""
    liked = timeline.held_out(requests)
    members = defaultdict[str, list[Prediction]](list)
    for each in predict(timeline, liked | timeline.held_out_downvotes(requests // 2), setup):
        for group in each.groups:
            members[group].append(each)
    votes = sum(isinstance(action, Vote) for action in timeline.actions)
    groups = {group: summarise(members[group]) for group in ("all", "new users", "new posts")}
    return {
        "protocol": "replay",
        "posts": len(timeline.posts),
        "votes": votes,
        "interactions": len(timeline.actions) - votes,
        "requests": len(liked),
        "groups": groups,
        "downvoted": summarise_downvoted(members["downvoted"], members["all"]),
        "beaten_by": beaten_by(members["all"]),
        "verdict": replay_verdict(members["all"], groups["all"]["feeds"]),
    }
