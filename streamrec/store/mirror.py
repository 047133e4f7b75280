"""This process's copy of the store, kept in step through the log of changes."""

import io
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from streamrec.errors import InvalidArgument
from streamrec.ranking.ranker import Ranker
from streamrec.ranking.records import PreferencesRecord, Reader, user_hasher
from streamrec.ranking.site import Site
from streamrec.ranking.training import MODELS, Pause, Trainer, no_pause
from streamrec.settings import Windows
from streamrec.store.base import Store, refuse_if_unavailable
from streamrec.store.connection import redis_errors
from streamrec.store.snapshot import decode_changes, snapshot

_preferences = msgspec.json.Decoder(PreferencesRecord).decode


class Mirror:
    """Hold `lock` while using `ranker`. It is replaced when the copy is loaded afresh."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lock = threading.RLock()
        self._unavailable: bytes | None = None
        self._position = b""
        self._training = threading.Lock()

    @property
    def is_loaded(self) -> bool:
        """Whether catching up is likely to be quick."""
        return bool(self._position)

    def catch_up(self, now: float, user_id: str | None = None) -> Reader:
        """Apply every change so far, and return the user as they stand. One round trip if idle."""
        if user_id and re.search("[\ud800-\udfff]", user_id):
            raise InvalidArgument(f"user_id: {user_id!r} is not valid Unicode")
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

    @contextmanager
    def serving(self, now: float, user_id: str | None = None) -> Iterator[tuple[Ranker, Reader]]:
        """The ranker, up to date and for this thread alone. The store must be whole."""
        with self.lock:
            reader = self.catch_up(now, user_id)
            refuse_if_unavailable(self._unavailable)
            yield self.ranker, reader

    def train(self, now: float, pause: Pause = no_pause) -> None:
        """Catch up, and refit the models that are due unless another process is training."""
        with self._training:
            self.catch_up(now)
            for name in MODELS:
                with self.lock:
                    is_due = self._trainer.is_due(name, self._progress[name])
                if is_due and self._refit(name, now, pause):
                    self.catch_up(now)

    def _refit(self, name: str, now: float, pause: Pause) -> bool:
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
                    fit = self._trainer.plan(name, progress, pause) if is_due else None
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
        if site.needs_reloading(now) or site.live_seconds != self.store.windows.live_seconds:
            return False
        for position, fields in entries:
            if fields[1] != self._position:
                return False
            site.apply(decode_changes(fields[2:]), now)
            self._position = position
        return True

    def _load(self, head: bytes, now: float) -> None:
        """Copy the store. What changes meanwhile is in the log after `head`."""
        self._position = b""
        site = Site(self.store.windows.live_seconds)
        self.ranker = Ranker(site)
        self._trainer = Trainer(self.ranker, self.store.settings.clusters)
        self._versions = dict.fromkeys(MODELS, b"")
        self._hashed = user_hasher(self.store.secret)
        for changes in snapshot(self.store, now):
            site.apply(changes, now)
        self._position = head

    def _adopt(self, name: str) -> None:
        with redis_errors():
            both = self.store.redis.pipeline()
            both.hget(self.store.key("meta"), f"{name}_version").hget(
                self.store.key("models"), name
            )
            version, model = both.execute()
        if model:
            self._trainer.adopt(name, dict(np.load(io.BytesIO(model), allow_pickle=False)))
            self._versions[name] = version
