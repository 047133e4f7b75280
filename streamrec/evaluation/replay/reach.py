"""The held-out actions that no feed could have foreseen, and why."""

import math
from statistics import median

from streamrec.evaluation.fit import Fault, percent
from streamrec.evaluation.replay.timeline import Timeline
from streamrec.events.kinds import DAY_SECONDS
from streamrec.feed.content.eligibility import needs
from streamrec.settings import Windows

_USUALLY_LATE = 0.3  # on any site, some readers come upon old posts


def reach_faults(timeline: Timeline, windows: Windows) -> list[Fault]:
    """A feed holds only posts that exist, are live and need no preference."""
    posts = {post.post_id: post for post in timeline.posts}
    asked = [timeline.actions[place] for place in timeline.late_likes()]
    ages = sorted(action.timestamp - posts[action.post_id].created_at for action in asked)
    faults = []

    def add(count: int, text: str) -> None:
        share = count / len(asked)
        faults.append((share, f"{percent(share)} of the held-out actions {text}"))

    late = [age for age in ages if age >= windows.live_seconds]
    if len(late) > _USUALLY_LATE * len(ages):
        days = math.floor(late[len(late) * 9 // 10] / DAY_SECONDS) + 1
        history = f" --history-days {days}" * (days * DAY_SECONDS > windows.history_seconds)
        add(
            len(late),
            f"are on posts that were no longer live: typically {_span(median(late))} old, where "
            f"posts are recommended for {_span(windows.live_seconds)}; if the times are right, "
            f"pass --live-days {days}{history}",
        )
    if early := [-age for age in ages if age < 0]:
        add(
            len(early),
            f"are dated before their posts, typically by {_span(median(early))}; check --time-zone "
            "and --date-order, and that --column created_at=NAME is when a post appeared",
        )
    if closed := sum(bool(needs(posts[action.post_id])) for action in asked):
        add(closed, "are on adult or subscribers-only posts, which the replay shows to no one")
    return faults


def _span(seconds: float) -> str:
    units = ("day", DAY_SECONDS), ("hour", 3_600), ("minute", 60)
    unit, size = next((each for each in units if seconds >= each[1]), ("second", 1))
    number = f"{round(seconds / size, 1):,g}"
    return f"{number} {unit}{'s' * (number != '1')}"
