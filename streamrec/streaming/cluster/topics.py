"""The topics: creating the missing ones, and refusing those that would lose needed records."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    KafkaError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from streamrec.errors import LogError
from streamrec.events.kinds import DAY_SECONDS, KINDS_BY_TOPIC
from streamrec.settings import Settings, Windows
from streamrec.streaming.cluster.connection import client_options, diagnose

RETENTION_MARGIN_DAYS = 30
DEAD_LETTER_DAYS = 7
_FOR_GOOD = "-1"
_TIMEOUT_SECONDS = 30
_NOT_ALLOWED = (TopicAuthorizationFailedError, ClusterAuthorizationFailedError)


def _milliseconds(days: float) -> str:
    return str(round(days * DAY_SECONDS * 1000))


def _configs(settings: Settings, history_days: float) -> dict[str, dict[str, str]]:
    def kept(retention_ms: str) -> dict[str, str]:
        return {"cleanup.policy": "delete", "retention.ms": retention_ms, "retention.bytes": "-1"}

    history = kept(_milliseconds(history_days + RETENTION_MARGIN_DAYS))
    configs = {
        "votes": history,
        "posts": history,
        "users": kept(_FOR_GOOD),
        "recommendations": {
            "cleanup.policy": "compact",
            "segment.ms": _milliseconds(1),
            "max.compaction.lag.ms": _milliseconds(1),
        },
        "dead-letters": kept(_milliseconds(DEAD_LETTER_DAYS)),
        "evaluations": kept(_milliseconds(365)),
    }
    return {settings.topic(name): config for name, config in configs.items()}


@asynccontextmanager
async def open_admin(settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    """An admin client. Kafka's errors inside the block become a `LogError`."""
    admin = AIOKafkaAdminClient(**client_options(settings))
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await admin.start()
            yield admin
    except (KafkaError, TimeoutError) as error:
        raise LogError(
            f"cannot use Kafka at {settings.kafka} over {settings.kafka_security}: {error!r}. "
            f"{await diagnose(settings)}"
        ) from None
    finally:
        await admin.close()


async def ensure_topics(settings: Settings, windows: Windows) -> None:
    """For a worker: create the missing topics, and check that the others keep their records."""
    history_days = windows.history_seconds / DAY_SECONDS
    wanted = _configs(settings, history_days)
    async with open_admin(settings) as admin:
        existing = set(await admin.list_topics())
        if denied := await _create_missing(admin, settings, wanted, existing):
            raise _not_allowed(denied)
        for name in (*KINDS_BY_TOPIC, "recommendations"):
            if (topic := settings.topic(name)) in existing:
                needed_ms = _FOR_GOOD if name == "users" else _milliseconds(history_days)
                _check(topic, await _read_config(admin, topic), wanted[topic], int(needed_ms))


async def offer_topics(settings: Settings) -> None:
    """For a producer: create the missing topics if it may, and check none.

    It does not know the site's windows, and sees only the topics that it has rights on.
    """
    wanted = _configs(settings, settings.history_days or Windows().history_seconds / DAY_SECONDS)
    async with open_admin(settings) as admin:
        denied = await _create_missing(admin, settings, wanted, set(await admin.list_topics()))
    if len(denied) == len(wanted):
        raise _not_allowed([settings.topic(name) for name in KINDS_BY_TOPIC])


async def _create_missing(
    admin: AIOKafkaAdminClient,
    settings: Settings,
    wanted: dict[str, dict[str, str]],
    existing: set[str],
) -> list[str]:
    """Return the topics that this user may not create."""
    if not (missing := wanted.keys() - existing):
        return []
    replicas = settings.replicas or min(3, len((await admin.describe_cluster())["brokers"]))
    quorum = {"min.insync.replicas": str(max(1, replicas - 1))}
    created = await admin.create_topics(
        [
            NewTopic(name, settings.partitions, replicas, None, wanted[name] | quorum)
            for name in missing
        ]
    )
    for name, code, message in created.topic_errors:
        if code and for_code(code) not in (TopicAlreadyExistsError, *_NOT_ALLOWED):
            raise LogError(f"cannot create the topic {name}: {message}")
    return sorted(name for name, code, _ in created.topic_errors if for_code(code) in _NOT_ALLOWED)


def _not_allowed(topics: list[str]) -> LogError:
    return LogError(
        f"this Kafka user can neither see nor create {', '.join(topics)}. Check prefix and the "
        "user's ACLs, or first start a worker that may create topics."
    )


async def _read_config(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str]:
    (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    code, _, _, _, entries = response.resources[0]
    if code:
        raise for_code(code)(topic)
    return {entry[0]: entry[1] for entry in entries}


def _check(topic: str, actual: dict[str, str], wanted: dict[str, str], needed_ms: int) -> None:
    exact = wanted.keys() & {"cleanup.policy", "retention.bytes"}
    wrong = sorted(key for key in exact if actual[key] != wanted[key])
    kept_ms = int(actual["retention.ms"])
    if "retention.ms" in wanted and kept_ms >= 0 and not 0 <= needed_ms <= kept_ms:
        wrong.append("retention.ms")
    if wrong:
        raise LogError(
            f"the topic {topic} would lose records that are still needed: it has "
            f"{', '.join(f'{key}={actual[key]}' for key in wrong)}. Fix it with: kafka-configs.sh "
            f"--bootstrap-server HOST:PORT --alter --topic {topic} --add-config "
            f"{','.join(f'{key}={wanted[key]}' for key in wrong)}"
        )
