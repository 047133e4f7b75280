"""Skewed, simulated traffic on real titles. It measures speed, and says nothing of quality."""

import csv
import json
from pathlib import Path

import numpy as np

DAY = 86_400


class Traffic:
    """A few users cast most votes, mostly in three communities each, on young posts."""

    def __init__(self, titles, live_posts, old_posts, now, users=100_000, seed=0):
        self.random = random = np.random.default_rng(seed)
        with Path(titles).open(newline="", encoding="utf-8") as file:
            rows = [(row["title"], row["community"], row["domain"]) for row in csv.DictReader(file)]
        names, community_of = np.unique([row[1] for row in rows], return_inverse=True)
        popularity = random.permutation(self._skew(len(names), 3))
        odds = (popularity / np.bincount(community_of))[community_of]
        count = live_posts + old_posts
        picks = random.choice(len(rows), count, count > len(rows) // 4, odds / odds.sum())
        self.rows, self.community = [rows[i] for i in picks], community_of[picks]
        ages = [
            random.uniform(7.1 * DAY, 85 * DAY, old_posts),
            random.uniform(0, 6.9 * DAY, live_posts),
        ]
        self.created, self.now = np.sort(now - np.concatenate(ages)), now
        self.appeal = random.lognormal(0, 1.2, count)
        self.activity = self._skew(users, 300)
        self.tastes = random.choice(len(names), (users, 3), p=popularity)

    @staticmethod
    def _skew(count, flat):
        weights = 1 / (np.arange(count) + flat)
        return weights / weights.sum()

    @staticmethod
    def post_id(row):
        return np.base_repr(36**5 + row, 36).lower()

    def users(self, count):
        return self.random.choice(len(self.activity), count, p=self.activity)

    def posts(self):
        """Each post's key and JSON."""
        authors = self.users(len(self.rows)).tolist()
        for row, (title, community, domain) in enumerate(self.rows):
            post = {"post_id": self.post_id(row), "title": title, "created_at": self.created[row]}
            post |= {"community": community, "domain": domain, "author": f"user{authors[row]}"}
            yield post["post_id"], json.dumps(post)

    def votes(self, count, mean_age_days=3):
        """Each vote's key and JSON, in time order."""
        random, users = self.random, self.users(count)
        communities = self.tastes[users, random.integers(0, 3, count)]
        communities[random.random(count) < 0.2] = -1
        odds = self.appeal * np.exp((self.created - self.now) / (mean_age_days * DAY))
        rows = np.empty(count, int)
        for community in np.unique(communities):
            posts = np.flatnonzero(self.community == community)
            posts, places = posts if len(posts) else np.arange(len(odds)), communities == community
            rows[places] = random.choice(posts, places.sum(), p=odds[posts] / odds[posts].sum())
        created = self.created[rows]
        times = created + random.exponential(6 * 3_600, count) % (self.now - created)
        values, ids = np.where(random.random(count) < 0.1, -1, 1), {}
        for i in np.argsort(times).tolist():
            post_id = ids.get(rows[i]) or ids.setdefault(rows[i], self.post_id(rows[i]))
            yield vote(f"user{users[i]}", post_id, values[i], times[i])


def vote(user, post_id, value, time):
    return (
        user,
        f'{{"user_id":"{user}","post_id":"{post_id}","value":{value},"timestamp":{time:.3f}}}',
    )
