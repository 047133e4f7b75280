"""The page in real Chromium, against `streamrec serve`."""

import sys
import time
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from tests.servers import STREAMREC, Process, eventually, free_port

MARKUP = '<img src="/nowhere" onerror="document.title=1"><b>Bold</b> & plain'
TOPICS = {"baking": "Sourdough starter", "cycling": "Tubeless tyres", "space": "Lunar lander"}
PLACES = ["Oslo", "Lima", "Cairo", "Perth", "Quito", "Hanoi"]
TOKEN = "a-token-for-tests"


def site_posts(now):
    """Communities take turns down the hot list, below three posts with awkward fields."""
    posts = [
        {"post_id": "markup", "title": MARKUP, "community": "<i>odd</i>", "url": "javascript:1"},
        {"post_id": "a/b?c#d", "title": "Linked", "url": "https://news.example/story"},
        {"post_id": "long", "title": "W" * 500, "community": "c" * 200, "domain": "d" * 200},
    ]
    posts += [
        {"post_id": f"{community}-{place}", "title": f"{topic} in {place}", "community": community}
        for place in PLACES
        for community, topic in TOPICS.items()
    ]
    return [
        post | {"type": "post", "created_at": now - 600 * (age + 1)}
        for age, post in enumerate(posts)
    ]


@contextmanager
def running(command, port, folder, env=None):
    process = Process(command, folder / "server.log", env)
    try:
        process.wait_for_port(port)
        yield process
    finally:
        process.stop()


@contextmanager
def serving(folder, token=""):
    port = free_port()
    command = [STREAMREC, "serve", "--port", port, "--data-dir", folder / "data"]
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with (
        running(command, port, folder, {"STREAMREC_TOKEN": token} if token else {}),
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False
        ) as client,
    ):
        eventually(lambda: client.get("/health").is_success, 120)
        yield client


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("site")) as client:
        client.post("/events", json=site_posts(time.time())).raise_for_status()
        client.get("/users/first/feed").raise_for_status()
        yield client


@pytest.fixture
def visit(tab, api):
    """Open a user's page. Any console error, or request to another origin, fails the test."""
    errors, requests = [], []
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.on("pageerror", lambda error: errors.append(error.message))
    tab.on("request", lambda request: requests.append(request.url))

    def open_as(user):
        tab.goto(f"{api.base_url}/#user={user}")
        expect(tab.locator("#feed > li")).to_have_count(10)
        expect(tab.locator("#handicap")).to_be_visible()
        tab.get_by_role("switch").check()
        return tab

    yield open_as
    assert errors == []
    assert requests
    assert [url for url in requests if not url.startswith(f"{api.base_url}/")] == []


def row(page, title, within="#feed"):
    return page.locator(f"{within} > li").filter(has_text=title)


def net_score(api, post_id):
    return api.get(f"/posts/{post_id}/score").json()["post"]["net_score"]


def tab_to(page, selector, key="Tab"):
    for _ in range(120):
        page.keyboard.press(key)
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"{key} never reaches {selector}")


def test_a_vote_changes_the_feed_and_undo_changes_it_back(visit, api):
    page, title = visit("voter"), "Lunar lander in Oslo"
    before = page.locator("#feed .title").all_text_contents()
    row(page, title).get_by_role("button", name="Upvote").click()
    expect(row(page, title)).to_have_count(0)
    expect(page.locator("#feed .title").first).to_contain_text("Lunar lander")
    expect(row(page, title, "#hot").locator(".up")).to_have_attribute("aria-pressed", "true")
    assert net_score(api, "space-Oslo") == 1

    page.get_by_role("button", name="Undo", exact=True).click()
    expect(row(page, title)).to_have_count(1)
    expect(page.locator("#feed .title").first).to_have_text(before[0])
    assert net_score(api, "space-Oslo") == 0


def test_a_second_downvote_takes_the_first_back(visit):
    page, title = visit("critic"), "Tubeless tyres in Oslo"
    row(page, title).get_by_role("button", name="Downvote").click()
    expect(row(page, title, "#hot").locator(".net")).to_have_text("-1")
    row(page, title, "#hot").get_by_role("button", name="Downvote").click()
    expect(row(page, title, "#hot").locator(".net")).to_have_text("0")
    expect(row(page, title)).to_have_count(1)


def test_a_handicap_moves_posts_and_keeps_the_other_preferences(visit, api):
    others = {"handicaps": {"cycling": 0.5}, "muted_words": ["perth"], "muted_communities": ["x"]}
    event = {"type": "preferences", "user_id": "traveller", "timestamp": time.time()}
    api.post("/events", json=event | others).raise_for_status()
    page = visit("traveller&strategy=hot")
    page.get_by_label("Community", exact=True).select_option("baking")
    expect(page.locator("#timeline li").first).to_contain_text("Sourdough")

    page.get_by_role("slider").fill("-12")
    expect(page.locator("#feed .community").first).to_have_text("baking")
    expect(page.locator("#timeline li").first).to_contain_text("h ahead")
    page.get_by_role("slider").fill("24")
    expect(row(page, "Sourdough")).to_have_count(0)
    expect(page.locator("#timeline li").first).to_contain_text("h ago")
    expect(row(page, "Sourdough starter in Oslo", "#hot")).to_have_count(1)

    stored = api.get("/users/traveller/preferences").json()
    assert stored == stored | others | {"handicaps": {"cycling": 0.5, "baking": 24}}


def test_the_page_works_by_keyboard_alone(visit):
    page = visit("someone")
    tab_to(page, "#user")
    page.keyboard.type("typist/1 & co\n")
    expect(page.locator("#feed-heading")).to_have_text("Feed of typist/1 & co")
    assert page.url.endswith("#user=typist%2F1+%26+co")

    tab_to(page, "#acting")
    page.keyboard.press("Space")
    first = page.locator("#feed > li").first
    title = first.locator(".title").text_content()
    tab_to(page, "#feed .up")
    page.keyboard.press("Enter")
    expect(row(page, title)).to_have_count(0)
    expect(first.locator(".up")).to_be_focused()
    tab_to(page, "#undo", "Shift+Tab")
    page.keyboard.press("Enter")
    expect(row(page, title)).to_have_count(1)

    tab_to(page, "#feed .title")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("One more vote")
    page.keyboard.press("Escape")
    expect(first.locator(".title")).to_be_focused()

    tab_to(page, "#handicap")
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#feed .shift").first).to_have_text("ranks 3 h newer")
    expect(page.get_by_role("slider")).to_be_focused()


@pytest.mark.parametrize(("motion", "glides"), [("no-preference", True), ("reduce", False)])
def test_a_row_keeps_the_focus_as_it_moves(visit, api, motion, glides):
    page = visit(f"{motion}&strategy=hot")
    page.emulate_media(reduced_motion=motion)
    page.evaluate("""() => {
        const animate = Element.prototype.animate;
        Element.prototype.animate = function (...how) {
            window.hasGlided = true;
            return animate.apply(this, how);
        };
    }""")
    button = row(page, "Lunar lander in Oslo").locator(".down")
    button.focus()
    event = {"type": "preferences", "user_id": motion, "timestamp": time.time()}
    api.post("/events", json=event | {"handicaps": {"space": -5}}).raise_for_status()
    expect(page.locator("#feed .title").first).to_have_text("Lunar lander in Oslo")
    expect(button).to_be_focused()
    assert page.evaluate("Boolean(window.hasGlided)") == glides


def test_users_text_stays_text_and_only_web_addresses_are_links(visit):
    page = visit("<u>reader</u>")
    expect(row(page, MARKUP).locator(".community")).to_have_text("<i>odd</i>")
    expect(page.locator("#feed a[href]")).to_have_attribute("href", "https://news.example/story")
    row(page, MARKUP).locator(".title").click()
    expect(page.locator("#details-title")).to_have_text(MARKUP)
    assert page.locator("main img, dialog img, u, .post b, .post i, dialog a[href]").count() == 0
    assert page.title() == "streamrec"


def test_a_post_shows_its_score_in_hours_and_similar_posts(visit, api):
    page = visit("curious")
    row(page, "Linked").locator(".title").click()
    expect(page.locator("#details-figures")).to_contain_text("Its votes are worth0 h")
    expect(page.locator("#details-message")).to_have_text("No live post has a similar title.")
    page.get_by_role("button", name="Close").click()
    row(page, "Lunar lander in Oslo").locator(".title").click()
    similar = api.get("/posts/space-Oslo/similar?limit=6").json()["items"]
    assert similar
    expect(page.locator("#similar .title")).to_have_text([post["title"] for post in similar])


@pytest.mark.parametrize("width", [320, 800])
def test_nothing_overflows_a_narrow_screen(visit, tab, width):
    tab.set_viewport_size({"width": width, "height": 700})
    page = visit(f"{width}" * 80)
    page.get_by_label("Community", exact=True).select_option("c" * 200)
    page.get_by_role("slider").fill("-1")
    expect(page.locator("#timeline li")).to_contain_text(["WWW"])
    assert page.evaluate("document.documentElement.scrollWidth") == width
    row(page, "WWW").locator(".title").click()
    expect(page.locator("#details-figures")).to_be_visible()
    assert page.locator("#details").evaluate("node => node.scrollWidth - node.clientWidth") == 0


def with_a_ring_and_models(route):
    ring = {"name": "mutual-1", "size": 2, "user_ids": ["<u>one</u>", "two"]}
    versions = [{"version": n, "fitted_at": time.time(), "gain": 0.25} for n in (8, 7)]
    models = {"served": 7, "is_pinned": True, "versions": versions, "refusal": {"reason": "worse"}}
    route.fulfill(json=route.fetch().json() | {"suspected_rings": [ring], "models": models})


def test_replays_are_plotted_in_time_order_and_a_rings_member_can_be_looked_at(visit, tab):
    def replay(at, value):
        feeds = {"blend": {"ndcg": {"value": value, "margin": 0.01}}}
        return {"protocol": "replay", "evaluated_at": at, "groups": {"all": {"feeds": feeds}}}

    results = [replay(300, 0.3), {"protocol": "paper", "evaluated_at": 200}, replay(100, 0.1)]
    tab.route("**/evaluations?*", lambda route: route.fulfill(json=results))
    tab.route("**/status?", with_a_ring_and_models)
    page = visit("analyst")
    expect(page.locator("#evaluation .legend")).to_have_text("blend 0.300 ±0.010")
    assert page.locator("#evaluation polyline").evaluate("line => line.points.length") == 2
    expect(page.locator("#throughput-plot polyline")).to_have_count(3)
    expect(page.locator("#model")).to_contain_text("Version 7 ranks, and is pinned")
    expect(page.locator("#refusal")).to_contain_text("refused: worse")
    page.locator("#rings summary").click()
    page.locator("#rings button").first.click()
    expect(page.locator("#feed-heading")).to_have_text("Feed of <u>one</u>")
    page.unroute_all(behavior="ignoreErrors")


def test_the_demo_shows_an_experiment_with_its_verdict(tab, tmp_path):
    port = free_port()
    with running([STREAMREC, "demo", "--experiment", "--port", port], port, tmp_path):
        tab.goto(f"http://127.0.0.1:{port}")
        expect(tab.locator("#experiment-setup")).to_contain_text("is running: interleaved")
        expect(tab.locator("#verdict")).to_contain_text("blend wins: it is ahead of hot")
        expect(tab.locator("#arms").get_by_role("row", name="users")).to_have_text("users144144")
        tab.locator("#feed > li").filter(has_text="From the hot list").locator(
            ".title"
        ).first.click()
        expect(tab.locator("#why figcaption")).to_have_count(2)
        for arm in ("blend", "hot"):
            expect(tab.locator("#why")).to_contain_text(f"Under {arm} it is")


def test_an_outage_is_shown_and_the_page_recovers(tab, api):
    tab.goto(f"{api.base_url}/#user=patient")
    expect(tab.locator("#feed > li")).to_have_count(10)
    tab.get_by_role("switch").check()
    tab.context.set_offline(True)
    tab.locator("#feed .up").first.click()
    expect(tab.locator("#receipt")).to_contain_text("The vote was not confirmed")
    expect(tab.locator("#problems")).to_contain_text("The server is not answering")
    tab.context.set_offline(False)
    expect(tab.locator("#health")).to_have_text("Healthy")
    expect(tab.locator("#feed-message")).to_be_hidden()


def test_an_empty_site_with_a_token_asks_for_it_once(tab, tmp_path):
    with serving(tmp_path, TOKEN) as client:
        tab.goto(str(client.base_url))
        field = tab.get_by_label("Token", exact=True)
        field.fill("wrong")
        field.press("Enter")
        expect(tab.get_by_role("dialog")).to_contain_text("refused that token")
        field.fill(TOKEN)
        field.press("Enter")
        expect(tab.locator("#hot-message")).to_contain_text("No live posts yet")
        tab.reload()
        expect(tab.locator("#clusters-message")).to_contain_text("No clusters yet")
        expect(tab.get_by_role("dialog")).to_have_count(0)
        assert tab.evaluate("Object.values(sessionStorage)") == [TOKEN]
        assert tab.context.storage_state() == {"cookies": [], "origins": []}


def test_another_website_can_neither_read_a_feed_nor_send_an_event(tab, api, tmp_path):
    attempts = """async ([api, event]) => {
        const outcome = (path, options) =>
            fetch(api + path, options).then((answer) => answer.status, () => 0);
        const post = { method: "POST", body: JSON.stringify(event) };
        const headers = { "Content-Type": "application/json" };
        return [
            await outcome("/users/victim/feed"),
            await outcome("/events", { ...post, headers }),
            await outcome("/events", { ...post, headers, mode: "no-cors" }),
        ];
    }"""
    vote = {"type": "vote", "user_id": "victim", "post_id": "space-Hanoi", "value": 1}
    arguments = [str(api.base_url), vote | {"timestamp": time.time()}]
    port = free_port()
    other = [sys.executable, "-m", "http.server", port, "-b", "127.0.0.1", "-d", tmp_path]
    with running(other, port, tmp_path):
        tab.goto(f"http://127.0.0.1:{port}")
        assert tab.evaluate(attempts, arguments) == [0, 0, 0]
    assert net_score(api, "space-Hanoi") == 0

    tab.goto(str(api.base_url))
    assert tab.evaluate(attempts, arguments)[:2] == [200, 200]
    assert net_score(api, "space-Hanoi") == 1
