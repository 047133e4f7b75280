"""Tokens for SASL OAUTHBEARER, from an OAuth server or from a file."""

import asyncio
import logging
import re
import ssl
import threading
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import Annotated
from urllib.parse import quote_plus

import httpx
import msgspec
from aiokafka.abc import AbstractTokenProvider

from streamrec.errors import InvalidArgument
from streamrec.settings import Settings

_TIMEOUT_SECONDS = 4  # less than a diagnosis waits
_RENEW_AT = 0.75  # of a token's life
_TOKEN = r"^[!-~]+$"
_EXTENSION = re.compile(r"(?!auth=)[A-Za-z]+=[ -~]+")  # RFC 7628, section 3.1

logger = logging.getLogger(__name__)


class NoToken(OSError):
    """To aiokafka an OSError is a connection to try again. Others would end its tasks for good."""


class _Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=_TOKEN)]
    expires_in: float = 60.0


class _Provider(AbstractTokenProvider):  # type: ignore[misc]
    """aiokafka asks it once for each connection, from any thread's loop."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        pairs = [pair.strip() for pair in (settings.kafka_oauth_extensions or "").split(",")]
        if not all(map(_EXTENSION.fullmatch, filter(None, pairs))):
            raise InvalidArgument(
                "kafka_oauth_extensions: write them as name=value,name=value, with names of letters"
            )
        self._extensions = dict(pair.split("=", 1) for pair in pairs if pair)

    def extensions(self) -> dict[str, str]:
        return self._extensions


class _TokenFile(_Provider):
    """Whoever writes the file renews the token."""

    async def token(self) -> str:
        path = Path(str(self._settings.kafka_oauth_token_file))
        try:
            token = (await asyncio.to_thread(path.read_text, "ascii", "replace")).strip()
        except OSError as error:
            raise NoToken(f"cannot read kafka_oauth_token_file {path}: {error.strerror}") from None
        if not re.match(_TOKEN, token):
            raise NoToken(f"kafka_oauth_token_file {path} must hold one token and nothing else")
        return token


class _ClientCredentials(_Provider):
    """The grant of RFC 6749, section 4.4."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        try:
            self._url = httpx.URL(settings.kafka_oauth_token_url or "")
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InvalidArgument("kafka_oauth_token_url: write it as https://host/path")
        self._lock = threading.Lock()
        self._token, self._renew_at, self._expires_at = "", -1.0, -1.0

    async def token(self) -> str:
        return await asyncio.to_thread(self._current)

    def _current(self) -> str:
        with self._lock:
            if (asked_at := monotonic()) < self._renew_at:
                return self._token
            try:
                grant = self._request()
            except NoToken as error:
                if self._token:  # at the start, the failure ends the command and is its message
                    logger.warning("Kafka's token was not renewed: %s", error)
                if monotonic() >= self._expires_at:
                    raise
            else:
                self._token = grant.access_token
                self._renew_at = asked_at + _RENEW_AT * grant.expires_in
                self._expires_at = asked_at + grant.expires_in
            return self._token

    def _request(self) -> _Grant:
        """No error repeats the URL or the answer, as either may hold a secret."""
        settings, server = self._settings, f"the token server at {self._url.host}"
        scope = {"scope": settings.kafka_oauth_scope} if settings.kafka_oauth_scope else {}
        trusted = ssl.create_default_context()
        if settings.kafka_ca_file:
            trusted.load_verify_locations(settings.kafka_ca_file)
        try:
            response = httpx.post(
                self._url,
                data={"grant_type": "client_credentials", **scope},
                auth=(
                    quote_plus(settings.kafka_oauth_client_id or ""),
                    quote_plus(settings.kafka_oauth_client_secret or ""),
                ),
                verify=trusted,
                timeout=_TIMEOUT_SECONDS,
            )
        except httpx.HTTPError as error:
            raise NoToken(f"cannot reach {server} ({error}); check kafka_oauth_token_url") from None
        if not response.is_success:
            raise NoToken(
                f"{server} answered {response.status_code}; check kafka_oauth_token_url, "
                "kafka_oauth_client_id, kafka_oauth_client_secret and kafka_oauth_scope"
            )
        try:
            return msgspec.json.decode(response.content, type=_Grant, strict=False)
        except ValueError:
            raise NoToken(f"{server} sent no access_token; check kafka_oauth_token_url") from None


@lru_cache(16)
def token_provider(settings: Settings) -> AbstractTokenProvider:
    """The one provider for all the clients with these settings, so that they share a token."""
    grant = (
        settings.kafka_oauth_token_url,
        settings.kafka_oauth_client_id,
        settings.kafka_oauth_client_secret,
    )
    if settings.kafka_oauth_token_file and not any(grant):
        return _TokenFile(settings)
    if all(grant) and not settings.kafka_oauth_token_file:
        return _ClientCredentials(settings)
    raise InvalidArgument(
        "OAUTHBEARER needs either kafka_oauth_token_file, or all of kafka_oauth_token_url, "
        "kafka_oauth_client_id and kafka_oauth_client_secret"
    )
