"""A setting that cannot be used is refused by name, before anything is opened."""

import json
import math
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pytest

from streamrec import Producer, Recommender
from streamrec.cli import main
from streamrec.errors import InvalidArgument
from streamrec.settings import Settings

SECRET = "hunter2"
BAD = {
    int: [2.5, 3.0, True, np.True_, math.nan, "3", [3], 0, -1, 10**400],
    float: [True, math.nan, math.inf, "3", 3j, 0, 10**400],
    str: [5, True, SECRET.encode(), [SECRET], Path(SECRET), f"{SECRET}\0"],
    Path: [5, False, SECRET.encode(), [SECRET], f"{SECRET}\0"],
}


@pytest.mark.parametrize("setting", fields(Settings), ids=lambda setting: setting.name)
def test_every_setting_refuses_other_types(setting):
    for value in BAD[setting.metadata["parse"]] + [None] * (setting.default is not None):
        with pytest.raises(InvalidArgument, match=f"^{setting.name}: ") as refusal:
            Settings(**{setting.name: value})
        assert SECRET not in str(refusal.value)


def test_numpy_numbers_and_paths_become_built_in_values():
    given = Settings(feed_size=np.int64(5), live_days=np.float32(2), data_dir=Path("a"))
    assert json.dumps(asdict(given)) == json.dumps(
        asdict(Settings(feed_size=5, live_days=2, data_dir="a"))
    )


@pytest.mark.parametrize("name", ["kafka", "redis_sentinels"])
@pytest.mark.parametrize("text", ["a:b", "a:0", "a:70000", "a:1,", "[::1", f"x://u:{SECRET}@a:1"])
def test_servers_are_hosts_and_ports(name, text):
    with pytest.raises(InvalidArgument, match=f"^{name}: .*host:port") as refusal:
        Settings(**{name: text})
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("make", [Recommender, lambda **given: Producer("127.0.0.1:1", **given)])
def test_an_unknown_keyword_is_named(make):
    with pytest.raises(InvalidArgument, match=r"^redis_pasword: .* redis_password\?$"):
        make(redis_pasword=SECRET)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("feed_size", "2.5"),
        ("live_days", "week"),
        ("history_days", "nan"),
        ("redis_password", f"{SECRET}\udcff"),
    ],
    ids=range(4),
)
def test_a_bad_variable_is_one_line_that_names_it(name, value, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(f"STREAMREC_{name.upper()}", value)
    assert main(["status"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"streamrec: {name}: ")
    assert SECRET not in line
