"""Containers' commands as local processes. Only host names, ports and paths are changed."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.clusters import REDIS_8
from tests.servers import ROOT, Process, eventually, free_port

DOCKERFILE = (ROOT / "deploy/image/Dockerfile").read_text()


def instructions(name):
    """The arguments of each instruction of one kind, in the Dockerfile's last stage."""
    return re.findall(rf"^{name} (.*)", DOCKERFILE.rpartition("\nFROM ")[2], re.MULTILINE)


class Container:
    """It has only the environment that it is given, and a /tmp of its own."""

    def __init__(self, folder, env, places):
        self.folder, self.process = folder, None
        (folder / "tmp").mkdir(parents=True)
        self.places = {"0.0.0.0": "127.0.0.1", "/tmp": folder / "tmp", **places}
        self.env = {name: self.localise(value) for name, value in env.items()}
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env["PATH"] = self.env.get("PATH", "$PATH").replace("$PATH", path)

    def localise(self, text):
        names = "|".join(map(re.escape, sorted(self.places, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.-])({names})(?![\w.-])", lambda m: str(self.places[m[0]]), text)

    def start(self, command):
        self.process = Process(self._exactly(command), self.folder / "output.log")

    def run(self, command):
        return subprocess.run(self._exactly(command), capture_output=True, text=True, timeout=300)

    def wait_until(self, check, ignoring=()):
        def running_and_true():
            assert self.process.child.poll() is None, self.process.output()
            return check()

        return eventually(running_and_true, 180, ignoring)

    def _exactly(self, command):
        variables = [f"{name}={value}" for name, value in self.env.items()]
        in_folder = ["sh", "-c", 'cd "$0" && exec "$@"', self.folder / "tmp"]
        return ["env", "-i", *variables, *in_folder, *map(self.localise, command)]


class Image:
    """The Dockerfile's last stage, with this installation in place of the one that pip makes."""

    def __init__(self, folder):
        self.root = folder / "streamrec"
        self.env = dict(line.split("=", 1) for line in instructions("ENV"))
        builder = self.container(folder / "build", {}, {})
        for line in instructions("COPY"):
            *sources, target = line.split()
            if not line.startswith("--from"):
                Path(builder.localise(target)).mkdir(parents=True, exist_ok=True)
                for source in sources:
                    shutil.copy(ROOT / source, builder.localise(target))
        for line in instructions("RUN"):
            finished = builder.run(["sh", "-c", line])
            assert finished.returncode == 0, finished.stderr

    def container(self, folder, env, places):
        return Container(folder, self.env | env, {"/opt/streamrec": self.root, **places})


def kafka_jars():
    """The folder to which scripts/kafka fetches them."""
    checksum = subprocess.check_output(["cksum", ROOT / "scripts/kafka.pom.xml"], text=True)
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return f"{cache}/streamrec/kafka-{checksum.split()[0]}"


def kafka_image(folder):
    """Stand-ins for the scripts of apache/kafka, on the Java classes that those scripts call."""
    java = f'java -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true -cp "{kafka_jars()}/*"'
    setup = "setup --default-configs-dir . --mounted-configs-dir . --final-configs-dir config"
    scripts = {
        "run": f"mkdir config && {java} kafka.docker.KafkaDockerWrapper {setup} &&\n"
        f"exec {java} -Xmx1g kafka.Kafka config/server.properties",
        "kafka-topics.sh": f'exec {java} org.apache.kafka.tools.TopicCommand "$@"',
    }
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return {"/etc/kafka/docker": folder, "/opt/kafka/bin": folder}


def redis_8_image(folder):
    """The environment in which `redis-server` is that of redis:8."""
    folder.mkdir()
    (folder / "redis-server").symlink_to(REDIS_8)
    return {"PATH": f"{folder}:$PATH"}


def node_port():
    """A free port for a cluster's node, whose bus takes the one that is 10,000 higher."""

    def pair():
        with socket.create_server(("127.0.0.1", port := free_port() - 10_000)):
            return port

    return eventually(pair, ignoring=[OSError])


def new_ports(*ports):
    return {str(port): free_port() for port in ports}
