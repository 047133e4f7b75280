"""How every Kafka client here connects, and why it could not."""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import fields
from typing import Any

from aiokafka.conn import AIOKafkaConnection, collect_hosts
from aiokafka.errors import KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError
from aiokafka.helpers import create_ssl_context
from aiokafka.protocol.metadata import MetadataRequest

from streamrec.errors import InvalidArgument
from streamrec.settings import Settings
from streamrec.streaming.broker.oauth import NoToken, token_provider

_CLOSE_SECONDS = 1.5
METADATA_AGE_MS = 5_000  # how soon new partitions are noticed
_DIAGNOSIS_SECONDS = 5
_OAUTH_SETTINGS = [each.name for each in fields(Settings) if each.name.startswith("kafka_oauth_")]


def client_options(settings: Settings) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client."""
    if not settings.kafka:
        raise InvalidArgument("kafka: no bootstrap servers; pass --kafka or set STREAMREC_KAFKA")
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka.replace(" ", "").split(","),
        "client_id": settings.prefix,
        "security_protocol": settings.kafka_security,
    }
    if settings.kafka_security.endswith("SSL"):
        options["ssl_context"] = _tls_context(settings)
    elif settings.kafka_ca_file or settings.kafka_cert_file:
        raise InvalidArgument("a Kafka certificate is set, so kafka_security must be one with SSL")
    return options | _sasl_options(settings)


async def diagnose(settings: Settings) -> str:
    """Advice after a failure, from one more connection: aiokafka's own error omits the cause."""
    options = client_options(settings)
    host, port, _ = collect_hosts(options.pop("bootstrap_servers"))[0]
    connection = AIOKafkaConnection(host, port, **options)
    uses_token = "sasl_oauth_token_provider" in options
    refusal = (
        "Kafka refused the token; check its expiry, scope, audience and kafka_oauth_extensions."
        if uses_token
        else "Kafka refused the user name or password."
    )
    try:
        async with asyncio.timeout(_DIAGNOSIS_SECONDS):
            await connection.connect()
            if uses_token and not await _answers(connection):
                return refusal
    except NoToken as error:
        return f"There is no token: {error}."
    except SaslAuthenticationFailed:
        return refusal
    except UnsupportedSaslMechanismError:
        return f"Kafka does not offer {settings.kafka_sasl_mechanism}; set kafka_sasl_mechanism."
    except ssl.SSLCertVerificationError as error:
        return f"Its certificate is not trusted ({error.verify_message}); check kafka_ca_file."
    except OSError, KafkaError:
        return "Check that it runs there, and the TLS and SASL settings."
    finally:
        await asyncio.wait([connection.close()], timeout=1)  # TLS takes a round trip to close
    return f"{host}:{port} takes connections; check the brokers' advertised addresses and ACLs."


async def _answers(connection: AIOKafkaConnection) -> bool:
    """aiokafka takes a token's refusal for success. The broker then fails the next request."""
    try:
        return bool((await connection.send(MetadataRequest([]))).brokers)
    except KafkaError:
        return False


def _sasl_options(settings: Settings) -> dict[str, Any]:
    mechanism = settings.kafka_sasl_mechanism
    oauth = [name for name in _OAUTH_SETTINGS if getattr(settings, name)]
    if not settings.kafka_security.startswith("SASL"):
        if given := ["kafka_password"] if settings.kafka_password else oauth:
            raise InvalidArgument(f"{given[0]} is set, so kafka_security must be one with SASL")
        return {}
    if mechanism == "OAUTHBEARER":
        if settings.kafka_password:
            raise InvalidArgument("OAUTHBEARER takes kafka_oauth_client_secret, not kafka_password")
        return {"sasl_mechanism": mechanism, "sasl_oauth_token_provider": token_provider(settings)}
    if oauth:
        raise InvalidArgument(f"{oauth[0]} is set, so kafka_sasl_mechanism must be OAUTHBEARER")
    if not (settings.kafka_username and settings.kafka_password):
        raise InvalidArgument("SASL needs both kafka_username and kafka_password")
    return {
        "sasl_mechanism": mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password,
    }


def _tls_context(settings: Settings) -> Any:
    try:
        return create_ssl_context(
            cafile=settings.kafka_ca_file,
            certfile=settings.kafka_cert_file,
            keyfile=settings.kafka_key_file,
            password=b"",  # an encrypted key is an error, and not a prompt
        )
    except OSError as error:
        names = ("kafka_ca_file", "kafka_cert_file", "kafka_key_file")
        files = ", ".join(f"{name} {path}" for name in names if (path := getattr(settings, name)))
        raise InvalidArgument(f"cannot read {files} as unencrypted PEM: {error}") from None


async def close(client: Any) -> None:
    """Stop a client, and do not wait long: ending a TLS connection can take half a minute."""
    with suppress(TimeoutError, KafkaError):
        await asyncio.wait_for(client.stop(), _CLOSE_SECONDS)
