"""TLS, SASL, passwords, a Sentinel failover and a cluster, against real servers."""

import asyncio
import json
import threading
import time
from contextlib import ExitStack
from itertools import islice

import pytest
import redis
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from streamrec import Post, Producer, Seen, Vote
from streamrec.cli import COMMANDS
from streamrec.errors import InvalidArgument, LogError
from streamrec.settings import Settings
from streamrec.store import Store
from streamrec.streaming.broker.connection import client_options, diagnose
from tests.model import count_differences, expected_state, random_events, stored_state
from tests.secure_servers import (
    PASSWORDS,
    Certificates,
    SecureCluster,
    SecureKafka,
    SecureRedis,
    TokenServer,
    leaks,
    start_sentinel,
    unsigned_token,
)
from tests.servers import STREAMREC, Process, eventually

WRONG = PASSWORDS["wrong"]


def environment(settings):
    return {f"STREAMREC_{name.upper()}": str(value) for name, value in settings.items()}


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def broker(tmp_path_factory, certificates):
    server = SecureKafka(tmp_path_factory.mktemp("kafka"), certificates)
    yield server
    server.kill()


@pytest.fixture
def own():
    """Has a process killed when the test ends."""
    with ExitStack() as closing:

        def adopt(process):
            closing.callback(process.kill)
            return process

        yield adopt


@pytest.fixture
def sasl(broker, certificates, prefix):
    return {
        "kafka": broker.address,
        "kafka_security": "SASL_SSL",
        "kafka_username": "streamrec",
        "kafka_password": PASSWORDS["kafka"],
        "kafka_ca_file": str(certificates.ca),
        "prefix": prefix,
        "partitions": 2,
    }


@pytest.fixture
def admin(sasl):
    return AdminClient(
        {
            "bootstrap.servers": sasl["kafka"],
            "security.protocol": "SASL_SSL",
            "sasl.mechanism": "PLAIN",
            "sasl.username": "streamrec",
            "sasl.password": PASSWORDS["kafka"],
            "ssl.ca.location": sasl["kafka_ca_file"],
        }
    )


@pytest.fixture
def tokens(own, certificates):
    return own(TokenServer(certificates))


@pytest.fixture
def bearer(sasl):
    kept = {k: v for k, v in sasl.items() if k not in ("kafka_username", "kafka_password")}
    return kept | {"kafka_sasl_mechanism": "OAUTHBEARER"}


@pytest.fixture
def oauth(bearer, tokens):
    return bearer | {
        "kafka_oauth_token_url": tokens.url,
        "kafka_oauth_client_id": tokens.CLIENT[0],
        "kafka_oauth_client_secret": tokens.CLIENT[1],
        "kafka_oauth_scope": "kafka",
        "kafka_oauth_extensions": "logicalCluster=lkc-1,identityPoolId=pool-2",
    }


@pytest.fixture
def primary(own, tmp_path, certificates):
    return own(SecureRedis(tmp_path / "primary", certificates))


@pytest.fixture
def direct(primary, certificates):
    return {
        "redis_url": f"rediss://{primary.address}",
        "redis_password": PASSWORDS["redis"],
        "redis_ca_file": str(certificates.ca),
    }


def through(sentinels, direct):
    return direct | {
        "redis_url": "rediss://Feeds",
        "redis_sentinels": ",".join(sentinel.address for sentinel in sentinels),
        "redis_sentinel_password": PASSWORDS["sentinel"],
    }


def test_counts_are_right_after_a_failover_that_loses_writes(
    own, tmp_path, certificates, primary, direct, sasl, prefix, command
):
    following = f"replicaof 127.0.0.1 {primary.port}"
    replica = own(SecureRedis(tmp_path / "replica", certificates, following))
    eventually(lambda: replica.client.info()["master_link_status"] == "up")
    sentinels = [
        own(start_sentinel(tmp_path / f"sentinel{i}", certificates, primary, 2)) for i in range(3)
    ]
    env = environment(sasl | through(sentinels, direct))
    workers = [own(Process([STREAMREC, "worker"], tmp_path / f"{i}.log", env)) for i in range(2)]
    for worker in workers:
        eventually(lambda w=worker: "working with" in w.output() or w.child.poll() is not None)
        assert worker.child.poll() is None, worker.output()
    for sentinel in sentinels:
        eventually(lambda s=sentinel: s.client.sentinel_master("Feeds")["num-other-sentinels"] == 2)

    def offsets(server):
        stored = server.client.hgetall(f"{prefix}:offsets").items()
        return sum(int(offset) for name, offset in stored if b".facts:" not in name)

    now, sent, enough = time.time(), [], threading.Event()
    events = random_events(1, now, users=2_000)

    def load():
        with Producer(**sasl) as producer:
            while not enough.wait(0.1) and len(sent) < 200_000:
                sent.extend(batch := list(islice(events, 100)))
                assert producer.send(batch) == []

    (loading := threading.Thread(target=load)).start()
    try:
        eventually(lambda: offsets(replica) > 1_000)
        replica.client.config_set("masterauth", WRONG)  # cuts it off, so that it falls behind
        primary.client.client_kill_filter(_type="slave")
        eventually(lambda: offsets(primary) > offsets(replica) + 300)
        reached = offsets(primary)
        primary.kill()
        dropped = [redis.ConnectionError]  # a Sentinel drops the clients of the one it promotes
        eventually(lambda: offsets(replica) > reached + 1_000, 120, ignoring=dropped)
    finally:
        enough.set()
        loading.join()

    client, expected = replica.client, expected_state(sent, now)
    busy = [f"{prefix}:{name}" for name in ("due", "leased", "erasing")]
    eventually(lambda: offsets(replica) == len(sent) and not client.exists(*busy))
    assert count_differences(expected, stored_state(client, prefix)) == 0
    voters = {user for _, user in expected["ledger"]}
    assert client.exists(*(f"{prefix}:feed:{user}" for user in voters)) == len(voters) > 500
    status = command("status", "--json", env=env)
    assert (status.returncode, len(json.loads(status.stdout)["workers"])) == (0, 2)
    assert [worker.stop() for worker in workers] == [0, 0]
    assert not leaks("".join(worker.output() for worker in workers) + status.stdout)


@pytest.mark.slow
def test_a_worker_follows_a_slot_on_a_cluster_with_tls_and_host_names(
    own, tmp_path, sasl, prefix, command
):
    named = Certificates(tmp_path, "DNS:localhost")  # so a connection by IP address would fail
    cluster = own(SecureCluster(tmp_path, 3, named))
    found = {"redis_url": cluster.url, "redis_password": PASSWORDS["redis"]}
    env = environment(sasl | found | {"redis_ca_file": named.ca})
    worker = own(Process([STREAMREC, "worker"], tmp_path / "worker.log", env))

    def have_net(score):
        assert worker.child.poll() is None, worker.output()
        nets = {node.raw.hget(f"{start}:net", "p") for node, start in cluster.shards(prefix)}
        return nets == {b"%d" % score}

    with Producer(**sasl) as producer:
        producer.send([Post("p", "Title", time.time()), Vote("ada", "p", 1, time.time())])
        eventually(lambda: have_net(1))
        (move,) = json.loads(command("status", "--json", env=env).stdout)["moves"]
        empty = cluster.nodes[0]
        assert move["target"] == empty.address == f"localhost:{empty.port}"
        cluster.move_whole(move["shard"], empty)
        assert empty.raw.function_list()
        producer.send([Vote(f"user-{i}", "p", 1, time.time()) for i in range(20)])
        eventually(lambda: have_net(21))
    refused = command("status", env=env | {"STREAMREC_REDIS_PASSWORD": WRONG})
    assert_refused(refused, "refused the user name or password")
    assert worker.stop() == 0
    assert not leaks(worker.output())


def test_kafka_takes_scram(sasl, admin):
    mechanism = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4_096)
    user = UserScramCredentialUpsertion("scram", mechanism, PASSWORDS["kafka"].encode())
    admin.alter_user_scram_credentials([user])["scram"].result(60)
    scram = sasl | {"kafka_username": "scram", "kafka_sasl_mechanism": "SCRAM-SHA-512"}
    with eventually(lambda: Producer(**scram), ignoring=[LogError]) as producer:
        assert producer.send([Vote("u", "p", 1, time.time())]) == []


def test_a_producer_needs_only_the_right_to_write(sasl, admin, prefix):
    writer, now = sasl | {"kafka_username": "writer"}, time.time()
    with pytest.raises(LogError, match=f"neither see nor create {prefix}.votes"):
        Producer(**writer)
    Producer(**sasl).close()

    def allow(topic):
        resource = ResourceType.TOPIC, f"{prefix}.{topic}", ResourcePatternType.LITERAL
        rule = AclBinding(
            *resource, "User:writer", "*", AclOperation.WRITE, AclPermissionType.ALLOW
        )
        admin.create_acls([rule])[rule].result(60)

    allow("votes")
    with eventually(lambda: Producer(**writer), ignoring=[LogError]) as producer:
        assert producer.send([Vote("u", "p", 1, now)]) == []
        with pytest.raises(LogError, match="TopicAuthorizationFailed"):
            producer.send([Post("p", "Title", now)])
        allow("posts")
        allow("users")
        events = [Post("p", "Title", now), Seen("u", ["p"], now)]
        eventually(lambda: producer.send(events) == [], ignoring=[LogError])


def test_a_producer_that_closes_at_once_leaves_no_tls_connection_half_closed(sasl, caplog):
    for _ in range(20):
        Producer(**sasl).close()
    assert [record.message for record in caplog.records if record.name == "asyncio"] == []


def test_a_default_producer_serves_a_site_with_a_short_history(sasl):
    Producer(**sasl, history_days=30).close()
    for settings in ({}, {"history_days": 3}):
        with Producer(**sasl, **settings) as producer:
            assert producer.send([Vote("u", "p", 1, time.time())]) == []


def test_a_worker_and_a_producer_each_use_one_oauth_token(
    own, tmp_path, oauth, tokens, primary, direct, prefix
):
    with Producer(**oauth) as producer:
        producer.send([Post("p", "Title", time.time()), Vote("u", "p", 1, time.time())])
    worker = own(Process([STREAMREC, "worker"], tmp_path / "log", environment(oauth | direct)))
    eventually(lambda: primary.client.hget(f"{prefix}:net", "p") or worker.child.poll() is not None)
    assert primary.client.hget(f"{prefix}:net", "p") == b"1", worker.output()
    assert (worker.stop(), len(tokens.issued)) == (0, 2)
    assert not leaks(worker.output())


def test_a_producer_outlives_its_token(oauth, tokens):
    """The broker ends each connection when its token expires."""
    tokens.life_seconds = 3
    with Producer(**oauth) as producer:
        enough = len(tokens.issued) + 1

        def send():
            assert producer.send([Vote("u", "p", 1, time.time())]) == []
            return len(tokens.issued) >= enough

        eventually(send)
        assert send()


def test_a_token_file_is_read_for_each_connection(bearer, tmp_path):
    path = tmp_path / "token"
    settings = bearer | {"kafka_oauth_token_file": path}
    with pytest.raises(LogError, match="cannot read kafka_oauth_token_file"):
        Producer(**settings)
    path.write_text(expired := unsigned_token(seconds=-60))
    with pytest.raises(LogError, match="refused the token") as refusal:
        Producer(**settings)
    assert expired not in str(refusal.value)
    path.write_text(unsigned_token() + "\n")
    with Producer(**settings) as producer:
        assert producer.send([Vote("u", "p", 1, time.time())]) == []


def test_what_stands_between_a_client_and_its_token_is_named(oauth, tokens):
    for change, words in (
        ({"kafka_oauth_client_secret": WRONG}, "answered 401"),
        ({"kafka_oauth_scope": "mail"}, "refused the token"),
        ({"kafka_oauth_token_url": tokens.url.replace("127.0.0.1", "localhost")}, "mismatch"),
    ):
        with pytest.raises(LogError, match=words) as refusal:
            Producer(**oauth | change)
        assert not leaks(str(refusal.value))


def test_kafka_takes_a_client_certificate(broker, certificates, prefix):
    tls = {"kafka_security": "SSL", "kafka_ca_file": certificates.ca, "prefix": prefix}
    with pytest.raises(LogError, match="cannot use Kafka"):
        Producer(broker.mutual_address, **tls)
    tls |= {"kafka_cert_file": certificates.cert, "kafka_key_file": certificates.key}
    with Producer(broker.mutual_address, partitions=1, **tls) as producer:
        assert producer.send([Vote("u", "p", 1, time.time())]) == []


def test_redis_takes_a_client_certificate_and_a_password_in_the_url(primary, certificates):
    primary.client.config_set("tls-auth-clients", "yes")
    url = (
        f"rediss://default:{PASSWORDS['redis']}@{primary.address}/1"
        f"?ssl_certfile={certificates.cert}&ssl_keyfile={certificates.key}"
    )
    with Store(Settings(redis_url=url, redis_ca_file=str(certificates.ca))) as store:
        assert store.shards[0].redis.client_info()["db"] == 1


def assert_refused(finished, words):
    assert (finished.returncode, finished.stdout) == (2, "")
    (line,) = finished.stderr.splitlines()
    assert words in line
    assert not leaks(line)


def test_a_worker_that_kafka_refuses_stops_with_one_line(command, sasl, direct, certificates):
    for change in ({"kafka_password": WRONG}, {"kafka_ca_file": certificates.other_ca}):
        finished = command("worker", env=environment(sasl | direct | change))
        assert_refused(finished, f"cannot use Kafka at {sasl['kafka']} over SASL_SSL")


def test_the_diagnosis_names_what_kafka_refused(sasl, certificates):
    for change, words in (
        ({"kafka_password": WRONG}, "refused the user name or password"),
        ({"kafka_ca_file": certificates.other_ca}, "certificate is not trusted"),
        ({"kafka": sasl["kafka"].replace("127.0.0.1", "localhost")}, "Hostname mismatch"),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "does not offer SCRAM-SHA-256"),
        ({}, "takes connections"),
    ):
        advice = asyncio.run(diagnose(Settings(**sasl | change)))
        assert words in advice
        assert not leaks(advice)


def test_what_redis_or_a_sentinel_refuses_is_named(
    own, tmp_path, command, certificates, primary, direct
):
    found = through([own(start_sentinel(tmp_path / "sentinel", certificates, primary, 1))], direct)
    in_url = f"rediss://:{WRONG}@{primary.address}"
    for settings, words in (
        (direct | {"redis_password": WRONG}, "refused the user name or password"),
        (direct | {"redis_password": ""}, "refused the user name or password"),
        (direct | {"redis_url": in_url}, "refused the user name or password"),
        (direct | {"redis_ca_file": certificates.other_ca}, "certificate is not trusted"),
        (direct | {"redis_url": f"rediss://localhost:{primary.port}"}, "Hostname mismatch"),
        (found | {"redis_password": WRONG}, "refused the user name or password"),
        (found | {"redis_sentinel_password": WRONG}, "a Sentinel refused the password"),
        (found | {"redis_ca_file": certificates.other_ca}, "certificate is not trusted"),
        (found | {"redis_url": "rediss://feeds"}, "the service's name"),
    ):
        assert_refused(command("status", env=environment(settings)), words)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"redis_url": f"redis://:{WRONG}/x@127.0.0.1:1"}, "percent-encoded"),
        ({"redis_url": f"redis://127.0.0.1:1#{WRONG}@127.0.0.1:1"}, "percent-encoded"),
        ({"redis_url": f"redis://127.0.0.1:1?{WRONG}=1"}, "redis-py's options"),
        ({"redis_url": f":{WRONG}@127.0.0.1:1"}, "write it as redis://"),
        ({"redis_url": "redis://127.0.0.1:1", "redis_ca_file": "ca"}, "must start with rediss://"),
        ({"redis_url": "rediss://127.0.0.1:1", "redis_ca_file": "absent"}, "redis_ca_file absent"),
        ({"redis_url": "redis://Feeds", "redis_sentinels": "127.0.0.1"}, "host:port"),
        ({"redis_url": "unix:///absent", "redis_sentinels": "127.0.0.1:1"}, "redis://SERVICE"),
    ],
    ids=range(8),
)
def test_unusable_redis_settings_are_refused_before_connecting(settings, words):
    with pytest.raises(InvalidArgument, match=words) as refusal:
        Store(Settings(**settings))
    assert not leaks(str(refusal.value))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kafka_password": WRONG}, "one with SASL"),
        ({"kafka_ca_file": "ca"}, "one with SSL"),
        ({"kafka_security": "SASL_SSL", "kafka_password": WRONG}, "kafka_username"),
        ({"kafka_security": "SSL", "kafka_ca_file": "absent"}, "kafka_ca_file absent"),
    ],
)
def test_unusable_kafka_settings_are_refused_before_connecting(settings, words):
    with pytest.raises(InvalidArgument, match=words) as refusal:
        client_options(Settings(kafka="127.0.0.1:1", **settings))
    assert not leaks(str(refusal.value))


def test_help_and_settings_show_no_secret(command):
    names = ("kafka_password", "redis_password", "redis_sentinel_password")
    names += ("kafka_oauth_client_secret", "kafka_oauth_token_url")
    hidden = dict.fromkeys(names, WRONG) | {"redis_url": f"redis://:{WRONG}@127.0.0.1:1"}
    assert not leaks(repr(Settings(**hidden)))
    for name in COMMANDS:
        finished = command(name, "--help", env=environment(hidden | {"token": WRONG}))
        assert "--kafka-password" in finished.stdout
        assert not leaks(finished.stdout + finished.stderr)
