"""The HTTP API of a real `streamrec serve`."""

import json
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from streamrec.errors import InvalidArgument
from streamrec.web.app import listen
from tests.servers import STREAMREC, Process, eventually, free_port

NOW = int(time.time())
TITLES = ["Rye bread recipe", "Rye bread crust", "Rust compiler tips", "Rust compiler speed"] * 4
POSTS = [
    {"type": "post", "post_id": f"a/{i}", "title": title, "created_at": NOW, "community": title[:3]}
    for i, title in enumerate(TITLES)
]
VOTES = [
    {"type": "vote", "user_id": f"u/{i}", "post_id": "a/0", "value": 1, "timestamp": NOW}
    for i in range(10)
]


def serve(folder, **env):
    port = free_port()
    process = Process(
        [STREAMREC, "serve", "--data-dir", folder / "data", "--port", port], folder / "log", env
    )
    process.wait_for_port(port)
    return process, httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    process, client = serve(tmp_path_factory.mktemp("api"))
    with client:
        assert client.post("/events", json=POSTS + VOTES).json()["accepted"] == 26
        yield client
    assert process.stop(10) == 0
    assert "Traceback" not in process.output()


def test_feeds_hot_lists_similar_posts_scores_and_clusters(api):
    for strategy in ("blend", "hot", "lemmy_hot", "keywords", "voters", "attributes"):
        items = api.get("/users/u%2F1/feed", params={"strategy": strategy}).json()["items"]
        assert len({item["post_id"] for item in items} - {"a/0"}) == len(items) == 15
    assert api.get("/hot?limit=1").json()["items"][0]["post_id"] == "a/0"
    assert {item["community"] for item in api.get("/hot?community=Rus").json()["items"]} == {"Rus"}
    score = api.get("/posts/a/0/score").json()
    assert (score["hours_ahead"], score["next_vote_seconds"]) == (12.5, 1862.67)
    similar = api.get("/posts/a/0/similar").json()["items"]
    assert [item["title"] for item in similar] == [TITLES[0]] * 3 + [TITLES[1]] * 4
    clusters = eventually(lambda: api.get("/clusters").json())
    assert {frozenset(cluster["words"][:2]) for cluster in clusters} == {
        frozenset(["rye", "bread"]),
        frozenset(["rust", "compiler"]),
    }
    assert api.get("/users/a%0Ab/feed").status_code == 200
    assert api.get("/posts/missing/score").status_code == 404
    assert "best" in api.get("/users/u/feed?strategy=best").json()["detail"]


def test_each_rejected_event_is_named_and_bodies_are_limited(api):
    receipt = api.post("/events", json=[VOTES[0], VOTES[0] | {"value": 7}, {}]).json()
    assert receipt["accepted"] == 1
    assert [(r["position"], r["reason"][:5]) for r in receipt["rejected"]] == [
        (1, "value"),
        (2, "type:"),
    ]
    json_type = {"content-type": "application/json"}
    assert "JSON" in api.post("/events", content=b"{", headers=json_type).json()["detail"]
    assert api.post("/events", content=b" " * 1_000_001, headers=json_type).status_code == 413
    assert api.post("/events", content=json.dumps(VOTES[0])).status_code == 415


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "elsewhere.example"},
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_other_websites_can_neither_read_nor_send(api, headers):
    assert api.get("/users/u/feed", headers=headers).status_code == 403
    assert api.post("/events", json=VOTES[0], headers=headers).status_code == 403


def test_status_health_and_metrics(api):
    eventually(lambda: api.get("/health").status_code == 200)
    assert api.get("/status").json()["live_posts"] == 16
    eventually(lambda: api.get("/status").json()["model_age_seconds"])
    metrics = api.get("/metrics").text
    for name in (
        "events_total",
        "rejections_total",
        "lag_messages",
        "due_feeds",
        "model_age_seconds",
    ):
        assert f"\nstreamrec_{name}" in metrics


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(api, tmp_path):
    command = [
        Path(STREAMREC).with_name("schemathesis"),
        "run",
        str(api.base_url.join("/openapi.json")),
    ]
    command += ["--checks", "not_a_server_error,response_schema_conformance"]
    command += ["--seed", "1", "--max-examples", "15", "--phases", "coverage,fuzzing"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout


def test_any_address_but_loopback_needs_a_token(command):
    refused = command("serve", "--host", "192.0.2.1")
    assert refused.returncode == 2
    assert "STREAMREC_TOKEN" in refused.stderr


@pytest.mark.parametrize("token", ["s3cret\n", " s3cret", "\ufeffs3cret", "latin-\udce4"])
def test_a_token_that_the_page_could_not_send_is_refused(token):
    with pytest.raises(InvalidArgument, match="STREAMREC_TOKEN"):
        listen("127.0.0.1", 0, token)


def test_a_token_guards_all_data_and_acknowledged_events_survive_a_kill(tmp_path, command):
    process, client = serve(tmp_path, STREAMREC_TOKEN="s3cret")
    with client:
        for headers in ({}, {"authorization": "Bearer wrong"}):
            for path in ("/users/u/feed", "/metrics", "/status", "/users"):
                assert client.get(path, headers=headers).status_code == 401
        client.post(
            "/events", json=POSTS, headers={"authorization": "Bearer s3cret"}
        ).raise_for_status()
    process.kill()
    feed = command("feed", "u", "--json", "--data-dir", tmp_path / "data")
    assert len(json.loads(feed.stdout)["items"]) == 16


def test_events_go_through_kafka_when_there_is_one(stack):
    url = stack.address_of(stack.launch("serve", "--port", 0))
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        assert client.post("/events", json=POSTS + VOTES).status_code == 200
        assert len(stack.read("votes")) == 10
        assert client.get("/health").status_code == client.get("/users/u/feed").status_code == 503
        stack.start_workers()
        stack.settle()
        assert len(client.get("/users/u/1/feed").json()["items"]) == 15
