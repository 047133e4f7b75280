"""This process's copy of the store, kept in step through the log of changes."""

import io
import secrets
import threading
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from streamrec.ranking.ranker import Ranker
from streamrec.ranking.records import Changes, PostRecord, PreferencesRecord, Reader, user_hasher
from streamrec.ranking.site import VOTES, Site
from streamrec.ranking.training import MODELS, Trainer
from streamrec.store.base import Store, Windows, refuse_if_unavailable
from streamrec.store.connection import redis_errors

_ids = msgspec.msgpack.Decoder(list[str]).decode
_posts = msgspec.json.Decoder(list[PostRecord | None]).decode
_preferences = msgspec.json.Decoder(PreferencesRecord).decode
_PAGE = 2_000



class Mirror:
    """Hold `lock` while using `ranker`. It is replaced when the copy is loaded afresh."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lock = threading.RLock()
        self._unavailable: bytes | None = None
        self._position = b""

    def catch_up(self, now: float, user_id: str | None = None) -> Reader:
        """Apply every change so far, and return the user as they stand. One round trip if idle."""
        with self.lock:
            while True:
                request = {"after": self._position.decode(), "user": user_id or ""}
                meta, site, entries, *context = self.store.run("follow", now, request)
                self.store.windows = Windows(float(site[0]), float(site[1]))
                if not self._follow(entries, meta[0], now):
                    self._load(meta[0], now)
                elif self._position == meta[0]:
                    break
            self._unavailable = site[2]
            self._progress = {name: int(n or 0) for name, n in zip(MODELS, meta[1:3], strict=True)}
            for name, version in zip(MODELS, meta[3:], strict=True):
                if version and version != self._versions[name]:
                    self._adopt(name)
            return self.reader(user_id or "", *context)

    def reader(self, user_id: str, preferences: Any = None, seen: Any = ()) -> Reader:
        """A user with their stored preferences and seen posts."""
        ids = [id_ if type(id_) is str else id_.decode() for id_ in seen]
        reader = Reader(self._hashed(user_id), seen=ids)
        return reader._replace(preferences=_preferences(preferences)) if preferences else reader

    def require_whole(self) -> None:
        """Like `Store.require_whole`, as of the last `catch_up`."""
        refuse_if_unavailable(self._unavailable)

    def forget(self) -> None:
        """Load afresh at the next `catch_up`."""
        with self.lock:
            self._position = b""

    def train(self, now: float, name: str) -> bool:
        """Refit a model if it is due and no one else is training. Return whether this one did."""
        with self.lock:
            if not self._trainer.is_due(name, self._progress[name]):
                return False
        token, lease = secrets.token_hex(8), self.store.key("trainer")
        lease_ms = round(self.store.settings.lease_seconds * 1000)
        with redis_errors():
            if not self.store.redis.set(lease, token, nx=True, px=lease_ms):
                return False
        model, follows = io.BytesIO(), b""
        try:
            with self.store.keeping("trainer", token, lease_ms):
                with self.lock:
                    self.catch_up(now)
                    follows, progress = self._versions[name], self._progress[name]
                    is_due = self._trainer.is_due(name, progress)
                    fit = self._trainer.plan(name, progress) if is_due else None
                if fit:
                    np.savez(model, allow_pickle=False, **fit())
        finally:
            claim = {"name": name, "token": token, "follows": follows.decode()}
            stored = self.store.run("publish_model", now, claim, model.getvalue())
        return bool(stored)

    def _follow(self, entries: list[Any], head: bytes, now: float) -> bool:
        """Apply entries. Return False if the log no longer continues this copy."""
        if not self._position or (not entries and self._position != head):
            return False
        site = self.ranker.site
        if site.is_mostly_dead or site.live_seconds != self.store.windows.live_seconds:
            return False
        for position, fields in entries:
            if fields[1] != self._position:
                return False
            site.apply(_changes(fields[2:]), now)
            self._position = position
        return True

    def _load(self, head: bytes, now: float) -> None:
        """Copy the store. What changes meanwhile is in the log after `head`, and is applied next."""
        self._position = b""
        site = Site(self.store.windows.live_seconds)
        self.ranker = Ranker(site)
        self._trainer = Trainer(self.ranker, self.store.settings.clusters)
        self._versions = dict.fromkeys(MODELS, b"")
        self._hashed = user_hasher(self.store.secret)
        rows, votes = [np.zeros(0, np.int32)], bytearray()
        for changes in self._snapshot(now):
            site.apply(changes._replace(voted=()), now)
            rows.append(site.rows.numbers(changes.voted))
            votes += changes.votes
        all_rows, all_votes = np.concatenate(rows), np.frombuffer(votes, VOTES)
        order = np.argsort(all_votes["time"])
        for part in np.array_split(order, 1 + len(order) // 500_000):
            site.set_votes(all_rows[part], all_votes[part])
        self._position = head

    def _snapshot(self, now: float) -> Iterator[Changes]:
        ids, cursor = self._history(), "0"
        while ids:
            finished, reached, fields = self.store.run(
                "snapshot", now, {"ids": ids[: -_PAGE - 1 : -1], "cursor": cursor}
            )
            cursor = reached.decode()
            del ids[len(ids) - finished :]
            yield _changes(fields)

    def _history(self) -> list[str]:
        """The ids of all posts, newest first. A scan misses none while the set changes."""
        with redis_errors():
            scan = self.store.redis.zscan_iter(self.store.key("history"), count=10_000)
            times = {post_id.decode(): time for post_id, time in scan}
        return sorted(times, key=times.__getitem__, reverse=True)

    def _adopt(self, name: str) -> None:
        with redis_errors():
            both = self.store.redis.pipeline()
            both.hget(self.store.key("meta"), f"{name}_version").hget(self.store.key("models"), name)
            version, model = both.execute()
        if model:
            self._trainer.adopt(name, dict(np.load(io.BytesIO(model), allow_pickle=False)))
            self._versions[name] = version


def _changes(fields: list[bytes]) -> Changes:
    posted, posts, authors, voted, votes, forgotten = fields[1::2]
    return Changes(_ids(posted), _posts(posts), authors, _ids(voted), votes, forgotten)
