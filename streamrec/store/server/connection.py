"""Connecting to Redis, directly or through Sentinel, and naming its failures."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import AskError, ClusterDownError, NoScriptError, TryAgainError
from redis.retry import Retry
from redis.sentinel import Sentinel

from streamrec.errors import InvalidArgument, StoreError, StoreUnavailable
from streamrec.settings import Settings, read_servers

_TIMEOUT_SECONDS = 5
_NO_LIMIT = 2**31  # each thread needs a connection, and redis-py 8 would refuse the 101st
# A URL may be shared with other programs, but the code here reads RESP2 replies as bytes.
_REPLY_OPTIONS = ("protocol", "decode_responses", "legacy_responses", "encoding", "encoding_errors")
# redis-py takes the code off an error that has a class. Pipelines and EXEC put words before it.
_PASSING = re.compile(
    r"(^|caused error: \W*|because of: )"
    r"(OOM|READONLY|MISCONF|NOREPLICAS|BUSY|LOADING|MASTERDOWN|TRYAGAIN|UNBLOCKED|EMPTIED)\b"
)
_BAD_CERTIFICATE = "CERTIFICATE_VERIFY_FAILED"
_UNTRUSTED = "certificate is not trusted; check redis_ca_file and the host name"


class Unreachable(StoreUnavailable):
    """The server does not answer."""


def connect(url: str, settings: Settings) -> Any:
    """A client that is safe to share between threads. It connects on first use."""
    options = client_options(url, settings)
    if settings.redis_sentinels:
        return _through_sentinel(url, settings, options)
    return redis.Redis.from_pool(redis.ConnectionPool(**options))


def client_options(url: str, settings: Settings) -> dict[str, Any]:
    """The options of a pool of connections."""
    options: dict[str, Any] = {
        "protocol": 2,
        "max_connections": _NO_LIMIT,
        "socket_timeout": _TIMEOUT_SECONDS,
        "socket_connect_timeout": _TIMEOUT_SECONDS,
        "retry": Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
        "password": settings.redis_password or None,
        **_url_options(url),
    }
    return _tls_options(url, settings) | options


def _url_options(url: str) -> dict[str, Any]:
    """The library's errors quote parts of the URL, and any part may be a misplaced password."""
    try:
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        options = {name: value for name, value in options.items() if name not in _REPLY_OPTIONS}
        redis.ConnectionPool(protocol=2, **options).make_connection()  # refuses unknown options
        scheme, _, path, query, fragment = urlsplit(url)
        if scheme == "unix" or (re.fullmatch(r"[/0-9]*", path) and "@" not in query + fragment):
            return options
    except ValueError, TypeError, redis.RedisError:
        pass
    raise InvalidArgument(
        "redis_url: write it as redis://host:port/db, rediss://... or unix://path, "
        "with any password percent-encoded, and only redis-py's options after a '?'"
    )


def _tls_options(url: str, settings: Settings) -> dict[str, Any]:
    scheme = urlsplit(url).scheme
    if not (path := settings.redis_ca_file) or scheme == "unix":
        return {}
    if scheme != "rediss":
        raise InvalidArgument("redis_ca_file is set, so redis_url must start with rediss://")
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        raise InvalidArgument(f"cannot read redis_ca_file {path} as PEM: {error}") from None
    return {"ssl_ca_certs": path}


def _through_sentinel(url: str, settings: Settings, options: dict[str, Any]) -> Any:
    if "host" not in options:
        raise InvalidArgument("redis_sentinels is set, so redis_url must be redis://SERVICE")
    scheme, location, *_ = urlsplit(url)
    service = unquote(location.rpartition("@")[2].partition(":")[0])  # in its own case
    sentinels = read_servers("redis_sentinels", str(settings.redis_sentinels))
    options = {k: v for k, v in options.items() if k not in ("host", "port", "connection_class")}
    options["ssl"] = scheme == "rediss"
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
        raise Unreachable(f"cannot reach Redis: {error}{advice}") from None
    except (redis.ReadOnlyError, redis.OutOfMemoryError) as error:
        raise StoreUnavailable(f"Redis takes no writes: {error}") from None
    except AskError, TryAgainError:
        raise StoreUnavailable(
            "the slot is half moved, and takes no calls until that ends"
        ) from None
    except (ClusterDownError, NoScriptError) as error:  # MASTERDOWN is a ClusterDownError
        raise StoreUnavailable(f"Redis answered: {error}") from None
    except redis.RedisError as error:
        kind = StoreUnavailable if _PASSING.search(str(error)) else StoreError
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
