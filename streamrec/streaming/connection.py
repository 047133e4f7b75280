"""How every Kafka client here connects."""

from typing import Any

from aiokafka.helpers import create_ssl_context

from streamrec.errors import InvalidArgument
from streamrec.settings import Settings

METADATA_AGE_MS = 5_000  # how soon new partitions are noticed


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
        options["ssl_context"] = create_ssl_context(
            cafile=settings.kafka_ca_file,
            certfile=settings.kafka_cert_file,
            keyfile=settings.kafka_key_file,
        )
    if settings.kafka_security.startswith("SASL"):
        if not (settings.kafka_username and settings.kafka_password):
            raise InvalidArgument("SASL needs both kafka_username and kafka_password")
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password
    elif settings.kafka_password:
        raise InvalidArgument("kafka_password is set, so kafka_security must be one with SASL")
    return options
