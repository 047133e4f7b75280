"""How far the blend believes a post's tally. Hot takes every vote as it comes.

An action is earned if its account has a standing, and else unproven. Honest newcomers come in step
with everyone else, so unproven actions count as far as a post's earned ones make them plausible.
"""

from typing import Any, NamedTuple

from streamrec.ranking.kernels import inner_kernel, kernel
from streamrec.ranking.site.tables import Tables, all_likes, credit

_STEPS = 64  # in a like, so that sums of them are exact in any order


class Credence(NamedTuple):
    """What a site's unproven likes are worth. With no odds, every action counts in full."""

    odds: float = 0.0
    """How many of them come with each earned one."""
    worth: float = 1.0
    """The share of them that falls as earned ones do, and not at random."""


def plausible(earned: Any, odds: float) -> Any:
    """The most unproven actions that would come with so many earned ones."""
    expected = odds * (earned + 0.5)
    return 2 * expected + 2 * expected**0.5 + 1


_plausible = inner_kernel(plausible)


@inner_kernel
def _believed(unproven: float, earned: float, odds: float) -> float:
    """Past the plausible, each further one takes one away, down to the number expected."""
    return float(min(unproven, max(2 * _plausible(earned, odds) - unproven, odds * earned)))


@inner_kernel
def weigh(tables: Tables, post: Any, is_credited: bool) -> None:
    """Bring a post's `likes` and `dislikes` in step with its tally, and so the track records."""
    site, unproven, downs = tables.totals[0], post.unproven_likes * 1.0, post.unproven_downs * 1.0
    earned, earned_downs = all_likes(post) - unproven, post.downs - downs
    believed = unproven
    if site.odds:
        believed = round(_STEPS * site.worth * _believed(unproven, earned, site.odds)) / _STEPS
        downs = site.worth * min(_believed(downs, earned_downs, site.odds), 2 * earned_downs)
    if is_credited and post.likes != earned + believed:
        credit(tables, post, 0, earned + believed - post.likes)
    post.likes, post.dislikes = earned + believed, earned_downs + downs
    post.unproven_worth = believed / max(unproven, 1.0)
    post.signals_at = post.merit_at = 0


def weigh_all(tables: Tables, credence: Credence) -> None:
    """Go by this from now on."""
    tables.totals["odds"], tables.totals["worth"] = credence
    _weigh_all(tables)


@kernel
def _weigh_all(tables: Tables) -> None:
    for post in tables.posts:
        weigh(tables, post, True)


@inner_kernel
def believed_share(post: Any) -> float:
    """Of each of a post's counts of upvotes and interactions."""
    return float(post.likes / max(all_likes(post), 1))


@inner_kernel
def unproven_trend(post: Any, half_life: int, count: int) -> float:
    """What unproven likes add to the trend of some kinds, of which the post has `count`."""
    trend = max(post.unproven_trend[half_life], 0.0) * post.unproven_worth
    return float(trend * count / max(all_likes(post), 1))
