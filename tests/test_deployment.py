"""The deployment files: checked by their own tools, and run as local processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from ipaddress import ip_address, ip_network
from pathlib import Path
from zlib import crc32

import httpx
import pytest
import redis
import yaml
from redis.crc import key_slot

from tests.containers import (
    DOCKERFILE,
    Container,
    Image,
    instructions,
    kafka_image,
    new_ports,
    node_port,
    redis_8_image,
)
from tests.secure_servers import PASSWORDS, Certificates, SecureKafka, SecureRedis, leaks
from tests.servers import ROOT, eventually
from tests.sources.database.lemmy import Lemmy, small_schema
from tests.sources.database.postgres import READY, PostgresServer

ENTRYPOINT = json.loads(instructions("ENTRYPOINT")[0])
ALERTS = ROOT / "deploy/prometheus/alerts.yml"
COMPOSE = ["docker-compose", "--env-file", os.devnull, "--profile", "simulated", "config"]
DATABASE = {"STREAMREC_POSTGRES_URL": "postgresql://admin@postgres:5432/lemmy"}
PORTS = {"kafka": "19092", "redis": "6379", "worker": "9100", "api": "8000"}
SECRETS = {"STREAMREC_TOKEN": PASSWORDS["token"], "STREAMREC_REDIS_PASSWORD": PASSWORDS["redis"]}


def tool(*command, env=None, status=0):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}:{ROOT}/.cache/tools/bin"
    env = {"PATH": path, "HOME": str(Path.home()), **(env or {})}
    finished = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stderr if status else finished.stdout


def get(port, path, token=PASSWORDS["token"]):
    headers = {"authorization": f"Bearer {token}"}
    return httpx.get(f"http://127.0.0.1:{port}{path}", headers=headers, trust_env=False, timeout=60)


@pytest.fixture(scope="module")
def services():
    command = [*COMPOSE[:3], "--profile", "lemmy", *COMPOSE[3:], "--format", "json"]
    return json.loads(tool(*command, env=SECRETS | DATABASE))["services"]


@pytest.fixture(scope="module")
def cluster_project():
    """What the command in the docs starts."""
    named = re.search(r"compose up --build -d (cluster.*)", (ROOT / "docs/deploy.md").read_text())
    command = [*COMPOSE[:3], "config", "--format", "json", *named[1].split()]
    return json.loads(tool(*command, env=SECRETS))


@pytest.fixture(scope="module")
def manifests():
    return tool("kustomize", "build", "deploy/kubernetes")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack


def pods(manifests):
    """Each workload's pod, by its component."""
    specs = (each.get("spec", {}) for each in yaml.safe_load_all(manifests))
    specs = (spec.get("jobTemplate", {"spec": spec})["spec"] for spec in specs)
    templates = [spec["template"] for spec in specs if "template" in spec]
    return {t["metadata"]["labels"]["app.kubernetes.io/component"]: t["spec"] for t in templates}


def wait_for_feeds(api_port, client):
    """Return once the simulated history has been applied, and has become feeds."""
    eventually(lambda: get(api_port, "/status").json()["votes_applied"] > 3_000, 120)
    eventually(lambda: get(api_port, "/status").json()["live_posts"] > 200)
    user = eventually(lambda: get(api_port, "/users").json())[0]
    assert len(get(api_port, f"/users/{user}/feed").json()["items"]) == 25
    eventually(lambda: client.exists(f"streamrec:feed:{user}"))
    assert json.loads(client.fcall("streamrec_feed", 1, f"streamrec:feed:{user}", 5))["items"]
    assert get(api_port, f"/users/{user}/feed", PASSWORDS["wrong"]).status_code == 401


def assert_clean_stop(containers, image):
    for container in containers:
        assert container.process.stop() == 0, container.process.output()
        assert not leaks(container.process.output())
        cache = Path(container.env["NUMBA_CACHE_DIR"])
        now, built = ({f.name for f in each.rglob("*.nbc")} for each in (cache, image.root))
        assert len(now - built) < len(built) / 2, "it did not use the image's compiled loops"


@pytest.mark.parametrize("name", SECRETS)
def test_compose_has_no_default_secret(name):
    assert name in tool(*COMPOSE, env=SECRETS | {name: ""}, status=1)


def test_compose_publishes_on_loopback_only_and_simulates_on_request(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    optional = {name for name, service in services.items() if "profiles" in service}
    assert optional == {"traffic", "follower"}


def test_composes_cluster_stands_alone_or_beside_the_rest(cluster_project, services):
    ours = cluster_project["services"]
    assert ours.keys() & services.keys() == {"kafka"}
    every = json.loads(tool(*COMPOSE[:4], "*", "config", "--format", "json", env=SECRETS))
    assert every["services"].keys() == ours.keys() | services.keys()
    ports = [port for each in every["services"].values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert len({port["published"] for port in ports}) == len(ports)

    nodes = [service for name, service in ours.items() if name.startswith("node-")]
    fixed = {ip_address(node["networks"]["cluster"]["ipv4_address"]) for node in nodes}
    assert len(fixed) == len({node["volumes"][0]["source"] for node in nodes}) == 6
    (pool,) = cluster_project["networks"]["cluster"]["ipam"]["config"]
    assert fixed <= set(ip_network(pool["subnet"])) - set(ip_network(pool["ip_range"]))
    for name in ("worker", "api", "evaluation"):
        single, sharded = services[name], ours[f"cluster-{name}"]
        assert sharded["networks"].keys() == {"default", "cluster"}
        differing = {key for key in single | sharded if single.get(key) != sharded.get(key)}
        assert differing <= {"profiles", "environment", "networks", "depends_on", "ports"}


def test_the_cluster_overlay_changes_only_the_settings(manifests):
    def split(text):
        objects = list(yaml.safe_load_all(re.sub(r"(streamrec-settings)-\w+", r"\1", text)))
        return next(each for each in objects if each["kind"] == "ConfigMap").pop("data"), objects

    settings, objects = split(manifests)
    changed = {
        "STREAMREC_REDIS_URL": "rediss://redis-cluster.example:6379",
        "STREAMREC_SHARDS": "3",
    }
    overlay = tool("kustomize", "build", "deploy/kubernetes-cluster")
    assert split(overlay) == (settings | changed, objects)
    assert len(set(re.findall(r"streamrec-settings[\w-]*", overlay))) == 1


def test_the_image_is_not_root_and_its_files_are_in_the_context():
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", instructions("USER")[-1])
    lines = re.findall(r"^COPY (?!--)(.*) \S+$", DOCKERFILE, re.M)
    allowed = tuple(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    sources = " ".join(lines).split()
    assert "streamrec" in sources
    assert [s for s in sources if not (s.startswith(allowed) and (ROOT / s).exists())] == []


def test_the_manifests_are_valid_and_restricted(manifests, tmp_path):
    (tmp_path / "all.yaml").write_text(manifests)
    report = tool("kubernetes-validate", "--strict", tmp_path / "all.yaml")
    assert report.count(" passed ") == len(list(yaml.safe_load_all(manifests)))
    assert pods(manifests).keys() == {"worker", "api", "evaluation"}
    for pod in pods(manifests).values():
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert "/tmp" in [mount["mountPath"] for mount in container["volumeMounts"]]
        assert container["resources"].keys() == {"requests", "limits"}


def test_the_alerts_fire_when_they_should():
    assert "SUCCESS" in tool("promtool", "check", "rules", ALERTS)
    assert "SUCCESS" in tool("promtool", "test", "rules", ALERTS.with_name("alerts_test.yml"))


@pytest.mark.usefixtures("kafka")  # it fetches the broker's jars
@pytest.mark.slow
def test_compose_turns_simulated_traffic_into_feeds(services, image, tmp_path, closing):
    places = {"kafka": "127.0.0.1"} | new_ports(19092, 9092, 9093, 6379, 8000)
    places["redis:6379"] = f"127.0.0.1:{places['6379']}"
    places |= kafka_image(tmp_path / "kafka-image")
    postgres = PostgresServer(fsync="off", **READY)
    closing.callback(postgres.remove)
    lemmy = Lemmy(postgres.create(small_schema("0.19")), "0.19")
    closing.callback(lemmy.sql.connection.close)
    places["postgres:5432/lemmy"] = lemmy.sql.url.partition("@")[2]
    for service in services.values():
        for volume in service.get("volumes", []):
            places[volume["target"]] = tmp_path / f"volume-{volume['source']}"
            places[volume["target"]].mkdir()
    started = {}

    def start(*names):
        for name in names:
            service = services[name]
            assert service.get("depends_on", {}).keys() <= started.keys()
            is_ours, started[name] = "build" in service, []
            for replica in range(service.get("deploy", {}).get("replicas", 1)):
                container = (image.container if is_ours else Container)(
                    tmp_path / f"{name}{replica}", service["environment"], places | new_ports(9100)
                )
                command = service["command"] or ["/etc/kafka/docker/run"]
                container.start(ENTRYPOINT * is_ours + command)
                closing.callback(container.process.kill)
                started[name].append(container)
        for name in names:
            if "healthcheck" in services[name]:
                _, *check = services[name]["healthcheck"]["test"]
                for each in started[name]:
                    each.process.wait_for_port(each.places[PORTS[name]])
                    each.wait_until(lambda c=each, check=check: c.run(check).returncode == 0)

    start("kafka", "redis")
    start("worker", "api", "traffic")
    client = redis.Redis("127.0.0.1", places["6379"], password=PASSWORDS["redis"])
    closing.callback(client.close)
    wait_for_feeds(places["8000"], client)
    start("evaluation", "follower")
    post = lemmy.post(lemmy.user(), lemmy.community())
    started["follower"][0].wait_until(
        lambda: get(places["8000"], f"/posts/{post}/score").is_success
    )
    assert any(places["/var/lib/streamrec"].glob("*.sqlite"))
    job = started["evaluation"][0]
    (result,) = job.wait_until(lambda: get(places["8000"], "/evaluations").json())
    assert result["requests"] >= 100
    assert started.keys() == services.keys()

    assert client.config_get("appendonly", "maxmemory-policy") == {
        "appendonly": "yes",
        "maxmemory-policy": "noeviction",
    }
    assert any(places["/data"].rglob("*.aof"))
    assert any(places["/var/lib/kafka/data"].glob("streamrec.votes-*"))
    worker = started["worker"][0]
    exported = set(re.findall(r"^\w+", get(worker.places["9100"], "/metrics").text, re.M))
    assert set() != set(re.findall(r"streamrec_\w+", ALERTS.read_text())) <= exported
    assert worker.run(["probe", "9100", "/absent"]).returncode == 1
    assert started["follower"][0].process.stop() == 0
    ours = ("traffic", "evaluation", "api", "worker")
    assert_clean_stop([each for name in ours for each in started[name]], image)


@pytest.mark.slow
def test_composes_cluster_forms_once_and_serves_feeds_after_a_restart(
    cluster_project, kafka, prefix, image, tmp_path, closing
):
    services, nodes = cluster_project["services"], {}
    redis_8 = redis_8_image(tmp_path / "redis-image")
    places = {"kafka:19092": kafka.address} | new_ports(8000, 9100)

    def start(container, command):
        container.start(command)
        closing.callback(container.process.kill)

    def wait_for_health(container, name):
        _, *check = services[name]["healthcheck"]["test"]
        container.wait_until(lambda: container.run(check).returncode == 0)

    def start_nodes():
        for name, node in nodes.items():
            start(node, services[name]["command"])
        for name, node in nodes.items():
            wait_for_health(node, name)

    for name in services["cluster-form"]["depends_on"]:
        port, network = node_port(), services[name]["networks"]["cluster"]
        for host in (network["ipv4_address"], *network["aliases"]):
            places[f"{host}:6379"] = f"127.0.0.1:{port}"
        own = {"6379": port, services[name]["volumes"][0]["target"]: tmp_path / name}
        nodes[name] = Container(tmp_path / name, services[name]["environment"] | redis_8, own)
        nodes[name].client = closing.enter_context(
            redis.Redis("127.0.0.1", port, password=PASSWORDS["redis"], protocol=2)
        )
    (script,), command = services["cluster-form"]["volumes"], services["cluster-form"]["command"]
    assert set(command[2:]) <= places.keys(), "it would leave this machine"
    places[script["target"]] = script["source"]
    former = Container(tmp_path / "form", services["cluster-form"]["environment"], places)

    def form():
        finished = former.run(command)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout.splitlines()[-1]

    def roles():
        return [node.client.info("replication")["role"] for node in nodes.values()]

    def ours(name):
        env = services[name]["environment"] | {"STREAMREC_TOPIC_PREFIX": prefix}
        assert env["STREAMREC_REDIS_URL"].removeprefix("redis://") in places
        return image.container(tmp_path / name, env, places)

    start_nodes()
    nodes["node-1"].client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 7999)  # a run cut short
    assert form() == "The cluster is formed."
    assert roles() == ["master"] * 3 + ["slave"] * 3
    ranges = nodes["node-1"].client.execute_command("CLUSTER", "SLOTS")
    six = [key_slot(str(shard).encode()) for shard in range(6)]
    assert [sum(first <= slot <= last for slot in six) for first, last, *_ in ranges] == [2, 2, 2]

    running = {name: ours(name) for name in ("cluster-worker", "cluster-api")}
    for name, container in running.items():
        start(container, ENTRYPOINT + services[name]["command"])
    traffic = [*ENTRYPOINT, "simulate", "--past-days", "0.1", "--seconds", "0"]
    assert ours("cluster-evaluation").run(traffic).returncode == 0
    for name, container in running.items():
        wait_for_health(container, name)
    user = eventually(lambda: (users := get(places["8000"], "/users")).is_success and users.json())[
        0
    ]
    status = get(places["8000"], "/status").json()
    assert len({shard["primary"] for shard in status["shards"]}) == len(status["shards"]) == 3

    def stored_page():
        key = f"streamrec:{{{crc32(user.encode()) % 3}}}:feed:{user}"
        url = f"redis://{places['redis-cluster:6379']}"
        with redis.RedisCluster.from_url(url, password=PASSWORDS["redis"]) as client:
            return (
                client.exists(key)
                and json.loads(client.fcall("streamrec_feed", 1, key, 5))["items"]
            )

    passing = [redis.RedisError, redis.exceptions.RedisClusterException]
    eventually(stored_page, ignoring=passing)
    url = {"STREAMREC_REDIS_URL": f"redis://:{PASSWORDS['redis']}@{places['redis-cluster:6379']}"}
    assert tool("python", "examples/cluster_frontend.py", user, env=url)
    assert tool("node", "examples/cluster_frontend.mjs", user, env=url)
    replicas = [node.client for node in nodes.values()][3:]
    eventually(lambda: all(each.info()["master_link_status"] == "up" for each in replicas))
    replicas[0].execute_command("CLUSTER", "FAILOVER")
    eventually(lambda: roles()[::3] == ["slave", "master"])
    assert [node.process.stop() for node in reversed(nodes.values())] == [0] * 6
    start_nodes()
    assert form() == "The cluster was already formed."
    assert roles().count("master") == 3
    eventually(stored_page, ignoring=passing)
    eventually(lambda: get(places["8000"], f"/users/{user}/feed").json().get("items"))
    wait_for_health(running["cluster-worker"], "cluster-worker")
    assert_clean_stop(running.values(), image)


@pytest.mark.slow
def test_the_pods_turn_simulated_traffic_into_feeds(manifests, image, tmp_path, closing):
    certificates = Certificates(tmp_path)
    (tmp_path / "kafka").mkdir()
    broker = SecureKafka(tmp_path / "kafka", certificates)
    closing.callback(broker.kill)
    store = SecureRedis(tmp_path / "redis", certificates)
    closing.callback(store.kill)
    places = {"kafka.example:9093": broker.address, "redis.example:6379": store.address}
    maps = {m["metadata"]["name"]: m.get("data") for m in yaml.safe_load_all(manifests)}
    secrets = {  # as docs/deploy.md has the operator create them
        "streamrec-token": {"token": PASSWORDS["token"]},
        "streamrec-passwords": {
            f"STREAMREC_{name.upper()}_PASSWORD": PASSWORDS[name] for name in ("kafka", "redis")
        },
    }

    def create(pod, name):
        (spec,) = pod["containers"]
        env = {}
        for source in spec["envFrom"]:
            ((kind, reference),) = source.items()
            env |= {"configMapRef": maps, "secretRef": secrets}[kind][reference["name"]]
        for variable in spec.get("env", []):
            reference = variable["valueFrom"]["secretKeyRef"]
            env[variable["name"]] = secrets[reference["name"]][reference["key"]]
        (ca,) = (m["mountPath"] for m in spec["volumeMounts"] if m["name"] == "ca")
        ports = {port["name"]: str(port["containerPort"]) for port in spec.get("ports", [])}
        own = places | new_ports(*ports.values()) | {ca: certificates.ca.parent}
        container = image.container(tmp_path / name, env, own)
        container.ports = {name: own[port] for name, port in ports.items()}
        return container, spec

    running = {name: create(pod, name) for name, pod in pods(manifests).items()}
    job, job_spec = running.pop("evaluation")
    for container, spec in running.values():
        container.start(ENTRYPOINT + spec["args"])
        closing.callback(container.process.kill)
    for container, spec in running.values():
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            port, path = (
                container.ports[spec[probe]["httpGet"]["port"]],
                spec[probe]["httpGet"]["path"],
            )
            container.wait_until(
                lambda port=port, path=path: get(port, path, "none").status_code == 200,
                [httpx.TransportError],
            )

    traffic = job.run([*ENTRYPOINT, "simulate", "--rate", "50", "--seconds", "0.5"])
    assert re.fullmatch(r"Sent [\d,]+ past and 25 live events.\n", traffic.stdout), traffic.stderr
    api_port = running["api"][0].ports["http"]
    wait_for_feeds(api_port, store.client)
    evaluation = job.run(ENTRYPOINT + job_spec["args"])
    assert evaluation.returncode == 0, evaluation.stderr
    assert get(api_port, "/evaluations").json()[0]["requests"] >= 100
    assert not leaks(traffic.stderr + evaluation.stdout + evaluation.stderr)
    assert_clean_stop([container for container, _ in running.values()], image)


@pytest.mark.slow
def test_a_second_simulation_adds_to_the_first(command):
    counts = []
    for _ in range(2):
        assert command("simulate", "--past-days", 0.1, "--seconds", 0).returncode == 0
        counts.append(json.loads(command("status", "--json").stdout)["live_posts"])
    assert counts[1] == 2 * counts[0] > 0


@pytest.mark.parametrize("option", ["--rate=0", "--seconds=nan", "--past-days=-1"])
def test_simulate_refuses_a_number_out_of_range(command, option):
    finished = command("simulate", option)
    assert finished.returncode == 2
    assert f"{option[2:].partition('=')[0]}: " in finished.stderr
