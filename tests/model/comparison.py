"""Where a store is not as the model says."""

from collections import defaultdict
from typing import Any, NamedTuple
from zlib import crc32

from tests.model.expected import Model, sum_up
from tests.model.stored import Snapshot


class Difference(NamedTuple):
    key: str
    member: Any
    expected: Any
    stored: Any


def find_differences(model, shards):
    """In a store's shards, each a client and a prefix."""
    snapshots, ledgers = [Snapshot(*shard) for shard in shards], model.ledgers()
    of_users, of_site, net = model.of_users(ledgers), model.of_site(), model.net(ledgers)
    known, suspended = model.known_posts, model.suspended
    counted = {user: ledger for user, ledger in ledgers.items() if user not in suspended}
    users = set(model.erased).union(*of_users.values(), (rule[1:] for rule in of_site["rules"]))
    earned, found, summed = set().union(*(each.earned for each in snapshots)), [], {}
    if len(shards) > 1:  # only a post that is known has totals
        net = {post_id: score for post_id, score in net.items() if post_id in known}

    for number, ((_, prefix), shard) in enumerate(zip(shards, snapshots, strict=True)):
        own = {user for user in users if crc32(user.encode()) % len(shards) == number}
        names = shard.names_of(users)
        expected = of_site | model.hot_sets(net, by_language=shard.has_languages) | {"net": net}
        stored = shard.of_site(names) | shard.hot_sets() | {"net": shard.net()}
        for name, by_user in shard.of_users(names).items():
            stored |= {f"{name}:{user}": members for user, members in by_user.items()}
            expected |= {f"{name}:{user}": of_users[name].get(user, {}) for user in own}
        waiting = {(u, f[1:]) for u in own for f in ledgers.get(u, ()) if f[1:] not in known}
        expected["meta"], stored["meta"] = (
            {"pending": len(waiting)},
            {"pending": shard.pending_votes},
        )
        for key in expected.keys() | stored.keys():
            found += _unequal(f"{prefix}:{key}", expected.get(key, {}), stored.get(key, {}))

        tallies = shard.tallies()
        sums = sum_up({u: counted[u] for u in own & counted.keys()}, earned, _times(tallies))
        found += _wrong_tallies(f"{prefix}:tallies", sums, tallies)
        if len(shards) > 1:  # a total stays when it falls to 0
            totals = {p: t for p, t in shard.tallies(len(shards)).items() if any(t[:2] + t[3:])}
            if (times := frozenset(_times(totals).items())) not in summed:
                summed[times] = sum_up(counted, earned, dict(times))
            sums = {post_id: sum_ for post_id, sum_ in summed[times].items() if post_id in known}
            found += _wrong_tallies(f"{prefix}:totals", sums, totals)
    return found


def _unequal(key, expected, stored):
    members = () if expected == stored else expected.keys() | stored.keys()
    pairs = (Difference(key, each, expected.get(each), stored.get(each)) for each in members)
    return [pair for pair in pairs if pair.expected != pair.stored]


def _times(tallies):
    return {post_id: tally[2] for post_id, tally in tallies.items()}


def _wrong_tallies(key, sums, stored):
    """The third field is the time of the trends, which is the store's choice."""

    def is_right(post_id):
        pairs = zip(sums.get(post_id, ()), stored.get(post_id, ()), strict=False)
        is_close = all(abs(a - b) < 1e-6 for place, (a, b) in enumerate(pairs) if place != 2)
        return is_close and post_id in sums and post_id in stored

    wrong = (post_id for post_id in sums.keys() | stored.keys() if not is_right(post_id))
    return [Difference(key, post_id, sums.get(post_id), stored.get(post_id)) for post_id in wrong]


def differences(events, now, shards):
    """How many there are after these events."""
    return len(find_differences(Model(now, events), shards))


def _votes_and_hot(ledgers, net, hot_sets):
    votes = {
        (field[1:], user): action
        for user, ledger in ledgers.items()
        for field, action in ledger.items()
        if field[0] == "v"
    }
    hot = {key: members for key, members in hot_sets.items() if key.startswith("hot")}
    return {"ledger": votes, "net": net, "hot": hot}


def expected_state(events, now):
    """The votes by post and user, the net scores and the hot sets that follow from some events."""
    model = Model(now, events)
    net = model.net(ledgers := model.ledgers())
    return _votes_and_hot(ledgers, net, model.hot_sets(net))


def stored_state(client, prefix="streamrec"):
    """The same of one Redis."""
    shard = Snapshot(client, prefix)
    return _votes_and_hot(shard.ledgers(), shard.net(), shard.hot_sets())


def count_differences(expected, stored):
    """Between two such states."""
    return sum(len(_unequal(part, expected[part], stored[part])) for part in expected)


def tallies_that_differ(client, votes, prefix="streamrec"):
    """The posts whose stored counts or trends are not the sums of such a state's votes."""
    shard, ledgers = Snapshot(client, prefix), defaultdict(dict)
    for (post_id, user), vote in votes.items():
        ledgers[user]["v" + post_id] = vote
    sums = sum_up(ledgers, shard.earned, _times(tallies := shard.tallies()))
    return [wrong.member for wrong in _wrong_tallies("tallies", sums, tallies)]
