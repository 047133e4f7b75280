"""Connecting to Redis, directly or through Sentinel, and naming its failures."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from streamrec.errors import InvalidArgument, StoreError, StoreUnavailable
from streamrec.settings import Settings

_TIMEOUT_SECONDS = 5
_PASSING = ("OOM", "READONLY", "MISCONF", "NOREPLICAS", "BUSY", "MASTERDOWN", "EMPTIED")


def connect(url: str, settings: Settings) -> Any:
    """A client that is safe to share between threads. It connects on first use."""
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_timeout": _TIMEOUT_SECONDS,
        "socket_connect_timeout": _TIMEOUT_SECONDS,
        "retry": Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
    }
    if url.startswith("rediss:"):
        options["ssl_ca_certs"] = settings.redis_ca_file
    password = settings.redis_password or None
    try:
        parts = parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError:
        raise InvalidArgument(
            "redis_url: write it as redis://host:port/db, rediss://... or unix://path, "
            "with any password percent-encoded"
        ) from None
    if not settings.redis_sentinels:
        return redis.Redis.from_url(url, password=password, **options)
    options["ssl"] = url.startswith("rediss:")
    try:
        addresses = [
            address.strip().rsplit(":", 1) for address in settings.redis_sentinels.split(",")
        ]
        sentinels = [(host, int(port)) for host, port in addresses]
    except ValueError:
        raise InvalidArgument("redis_sentinels: write them as host:port,host:port") from None
    sentinel: Any = Sentinel(  # type: ignore[no-untyped-call]
        sentinels, sentinel_kwargs=options | {"password": settings.redis_sentinel_password}
    )
    return sentinel.master_for(
        url.rpartition("@")[2].removeprefix("redis://").removeprefix("rediss://").partition("/")[0],
        username=parts.get("username"),
        password=parts.get("password", password),
        db=parts.get("db", 0),
        **options,
    )


@contextmanager
def redis_errors() -> Iterator[None]:
    """Turn the client's errors into ours, telling those that may pass from those that will not."""
    try:
        yield
    except redis.AuthenticationError:
        raise StoreError("Redis refused the user name or password") from None
    except redis.sentinel.MasterNotFoundError:
        raise StoreUnavailable("no Sentinel knows a primary by that name") from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        raise StoreUnavailable(f"cannot reach Redis: {error}") from None
    except (redis.ReadOnlyError, redis.OutOfMemoryError) as error:
        raise StoreUnavailable(f"Redis takes no writes: {error}") from None
    except redis.RedisError as error:
        kind = StoreUnavailable if str(error).startswith(_PASSING) else StoreError
        raise kind(f"Redis answered: {error}") from None
