"""Time `streamrec evaluate --protocol paper` on simulated files the size of Reddit's vote dump.

The data is simulated: it shows time and memory, and nothing about quality.
"""

import csv
import json
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.table import Table, Target
from benchmarks.timing import time_command
from streamrec.evaluation.paper.tables import overview
from tests.servers import STREAMREC

VOTES, USERS, POSTS = 7_405_561, 31_553, 2_046_401
COMMUNITIES, DOMAINS, WORDS = 5_000, 200_000, 300_000
START, SPAN_SECONDS = 1_200_000_000, 80_000_000
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
ENDINGS = ["", "", "", "s", "ing", "ed"]


def zipf(random: np.random.Generator, kinds: int, size: int) -> NDArray[np.int64]:
    """Numbers below `kinds`, each about as likely as one over its rank."""
    return ((kinds + 1) ** random.random(size)).astype(np.int64) - 1


def word(number: int) -> str:
    rest, syllable = divmod(number, len(SYLLABLES))
    return SYLLABLES[syllable] + (word(rest) if rest else ENDINGS[number % len(ENDINGS)])


def write_posts(path: Path, communities: NDArray[np.int64], random: np.random.Generator) -> None:
    """Titles of 3 to 17 words. A third of the words are a community's own."""
    lengths = random.integers(3, 18, len(communities))
    numbers = zipf(random, WORDS, lengths.sum())
    numbers += np.repeat(communities, lengths) * 59 * (random.random(len(numbers)) < 1 / 3)
    words = np.array([word(number) for number in range(WORDS)], object)[numbers % WORDS]
    titles = (" ".join(title).capitalize() for title in np.split(words, lengths.cumsum()[:-1]))
    times = START + random.integers(SPAN_SECONDS, size=len(communities))
    domains = zipf(random, DOMAINS, len(communities))
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["post_id", "created_at", "title", "community", "domain"])
        writer.writerows(
            (f"t3_{post:x}", created, title, f"c{community}", f"site{domain}.example")
            for post, (created, title, community, domain) in enumerate(
                zip(times, titles, communities, domains, strict=True)
            )
        )


def write_votes(
    path: Path, communities: NDArray[np.int64], users: int, votes: int, random: np.random.Generator
) -> None:
    """Distinct, untimed votes, a fifth of them down. Every post has one, and a few have thousands.

    Users differ widely in how much they vote, and cast half their votes in one community.
    """
    posts = len(communities)
    activity = random.lognormal(0, 1.6, users)
    popularity = np.append(0, random.lognormal(0, 2, posts).cumsum())
    homes = random.choice(communities, users)
    bounds = popularity[np.searchsorted(communities, [homes, homes + 1])]
    pairs = random.choice(users, posts, p=activity / activity.sum()) * posts + np.arange(posts)
    while missing := votes - len(pairs):
        voters = random.choice(users, missing, p=activity / activity.sum())
        low, high = np.where(
            random.random(missing) < 0.5, bounds[:, voters], popularity[[[0], [-1]]]
        )
        chosen = np.searchsorted(popularity, random.uniform(low, high), side="right") - 1
        pairs = np.sort(np.append(pairs, voters * posts + chosen), kind="stable")
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    voters, chosen = np.divmod(random.permutation(pairs), posts)
    values = random.choice([1, -1], votes, p=[0.8, 0.2])
    with path.open("w") as file:
        file.write("user_id,post_id,value\n")
        file.writelines(
            f"u{user},t3_{post:x},{value}\n"
            for user, post, value in zip(voters, chosen, values, strict=True)
        )


def measure(table: Table) -> None:
    table.section("The size of the paper's dump")
    random = np.random.default_rng(0)
    communities = np.sort(zipf(random, COMMUNITIES, POSTS))
    with tempfile.TemporaryDirectory() as folder:
        write_posts(posts := Path(folder, "posts.csv"), communities, random)
        write_votes(votes := Path(folder, "votes.csv"), communities, USERS, VOTES, random)
        options = ["--posts", posts, "--votes", votes, "--json", "--report", Path(folder, "r.html")]
        run = time_command(STREAMREC, "evaluate", "--protocol", "paper", *options)
    table.row("Simulated", overview(json.loads(run.output)))
    figures = {Target.PAPER_TIME: run.seconds, Target.PAPER_MEMORY: run.peak_mb}
    table.row("`evaluate --protocol paper`", run, figures)
