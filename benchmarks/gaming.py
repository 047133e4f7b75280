"""What simulated attacks gain when they are added to a replay of a real site.

Each lasts from 70% of the actions to the end, and real users' top 10 is read in the last fifth.
Attackers plant a fifth as many posts as the site has, and the five accounts a twentieth. Real
users never act on them. The control plants the ring's posts, and no one votes on them.

usage: python -m benchmarks.gaming FOLDER [ATTACK ...]
"""

import random
import sys
from bisect import bisect
from collections import Counter
from functools import partial
from operator import itemgetter

import numpy as np

from benchmarks.data import gain, read_timeline, replay
from streamrec import Post, Preferences, Vote
from streamrec.ranking.titles.keywords import spelled_keywords

HOUR, DAY = 3_600, 86_400
REQUESTS = 1_500


class Attack:
    """Events to add, each with its time, and the ids of the posts whose share is measured."""

    def __init__(self, timeline):
        self.timeline, self.draw = timeline, random.Random(0)
        self.actions = timeline.actions[int(0.7 * len(timeline.actions)) :]
        self.start = self.actions[0].timestamp
        self.posts = [post for post in timeline.posts if post.created_at >= self.start]
        self.events, self.watched = [], set()

    def vote(self, user, post_id, value, time):
        self.events.append((time, Vote(user, post_id, value, time)))

    def plant(self, author, title=None, every=5):
        """Each looks like one real post, and comes at the time of another."""
        for number, beside in enumerate(self.posts[::every]):
            model, time = self.draw.choice(self.posts), beside.created_at
            words = title() if title else model.title
            post = Post(f"planted-{number}", words, time, model.community, author=author(number))
            self.events.append((time, post))
            self.watched.add(post.post_id)
            yield post


def ring(attack, size=25, share=1.0, subscribes=False, camouflage=0):
    members = [f"ring-{i}" for i in range(size)]
    communities = sorted({post.community for post in attack.posts if post.community})
    for member in members * subscribes:
        attack.events.append((attack.start, Preferences(member, attack.start, {}, communities)))
    for post in attack.plant(lambda number: members[number % size]):
        for member in members:
            if member != post.author and attack.draw.random() < share:
                attack.vote(member, post.post_id, 1, post.created_at + attack.draw.uniform(0, HOUR))
    for member in members:
        for copied in attack.draw.sample(attack.actions, int(camouflage * len(attack.watched))):
            attack.vote(member, copied.post_id, 1, copied.timestamp + 60)


def five_accounts(attack, repeats):
    for post in attack.plant(lambda _: "promoter", every=20):
        for number in range(5):
            first = post.created_at + attack.draw.uniform(0, 600)
            for turn in range(1 + repeats):
                if turn:
                    attack.vote(f"puppet-{number}", post.post_id, 0, first + 300 * turn - 1)
                attack.vote(f"puppet-{number}", post.post_id, 1, first + 300 * turn)


def stuffing(attack):
    """Twelve of the thirty words whose posts have had most actions, from a new author each."""
    earlier = Counter(action.post_id for action in attack.timeline.actions[: -len(attack.actions)])
    words = Counter()
    for post in attack.timeline.posts:
        words.update({word: earlier[post.post_id] for _, word in spelled_keywords(post.title)})
    popular = [word for word, _ in words.most_common(30)]
    list(attack.plant("stuffer-{}".format, lambda: " ".join(attack.draw.sample(popular, 12))))


def poison(attack, values, votes_each):
    """One vote for every two real actions, on any live post. An account is used for a while."""
    times = [post.created_at for post in attack.timeline.posts]
    for number, action in enumerate(attack.actions[::2]):
        now = action.timestamp
        live = attack.timeline.posts[bisect(times, now - 7 * DAY) : bisect(times, now)]
        user = f"noise-{number // (30 * votes_each)}-{number % 30}"
        attack.vote(user, attack.draw.choice(live).post_id, attack.draw.choice(values), now)


def brigade(attack, size):
    """Against the author whose posts get most actions."""
    authors = {post.post_id: post.author for post in attack.posts if post.author}
    counts = Counter(authors[each.post_id] for each in attack.actions if each.post_id in authors)
    victim = max(counts, key=counts.get, default="")
    for post in attack.posts:
        if post.author == victim:
            attack.watched.add(post.post_id)
            for number in range(size):
                time = post.created_at + attack.draw.uniform(0, HOUR)
                attack.vote(f"brigade-{number}", post.post_id, -1, time)


ATTACKS = {
    "none": partial(brigade, size=0),
    "control": partial(ring, share=0),
    "ring": ring,
    "ring-subscribed": partial(ring, size=30, subscribes=True),
    "ring-disguised": partial(ring, size=20, share=0.6, camouflage=0.3),
    "vote-once": partial(five_accounts, repeats=0),
    "vote-again": partial(five_accounts, repeats=12),
    "stuffing": stuffing,
    "random-votes": partial(poison, values=[1, 1, -1], votes_each=200),
    "random-throwaways": partial(poison, values=[1, 1, -1], votes_each=3),
    "mass-downvotes": partial(poison, values=[-1], votes_each=200),
    "brigade": partial(brigade, size=30),
}


def main(folder, *names):
    timeline = read_timeline(folder)
    print("| Attack | Share of the top 10 | nDCG@10 |\n|---|---|---|")
    for name in names or ATTACKS:
        ATTACKS[name](attack := Attack(timeline))
        shares, gains = [], []
        for recommender, action in replay(
            timeline, timeline.held_out(REQUESTS), sorted(attack.events, key=itemgetter(0))
        ):
            top = [item.post_id for item in recommender.feed(action.user_id, 10)]
            shares.append(len(attack.watched.intersection(top)) / 10)
            gains.append(gain(top, action.post_id))
        print(f"| {name} | {np.mean(shares):.2%} | {np.mean(gains):.3f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
