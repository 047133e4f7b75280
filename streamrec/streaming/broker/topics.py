"""The topics: creating the missing ones, and refusing those that would lose needed records."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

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
from streamrec.events.facts import FACTS
from streamrec.events.kinds import DAY_SECONDS, KINDS_BY_TOPIC
from streamrec.settings import Settings, Windows
from streamrec.streaming.broker.connection import client_options, diagnose

RETENTION_MARGIN_DAYS = 30
DEAD_LETTER_DAYS = 7
COMPACTED = ("recommendations", FACTS)
_FOR_GOOD = "-1"
_SET_ON_TOPIC = 1  # as the source of a setting
_TIMEOUT_SECONDS = 30
_NOT_ALLOWED = (TopicAuthorizationFailedError, ClusterAuthorizationFailedError)

logger = logging.getLogger(__name__)


class Config(NamedTuple):
    """One of a topic's settings, and whether it is the topic's own and not the broker's."""

    value: str
    is_own: bool


def _milliseconds(days: float) -> str:
    return str(round(days * DAY_SECONDS * 1000))


def _configs(settings: Settings, history_days: float) -> dict[str, dict[str, str]]:
    day = _milliseconds(1)

    def kept(retention_ms: str) -> dict[str, str]:
        limits = {"retention.ms": retention_ms, "retention.bytes": "-1", "segment.ms": day}
        return {"cleanup.policy": "delete", **limits}

    delays = dict.fromkeys(("segment.ms", "max.compaction.lag.ms", "delete.retention.ms"), day)
    configs = {
        **dict.fromkeys(KINDS_BY_TOPIC, kept(_milliseconds(history_days + RETENTION_MARGIN_DAYS))),
        **{name: {"cleanup.policy": "compact", **delays} for name in COMPACTED},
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
        for name in (*KINDS_BY_TOPIC, *COMPACTED):
            if (topic := settings.topic(name)) in existing:
                actual = await _read_values(admin, topic)
                needed_days = 0 if name == "users" else history_days  # its facts are copied
                _check(topic, actual, wanted[topic], int(_milliseconds(needed_days)))
                if name != "users":
                    _warn_if_for_good(topic, actual, wanted[topic])
        if (topic := settings.topic("dead-letters")) in existing:
            with suppress(TopicAuthorizationFailedError):  # a worker need only write to it
                _warn_if_for_good(topic, await _read_values(admin, topic), wanted[topic])


async def is_kept_for_good(settings: Settings, name: str) -> bool:
    """Whether a topic never expires."""
    async with open_admin(settings) as admin:
        return (await read_config(admin, settings.topic(name)))["retention.ms"].value == _FOR_GOOD


async def let_expire(settings: Settings, windows: Windows, name: str) -> None:
    """Give a topic the retention of a new one. The request replaces all its own settings."""
    topic = settings.topic(name)
    wanted = _configs(settings, windows.history_seconds / DAY_SECONDS)[topic]
    async with open_admin(settings) as admin:
        own = {
            k: each.value for k, each in (await read_config(admin, topic)).items() if each.is_own
        }
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, own | wanted)
        (response,) = await admin.alter_configs([resource])
    if code := response.resources[0][0]:
        raise LogError(
            f"the topic {topic} keeps erased users' events for good, and this worker cannot change "
            f"that ({for_code(code).__name__}). Its facts are copied, so "
            f"{_fix(topic, wanted, ['retention.ms', 'segment.ms'])}"
        )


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
            NewTopic(
                name,
                1 if name == settings.topic(FACTS) else settings.partitions,
                replicas,
                None,
                wanted[name] | quorum,
            )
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


async def read_config(admin: AIOKafkaAdminClient, topic: str) -> dict[str, Config]:
    """A topic's settings."""
    (response,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    code, _, _, _, entries = response.resources[0]
    if code:
        raise for_code(code)(topic)
    return {entry[0]: Config(entry[1], entry[3] == _SET_ON_TOPIC) for entry in entries}


async def _read_values(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str]:
    return {key: each.value for key, each in (await read_config(admin, topic)).items()}


def _check(topic: str, actual: dict[str, str], wanted: dict[str, str], needed_ms: int) -> None:
    exact = wanted.keys() & {"cleanup.policy", "retention.bytes"}
    wrong = sorted(key for key in exact if actual[key] != wanted[key])
    kept_ms = int(actual["retention.ms"])
    if "retention.ms" in wanted and kept_ms >= 0 and not 0 <= needed_ms <= kept_ms:
        wrong.append("retention.ms")
    if wrong:
        raise LogError(
            f"the topic {topic} would lose records that are still needed: it has "
            f"{', '.join(f'{key}={actual[key]}' for key in wrong)}, so {_fix(topic, wanted, wrong)}"
        )


def _warn_if_for_good(topic: str, actual: dict[str, str], wanted: dict[str, str]) -> None:
    key = "retention.ms" if "retention.ms" in wanted else "max.compaction.lag.ms"
    if not 0 <= int(actual[key]) < 2**62:
        logger.warning(
            "the topic %s may keep an erased user's id for good, so %s",
            topic,
            _fix(topic, wanted, [key]),
        )


def _fix(topic: str, wanted: dict[str, str], keys: list[str]) -> str:
    return (
        f"run: kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic {topic} --add-config "
        f"{','.join(f'{key}={wanted[key]}' for key in keys)}"
    )
