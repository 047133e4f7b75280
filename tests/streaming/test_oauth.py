"""Getting and keeping tokens. `test_secure_connections.py` shows them to a broker."""

import asyncio

import pytest

from streamrec.errors import InvalidArgument
from streamrec.settings import Settings
from streamrec.streaming.broker import oauth
from streamrec.streaming.broker.connection import client_options
from tests.secure_servers import PASSWORDS, Certificates, TokenServer, leaks

WRONG = PASSWORDS["wrong"]
BEARER = {"kafka_security": "SASL_SSL", "kafka_sasl_mechanism": "OAUTHBEARER"}
CLIENT = {
    "kafka_oauth_client_id": TokenServer.CLIENT[0],
    "kafka_oauth_client_secret": TokenServer.CLIENT[1],
}
FILE = {"kafka_oauth_token_file": "token"}


def provider(**settings):
    return client_options(Settings(kafka="127.0.0.1:1", **settings))["sasl_oauth_token_provider"]


@pytest.fixture
def server(tmp_path):
    server = TokenServer(Certificates(tmp_path))
    yield server
    server.kill()


@pytest.fixture
def token_at(server, tmp_path, monkeypatch):
    """The token that a new client gets at this second."""
    settings = {"kafka_oauth_token_url": server.url, "kafka_ca_file": tmp_path / "ca.crt"}

    def token_at(second):
        monkeypatch.setattr(oauth, "monotonic", lambda: second)
        return asyncio.run(provider(**BEARER, **CLIENT, **settings).token())

    return token_at


def test_a_token_is_kept_and_then_renewed_before_it_expires(server, token_at):
    tokens = [token_at(second) for second in (0, 2_000, 3_000, 3_700)]
    first, second = server.issued
    assert tokens == [first, first, second, second]


def test_a_token_serves_to_its_end_while_the_server_fails(server, token_at):
    first = token_at(0)
    server.answer = 503, {}
    assert token_at(3_000) == first
    with pytest.raises(OSError, match="answered 503"):  # which aiokafka tries again
        token_at(3_600)
    server.answer = 200, {"access_token": "next", "expires_in": "3600"}
    assert token_at(3_601) == "next"


@pytest.mark.parametrize(
    "answer", [[], {"token": WRONG}, {"access_token": f"{WRONG}\x01"}], ids=range(3)
)
def test_an_answer_with_no_token_is_not_quoted(server, token_at, answer):
    server.answer = 200, answer
    with pytest.raises(OSError, match="sent no access_token") as failure:
        token_at(0)
    assert not leaks(str(failure.value))


def test_extensions_are_passed_on():
    chosen = provider(**BEARER, **FILE, kafka_oauth_extensions="cluster=a=1, pool=b")
    assert chosen.extensions() == {"cluster": "a=1", "pool": "b"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (BEARER, "needs either"),
        (BEARER | CLIENT, "needs either"),
        (BEARER | CLIENT | FILE, "needs either"),
        (BEARER | CLIENT | {"kafka_oauth_token_url": WRONG}, "kafka_oauth_token_url: "),
        (BEARER | CLIENT | {"kafka_oauth_token_url": f"http://a:{WRONG}"}, "token_url: "),
        (BEARER | FILE | {"kafka_oauth_extensions": WRONG}, "name=value"),
        (BEARER | FILE | {"kafka_oauth_extensions": "auth=x"}, "name=value"),
        (BEARER | FILE | {"kafka_password": WRONG}, "not kafka_password"),
        (FILE, "one with SASL"),
        (FILE | {"kafka_security": "SASL_SSL"}, "must be OAUTHBEARER"),
    ],
    ids=range(10),
)
def test_unusable_settings_are_refused_before_connecting(settings, words):
    with pytest.raises(InvalidArgument, match=words) as refusal:
        provider(**settings)
    assert not leaks(str(refusal.value))
