"""The examples of the docs, run as written, and as the first release had them."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from urllib.parse import quote
from zlib import crc32

from streamrec import Post, Recommender, Vote
from tests.secure_servers import PASSWORDS, Certificates, SecureCluster
from tests.servers import ROOT
from tests.sites import allow_frontend
from tests.stack import Stack

CLUSTER_FRONTENDS = {"cluster_frontend.py": sys.executable, "cluster_frontend.mjs": "node"}


def versions(path):
    """A file's text, and then that of 0.1.0 if it differs and git's history has it."""
    released = subprocess.run(
        ["git", "show", f"13c29e5:{path}"], cwd=ROOT, capture_output=True, text=True
    )
    return list(dict.fromkeys(filter(None, [(ROOT / path).read_text(), released.stdout])))


def test_producer_consumer_and_frontend(kafka, redis_server, tmp_path):
    stack = Stack(kafka, redis_server, "streamrec", tmp_path)
    env = os.environ | {"STREAMREC_KAFKA": kafka.address, "STREAMREC_REDIS_URL": redis_server.url}

    def run(*command):
        return subprocess.check_output(
            command, cwd=ROOT / "examples", env=env, text=True, timeout=120
        )

    try:
        for program in versions("examples/producer.py"):
            assert run(sys.executable, "-c", program) == "rejected: []\n"
        stack.start_workers(1, "--refresh-seconds", 1)
        stack.settle()
        stack.send_raw("recommendations", None, key=b"")  # as on an idle partition
        with ThreadPoolExecutor() as threads:  # each waits for silence
            consume = partial(run, sys.executable, "-c")
            printed = list(threads.map(consume, versions("examples/consumer.py")))
        assert all("ada ['p2']" in each for each in printed)
        assert "erased" not in printed[0]
        for program in versions("examples/frontend.mjs"):
            page = run("node", "--input-type=module", "-e", program, "frontend.mjs", "ada")
            assert page.startswith("Rye starter, day nine (")
    finally:
        stack.close()


def test_the_cluster_frontends(tmp_path):
    """With TLS. The test of Compose's cluster runs them without."""
    users, now = ["zoë-猫-🥖", "ada"], time.time()
    certificates = Certificates(tmp_path, "DNS:localhost,IP:127.0.0.1")  # redis-py resolves it
    cluster = SecureCluster(tmp_path, 4, certificates)
    trust = dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(certificates.ca))

    def url(node, login=f":{PASSWORDS['redis']}@"):
        return node.url.replace("//", f"//{login}")

    def check(user, **env):
        for example, program in CLUSTER_FRONTENDS.items():
            printed = subprocess.check_output(
                [program, example, user],
                cwd=ROOT / "examples",
                env={"PATH": os.environ["PATH"], **trust, **env},
                text=True,
                timeout=60,
            )
            titles = sorted(line.partition(" (")[0] for line in printed.splitlines())
            assert titles == sorted(f"Loaf {i}" for i in range(60) if i != users.index(user))

    with ExitStack() as closing:
        closing.callback(cluster.kill)
        query = f"?ssl_ca_certs={certificates.ca}"
        with Recommender(redis_url=url(cluster.nodes[0]) + query, shards=4) as recommender:
            recommender.ingest([Post(f"p{i}", f"Loaf {i}", now) for i in range(60)])
            recommender.ingest([Vote(user, f"p{i}", 1, now) for i, user in enumerate(users)])
            recommender.maintain()
        for node in cluster.nodes:
            allow_frontend(url(node) + query, ROOT / "docs/cluster.md").close()
            node.raw.execute_command("ACL", "SETUSER", "frontend", ">p@ss/wörd")
        login = f"frontend:{quote('p@ss/wörd', safe='')}@"
        check(users[0], STREAMREC_REDIS_URL=url(cluster.nodes[0]))
        check(users[1], STREAMREC_REDIS_URL=url(cluster.nodes[0], login))

        primaries = [node for node, _ in cluster.shards("")]
        own = primaries[crc32(users[0].encode()) % 4]
        assert own is not primaries[0]
        primaries[0].kill()  # with the count given, shard 0 is not needed
        check(users[0], STREAMREC_REDIS_URL=url(own, login), STREAMREC_SHARDS="4")


def test_the_docs_quote_the_examples_exactly():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name in ("producer.py", "consumer.py", "frontend.mjs", *CLUSTER_FRONTENDS):
        assert (ROOT / "examples" / name).read_text() in docs


def test_the_library_example():
    pages = "".join(versions("docs/library.md"))
    for example in set(re.findall(r"```python\n(.*?)```", pages, re.S)):
        assert subprocess.check_output([sys.executable, "-c", example], text=True).startswith("p2 ")
