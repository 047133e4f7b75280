"""Seeded traffic of a site whose users and posts stay the same, so that its state levels off."""

import random
from itertools import accumulate, count

SHARES = {
    "vote": 740,
    "interaction": 170,
    "seen": 30,
    "shown": 30,
    "post": 15,
    "preferences": 8,
    "post_deleted": 2,
    "taste_reset": 2,
    "suspension": 1.5,
    "user_erased": 1,
    "community": 0.5,
}
FORMAT_1 = {
    "vote": "user_id post_id value timestamp",
    "post": "post_id title created_at updated_at community author subscribers_only",
    "post_deleted": "post_id timestamp",
    "preferences": "user_id timestamp handicaps subscribed_communities muted_words",
    "seen": "user_id post_ids timestamp",
    "user_erased": "user_id timestamp",
}
WORDS = ["bread", "rust", "orbit", "fern", "gravel", "chess", "tart", "comet"]
INTERACTIONS = ["click", "comment", "save", "share", "less"]
EVENTS_PER_SECOND = 10_000  # by their own times


def every_kind(seed, now, users=200, posts=150):
    """Endless events, with flips, undoing, ties, late ones, and actions on posts that never come.

    Their times begin 50 minutes before `now`. Each user keeps to 60 posts, and one in a hundred to
    1,000. One in three is ever erased, and one in ten is shown pages.
    """
    draw, kinds = random.Random(seed), list(SHARES)
    chance, usual = draw.random, list(accumulate(SHARES.values()))
    at_first = list(accumulate((SHARES | {"post": 100, "post_deleted": 10}).values()))
    communities = [f"c{number}" for number in range(4 + posts // 100)]

    def post_of(user):
        slot = int(chance() * (1_000 if user % 100 == 1 else 60))
        return int(posts * ((slot * 0.618034 + user * 0.414214) % 1) ** 2)

    for number in count():
        if number % 100 == 0:
            coming = draw.choices(
                kinds, k=100, cum_weights=at_first if number < 30 * posts else usual
            )
        if not number or chance() > 0.1:  # or else it is about the same things, at the same time
            user = int(users * chance())
            index, lateness = post_of(user), 500 * chance() ** 8
            time = round(now - 2_500 + number / EVENTS_PER_SECOND - lateness, 3)
        kind = coming[number % 100]
        user -= user % {"user_erased": 3, "shown": 10}.get(kind, 1)
        event = {"type": kind, "user_id": f"user-{user}-", "timestamp": time}
        if kind == "vote":
            event["post_id"], event["value"] = f"p{index}", (1, 1, 1, -1, 0)[int(5 * chance())]
        elif kind == "interaction":
            which = int(5 * chance()) if index < 5 else (user + index) % 5
            event |= {"post_id": f"p{index}", "kind": INTERACTIONS[which], "undone": chance() < 0.2}
        elif kind == "seen":
            event["post_ids"] = [f"p{index}", f"p{post_of(user)}"]
        elif kind == "shown":
            event["post_ids"] = [f"p{(int(time * 1_000) + 7 * n) % posts}" for n in range(5)]
        elif kind == "post":
            event = _post(index - (index % 50 == 49), time, now, users, communities)
        elif kind == "post_deleted":
            event = {"type": kind, "post_id": f"p{index - (index % 50 == 49)}", "timestamp": time}
        elif kind == "preferences":
            event |= _preferences(random.Random(f"{user} {time}"), users, communities)
        elif kind == "suspension":
            event["suspended"] = chance() < 0.2
        elif kind == "community":
            event = {"type": kind, "community": draw.choice(communities), "timestamp": time}
            if event["community"] != "c0":  # so that a visitor always has something to see
                flags = ("subscribers_only", "unlisted", "nsfw", "removed")
                event |= {flag: chance() < 0.1 for flag in flags}
        yield event


def _post(index, time, now, users, communities):
    """Two versions with one time are alike, as a checksum would decide between them."""
    draw = random.Random(f"{index} {time}")
    return {
        "type": "post",
        "post_id": f"p{index}",
        "title": " ".join(draw.sample(WORDS, 3)),
        "created_at": now - 4_000 - 60 * index - 8 * 86_400 * (index % 50 == 48),
        "updated_at": time,
        "community": draw.choice(communities),
        "author": f"user-{draw.randrange(users)}-",
        "subscribers_only": draw.random() < 0.1,
        "nsfw": draw.random() < 0.1,
        "language": draw.choice([None, "en", "de"]),
    }


def _preferences(draw, users, communities):
    fields = {
        "handicaps": {draw.choice(communities): draw.choice([-6, 6])},
        "subscribed_communities": draw.sample(communities, 2),
        "muted_words": [draw.choice(WORDS)],
        "muted_authors": [f"user-{draw.randrange(users)}-"],
        "languages": ["en"],
        "show_nsfw": True,
    }
    return {name: value for name, value in fields.items() if draw.random() < 0.4}


def of_format_1(events):
    """The kinds and fields that the first release knew."""
    for event in events:
        if names := FORMAT_1.get(event["type"]):
            yield {name: event[name] for name in ("type", *names.split()) if name in event}


def random_events(seed, now, users=200, posts=150):
    """Endless traffic that every release takes."""
    return of_format_1(every_kind(seed, now, users, posts))
