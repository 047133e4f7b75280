"""An independent, simple model of the ledger, the counts and the hot sets, and Redis's version."""

import math
import random
import struct
from collections import Counter, defaultdict
from zlib import crc32

LIVE_SECONDS = 7 * 86_400
HALF_LIVES = (900, 7_200, 43_200, 259_200)


def expected_state(events, now):
    """From events as dictionaries, in any order. Edits of one post must differ in time."""
    erased, versions, votes = {}, defaultdict(list), defaultdict(list)
    for event in events:
        if event["type"] == "user_erased":
            erased[event["user_id"]] = max(event["timestamp"], erased.get(event["user_id"], -1))
    for event in events:
        if event["type"] == "post":
            versions[event["post_id"]].append(
                (event.get("updated_at", event["created_at"]), 0, event)
            )
        elif event["type"] == "post_deleted":
            versions[event["post_id"]].append((event["timestamp"], 1, None))
        elif event["type"] == "vote" and event["timestamp"] > erased.get(event["user_id"], -1):
            votes[event["post_id"], event["user_id"]].append((event["timestamp"], event["value"]))

    ledger = {}
    for pair, cast in votes.items():
        time, value = max(cast, key=lambda vote: (vote[0], [1, -1, 0].index(vote[1])))
        void_until = erased.get(pair[1], -LIVE_SECONDS) + LIVE_SECONDS
        firsts = [at for at, each in cast if each and at > void_until]
        ledger[pair] = time, value, min(firsts, default=time)
    net = Counter()
    for (post_id, _), (_, value, _) in ledger.items():
        net[post_id] += value
    hot = defaultdict(dict)
    for post_id, all_versions in versions.items():
        post = max(all_versions, key=lambda version: version[:2])[2]
        if post and post["created_at"] > now - LIVE_SECONDS:
            order = math.copysign(math.log10(max(abs(net[post_id]), 1)), net[post_id])
            score = round(order + (post["created_at"] - 1134028003) / 45000, 7)
            if not post.get("subscribers_only"):
                hot["hot"][post_id] = score
            if post.get("community"):
                hot[f"hot:{post['community']}"][post_id] = score
    return {"ledger": ledger, "net": {post: n for post, n in net.items() if n}, "hot": dict(hot)}


def stored_state(client, prefix="streamrec"):
    """The same, read with plain commands by a client that does not decode."""

    def each(pattern, read):
        keys, reads = list(client.scan_iter(f"{prefix}:{pattern}", 5_000)), client.pipeline(False)
        for key in keys:
            read(reads, key)
        return zip((key.decode()[len(prefix) + 1 :] for key in keys), reads.execute(), strict=True)

    ledger = {
        (field[1:].decode(), key.removeprefix("ledger:")): (
            *struct.unpack_from("<db", entry),
            *struct.unpack_from("<d", entry, 10 if len(entry) > 10 else 0),
        )
        for key, entries in each("ledger:*", lambda reads, key: reads.hgetall(key))
        for field, entry in entries.items()
        if field.startswith(b"v")
    }
    hot = {
        key: {post.decode(): score for post, score in members}
        for key, members in each(
            "hot*", lambda reads, key: reads.zrange(key, 0, -1, withscores=True)
        )
    }
    net = {post.decode(): int(n) for post, n in client.hgetall(f"{prefix}:net").items()}
    return {"ledger": ledger, "net": net, "hot": hot}


def tallies_that_differ(client, ledger, prefix="streamrec", shards=0):
    """The posts whose stored counts or trends are not the sums of the ledger's votes."""
    votes, wrong, key = defaultdict(list), [], "totals" if shards else "tallies"
    earned = {user.decode() for user in client.smembers(f"{prefix}:earned")}
    for (post_id, user), (_, value, first) in ledger.items():
        if value:
            votes[post_id].append((first, value, user in earned))
    stored = {
        post.decode(): tally[8 * shards :]
        for post, tally in client.hgetall(f"{prefix}:{key}").items()
    }
    for post_id in votes.keys() | stored.keys():
        ups, downs, at, *trends = struct.unpack_from("<iid4dii4d", stored.get(post_id, bytes(88)))
        values = [value for _, value, _ in votes[post_id]]
        proven = [(time, value) for time, value, is_earned in votes[post_id] if is_earned]
        likes = [
            (time, 1) for time, value, is_earned in votes[post_id] if value > 0 and not is_earned
        ]
        sums = [
            [sum(v * 0.5 ** (abs(at - t) / life) for t, v in each) for life in HALF_LIVES]
            for each in (proven, likes)
        ]
        sums = [*sums[0], len(likes), len(values) - len(proven) - len(likes), *sums[1]]
        is_close = all(abs(a - b) < 1e-6 for a, b in zip(trends, sums, strict=True))
        if (
            (ups, downs) != (values.count(1), values.count(-1))
            or not is_close
            or (key == "tallies" and not values)
        ):
            wrong.append(post_id)
    return wrong


def count_differences(expected, stored):
    def facts(state):
        hot = {
            (key, *member) for key, members in state["hot"].items() for member in members.items()
        }
        return {*state["ledger"].items(), *state["net"].items(), *hot}

    return len(facts(expected) ^ facts(stored))


def differences(events, now, shards):
    """How many facts in a store's shards, each a client and a prefix, are not the model's."""
    expected, wrong = expected_state(events, now), 0
    known = {event["post_id"] for event in events if event["type"] in ("post", "post_deleted")}
    for number, (client, prefix) in enumerate(shards):
        ledger, net = expected["ledger"], expected["net"]
        own = {k: v for k, v in ledger.items() if crc32(k[1].encode()) % len(shards) == number}
        if len(shards) > 1:  # only a post that is known has totals
            net = {post_id: score for post_id, score in net.items() if post_id in known}
            counted = {pair: vote for pair, vote in ledger.items() if pair[0] in known}
            wrong += len(tallies_that_differ(client, counted, prefix, len(shards)))
        stored = stored_state(client, prefix)
        wrong += count_differences(expected | {"ledger": own, "net": net}, stored)
        wrong += len(tallies_that_differ(client, own, prefix))
    return wrong


def dump(client):
    """Everything in Redis."""
    return {key: client.dump(key) for key in client.keys("*")}


def traces_of(client, text):
    """The keys whose name or content holds this text."""
    reads = {
        b"string": client.get,
        b"hash": client.hgetall,
        b"set": client.smembers,
        b"zset": lambda key: client.zrange(key, 0, -1),
        b"list": lambda key: client.lrange(key, 0, -1),
        b"stream": client.xrange,
        b"none": lambda _: "",
    }
    return [key for key in client.keys("*") if text in repr((key, reads[client.type(key)](key)))]


def random_events(seed, now, users=200, posts=150):
    """Endless seeded traffic with flips, undoing, edits, deletions, erasures and stray votes."""
    draw, words = (
        random.Random(seed),
        ["bread", "rust", "orbit", "fern", "gravel", "chess", "tart", "comet"],
    )
    for number in range(10**9):
        index, user = int(posts * draw.random() ** 2), f"user-{draw.randrange(users)}-"
        post_id, time, kind = f"p{index}", now - 3_000 + draw.randrange(2_000) / 4, draw.random()
        if kind < 0.9:
            value = draw.choice([1, 1, 1, -1, 0])
            yield {
                "type": "vote",
                "user_id": user,
                "post_id": post_id,
                "value": value,
                "timestamp": time,
            }
        elif kind < 0.99:
            yield {
                "type": "post",
                "post_id": post_id,
                "title": " ".join(draw.sample(words, 3)),
                "created_at": now - 4_000 - 60 * index,
                "updated_at": time + number * 1e-6,
                "community": f"c{draw.randrange(4)}",
                "author": user,
                "subscribers_only": draw.random() < 0.1,
            }
        elif kind < 0.999:
            yield {"type": "post_deleted", "post_id": post_id, "timestamp": time}
        else:
            yield {"type": "user_erased", "user_id": user, "timestamp": draw.choice([time, now])}
