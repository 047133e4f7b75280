"""A streaming recommender for Reddit-like sites."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from streamrec.errors import (
    InvalidArgument,
    InvalidEvent,
    LogError,
    StoreError,
    StoreUnavailable,
    StreamrecError,
)
from streamrec.events.kinds import (
    Community,
    Interaction,
    Post,
    PostDeleted,
    Preferences,
    Seen,
    Shown,
    Suspension,
    TasteReset,
    UserErased,
    Vote,
)

if TYPE_CHECKING:
    from streamrec.recommender import Recommender
    from streamrec.streaming.producer import Producer

__all__ = [
    "Community",
    "Interaction",
    "InvalidArgument",
    "InvalidEvent",
    "LogError",
    "Post",
    "PostDeleted",
    "Preferences",
    "Producer",
    "Recommender",
    "Seen",
    "Shown",
    "StoreError",
    "StoreUnavailable",
    "StreamrecError",
    "Suspension",
    "TasteReset",
    "UserErased",
    "Vote",
]

_LOADED_ON_USE = {
    "Recommender": "streamrec.recommender",
    "Producer": "streamrec.streaming.producer",
}


def __getattr__(name: str) -> Any:
    """Keeps NumPy out of a producer's start-up, and Kafka's client out of the library's."""
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'streamrec' has no attribute {name!r}")
    return getattr(import_module(_LOADED_ON_USE[name]), name)
