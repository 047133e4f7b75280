"""Compiled loops from a wheel, after a signal is added, and where nothing can be written."""

import os
import shutil
import subprocess
import sys

import pytest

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
ONE_LOOP = """
from streamrec.ranking.site import numbering
print(numbering.__file__, *numbering.Numbering().add(numbering.keys_of(b"a\\xffb\\xffa")))
"""
LATE_IMPORTS = """
import sys, time
from streamrec import Recommender
from streamrec.ranking.late import IMPORTING
from streamrec.sources.simulated import SimulatedSite

class Watch:
    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] in ("scipy", "sklearn", "nltk"):
            print(name, IMPORTING.locked())

sys.meta_path.insert(0, Watch())
with Recommender() as site:
    site.feed("u")
    site.ingest(SimulatedSite(0).history(time.time() - 86_400, time.time()))
    site.maintain()
    site.feed("u", strategy="voters")
"""


def copy_package(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "streamrec", folder / "streamrec", ignore=ignored)


def run(folder, *arguments, **options):
    return subprocess.check_output([sys.executable, *arguments], cwd=folder, text=True, **options)


@pytest.fixture
def wheel(tmp_path):
    """Its dependencies are this environment's; the package itself comes from the wheel alone."""
    source, target = tmp_path / "source", tmp_path / "installed"
    copy_package(source)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    run(source, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", target, ".")
    return target


def test_a_wheel_holds_every_file(wheel, tmp_path):
    def files(folder):
        return {path.relative_to(folder) for path in (folder / "streamrec").rglob("*")}

    assert files(wheel) == files(tmp_path / "source")


@pytest.mark.slow
def test_a_new_signal_is_one_file(wheel):
    (wheel / "streamrec/ranking/signals/extra.py").write_text(SIGNAL)
    assert run(wheel, "-c", FEED).split() == [str(wheel / "streamrec/__init__.py"), "B", "Why?"]


def test_loops_compile_in_a_read_only_installation(tmp_path):
    """Files in place of the folders stop root too."""
    package = copy_package(tmp_path)
    for init in package.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    env = {"PATH": os.environ["PATH"], "HOME": str(package / "__pycache__")}
    path, *numbers = run(tmp_path, "-c", ONE_LOOP, env=env).split()
    assert (path, numbers) == (str(package / "ranking/site/numbering.py"), ["1", "2", "1"])


def test_no_two_threads_can_import_the_heavy_libraries_at_once():
    """That could end a server whose first request came during its warm-up."""
    imports = dict(line.split() for line in run(ROOT, "-c", LATE_IMPORTS).splitlines())
    assert {"scipy.linalg", "nltk", "sklearn.cluster"} <= imports.keys()
    assert [name for name, is_alone in imports.items() if is_alone != "True"] == []
