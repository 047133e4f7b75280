"""The shared models, as plain arrays, and the lease that lets one process train at a time."""

import io
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np

from streamrec.errors import StoreError, StoreUnavailable
from streamrec.learning.versions import Catalogue
from streamrec.ranking.kernels import Array
from streamrec.store.base import Store
from streamrec.store.shards.shard import Shard

MODELS = ("clusters", "weights")

Arrays = dict[str, Array]


def read_model(shard: Shard, name: str) -> tuple[str, Arrays]:
    """A model's version and arrays. Both are empty if there is none."""
    version, _, model = _read(shard, name)
    return (version, dict(np.load(io.BytesIO(model)))) if model else ("", {})


def read_catalogue(store: Store) -> Catalogue:
    """The versions of the weights, without unpacking them."""
    if model := store.shards.any(lambda shard: _read(shard, "weights"))[2]:
        return Catalogue.from_arrays(np.load(io.BytesIO(model)))
    return Catalogue()


@contextmanager
def training(store: Store, name: str, now: float) -> Iterator[Callable[[str, Arrays], None] | None]:
    """Hold the trainer's lease, or give None if another process does.

    Call what it gives with the version that a new model follows, and that model. It is stored at
    the end, if the lease has held and no other has come between.
    """
    token, lease_ms = secrets.token_hex(8), round(store.settings.lease_seconds * 1000)
    shard, is_held = _claim(store, token, lease_ms)
    if not is_held:
        yield None
        return
    model, claim, done = io.BytesIO(), {"name": name, "token": token}, threading.Event()

    def offer(follows: str, arrays: Arrays) -> None:
        claim["follows"] = follows
        np.savez(model, allow_pickle=False, **arrays)

    def renew() -> None:  # so the lease lapses soon after this process dies or freezes
        while not done.wait(lease_ms / 4_000):
            with suppress(StoreError):
                shard.run("renew", 0, {"key": "trainer", "token": token, "ms": lease_ms})

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield offer
    finally:
        done.set()
        shard.run("publish_model", now, claim, model.getvalue())
        spread_models(store)


def _claim(store: Store, token: str, lease_ms: int) -> tuple[Shard, bool]:
    """On the first shard that is whole and takes writes."""
    standings = store.shards.each(Shard.look)
    *others, last = sorted(standings, key=lambda shard: bool(standings[shard].unavailable))

    def claim(shard: Shard) -> tuple[Shard, bool]:
        with shard.using() as redis:
            return shard, bool(redis.set(shard.key("trainer"), token, nx=True, px=lease_ms))

    for shard in others:
        with suppress(StoreUnavailable):
            return claim(shard)
    return claim(last)


def spread_models(store: Store) -> None:
    """Copy the newest of each model to the shards that lack it."""
    if len(store.shards) == 1:
        return
    standings = store.shards.each(Shard.look)
    metas = {shard: standing.meta for shard, standing in standings.items() if standing.meta}
    for name in MODELS:
        ages = {
            shard: (float(meta.get(f"{name}_at", 0)), meta.get(f"{name}_version", ""))
            for shard, meta in metas.items()
        }
        if len(set(ages.values())) > 1:
            newest = max(ages, key=ages.__getitem__)
            lacking = {shard: age[1] for shard, age in ages.items() if age != ages[newest]}
            store.shards.attempt(partial(_copy, name, _read(newest, name), lacking), lacking)


def _read(shard: Shard, name: str) -> tuple[str, str, bytes]:
    with shard.using() as redis:
        both = redis.pipeline().hmget(shard.key("meta"), f"{name}_version", f"{name}_at")
        (version, at), model = both.hget(shard.key("models"), name).execute()
    return (version.decode(), at.decode(), model) if model else ("", "", b"")


def _copy(name: str, model: tuple[str, str, bytes], had: dict[Shard, str], shard: Shard) -> None:
    terms = {"name": name, "version": model[0], "at": model[1], "follows": had[shard]}
    shard.run("publish_model", 0, terms, model[2])
