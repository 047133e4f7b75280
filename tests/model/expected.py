"""What the docs say that some events amount to, in any order and however often they come."""

import math
from collections import Counter, defaultdict

LIVE_SECONDS = 7 * 86_400
HALF_LIVES = (900, 7_200, 43_200, 259_200)
PAGES_KEPT = 200
INTERACTIONS = {
    "click": ("c", 3),
    "comment": ("m", 4),
    "save": ("s", 5),
    "share": ("h", 6),
    "less": ("l", -2),
}
"""Each kind's letter and value in a ledger."""

COMMUNITY_FLAGS = ("removed", "subscribers_only", "nsfw", "unlisted")  # as they win a tie
PREFERENCES = (
    *("timestamp", "handicaps", "subscribed_communities", "languages", "show_nsfw"),
    *("muted_communities", "muted_words", "muted_authors", "muted_domains", "muted_labels"),
)

_VOTE_TIES = {-1: 1, 0: 2}


class Model:
    """It keeps only what still counts, so its size goes by the users and posts, not by the events.

    No event may be from before the history window, and no action a live window after its user's
    erasure. Two posts, preferences or pages of one subject and time must be alike.
    """

    def __init__(self, now, events=()):
        self.now, self.counts, self.erased = now, Counter(), {}
        self._actions, self._seen, self._shown = (defaultdict(dict) for _ in range(3))
        self._latest = defaultdict(dict)
        """By kind and subject, the version that wins: its time, what breaks a tie, and itself."""
        self.add(events)

    def add(self, events):
        """Take events as dictionaries."""
        for event in events:
            kind, user = event["type"], event.get("user_id")
            time = event.get("timestamp", event.get("updated_at", event.get("created_at")))
            self.counts[kind] += 1
            for author in event.get("muted_authors", ()):
                self._keep("muted", author, time, 0, time)
            if time <= self.erased.get(user, -1):
                continue
            if kind == "vote":
                self._act(user, "v" + event["post_id"], time, event["value"])
            elif kind == "interaction":
                letter, value = INTERACTIONS[event["kind"]]
                self._act(user, letter + event["post_id"], time, value * (not event.get("undone")))
            elif kind == "seen":
                for post_id in event["post_ids"]:
                    self._seen[user][post_id] = max(time, self._seen[user].get(post_id, 0))
            elif kind == "shown":
                pages = self._shown[user]
                pages[time] = list(dict.fromkeys(event["post_ids"]))
                if len(pages) > PAGES_KEPT:
                    del pages[min(pages)]
            elif kind == "post":
                self._keep("post", event["post_id"], time, 0, event)
            elif kind == "post_deleted":
                self._keep("post", event["post_id"], time, 1, None)
            elif kind == "community":
                flags = [bool(event.get(flag)) for flag in COMMUNITY_FLAGS]
                self._keep(kind, event["community"], time, flags, event)
            elif kind == "user_erased":
                self._erase(user, time)
            else:
                self._keep(kind, user, time, event.get("suspended", True), event)

    def _keep(self, kind, subject, time, tie, value):
        old = self._latest[kind].get(subject)
        if not old or (time, tie) > old[:2]:
            self._latest[kind][subject] = time, tie, value

    def _act(self, user, field, time, value):
        actions, first = self._actions[user], time if value and time else math.inf
        new = time, _VOTE_TIES.get(value, 0), value
        if old := actions.get(field):
            new, first = max(new, old[0]), min(first, old[1])
        actions[field] = new, first

    def _erase(self, user, time):
        self.erased[user] = time
        self._actions[user] = {k: v for k, v in self._actions[user].items() if v[0][0] > time}
        self._seen[user] = {post: at for post, at in self._seen[user].items() if at > time}
        self._shown[user] = {at: page for at, page in self._shown[user].items() if at > time}

    def _of_users(self, kind):
        """Each user's latest event of a kind, unless it has been erased."""
        versions = self._latest[kind].items()
        return {user: value for user, (at, _, value) in versions if at > self.erased.get(user, -1)}

    @property
    def suspended(self):
        return {user for user, e in self._of_users("suspension").items() if e.get("suspended", 1)}

    @property
    def known_posts(self):
        """Those that have come or been deleted."""
        return self._latest["post"].keys()

    def posts(self):
        """The latest version of each that is not deleted, with no author who has been erased."""
        posts = {id_: post for id_, (_, _, post) in self._latest["post"].items() if post}
        return {
            id_: post | {"author": None}
            if post["created_at"] <= self.erased.get(post.get("author"), -1)
            else post
            for id_, post in posts.items()
        }

    def ledgers(self):
        """By user, and a letter and a post's id: the latest time, its value, and the first time."""
        ledgers = defaultdict(dict)
        for user, actions in self._actions.items():
            has_firsts = user not in self.erased
            ledgers[user] = {
                field: (time, value, min(first, time) if has_firsts else time)
                for field, ((time, _, value), first) in actions.items()
            }
        for post_id, post in self.posts().items():
            if author := post.get("author"):
                ledgers[author]["w" + post_id] = post["created_at"], 2, post["created_at"]
        return {user: ledger for user, ledger in ledgers.items() if ledger}

    def of_users(self, ledgers):
        """The keys `<name>:<user>`, and the fields of `resets` and `names`, by name and user."""
        return {
            "ledger": ledgers,
            "hidden": {
                user: {field[1:]: 1 for field, (_, value, _) in ledger.items() if value}
                for user, ledger in ledgers.items()
            },
            "seen": self._seen,
            "shown": self._shown,
            "prefs": {
                user: {name: event[name] for name in PREFERENCES if event.get(name)}
                for user, event in self._of_users("preferences").items()
            },
            "resets": {u: {"at": e["timestamp"]} for u, e in self._of_users("taste_reset").items()},
            "names": {user: {"at": at} for user, at in self._of_users("muted").items()},
        }

    def of_site(self):
        """What every shard has, but for the counts."""
        rules = {
            f"c{name}": (at, sum(tie)) for name, (at, tie, _) in self._latest["community"].items()
        }
        for user, event in self._of_users("suspension").items():
            rules[f"a{user}"] = event["timestamp"], int(event.get("suspended", True))
        return {
            "posts": {
                id_: (at, post["title"] if post else "")
                for id_, (at, _, post) in self._latest["post"].items()
            },
            "rules": rules,
            "erased": self.erased,
        }

    def net(self, ledgers):
        """The net scores that are not 0."""
        net, suspended = Counter(), self.suspended
        for user in ledgers.keys() - suspended:
            for field, (_, value, _) in ledgers[user].items():
                if field[0] == "v":
                    net[field[1:]] += value
        return {post_id: score for post_id, score in net.items() if score}

    def hot_sets(self, net, *, by_language=False):
        """Each sorted set of live posts, by its key."""
        sets, suspended, posts = defaultdict(dict), self.suspended, self.posts()
        for post_id, post in posts.items():
            if post["created_at"] <= self.now - LIVE_SECONDS:
                continue
            votes, name = net.get(post_id, 0), post.get("community")
            order = math.copysign(math.log10(max(abs(votes), 1)), votes)
            score = round(order + (post["created_at"] - 1134028003) / 45000, 7)
            rule = self._latest["community"].get(name, (0, 0, {}))[2]
            keys = [f"hot:{name}"] if name else []
            if not (
                post.get("subscribers_only") or rule.get("subscribers_only") or rule.get("unlisted")
            ):
                keys.append("adult" if post.get("nsfw") or rule.get("nsfw") else "hot")
            if by_language:
                keys += [f"in:{post.get('language') or ''}:{key}" for key in keys]
            if rule.get("removed") or post.get("author") in suspended:
                keys = [f"withheld:{name}"] if name else []
            for key in keys:
                sets[key][post_id] = score
        return dict(sets)


def sum_up(ledgers, earned, times):
    """Each post's tally, in the order of its stored fields, with its trends as of its time."""
    tallies = defaultdict(lambda: [0] * 25)
    for user, ledger in ledgers.items():
        is_earned = user in earned
        for field, (_, value, first) in ledger.items():
            if value in (0, 2, -2):  # undone, an authorship, or a private `less`
                continue
            tally, age = tallies[field[1:]], abs(times.get(field[1:], first) - first)
            tally[{1: 0, -1: 1}.get(value, 10 + value)] += 1
            if not is_earned:
                tally[8 if value < 0 else 7] += 1
                if value < 0:
                    continue
            start = (3 if value < 2 else 17 if value == 3 else 21) if is_earned else 9
            for place, half_life in enumerate(HALF_LIVES, start):
                tally[place] += math.copysign(0.5 ** (age / half_life), value)
    return tallies
