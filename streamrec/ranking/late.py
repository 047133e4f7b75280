"""SciPy, scikit-learn and NLTK take a second to import, which only those who use them pay."""

import threading
from functools import cache
from importlib import import_module
from typing import Any

IMPORTING = threading.Lock()
"""They import one another, and of two threads that do so at once Python may fail one."""


@cache
def late(module: str) -> Any:
    """Import one of their modules, from any thread."""
    with IMPORTING:
        return import_module(module)
