"""Real Chromium, for the page's tests."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUICK_POLLS = "{ const wait = setTimeout; setTimeout = (run, ms) => wait(run, ms / 4); }"
UNUSED_FEATURES = (
    # Each window would start renderers for its own toolbar, at a third of a short test's cost.
    "InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    # The option replaces Playwright's, which has these.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,DialMediaRouteProvider,"
    "HttpsUpgrades,MediaRouter,OptimizationHints,PaintHolding,RenderDocument,Translate"
)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        off = ["background-networking", "gpu", f"features={UNUSED_FEATURES}"]
        yield playwright.chromium.launch(
            executable_path=chromium, args=[f"--disable-{each}" for each in off]
        )


@pytest.fixture
def tab(browser):
    with browser.new_context(viewport={"width": 1440, "height": 1000}) as context:
        context.add_init_script(QUICK_POLLS)
        yield context.new_page()
