"""What the blend knows. Each file here, apart from `columns`, declares and fills some signals.

A signal may draw on public counts and the reader's own actions, and never on another user's.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any

from streamrec.ranking.kernels import Array, inner_kernel, kernel
from streamrec.ranking.signals.columns import OF_POST, OF_USER
from streamrec.ranking.site.tables import Tables
from streamrec.ranking.taste import Taste

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

SIGNALS = [*OF_POST.signals, *reversed(OF_USER.signals)]
POST_COLUMNS = len(OF_POST.signals)

_CACHE_SECONDS = 2.0


def _in_turn(fillers: list[Callable[..., None]]) -> Callable[..., None]:
    """By halves, as each level compiles all that is below it again."""
    if not (half := len(fillers) // 2):
        return fillers[0]
    first, second = _in_turn(fillers[:half]), _in_turn(fillers[half:])

    @inner_kernel
    def both(*arguments: Any) -> None:
        first(*arguments)
        second(*arguments)

    return both


_fill_of_post, _fill_of_user = _in_turn(OF_POST.fillers), _in_turn(OF_USER.fillers)


@kernel
def post_signals(tables: Tables, cache: Array, rows: Array, now: float, out: Array) -> None:
    """Fill the first columns. With a cache, a post that has not changed keeps them for a moment."""
    for i in range(len(rows)):
        row, post, x = rows[i], tables.posts[rows[i]], out[i]
        if len(cache) and abs(now - post.signals_at) <= _CACHE_SECONDS:
            for column in range(POST_COLUMNS):
                x[column] = cache[row, column]
            continue
        for column in range(POST_COLUMNS):
            x[column] = 0
        _fill_of_post(tables, row, now, x)
        if len(cache):
            post.signals_at = now
            for column in range(POST_COLUMNS):
                cache[row, column] = x[column]


@kernel
def user_signals(tables: Tables, taste: Taste, rows: Array, now: float, out: Array) -> None:
    """Fill the other columns, for the loaded taste."""
    _fill_of_user(tables, taste, rows, now, out)
