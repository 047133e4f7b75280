"""Redis: the key layout, the Lua that changes it, and the embedded server."""

from streamrec.store.base import Store

__all__ = ["Store"]
