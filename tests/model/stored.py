"""What Redis holds, read with plain commands by a client that does not decode."""

import json
import struct
from hashlib import blake2b

from tests.model.expected import PREFERENCES

HOT_SETS = ("hot", "adult", "withheld", "in")
_WHOLE_HASHES = ("net", "tallies", "totals", "erased", "resets", "names", "prefs:", "meta", "site")
_READS = {
    **dict.fromkeys(("ledger", "hidden"), lambda reads, key: reads.hgetall(key)),
    **dict.fromkeys(("prefs", "post"), lambda reads, key: reads.get(key)),
    **dict.fromkeys(
        ("seen", "shown", *HOT_SETS), lambda reads, key: reads.zrange(key, 0, -1, withscores=True)
    ),
}


class Snapshot:
    """One shard."""

    def __init__(self, client, prefix):
        keys = {key[len(prefix) + 1 :] for key in client.scan_iter(f"{prefix}:*", 5_000)}
        keys = [key.decode(errors="replace") for key in keys]  # some others end in a hash
        keys = [key for key in keys if key.partition(":")[0] in _READS and key[-1] != ":"]
        reads = client.pipeline(False)
        reads.smembers(f"{prefix}:earned")
        for key in _WHOLE_HASHES:
            reads.hgetall(f"{prefix}:{key}")
        for key in keys:
            _READS[key.partition(":")[0]](reads, f"{prefix}:{key}")
        earned, *replies = reads.execute()
        self.earned = {user.decode() for user in earned}
        self._replies = dict(zip([*_WHOLE_HASHES, *keys], replies, strict=True))
        self.has_languages = b"languages" in self._replies["site"]
        self.pending_votes = int(self._replies["meta"].get(b"pending_votes", 0))

    def _each(self, name):
        parts = ((key.partition(":"), reply) for key, reply in self._replies.items() if reply)
        return [(rest, reply) for (start, _, rest), reply in parts if start == name and rest]

    def names_of(self, users):
        """Each of these ids, by the keyed hash that stands for it."""
        secret = bytes.fromhex(self._replies["meta"].get(b"secret", b"").decode())
        return {blake2b(u.encode(), key=secret, digest_size=8).hexdigest(): u for u in users}

    def ledgers(self):
        return {
            user: {field.decode(): _action(entry) for field, entry in entries.items()}
            for user, entries in self._each("ledger")
        }

    def of_users(self, names):
        def preferences(record):
            if hashes := record.get("muted_authors"):
                record["muted_authors"] = [names.get(each, each) for each in hashes]
            return {name: record[name] for name in PREFERENCES if record.get(name)}

        return {
            "ledger": self.ledgers(),
            "hidden": {
                user: {post_id.decode(): int(mark) for post_id, mark in marks.items()}
                for user, marks in self._each("hidden")
            },
            "seen": {user: _scores(members) for user, members in self._each("seen")},
            "shown": {
                user: {at: page[9:-2].decode("latin-1").split("\xff") for page, at in pages}
                for user, pages in self._each("shown")
            },
            "prefs": {user: preferences(json.loads(text)) for user, text in self._each("prefs")},
            "resets": {u.decode(): {"at": float(at)} for u, at in self._replies["resets"].items()},
            "names": {
                name[8:].decode(): {"at": struct.unpack_from("<d", name)[0]}
                for name in self._replies["names"].values()
            },
        }

    def of_site(self, names):
        rules = {}
        for field, text in self._replies["prefs:"].items():
            kind, name = field.decode()[0], field.decode()[1:]
            if kind in "ac":
                needs, time, _ = json.loads(text)
                rules[kind + names.get(name, name)] = time, len(needs)
        records = {post_id: json.loads(text) for post_id, text in self._each("post")}
        return {
            "posts": {post_id: (record[0], record[6]) for post_id, record in records.items()},
            "rules": rules,
            "erased": {
                names.get(each.hex(), each): float(at)
                for each, at in self._replies["erased"].items()
            },
        }

    def net(self):
        return {post_id.decode(): int(score) for post_id, score in self._replies["net"].items()}

    def hot_sets(self):
        sets = (item for item in self._replies.items() if item[0].partition(":")[0] in HOT_SETS)
        return {key: _scores(members) for key, members in sets}

    def tallies(self, shards=0):
        """This shard's own, or with the number of shards their totals."""
        return {
            post_id.decode(): struct.unpack("<iid4dii4d4i8d", tally[8 * shards :].ljust(168, b"\0"))
            for post_id, tally in self._replies["totals" if shards else "tallies"].items()
        }


def _action(entry):
    time, value = struct.unpack_from("<db", entry)
    return time, value, struct.unpack_from("<d", entry, 10)[0] if len(entry) > 10 else time


def _scores(members):
    return {member.decode(): score for member, score in members}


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
