"""Topics' ids, which change when a topic is deleted and made again.

They came with version 10 of Kafka's Metadata request, and aiokafka stops at version 5.
"""

from contextlib import suppress
from typing import Any

from aiokafka.errors import for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
)

_TEXT, _NODES = CompactString("utf-8"), CompactArray(Int32)
_ID = ("id", Schema(("high", Int64), ("low", Int64)))
_BROKERS = CompactArray(
    ("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), tagged_fields=()
)
_PARTITIONS = CompactArray(
    ("error", Int16), ("number", Int32), ("leader", Int32), ("epoch", Int32),
    ("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), tagged_fields=(),
)  # fmt: skip
_TOPICS = CompactArray(
    ("error", Int16), ("name", _TEXT), _ID, ("is_internal", Boolean),
    ("partitions", _PARTITIONS), ("rights", Int32), tagged_fields=(),
)  # fmt: skip


class _Response(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_ms", Int32), ("brokers", _BROKERS), ("cluster", _TEXT), ("controller", Int32),
        ("topics", _TOPICS), ("rights", Int32), tagged_fields=(),
    )  # fmt: skip


class _Version10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 10, _Response
    SCHEMA = Schema(
        ("topics", CompactArray(_ID, ("name", _TEXT), tagged_fields=())), ("creates", Boolean),
        ("with_cluster_rights", Boolean), ("with_topic_rights", Boolean), tagged_fields=(),
    )  # fmt: skip


class _Request(Request[_Version10]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: list[str]) -> None:
        self._topics = topics

    def build(self, request_struct_class: type[_Version10]) -> _Version10:
        topics: list[Any] = [((0, 0), name) for name in self._topics]
        return request_struct_class(topics, False, False, False)


async def read_topic_ids(client: Any, topics: list[str]) -> dict[str, str]:
    """Each topic's id, in hexadecimal. A broker from before Kafka 2.8 gives none."""
    ids = {}
    with suppress(NotImplementedError):
        response = await client.send(client.get_random_node(), _Request(topics))
        for error, name, halves, *_ in response.topics:
            if error:
                raise for_code(error)(name)
            if any(halves):
                ids[name] = "".join(f"{half % 2**64:016x}" for half in halves)
    return ids
