"""Loops that Numba compiles, and the cache that spares later processes that wait."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

wide = cast(Callable[[Any], int], np.int64)
"""In a loop, gives an integer one type, so that what it is passed to is compiled once."""

_PACKAGE = Path(__file__).parent.parent
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _cache_folder() -> str:
    """A folder for this very code: Numba misses a change in a function that a cached one calls.

    Numba reads only a cache that it can write to. If none is, it gets a temporary copy.
    """
    sources = (path for part in ("ranking", "feed", "learning") for path in _sources(part))
    name = blake2b(b"".join(path.read_bytes() for path in sources), digest_size=6).hexdigest()
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    folders = [Path(numba.config.CACHE_DIR or _PACKAGE / "__pycache__"), Path(users, "streamrec")]
    folders = [folder / f"loops-{name}" for folder in folders]
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            break
    else:
        folder = Path(tempfile.mkdtemp(prefix="streamrec-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if folder != folders[0] and not any(folder.iterdir()):
        for compiled in folders[0].glob("*/*"):
            (folder / compiled.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(compiled, folder / compiled.parent.name / compiled.name)
    return str(folder)


def _sources(part: str) -> list[Path]:
    return sorted((_PACKAGE / part).rglob("*.py"))


def kernel[Function: Callable[..., Any]](function: Function, *, is_long: bool = False) -> Function:
    """Compile a loop once per installation. It cannot allocate, which keeps calls cheap."""
    folder, usual = _cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        return cast(Function, numba.njit(cache=True, nogil=is_long, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual


def long_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that lets other threads run meanwhile. For a short one, getting back in costs more."""
    return kernel(function, is_long=True)


def inner_kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """A loop that only other loops call. It is cached as a part of them, which compiles faster."""
    options |= _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def rough_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """An inner loop whose last digits may differ, as its sums and divisions are rearranged."""
    return inner_kernel(function, fastmath={"reassoc", "arcp", "contract", "nsz"})
