"""Compiled loops where nothing can be written, and after a signal is added."""

import os
import shutil
import subprocess
import sys

from tests.servers import ROOT

FEED = """
import time, streamrec
with streamrec.Recommender() as site:
    site.ingest([streamrec.Post(title, title, time.time()) for title in ("Why?", "A", "B")])
    site.ingest([streamrec.Vote("u", "A", 1, time.time())])
    print(streamrec.__file__, *(item.post_id for item in site.feed("u")))
"""
SIGNAL = """
from streamrec.ranking.signals.columns import OF_POST

DISLIKED = OF_POST.column("test", "disliked_question", -100.0)


@OF_POST.filler
def _fill(tables, row, now, out):
    out[DISLIKED] = tables.posts[row].is_question
"""


def test_a_new_signal_is_one_file_also_in_a_read_only_installation(tmp_path):
    """Files in place of the folders stop root too."""
    package = tmp_path / "streamrec"
    shutil.copytree(ROOT / "streamrec", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "ranking/signals/extra.py").write_text(SIGNAL)
    for init in package.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    env = {"PATH": os.environ["PATH"], "HOME": str(package / "__pycache__")}
    output = subprocess.check_output([sys.executable, "-c", FEED], cwd=tmp_path, env=env, text=True)
    assert output.split() == [str(package / "__init__.py"), "B", "Why?"]
