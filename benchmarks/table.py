"""The benchmark's output: each figure as it comes, and at the end those that have a target."""

import operator
from enum import Enum


class Target(Enum):
    VOTES = "Votes from a backlog, times an agent with one HINCRBY", ">=", 25
    VOTE_TO_FEED = "Vote to feed at 1,000 votes/s, p99 ms", "<=", 100
    BUSY_VOTE_TO_FEED = "Vote to feed at 3,000 votes/s, p99 ms", "<=", 250
    FEEDS = "Feeds a second, one worker", ">=", 5_000
    POSTS = "New posts a second", ">=", 5_000
    FCALL_TIME = "FCALL, Redis's own µs", "<=", 200
    FCALL = "FCALL at 1,000 votes/s, p99 ms", "<=", 2
    CLUSTERS = "HTTP /clusters, p50 ms", "<=", 10
    HTTP = "HTTP feed, p99 ms", "<=", 5
    VOTE_BYTES = "Redis bytes a vote", "<=", 150
    FEED_BYTES = "Redis bytes a stored feed", "<=", 4_096
    RECALL = "Top 10 kept by the candidate stage, %", ">=", 95
    START = "Worker start to first feed, s", "<=", 30
    WORKER_MEMORY = "Worker's peak memory, MB", "<=", 1_000
    PAPER_TIME = "The paper's protocol at full size, s", "<=", 120
    PAPER_MEMORY = "The paper's protocol at full size, MB", "<=", 4_000
    EVALUATE = "`streamrec evaluate` on 1,000,000 votes, s", "<=", 90
    FRESH = "First feed of a fresh installation, s", "<=", 8
    HELP = "`streamrec --help`, s", "<=", 0.3
    DEMO = "`streamrec demo` to its first feed, s", "<=", 10


class Table:
    def __init__(self):
        self.figures = {target: [] for target in Target}

    def section(self, title):
        self.title = title
        print(f"\n| {title} | |\n|---|---|")

    def row(self, name, text, figures=()):
        """`figures` maps each target that the row bears on to its value."""
        print(f"| {name} | {text} |", flush=True)
        for target, value in dict(figures).items():
            self.figures[target].append((self.title, value))

    def print_targets(self):
        print("\n| Path | Case | Target | Measured | |\n|---|---|--:|--:|---|")
        for target, figures in self.figures.items():
            name, sign, limit = target.value
            for case, value in figures:
                is_met = {">=": operator.ge, "<=": operator.le}[sign](value, limit)
                measured = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
                verdict = "met" if is_met else "**missed**"
                print(f"| {name} | {case} | {sign} {limit:,} | {measured} | {verdict} |")
