"""Sharing out partitions, so that a second store can be built beside the first in one group."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberMetadata


def assignors(site: Callable[[], str]) -> list[Any]:
    """The workers of each store share all the partitions.

    It keeps round robin's name, by which 0.1.0's workers join. There must be no second assignor:
    aiokafka joins once for each, and members that start together then rebalance for ever.
    """

    class ByStore(RoundRobinPartitionAssignor):  # type: ignore[misc]
        @classmethod
        def metadata(cls, topics: Iterable[str]) -> Any:
            return ConsumerProtocolMemberMetadata(cls.version, list(topics), site().encode())

        @classmethod
        def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
            stores, assigned = defaultdict[bytes, dict[str, Any]](dict), {}
            for name, member in members.items():
                stores[member.user_data][name] = member
            for workers in stores.values():
                assigned.update(super().assign(cluster, workers))
            return assigned

    return [ByStore]
