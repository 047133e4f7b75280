"""Each way in which the page could mislead, in real Chromium, embedded and behind Kafka."""

import json
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from streamrec.settings import STRATEGIES, Settings
from streamrec.store import Store
from streamrec.store.notices.evaluations import add_evaluation
from streamrec.store.notices.followers import Report, forget_report, write_report
from tests.servers import STREAMREC, Process, RedisServer, eventually, free_port
from tests.stack import Stack
from tests.web.test_page import PLACES, TOPICS, row

TOKEN, DAY = "pässwörd-鍵-à", 86_400


def posts(now):
    """The quiet community's post is far below 54 others. Only one title has an apricot."""
    busy = [
        {"post_id": f"{name}-{place}-{n}", "title": f"{topic} {n} in {place}", "community": name}
        for n in range(3)
        for place in PLACES
        for name, topic in TOPICS.items()
    ]
    busy[-3]["title"] += " with zesty yellow xeric apricots"
    busy[-1] |= {"title": "Members only", "community": "club", "subscribers_only": True}
    quiet = {"post_id": "quiet", "title": "Mossy stones", "community": "moss"}
    return [
        *(post | {"created_at": now - 600 * (age + 1)} for age, post in enumerate(busy)),
        quiet | {"created_at": now - 2 * DAY},
    ]


class Served:
    """A site with a token that is not ASCII. Without a `stack` its store is embedded."""

    def __init__(self, closing, folder, kafka):
        self.stack, port = None, free_port()
        self.settings = {"data_dir": folder / "data"}
        self.options = ["--data-dir", folder / "data"]
        if kafka:
            redis_server = RedisServer(folder / "redis")
            closing.callback(redis_server.kill)
            self.stack = Stack(kafka, redis_server, f"page{port}", folder, "--partitions", 1)
            closing.callback(self.stack.close)
            self.options, self.worker = self.stack.options, self.stack.launch("worker")
            self.settings = {"redis_url": redis_server.url, "prefix": self.stack.prefix}
        command = [STREAMREC, "serve", "--port", port, *self.options]
        server = Process(command, folder / "log", {"STREAMREC_TOKEN": TOKEN})
        closing.callback(server.stop)
        server.wait_for_port(port)
        self.url = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {TOKEN}".encode()}
        self.api = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        closing.enter_context(self.api)
        eventually(lambda: self.api.get("/health").is_success, 120)
        self.store = closing.enter_context(Store(Settings(**self.settings), reads_only=True))
        self.send("post", *posts(time.time()))
        eventually(lambda: self.get("/status")["live_posts"] == 55)
        self.api.get("/feed").raise_for_status()

    def send(self, kind, *events):
        dated = {} if kind == "post" else {"timestamp": time.time()}
        self.api.post(
            "/events", json=[{"type": kind} | dated | e for e in events]
        ).raise_for_status()

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def votes(self, user):
        votes = self.get(f"/users/{user}/export")["votes"]
        return {vote["post_id"]: vote["value"] for vote in votes if vote["value"]}

    def status(self):
        command = [STREAMREC, "status", *map(str, self.options)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


@pytest.fixture(scope="module", params=["embedded", "kafka"])
def served(request, tmp_path_factory):
    kafka = request.getfixturevalue("kafka") if request.param == "kafka" else None
    with ExitStack() as closing:
        yield Served(closing, tmp_path_factory.mktemp("site"), kafka)


@pytest.fixture
def visit(tab, served):
    """Sign in and open a user's page. An error in a script fails the test."""
    errors = []
    tab.on("pageerror", lambda error: errors.append(error.message))
    tab.emulate_media(reduced_motion="reduce")

    def open_as(user, *, acts=False):
        tab.goto(f"{served.url}/#user={user}")
        tab.get_by_label("Token", exact=True).fill(TOKEN)
        tab.keyboard.press("Enter")
        expect(tab.locator("#handicap")).to_be_visible()
        tab.locator("#acting").set_checked(acts)
        return tab

    yield open_as
    assert errors == []


def figure(page, within, name):
    return page.locator(f"{within} div").filter(has_text=name).locator("dd")


def test_votes_are_listed_after_a_reload_and_no_undo_destroys_an_earlier_one(visit, served):
    served.send("vote", {"user_id": "ada", "post_id": "baking-Oslo-0", "value": 1})
    page, earlier = visit("ada&strategy=hot", acts=True), {"baking-Oslo-0": 1}
    old = row(page, "Sourdough starter 0 in Oslo", "#hot")
    expect(old.locator(".up")).to_have_attribute("aria-pressed", "true")
    old.locator(".down").press("Enter")
    eventually(lambda: served.votes("ada") == {"baking-Oslo-0": -1})
    page.locator("#undo").click()
    eventually(lambda: served.votes("ada") == earlier)

    for _ in range(3):
        old.locator(".down").press("Enter")
    for title in ("Lunar lander 0 in Oslo", "Tubeless tyres 0 in Oslo"):
        row(page, title).locator(".up").press("Enter")
    expect(page.locator("#history b")).to_have_text(["Upvoted", "Upvoted", "Downvoted"])
    page.reload()
    expect(page.locator("#history li")).to_have_count(3)
    expect(page.locator("#tastes")).to_contain_text("cycling")
    page.locator("#acting").check()
    for title in TOPICS.values():
        row(page, title, "#history").get_by_role("button", name="Undo:").press("Enter")
    eventually(lambda: served.votes("ada") == earlier)


def test_only_a_deliberate_click_acts_and_only_as_the_user_on_show(visit, served):
    page = visit("bo")
    expect(page.locator("#user-note")).to_contain_text("No user with the id “bo” is known")
    expect(page.locator("[data-acts]:enabled")).to_have_count(0)
    assert "bo" not in served.get("/users")

    page.locator("#acting").check()
    first = page.locator("#feed .up").first
    first.hover()
    title = page.locator("#feed .title").first.text_content()
    page.mouse.down()
    page.mouse.up()
    expect(row(page, title)).to_have_count(0)
    page.mouse.down(click_count=2)  # a double click's second half, on the row that has moved up
    page.mouse.up(click_count=2)
    expect(page.locator("#user-note")).to_be_hidden()
    page.locator("#undo").click()
    expect(page.locator("#receipt")).to_be_hidden()
    eventually(lambda: served.votes("bo") == {})
    assert len(served.get("/users/bo/export")["votes"]) == 1

    page.locator("#user").fill("cy")
    page.keyboard.press("Enter")
    expect(page.locator("#acting")).not_to_be_checked()
    page.locator("#acting").check()
    place = {"clientX": 700, "clientY": 250}  # the dialog opens under a double click
    page.locator("#feed .title").first.dispatch_event("click", place | {"detail": 1})
    page.locator("#details-down").dispatch_event("click", place | {"detail": 2})
    page.locator("#details-up").click()
    eventually(lambda: list(served.votes("cy").values()) == [1])
    page.locator("#feed .title").first.click()
    expect(page.locator("#details-up")).to_be_enabled()
    page.go_back()
    expect(page.locator("#details")).to_be_hidden()
    expect(page.locator("#feed-heading")).to_have_text("Feed of bo")
    expect(page.locator("[data-acts]:enabled")).to_have_count(0)


def test_a_quiet_community_moves_in_time_with_one_figure_and_no_stale_error(visit, served):
    served.send("vote", *({"user_id": f"m{i}", "post_id": "quiet", "value": 1} for i in range(10)))
    page = visit("di&strategy=hot", acts=True)
    page.get_by_label("Community", exact=True).select_option("moss")
    expect(page.locator("#community option")).to_have_text(["baking", "cycling", "moss", "space"])
    page.route("**/events", lambda route: route.abort(), times=1)
    page.get_by_role("slider").fill("-5")
    expect(page.locator("#receipt")).to_contain_text("The handicap was not confirmed")
    page.get_by_role("slider").fill("24")
    expect(page.locator("#receipt-text")).to_have_text("moss: 24 h older")
    expect(page.locator("#timeline li")).to_have_text("Mossy stones2.5 days ago")

    page.locator("#scope").select_option(label="moss")
    expect(page.locator("#feed .title")).to_have_text(["Mossy stones"])
    page.locator("#feed .title").click()
    expect(figure(page, "#details-figures", "Ranks as")).to_have_text("2.5 days ago")


def test_a_subscriber_opens_a_private_post_and_sees_what_lifted_it(visit, served):
    served.send("preferences", {"user_id": "eve", "subscribed_communities": ["club"]})
    page = visit("eve&strategy=hot")
    expect(page.locator("#ranking")).to_contain_text("hot: Reddit's formula")
    row(page, "Members only").locator(".title").click()
    expect(figure(page, "#details-figures", "Net votes")).to_have_text("0")
    expect(page.locator("#why li").first).to_contain_text("Subscriptions+24.")
    expect(page.locator("#why li").last).to_contain_text("Age−")
    page.keyboard.press("Escape")
    page.locator("#scope").select_option("subscribed")
    expect(page.locator("#feed .title")).to_have_text(["Members only"])
    for query in ("", "?user_id=ada"):
        assert served.api.get(f"/posts/space-Hanoi-2/score{query}").status_code == 404
        assert served.get(f"/posts/space-Hanoi-2/why{query}")["lifts"] == []


def test_filters_show_less_reset_and_export_by_keyboard_on_a_phone(visit, served, tab):
    tab.set_viewport_size({"width": 320, "height": 700})
    page = visit("fay", acts=True)
    page.locator("#filter-value").fill("lunar")
    page.keyboard.press("Enter")
    expect(row(page, "Lunar")).to_have_count(0)
    page.get_by_role("button", name="Remove Muted word: lunar").press("Enter")
    row(page, "Lunar lander 0 in Oslo").locator(".less").press("Enter")
    expect(page.locator("#history b")).to_have_text(["Asked for less"])
    page.locator("#reset").press("Enter")
    page.locator("#confirm-reset").press("Enter")
    expect(page.locator("#tastes-basis")).to_contain_text("Reset just now")
    with page.expect_download() as download:
        page.locator("#export").press("Enter")
    held = json.loads(Path(download.value.path()).read_text())
    assert [each["kind"] for each in held["interactions"]] == ["less"]
    assert held["preferences"]["muted_words"] == []
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    page.locator("#nsfw").press("Space")
    eventually(lambda: served.get("/users/fay/preferences")["show_nsfw"])
    served.send("preferences", {"user_id": "fay", "muted_words": ["tyres"]})
    expect(page.locator("#filters li")).to_have_count(1)
    served.send("user_erased", {"user_id": "fay"})  # and the page forgets what it sent itself
    expect(page.locator("#filters li")).to_have_count(0)
    expect(page.locator("#nsfw")).not_to_be_checked()


def test_events_that_change_nothing_are_explained_until_an_erasure(visit, served):
    bad = {"type": "vote", "user_id": "<b>gus</b>", "post_id": "quiet", "value": 7, "timestamp": 1}
    assert served.api.post("/events", json=bad).status_code == 422
    if served.stack:
        served.stack.send_raw("votes", b'{"user_id": "<b>gus</b>", ')
    else:
        served.api.post("/events", content=b"{", headers={"content-type": "application/json"})
    vote = {"user_id": "hal", "post_id": "nowhere", "value": 1}
    served.send("vote", vote, *[vote | {"timestamp": time.time() - 400 * DAY}] * 2)
    page = visit("hal")
    expect(page.locator("#rejections summary")).to_have_text(
        ["invalid value 1", "not valid JSON 1"]
    )
    expect(page.locator("#unapplied dd")).to_have_text(["2", "1", "2"])
    page.locator("#rejections summary").first.press("Enter")
    expect(page.locator("#rejections code").first).to_contain_text('"<b>gus</b>"')
    text = served.status()
    assert "invalid value: 1" in text
    assert "1, waiting for their posts" in text
    served.send("user_erased", {"user_id": "<b>gus</b>"})
    expect(page.locator("#rejections code")).to_have_count(0)
    expect(page.locator("#rejections summary")).to_have_count(2)


def test_evaluations_followers_and_clusters_are_told_in_full(visit, served):
    feeds = {"blend": {"ndcg": {"value": 0.3, "margin": 0.02}}}
    entry = {"k": 5, "q": 2.5, "q_margin": 0.25, "shuffled_clusters": {"q": 1.5}}
    replay = {"protocol": "replay", "groups": {"all": {"feeds": feeds}}, "verdict": "It beats hot."}
    paper = {"protocol": "paper", "approaches": {"voters": {"results": [entry]}}, "verdict": "Yes."}
    add_evaluation(served.store, replay | {"evaluated_at": time.time() - 3 * DAY})
    add_evaluation(served.store, paper | {"evaluated_at": time.time()})
    write_report(served.store, Report("lemmy", "following", time.time(), 42, 9_000, 0, "refused"))
    try:
        page = visit("ida")
        expect(page.locator("#evaluation-verdict")).to_have_text("It beats hot.")
        expect(page.locator("#evaluation-age")).to_contain_text("3 days ago: stale")
        expect(page.locator("#evaluation .legend")).to_have_text("blend 0.300 ±0.020")
        expect(page.locator("#paper-age")).not_to_contain_text("stale")
        expect(page.locator("#approaches")).to_contain_text("2.50 ±0.25")
        expect(page.locator("#followers")).to_contain_text("42 s, 9K bytes")
        expect(page.locator("#shards")).to_contain_text("one Redis")
        expect(page.locator("#workers")).to_contain_text("working")
        expect(page.locator("#strategies dt")).to_have_count(len(STRATEGIES))
        expect(page.locator("#health")).to_have_text("Unhealthy: followers")
        assert "follower lemmy: refused" in served.api.get("/health").text
        assert httpx.get(f"{served.url}/health", trust_env=False).json() == {
            "detail": "unhealthy: followers"
        }
        assert 'follower_lag_seconds{follower="lemmy"} 42' in served.api.get("/metrics").text
    finally:
        forget_report(served.store, "lemmy")

    clusters = eventually(lambda: served.get("/clusters"))
    assert not any("apricots" in cluster["words"] for cluster in clusters)
    assert [cluster["matches"] for cluster in served.get("/clusters?word=Zest")] == [1]
    page.locator("#cluster-filter").fill("Apricot")
    expect(page.locator("#clusters .title")).to_have_text(
        ["Sourdough starter 2 in Hanoi with zesty yellow xeric apricots"]
    )


def test_a_stopped_worker_shows_as_lag_and_a_stopped_kafka_by_name(visit, served):
    """It comes last, as it leaves no worker. An embedded site has neither to stop."""
    page = visit("jo")
    expect(page.locator("#health")).to_have_text("Healthy")
    expect(figure(page, "#totals", "Lag")).to_have_text("0")
    if not served.stack:
        return
    served.worker.stop()
    served.send("vote", *({"user_id": f"k{i}", "post_id": "quiet", "value": 1} for i in range(7)))
    expect(figure(page, "#totals", "Lag")).to_have_text("7")
    served.stack.kafka.signal(signal.SIGSTOP)
    try:
        text = served.status()
        assert f"Kafka at {served.stack.kafka.address}" in text
        assert f"{'lag':22}7\n" in text
        expect(page.locator("#health")).to_have_text("Unhealthy: Kafka, workers")
        expect(page.locator("#problems")).to_contain_text(f"Kafka at {served.stack.kafka.address}")
        assert "Kafka at" in served.api.get("/health").json()["detail"]
    finally:
        served.stack.kafka.signal(signal.SIGCONT)
    expect(page.locator("#health")).to_have_text("Unhealthy: workers")
