"""Redis: the keys, the Lua that changes them, migrations and the embedded server.

It may import `feed`, `learning` and all below them.
"""

from streamrec.store.base import Store

__all__ = ["Store"]
