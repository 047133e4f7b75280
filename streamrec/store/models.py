"""The shared models, as plain arrays, and the lease that lets one process train at a time."""

import io
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from streamrec.ranking.kernels import Array
from streamrec.store.base import Store
from streamrec.store.server.connection import redis_errors

Arrays = dict[str, Array]


def read_model(store: Store, name: str) -> tuple[str, Arrays]:
    """A model's version and arrays. Both are empty if there is none."""
    with redis_errors():
        both = store.redis.pipeline().hget(store.key("meta"), f"{name}_version")
        version, model = both.hget(store.key("models"), name).execute()
    return (version.decode(), dict(np.load(io.BytesIO(model)))) if model else ("", {})


@contextmanager
def training(store: Store, name: str, now: float) -> Iterator[Callable[[str, Arrays], None] | None]:
    """Hold the trainer's lease, or give None if another process does.

    Call what it gives with the version that a new model follows, and that model. It is stored at
    the end, if the lease has held and no other has come between.
    """
    token, lease_ms = secrets.token_hex(8), round(store.settings.lease_seconds * 1000)
    with redis_errors():
        is_held = store.redis.set(store.key("trainer"), token, nx=True, px=lease_ms)
    if not is_held:
        yield None
        return
    model, claim = io.BytesIO(), {"name": name, "token": token}

    def offer(follows: str, arrays: Arrays) -> None:
        claim["follows"] = follows
        np.savez(model, allow_pickle=False, **arrays)

    try:
        with store.keeping("trainer", token, lease_ms):
            yield offer
    finally:
        store.run("publish_model", now, claim, model.getvalue())
