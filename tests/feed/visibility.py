"""An independent, simple model of who may see what, and random sites to hold every path to it."""

import random

DAY = 86_400
COMMUNITIES = ["a", "b", "c", "d", "é:{"]
USERS = [f"user-{i}-" for i in range(6)]
HOSTS = ["example.org", "news.example.org", "notexample.org", "www.Other.net", "bücher.de"]
MUTED_HOSTS = {
    "example.org": HOSTS[:2],
    "NEWS.example.org": HOSTS[1:2],
    "https://other.net/": HOSTS[3:4],
    "xn--bcher-kva.de": HOSTS[4:],
}
LANGUAGES = {"pt": {"pt", "pt-BR", "pt_PT"}, "PT-br": {"pt", "pt-BR"}, "de": {"de"}, "d": set()}
WORDS, LABELS = ["bread", "rust", "orbit", "fern"], ["spoiler", "meta", "7"]
FLAGS = ["subscribers_only", "unlisted", "nsfw", "removed"]


def some(draw, items, share=0.25):
    return [item for item in items if draw.random() < share]


def random_preferences(draw):
    preferences = {
        "subscribed_communities": some(draw, COMMUNITIES, 0.5),
        "muted_communities": some(draw, COMMUNITIES, 0.1),
        "muted_words": some(draw, WORDS, 0.15),
        "muted_authors": some(draw, USERS, 0.15),
        "muted_domains": some(draw, MUTED_HOSTS, 0.15),
        "muted_labels": some(draw, LABELS),
        "languages": some(draw, LANGUAGES),
        "show_nsfw": draw.random() < 0.5,
        "handicaps": {name: draw.choice([-30, 30]) for name in some(draw, COMMUNITIES)},
    }
    return {name: value for name, value in preferences.items() if value}


def random_options(draw, post_ids):
    options = {
        "community": draw.choice([*COMMUNITIES, "nowhere"]),
        "subscribed": True,
        "exclude": some(draw, post_ids),
        "include_seen": True,
        "preferences": random_preferences(draw),
    }
    return {name: options[name] for name in some(draw, options, 0.3)}


def random_site(seed, now, posts=40):
    """Shuffled events. No two about one thing have one time, and no two posts are copies."""
    draw, events = random.Random(seed), []

    def add(kind, **fields):
        events.append({"type": kind, "timestamp": now - 1_000 * draw.random(), **fields})

    for number in range(posts):
        post = {"type": "post", "post_id": f"p{number}", "title": f"{draw.choice(WORDS)} {number}"}
        post["created_at"] = now - draw.choice([1_000, DAY, 8 * DAY]) * draw.random()
        optional = {
            "author": draw.choice(USERS),
            "url": f"https://{draw.choice(HOSTS)}/{number}",
            "language": draw.choice(["pt", "pt-BR", "pt_PT", "de", "en", "und"]),
            "labels": some(draw, LABELS),
            "nsfw": draw.random() < 0.3,
        }
        post |= {name: optional[name] for name in some(draw, optional, 0.6)}
        if draw.random() < 0.9:
            post |= {"community": draw.choice(COMMUNITIES), "subscribers_only": draw.random() < 0.1}
        events.append(post)
        for user in some(draw, USERS * 2, 0.1):
            add("vote", user_id=user, post_id=post["post_id"], value=draw.choice([1, 1, -1, 0]))
        if draw.random() < 0.05:
            add("post_deleted", post_id=post["post_id"], timestamp=now)
    for community in some(draw, COMMUNITIES * 2, 0.4):
        add("community", community=community, **dict.fromkeys(some(draw, FLAGS), True))
    for user in USERS * 2:
        if draw.random() < 0.6:
            add("preferences", user_id=user, **random_preferences(draw))
        if draw.random() < 0.25:
            add("suspension", user_id=user, suspended=draw.random() < 0.6)
        for kind in some(draw, ["taste_reset", "user_erased"], 0.1):
            add(kind, user_id=user)
        add("seen", user_id=user, post_ids=some(draw, [f"p{i}" for i in range(posts)], 0.05))
    return draw.sample(events, len(events))


class Model:
    def __init__(self, events, now):
        self.now = now
        self.known_posts = {e["post_id"] for e in events if e["type"] in ("post", "post_deleted")}
        timed = sorted((e for e in events if e["type"] != "post"), key=lambda e: e["timestamp"])
        self.erased = {e["user_id"]: e["timestamp"] for e in timed if e["type"] == "user_erased"}
        self.events = [e for e in timed if e["timestamp"] > self.erased.get(e.get("user_id"), -1)]
        deleted = self.latest("post_deleted", "post_id")
        self.posts = {e["post_id"]: dict(e) for e in events if e["type"] == "post"}
        self.posts = {id_: post for id_, post in self.posts.items() if id_ not in deleted}
        for post in self.posts.values():
            if post["created_at"] <= self.erased.get(post.get("author"), -1):
                del post["author"]
        self.suspended = {u for u, e in self.latest("suspension").items() if e["suspended"]}
        self.communities = self.latest("community", "community")
        votes = (e for e in self.events if e["type"] == "vote")
        self.votes = {(e["user_id"], e["post_id"]): e["value"] for e in votes}

    def latest(self, kind, key="user_id"):
        return {event[key]: event for event in self.events if event["type"] == kind}

    def net(self, post_id):
        return sum(self.votes.get((u, post_id), 0) for u in USERS if u not in self.suspended)

    def knows(self, user, post):
        seen = (e for e in self.events if e["type"] == "seen" and e["user_id"] == user)
        has_acted = self.votes.get((user, post["post_id"])) or post.get("author", 0) == user
        return has_acted or any(post["post_id"] in event["post_ids"] for event in seen)

    def allowed(self, user, options):
        """What a user may see under these options, whether or not it is live or known to them."""
        stored = self.latest("preferences").get(user, {})
        own, found = options.get("preferences", stored), set()

        def listed(name, preferences=own):
            return preferences.get(name, [])

        for post_id, post in self.posts.items():
            name = post.get("community")
            rule, is_subscribed = (
                self.communities.get(name, {}),
                name in listed("subscribed_communities"),
            )
            is_member = is_subscribed and name in listed("subscribed_communities", stored)
            hosts = [host for muted in listed("muted_domains") for host in MUTED_HOSTS[muted]]
            spoken = {"und"}.union(*(LANGUAGES[language] for language in listed("languages")))
            reasons = [
                rule.get("removed") or post.get("author") in self.suspended,
                (rule.get("subscribers_only") or post.get("subscribers_only")) and not is_member,
                rule.get("unlisted") and not is_subscribed and options.get("community") != name,
                (rule.get("nsfw") or post.get("nsfw")) and not own.get("show_nsfw"),
                name in listed("muted_communities")
                or post.get("author") in listed("muted_authors"),
                post["title"].split()[0] in listed("muted_words"),
                any(f"//{host}/" in post.get("url", "") for host in hosts),
                set(post.get("labels", ())) & set(listed("muted_labels")),
                listed("languages") and post.get("language", "und") not in spoken,
                options.get("community", name) != name or post_id in options.get("exclude", ()),
                options.get("subscribed") and not is_subscribed,
            ]
            if not any(reasons):
                found.add(post_id)
        return found

    def feed(self, user, options):
        posts = (self.posts[post_id] for post_id in self.allowed(user, options))
        return {
            post["post_id"]
            for post in posts
            if post["created_at"] > self.now - 7 * DAY
            and (options.get("include_seen") or not self.knows(user, post))
        }
