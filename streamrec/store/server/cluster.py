"""Redis Cluster: which primary has a slot, and a plain client that follows one slot around.

redis-py's own cluster client is not used. It looks for a moved slot under one lock and loads
scripts on every primary, so a node that hangs would stop the calls to all the others.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import redis
from redis.crc import key_slot
from redis.exceptions import MovedError

from streamrec.errors import InvalidArgument

Address = tuple[str, int]

_ASK_SECONDS = 1


class Primary(NamedTuple):
    """A primary that the cluster takes to be working."""

    id: str
    address: Address
    slots: list[range]

    def has(self, slot: int) -> bool:
        """Whether the slot is its own."""
        return any(slot in slots for slots in self.slots)

    @property
    def name(self) -> str:
        """As `host:port`."""
        return ":".join(map(str, self.address))


class Cluster:
    """Knows the nodes, beginning with the one in the URL."""

    def __init__(self, options: dict[str, Any]) -> None:
        if "host" not in options:
            raise InvalidArgument("redis_url: name a cluster's node by its host and port")
        self._options = options
        self._nodes: list[Address] = [(options["host"], options.get("port", 6379))]

    def client(self, key: str) -> Any:
        """A client of whichever primary has this key's slot."""
        route = _Route(self, key_slot(key.encode()))
        kind = _RoutedTLS if "connection_class" in self._options else _RoutedPlain
        options: dict[str, Any] = self._options | {"connection_class": kind, "route": route}
        route.pool = redis.ConnectionPool(**options)
        return redis.Redis.from_pool(route.pool)

    def node(self, address: Address) -> Any:
        """A client of one node, which does not wait long."""
        where: dict[str, Any] = {"host": address[0], "port": address[1]}
        patience: dict[str, Any] = {
            "socket_timeout": _ASK_SECONDS,
            "socket_connect_timeout": _ASK_SECONDS,
        }
        return redis.Redis.from_pool(redis.ConnectionPool(**self._options | where | patience))

    def locate(self, slot: int, avoid: Address | None) -> Address:
        """The slot's primary. The node to avoid is asked last."""
        problem: Exception = redis.ConnectionError(f"no node of the cluster has slot {slot}")
        for asked in sorted(self._nodes, key=lambda address: address == avoid):
            try:
                ranges = self._ask(asked, "SLOTS")
            except (redis.ConnectionError, redis.TimeoutError) as error:
                problem = error
                continue
            holders = [[_address(node, asked) for node in nodes] for _, _, *nodes in ranges]
            for (first, last, *_), addresses in zip(ranges, holders, strict=True):
                if first <= slot <= last:
                    known = {address for nodes in holders for address in nodes}
                    self._nodes = list(dict.fromkeys([*self._nodes, *known]))
                    return addresses[0]
        raise problem

    def primaries(self) -> list[Primary]:
        """Also those that have no slot yet."""
        for asked in self._nodes[:-1]:
            with suppress(redis.ConnectionError, redis.TimeoutError):
                return _primaries(self._ask(asked, "NODES"), asked)
        return _primaries(self._ask(self._nodes[-1], "NODES"), self._nodes[-1])

    def _ask(self, address: Address, subject: str) -> Any:
        try:
            with self.node(address) as node:
                return node.execute_command("CLUSTER", subject)
        except redis.ConnectionError, redis.TimeoutError:
            self._nodes = sorted(self._nodes, key=address.__eq__)
            raise


def _address(node: list[Any], asked: Address) -> Address:
    return node[0].decode() if node[0] else asked[0], node[1]


def _primaries(report: bytes, asked: Address) -> list[Primary]:
    primaries = []
    for id_, place, flags, *rest in map(str.split, report.decode().splitlines()):
        if set(flags.split(",")) - {"myself"} == {"master"}:
            host, _, port = place.partition("@")[0].rpartition(":")
            name = [*place.split(","), ""][1]
            ends = [slots.split("-") for slots in rest[5:] if not slots.startswith("[")]
            ranges = [range(int(end[0]), int(end[-1]) + 1) for end in ends]
            primaries.append(Primary(id_, (name or host or asked[0], int(port)), ranges))
    return primaries


class _Route:
    """Where the connections of one pool go."""

    pool: redis.ConnectionPool

    def __init__(self, cluster: Cluster, slot: int) -> None:
        self._cluster, self._slot = cluster, slot
        self._address: Address | None = None
        self._is_in_doubt = True

    def address(self) -> Address:
        if self._is_in_doubt or not self._address:
            self._address = self._cluster.locate(self._slot, self._address)
            self._is_in_doubt = False
        return self._address

    def doubt(self) -> None:
        self._is_in_doubt = True

    def move_to(self, address: Address) -> None:
        self._address, self._is_in_doubt = address, False
        self.pool.disconnect(inuse_connections=False)


class _RoutedPlain(redis.Connection):
    """A redirection counts as a lost connection, after which the client tries once more."""

    def __init__(self, route: _Route, **options: Any) -> None:
        self._route = route
        super().__init__(**options)  # type: ignore[no-untyped-call]

    def _connect(self) -> Any:
        self.host, self.port = self._route.address()
        try:
            return super()._connect()  # type: ignore[no-untyped-call]
        except OSError:
            self._route.doubt()
            raise

    def read_response(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().read_response(*arguments, **options)
        except MovedError as moved:
            self.disconnect()  # type: ignore[no-untyped-call]
            self._route.move_to((moved.host or self.host, moved.port))
            raise redis.ConnectionError("the slot has moved") from None
        except redis.ConnectionError, redis.TimeoutError:
            self._route.doubt()
            raise


class _RoutedTLS(_RoutedPlain, redis.SSLConnection):
    pass
