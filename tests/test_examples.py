"""The examples of the docs, run as written."""

import os
import re
import subprocess
import sys

from tests.servers import ROOT
from tests.stack import Stack


def test_producer_consumer_and_frontend(kafka, redis_server, tmp_path):
    stack = Stack(kafka, redis_server, "streamrec", tmp_path)
    env = os.environ | {"STREAMREC_KAFKA": kafka.address, "STREAMREC_REDIS_URL": redis_server.url}

    def run(*command):
        return subprocess.check_output(
            command, cwd=ROOT / "examples", env=env, text=True, timeout=120
        )

    try:
        assert run(sys.executable, "producer.py") == "rejected: []\n"
        stack.start_workers(1, "--refresh-seconds", 1)
        stack.settle()
        assert "ada ['p2']" in run(sys.executable, "consumer.py")
        assert run("node", "frontend.mjs", "ada").startswith("Rye starter, day nine (")
    finally:
        stack.close()


def test_the_docs_quote_the_examples_exactly():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name in ("producer.py", "consumer.py", "frontend.mjs"):
        assert (ROOT / "examples" / name).read_text() in docs


def test_the_library_example():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)
    assert subprocess.check_output([sys.executable, "-c", example], text=True).startswith("p2 ")
