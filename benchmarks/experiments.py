"""The statistics of experiments, checked on simulated users through the real draft and report.

Users join over time, and their rates of visits are log-normal. An arm orders 30 posts by their true
appeal plus its own noise. A user reads place n with a chance of n ** -0.7, and upvotes by appeal.

usage: python -m benchmarks.experiments
"""

import numpy as np

from streamrec.evaluation.experiments.outcomes import METRICS
from streamrec.evaluation.experiments.report import summarise
from streamrec.events.serving import Arm, Experiment
from streamrec.feed.arms import draft

RUNS, DAYS, USERS, PAGE = 200, 30, 2_000, 10
ATTENTION = np.arange(1, PAGE + 1) ** -0.7


def judge(upvotes, interleaves):
    """The report on each arm's upvotes by user."""
    arms = [np.zeros((len(each), len(METRICS))) for each in upvotes]
    for rows, each in zip(arms, upvotes, strict=True):
        rows[:, METRICS.index("upvotes")] = each
    setup = Experiment("e", 0, "", (Arm("a", "hot"), Arm("b", "hot")), ((0, 1),), interleaves)
    return summarise(setup, arms, list(map(len, arms)), 1, has_pages=True)


def daily_reports(random, lift, interleaves, users=USERS):
    """Arm a gets `lift` more upvotes. A user counts from their first visit."""
    rates, keenness = random.lognormal(-1, 1, users), random.lognormal(-0.5, 0.5, users)
    in_a, visits, upvotes = random.random(users) < 0.5, np.zeros(users), np.zeros((2, users))
    for _ in range(DAYS):
        visits += (today := random.poisson(rates))
        upvotes += random.poisson(np.outer([1 + lift, 1], today * keenness) / (1 + interleaves))
        arms = (visits > 0, visits > 0) if interleaves else (in_a, ~in_a)
        yield judge([upvotes[i, arm & (visits > 0)] for i, arm in enumerate(arms)], interleaves)


def false_winners(random, interleaves, runs=RUNS):
    """The share of runs with two equal arms in which any day's report names a winner."""
    runs = (daily_reports(random, 0, interleaves) for _ in range(runs))
    return np.mean([any(report.winner for report in run) for run in runs])


def coverage(random, interleaves, runs=RUNS):
    """The share of runs with a 5% lift in which every day's interval covers it."""
    lifts = (
        [r.comparisons[0].lift for r in daily_reports(random, 0.05, interleaves)]
        for _ in range(runs)
    )
    return np.mean([all(each.low <= 0.05 <= each.high for each in run if each) for run in lifts])


def visits(random, noises, count):
    """The upvotes that a visit can be expected to give each arm alone, and each team."""
    appeal = 1 / (1 + np.exp(2 - 1.5 * (merit := random.normal(size=(count, 30)))))
    common = merit + random.normal(size=merit.shape)  # two rankers err partly alike
    orders = [np.argsort(-common - random.normal(0, n, merit.shape))[:, :PAGE] for n in noises]
    alone = np.stack([np.take_along_axis(appeal, order, 1) @ ATTENTION for order in orders], 1)
    teams = np.zeros((count, 3))
    for visit in range(count):
        lists = [list(map(str, order[visit])) for order in orders]
        for place, (side, at, team) in enumerate(draft(lists, PAGE, str(visit))):
            teams[visit, team] += ATTENTION[place] * appeal[visit, orders[side][visit, at]]
    return alone, teams[:, 1:]


def users_needed(random, expected, interleaves, days, spread):
    """The fewest with whom the better arm wins four runs in five, to within a tenth."""
    pool = 100_000
    counts = 1 + random.poisson(days * random.lognormal(-(spread**2) / 2, spread, pool))
    sums = np.add.reduceat(random.choice(expected, counts.sum()), np.cumsum(counts) - counts)
    upvotes = random.poisson(sums * random.lognormal(-0.5, 0.5, (pool, 1)))

    def wins(users):
        drawn = upvotes[random.integers(pool, size=users)]
        arms = drawn.T if interleaves else (drawn[::2, 0], drawn[1::2, 1])
        return judge(arms, interleaves).winner == "a"

    low, high = 20, 500_000
    while high > 1.1 * low:
        middle = int((low * high) ** 0.5)
        low, high = (
            (low, middle) if np.mean([wins(middle) for _ in range(50)]) >= 0.8 else (middle, high)
        )
    return high


def main():
    random = np.random.default_rng(0)
    print("| Simulated | A/B | Interleaved |\n|---|---|---|")
    for name, check in (("Equal arms: a winner", false_winners), ("5% lift: covered", coverage)):
        print(f"| {name} | {check(random, False):.1%} | {check(random, True):.1%} |", flush=True)
    alone, teams = visits(random, (0.5, 0.8), 50_000)
    lift = alone[:, 0].mean() / alone[:, 1].mean() - 1
    for days, spread in ((7, 0.5), (7, 1.0)):
        apart, mixed = (users_needed(random, e, e is teams, days, spread) for e in (alone, teams))
        print(
            f"| Users to see a {lift:.1%} lift in {days} days, spread {spread} | {apart:,} | "
            f"{mixed:,} ({mixed / apart:.3f}) |"
        )


if __name__ == "__main__":
    main()
