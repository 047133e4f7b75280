"""The manual against the code. The programs in it are run by test_examples.py."""

import json
import os
import re
import subprocess
from dataclasses import fields
from pathlib import Path

import pytest

from streamrec.cli import main
from streamrec.settings import Settings
from tests.servers import ROOT, STREAMREC, Process, eventually, free_port

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def test_the_guide_takes_a_site_from_nothing_to_a_live_experiment(stack, tmp_path):
    """The tests' own Kafka and Redis stand in for its first step, and ports and prefix differ."""
    text = (ROOT / "docs/guide.md").read_text()
    for written, used in {
        "127.0.0.1:9092": stack.kafka.address,
        "redis://127.0.0.1:6379": stack.redis_server.url,
        "8000": str(free_port()),
        "streamrec:feed:": f"{stack.prefix}:feed:",
    }.items():
        assert written in text
        text = text.replace(written, used)
    _, start, load, vote, read, frontend, begin, report, adopt = (
        code for _, code in BLOCKS.findall(text)
    )
    env = dict(re.findall(r"(STREAMREC_\w+)=(\S+)", start)) | {
        "PATH": f"{Path(STREAMREC).parent}:{os.environ['PATH']}",
        "STREAMREC_PREFIX": stack.prefix,
        "STREAMREC_PARTITIONS": "1",
    }
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("STREAMREC_")}

    def run(commands):
        printed = subprocess.check_output(
            ["bash", "-euc", commands], cwd=tmp_path, env=inherited | env, text=True, timeout=120
        )
        stack.settle()
        return printed

    shell = Process(["bash", "-euc", f"{start}\nwait"], tmp_path / "start.log", env)
    stack.processes.append(shell)
    eventually(lambda: '"ok"' in shell.output(), 120)
    assert "posts: 3 accepted" in run(load)
    assert json.loads(run(vote))["accepted"] == 1
    assert {item["post_id"] for item in json.loads(run(read))["items"]} == {"p1", "p2"}

    (tmp_path / "frontend.py").write_text(frontend)
    arms = re.findall(r"^user\d+ (\w+)", run(begin), re.M)
    counts = [arms.count(arm) for arm in ("blend", "site")]
    assert (len(arms), counts) == (150, pytest.approx([15, 15], abs=5))
    printed = run(report)
    assert re.search(rf"^users +{counts[0]} +{counts[1]}$", printed, re.M), printed
    assert "No winner" in printed
    assert {stack.page(f"user{i}")["arm"] for i in range(50)} == {"blend", "site"}
    assert "The default strategy is blend." in run(adopt)
    assert stack.page("user1")["arm"] is None


def anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCKS.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in PAGES[0].read_text()] == []


def test_every_setting_is_named():
    text = "".join((ROOT / "docs" / name).read_text() for name in ("settings.md", "deploy.md"))
    assert [each.name for each in fields(Settings) if f"`{each.name}`" not in text.lower()] == []


def test_every_command_in_the_manual_has_the_options_that_it_is_given(capsys):
    text = "".join(page.read_text() for page in PAGES)
    for command, rest in re.findall(r"(?:^|`|\| )streamrec ([a-z]+)([^`#\n]*)", text, re.M):
        action = rest.split()[:1] if command in ("experiment", "model") else []
        with pytest.raises(SystemExit, match="0"):
            main([command, *action, "--help"])
        known = re.findall(r"--[\w-]+", capsys.readouterr().out)
        assert set(re.findall(r"--[\w-]+", rest)) <= set(known), command + rest
