"""Connecting to Redis, directly or through Sentinel, and naming its failures."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from streamrec.errors import InvalidArgument, StoreError, StoreUnavailable
from streamrec.settings import Settings

_TIMEOUT_SECONDS = 5
_PASSING = ("OOM", "READONLY", "MISCONF", "NOREPLICAS", "BUSY", "MASTERDOWN", "EMPTIED")
_BAD_CERTIFICATE = "CERTIFICATE_VERIFY_FAILED"
_UNTRUSTED = "certificate is not trusted; check redis_ca_file and the host name"


def connect(url: str, settings: Settings) -> Any:
    """A client that is safe to share between threads. It connects on first use."""
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_timeout": _TIMEOUT_SECONDS,
        "socket_connect_timeout": _TIMEOUT_SECONDS,
        "retry": Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
        "password": settings.redis_password or None,
        **_tls_options(url, settings),
        **_url_options(url),
    }
    if settings.redis_sentinels:
        return _through_sentinel(url, settings, options)
    return redis.Redis.from_pool(redis.ConnectionPool(**options))


def _url_options(url: str) -> dict[str, Any]:
    """The library's errors quote parts of the URL, and any part may be a misplaced password."""
    try:
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        redis.ConnectionPool(**options).make_connection()  # refuses unknown options
        if url.startswith("unix:") or "@" not in "".join(urlsplit(url)[2:]):
            return options
    except (ValueError, TypeError, redis.RedisError):
        pass
    raise InvalidArgument(
        "redis_url: write it as redis://host:port/db, rediss://... or unix://path, "
        "with any password percent-encoded, and only redis-py's options after a '?'"
    )


def _tls_options(url: str, settings: Settings) -> dict[str, Any]:
    if not (path := settings.redis_ca_file) or url.startswith("unix:"):
        return {}
    if not url.startswith("rediss:"):
        raise InvalidArgument("redis_ca_file is set, so redis_url must start with rediss://")
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise InvalidArgument(f"cannot read redis_ca_file {path} as PEM: {error}") from None
    return {"ssl_ca_certs": path}


def _through_sentinel(url: str, settings: Settings, options: dict[str, Any]) -> Any:
    if "host" not in options:
        raise InvalidArgument("redis_sentinels is set, so redis_url must be redis://SERVICE")
    service = urlsplit(url).netloc.rpartition("@")[2].partition(":")[0]  # in its own case
    try:
        addresses = [
            each.strip().rsplit(":", 1) for each in str(settings.redis_sentinels).split(",")
        ]
        sentinels = [(host.strip("[]"), int(port)) for host, port in addresses]
    except ValueError:
        raise InvalidArgument("redis_sentinels: write them as host:port,host:port") from None
    options = {k: v for k, v in options.items() if k not in ("host", "port", "connection_class")}
    options["ssl"] = url.startswith("rediss:")
    own = {"username": None, "password": settings.redis_sentinel_password or None, "db": 0}
    return Sentinel(sentinels, sentinel_kwargs=options | own).master_for(service, **options)


@contextmanager
def redis_errors() -> Iterator[None]:
    """Turn the client's errors into ours, telling those that may pass from those that will not."""
    try:
        yield
    except redis.AuthenticationError:
        raise StoreError("Redis refused the user name or password") from None
    except redis.sentinel.MasterNotFoundError as error:
        raise StoreUnavailable(f"cannot find Redis: {_sentinels_fault(str(error))}") from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        advice = f" Its {_UNTRUSTED}" if _BAD_CERTIFICATE in str(error) else ""
        raise StoreUnavailable(f"cannot reach Redis: {error}{advice}") from None
    except (redis.ReadOnlyError, redis.OutOfMemoryError) as error:
        raise StoreUnavailable(f"Redis takes no writes: {error}") from None
    except redis.RedisError as error:
        kind = StoreUnavailable if str(error).startswith(_PASSING) else StoreError
        raise kind(f"Redis answered: {error}") from None


def _sentinels_fault(report: str) -> str:
    """The library's report lists each connection's options, so none of it is repeated."""
    if "AuthenticationError" in report:
        return "a Sentinel refused the password; check redis_sentinel_password"
    if _BAD_CERTIFICATE in report:
        return f"a Sentinel's {_UNTRUSTED}"
    return (
        "no Sentinel names a working primary. Unless a failover is under way, check "
        "redis_sentinels, and that the host in redis_url is the service's name"
    )
