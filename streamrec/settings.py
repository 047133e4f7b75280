"""Every setting, with its default and its meaning."""

import re
import reprlib
from dataclasses import Field, dataclass, field, fields
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any, NamedTuple, Self

from streamrec.errors import InvalidArgument
from streamrec.events.kinds import DAY_SECONDS

STRATEGIES = ("blend", "hot", "lemmy_hot", "keywords", "voters", "attributes")
MAX_FEED_DEPTH = 1_000

_CHOICES = {
    "strategy": STRATEGIES,
    "kafka_security": ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "kafka_sasl_mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"),
}
_RANGES = {
    "live_days": (0.001, 36_500),
    "history_days": (0.001, 36_500),
    "feed_size": (1, MAX_FEED_DEPTH),
    "clusters": (1, 1_000),
    "shards": (1, 256),
    "partitions": (1, 1_000),
    "replicas": (1, 100),
    "max_pending_votes": (1, 10**12),
    "lease_seconds": (1, 3_600),
    "refresh_seconds": (1, 86_400),
}
_SERVER = re.compile(r"(\[[\w:.%-]+\]|[\w:.%-]+(?=:\d+$)|[\w.-]+)(?::(\d{1,5}))?", re.ASCII)


class Kind(NamedTuple):
    """What a setting of one type accepts."""

    accepted: tuple[type, ...]
    description: str


KINDS: dict[type, Kind] = {
    int: Kind((Integral,), "a whole number"),
    float: Kind((Real,), "a number"),
    str: Kind((str,), "a string"),
    Path: Kind((str, PathLike), "a path"),
}


class Windows(NamedTuple):
    """How long a post can be recommended, and how long it and its votes are kept."""

    live_seconds: float = 7.0 * DAY_SECONDS
    history_seconds: float = 90.0 * DAY_SECONDS


def _setting(default: Any, meaning: str, *, parse: type = str, secret: bool = False) -> Any:
    return field(default=default, repr=not secret, metadata={"help": meaning, "parse": parse})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The command line reads each from a flag or from `STREAMREC_<NAME>`."""

    kafka: str | None = _setting(None, "Kafka's bootstrap servers, as host:port,host:port")
    redis_url: str | None = _setting(None, "redis://, rediss:// or unix:// URL", secret=True)
    data_dir: str | Path | None = _setting(None, "folder of the embedded store", parse=Path)
    prefix: str = _setting("streamrec", "start of every topic's and key's name")
    topic_prefix: str | None = _setting(None, "start of every topic's name, if not the prefix")
    shards: int | None = _setting(
        None, "shards of a new store on Redis Cluster (one for each primary)", parse=int
    )

    strategy: str | None = _setting(
        None, f"one of {', '.join(STRATEGIES)}; the store remembers it (at first blend)"
    )
    feed_size: int = _setting(100, "posts in a stored and published feed", parse=int)
    clusters: int = _setting(100, "number of title clusters", parse=int)
    title_model: str | None = _setting(
        None, "ONNX model that embeds titles: a name on Hugging Face's hub, or a folder"
    )
    live_days: float | None = _setting(
        None, "how long a post is recommended; the store remembers it (at first 7)", parse=float
    )
    history_days: float | None = _setting(
        None, "how long posts and votes are kept; the store remembers it (at first 90)", parse=float
    )
    refresh_seconds: float = _setting(
        240.0, "age at which spare capacity renews an active user's feed", parse=float
    )
    lease_seconds: float = _setting(
        10.0, "how long a silent worker keeps its feeds and partitions", parse=float
    )
    max_pending_votes: int = _setting(
        10_000_000, "most votes kept for posts that have not arrived", parse=int
    )

    partitions: int = _setting(6, "partitions of each new topic", parse=int)
    replicas: int | None = _setting(
        None, "replicas of each new topic (default: one on each broker, up to 3)", parse=int
    )
    kafka_security: str = _setting("PLAINTEXT", "PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
    kafka_sasl_mechanism: str = _setting(
        "PLAIN", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
    )
    kafka_username: str | None = _setting(None, "SASL user")
    kafka_password: str | None = _setting(None, "SASL password", secret=True)
    kafka_oauth_token_url: str | None = _setting(None, "OAuth's token endpoint", secret=True)
    kafka_oauth_client_id: str | None = _setting(None, "OAuth client")
    kafka_oauth_client_secret: str | None = _setting(None, "the OAuth client's secret", secret=True)
    kafka_oauth_scope: str | None = _setting(None, "scopes to ask for, between spaces")
    kafka_oauth_extensions: str | None = _setting(None, "SASL extensions, as name=value,name=value")
    kafka_oauth_token_file: str | None = _setting(
        None, "holds a token, in place of a token endpoint", parse=Path
    )
    kafka_ca_file: str | None = _setting(
        None, "certificates to trust, in place of the system's", parse=Path
    )
    kafka_cert_file: str | None = _setting(None, "client certificate, for mutual TLS", parse=Path)
    kafka_key_file: str | None = _setting(None, "the client certificate's key", parse=Path)
    mapping: str | None = _setting(
        None, "reads Debezium's records of a site's own tables: lemmy, or a file", parse=Path
    )

    redis_password: str | None = _setting(None, "password, if not in the URL", secret=True)
    redis_ca_file: str | None = _setting(None, "certificates to trust for rediss://", parse=Path)
    redis_sentinels: str | None = _setting(
        None, "Sentinels, as host:port,host:port; the URL's host is then the service's name"
    )
    redis_sentinel_password: str | None = _setting(None, "the Sentinels' password", secret=True)

    def __new__(cls, **settings: Any) -> Self:
        names = [setting.name for setting in fields(cls)]
        if unknown := sorted(settings.keys() - names):
            close = get_close_matches(unknown[0], names, 1)
            advice = f"did you mean {close[0]}?" if close else f"they are {', '.join(names)}"
            raise InvalidArgument(f"{unknown[0]}: there is no such setting; {advice}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(self, setting.name, _typed(setting, getattr(self, setting.name)))
        if self.kafka:
            read_servers("kafka", self.kafka, default_port=9092)
        if self.redis_sentinels:
            read_servers("redis_sentinels", self.redis_sentinels)
        for name, prefix in (("prefix", self.prefix), ("topic_prefix", self.topic_prefix)):
            if prefix is not None and not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", prefix):
                raise InvalidArgument(f"{name}: {prefix!r} must be letters, digits, '_', '.', '-'")
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, choices)

    def windows(self, present: Windows | None = None) -> Windows:
        """The windows that are set here, and for the others the present or default ones."""
        live, history = present or Windows()
        live = self.live_days * DAY_SECONDS if self.live_days else live
        history = self.history_days * DAY_SECONDS if self.history_days else history
        if live > history:
            raise InvalidArgument(
                f"live_days ({live / DAY_SECONDS:g}) must be at most history_days "
                f"({history / DAY_SECONDS:g}); set both"
            )
        return Windows(live, history)

    def topic(self, name: str) -> str:
        """The full name of a topic, such as `streamrec.votes`."""
        return f"{self.topic_prefix or self.prefix}.{name}"


def _typed(setting: Field[Any], value: Any) -> Any:
    """The value as a built-in type. Only a number's is shown: text may hold a misplaced secret."""
    name, kind = setting.name, setting.metadata["parse"]
    if value is None and setting.default is None:
        return None
    accepted, description = KINDS[kind]
    is_number = kind in (int, float)
    if isinstance(value, bool) or not isinstance(value, accepted):
        shown = reprlib.repr(value) if is_number else f"a value of type {type(value).__name__}"
        raise InvalidArgument(f"{name}: must be {description}, not {shown}")
    if is_number:
        check_range(name, value, *_RANGES[name])  # type: ignore[arg-type]
        return kind(value)
    text = fsdecode(value)  # type: ignore[arg-type]
    if "\0" in text:
        raise InvalidArgument(f"{name}: must not hold a NUL character")
    return text


def read_servers(name: str, text: str, default_port: int = 0) -> list[tuple[str, int]]:
    """Hosts and ports from a list with commas.

    >>> read_servers("kafka", "a.example, [::1]:9093", 9092)
    [('a.example', 9092), ('::1', 9093)]
    """
    matches = [_SERVER.fullmatch(each.strip()) for each in text.split(",")]
    servers = [(m[1].strip("[]"), int(m[2] or default_port)) for m in matches if m]
    if not all(matches) or not all(0 < port < 65_536 for _, port in servers):
        raise InvalidArgument(f"{name}: write the servers as host:port,host:port")
    return servers


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in choices:
        raise InvalidArgument(f"{name}: {value!r} is none of {', '.join(choices)}")


def check_limit(limit: int, low: int, high: int = MAX_FEED_DEPTH) -> None:
    """Refuse a number of posts that is not a whole one in the range."""
    if isinstance(limit, bool) or not isinstance(limit, Integral):
        raise InvalidArgument(f"limit: {limit!r} must be a whole number")
    check_range("limit", limit, low, high)


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a value outside the range, which includes both ends."""
    if not low <= value <= high:
        raise InvalidArgument(f"{name}: {value!r} must be between {low:,} and {high:,}")
