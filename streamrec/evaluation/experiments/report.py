"""An experiment's figures, and who is ahead in words."""

import math
from itertools import combinations
from typing import Any, Literal, Self

import msgspec

from streamrec.evaluation.experiments import statistics
from streamrec.evaluation.experiments.outcomes import KNOWN_SECONDS, METRICS, Outcomes, net_likes
from streamrec.evaluation.experiments.statistics import ALPHA, Interval
from streamrec.events.kinds import DAY_SECONDS
from streamrec.events.serving import Arm, Experiment
from streamrec.feed.arms import enrolment
from streamrec.ranking.kernels import Array
from streamrec.store import Store
from streamrec.store.shards.shard import Shard
from streamrec.store.users.exposures import read_participants

_SIZES_ALPHA = 0.001
_MODELS_LISTED = 10
_MOST_DAYS = 365

Figures = dict[str, Interval | None]
"""By measure. There is no interval for under ten users."""


class Summary(msgspec.Struct):
    """How an experiment is set up."""

    name: str
    setup: list[Arm]
    share: float
    interleaved: bool
    started_at: float
    """0 if the store was empty, so that all its events count."""
    stopped_at: float | None

    @classmethod
    def of(cls, experiment: Experiment, **rest: Any) -> Self:
        """With any further fields."""
        shares, arms = experiment.shares, list(experiment.arms)
        times = shares[0][0], experiment.stopped_at
        return cls(experiment.name, arms, shares[-1][1], experiment.interleaves, *times, **rest)


class ArmResult(msgspec.Struct):
    """An arm's users, what they did in all, and for each of them."""

    name: str
    users: int
    totals: dict[str, int]
    per_user: Figures
    models: dict[str, dict[str, int]]
    """The totals of the latest models that placed its posts, by version. 0 is no model."""


class Comparison(msgspec.Struct):
    """One arm less another for each user, and for net likes also as a share of the other's."""

    arm: str
    against: str
    differences: Figures
    lift: Interval | None


class Report(Summary, kw_only=True):
    """`winner` is an arm that is clearly ahead of every other in net likes."""

    basis: Literal["shown", "users"]
    """Whether it counts the actions on pages that were shown, or all that the arms' users did."""
    arms: list[ArmResult]
    comparisons: list[Comparison]
    sizes_are_right: bool
    winner: str | None = None
    days_needed: int | None = None
    verdict: str = ""


def report(store: Store, experiment: Experiment) -> Report:
    """From all that the store has now."""
    now, began = store.clock.of_site(), experiment.shares[0][0]
    horizon = float(store.shards.any(Shard.look).meta.get("horizon", 0))  # what has expired
    users = read_participants(
        store,
        experiment,
        began - KNOWN_SECONDS,
        lambda id_: enrolment(experiment, id_)[0] is not None,
    )
    outcomes = Outcomes(experiment, users, horizon)
    seconds = now - (began or min(outcomes.began_at, now))
    made = summarise(
        experiment, outcomes.arms, outcomes.known, seconds, has_pages=outcomes.has_pages
    )
    for number, arm in enumerate(made.arms if outcomes.has_pages else ()):
        own = sorted((key for key in outcomes.models if key[1] == number), reverse=True)
        arm.models = {
            str(k[0]): dict(sorted(outcomes.models[k].items())) for k in own[:_MODELS_LISTED]
        }
    if 0 < began < horizon:
        made.verdict += " It began before the history window, so its first days no longer count."
    return made


def summarise(
    experiment: Experiment, arms: list[Array], known: list[int], seconds: float, *, has_pages: bool
) -> Report:
    """From `Outcomes` of so long a time. Several comparisons share the 5%, by Bonferroni's rule."""
    is_paired, names = experiment.interleaves, [arm.name for arm in experiment.arms]
    unknown = {"return_visits"} if is_paired else set() if has_pages else {"posts_shown"}

    def by_measure(rows: Array) -> dict[str, Array]:
        columns = {name: rows[:, i] for i, name in enumerate(METRICS) if name not in unknown}
        return {"net_likes": net_likes(rows)} | columns

    measures = observed = list(map(by_measure, arms))
    newcomers = [len(rows) - count for rows, count in zip(arms, known, strict=True)]
    if not statistics.are_even(newcomers, ALPHA):  # so an arm decides who acts at all
        measures = list(map(by_measure, statistics.as_if_in_every_arm(arms, known)))
        is_paired = True
    results = [
        ArmResult(
            name,
            len(arms[i]),
            {measure: int(values.sum()) for measure, values in observed[i].items()},
            {measure: statistics.mean(values) for measure, values in measures[i].items()},
            {},
        )
        for i, name in enumerate(names)
    ]
    pairs, comparisons = list(combinations(range(len(arms)), 2)), []
    for i, j in pairs:
        first, second, alpha = measures[i], measures[j], ALPHA / len(pairs)
        gaps = {
            m: statistics.difference(first[m], second[m], alpha, is_paired=is_paired) for m in first
        }
        lift = statistics.lift(first["net_likes"], second["net_likes"], alpha, is_paired=is_paired)
        comparisons.append(Comparison(names[i], names[j], gaps, lift))
    if experiment.interleaves:
        gap = statistics.mean(measures[0]["posts_shown"] - measures[1]["posts_shown"], _SIZES_ALPHA)
        is_even = not gap or gap.low <= 0 <= gap.high
    else:
        is_even = statistics.are_even(known, _SIZES_ALPHA)
    basis = "shown" if has_pages else "users"
    made = Report.of(
        experiment, basis=basis, arms=results, comparisons=comparisons, sizes_are_right=is_even
    )
    made.verdict = _decide(made, seconds)
    return made


def _decide(made: Report, seconds: float) -> str:
    """Set the winner or the days needed, and return the verdict."""
    if not made.sizes_are_right:
        counts = (a.totals["posts_shown"] if made.interleaved else a.users for a in made.arms)
        return (
            f"No verdict: the arms have {' and '.join(f'{count:,}' for count in counts)} "
            f"{'posts shown' if made.interleaved else 'users'}, which is too uneven for chance. "
            "Check that the frontend sends every arm's events alike."
        )
    if made.interleaved and not made.arms[0].users:
        return "No verdict yet: interleaving needs `shown` events with their pages' receipts."
    means = {arm.name: own.value for arm in made.arms if (own := arm.per_user["net_likes"])}
    leader = max(means, key=means.__getitem__, default="")
    leads = {}
    for each in made.comparisons:
        if not (gap := each.differences["net_likes"]):
            return "No verdict yet: it needs ten users in each arm."
        if leader == each.arm:
            leads[each.against] = gap
        elif leader == each.against:
            leads[each.arm] = Interval(-gap.value, -gap.high, -gap.low)
    rival, lead = min(leads.items(), key=lambda pair: pair[1].low)
    by = f"{lead.value:.3g} net likes a user ({lead.low:.3g} to {lead.high:.3g})"
    if lead.low > 0:
        made.winner = leader
        return (
            f"{leader} wins: it is ahead of {rival}{', the closest,' * (len(leads) > 1)} by {by}."
        )
    if not lead.value:
        return f"No winner: {leader} and {rival} are level so far."
    state = f"{leader} is ahead of {rival} by {by}, which may be chance"
    if made.stopped_at is not None:
        return f"No winner: {state}."
    days = max(seconds, 1) / DAY_SECONDS * (statistics.growth_needed(lead) - 1)
    if days > _MOST_DAYS:
        return f"No winner yet: {state}. So small a lead would take over a year to confirm."
    made.days_needed = max(math.ceil(days), 1)
    more = "1 more day" if made.days_needed == 1 else f"{made.days_needed} more days"
    return f"No winner yet: {state}. If that lead holds, it needs about {more}."
