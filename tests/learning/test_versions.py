"""Models have versions, cannot get clearly worse, and can be pinned. The site is simulated."""

import json

import numpy as np
import pytest
from prometheus_client import generate_latest

from streamrec.evaluation.replay.scores import Prediction
from streamrec.evaluation.replay.verdict import beaten_by
from streamrec.learning import models
from streamrec.learning.guard import hold_out
from streamrec.learning.samples import draw_samples
from streamrec.monitoring.metrics import new_registry
from streamrec.monitoring.status import read_status
from streamrec.ranking.taste import USUAL_WORTHS
from streamrec.sources.simulated import SimulatedSite
from streamrec.store.notices.evaluations import add_evaluation
from tests.sites import HOUR, Site

USER = "ash_fox"


@pytest.fixture
def go_on(site):
    """Let the site run until its weights have been refitted."""
    simulated = SimulatedSite(0)

    def go_on():
        fitted_at = site.copy.fitted_at["weights"]
        while site.copy.fitted_at["weights"] == fitted_at:
            site.now += 2 * HOUR
            site.send(*simulated.history(site.now - 2 * HOUR, site.now))
            site.recommender.maintain()
        return read_status(site.recommender._store).models

    return go_on


def metrics(site):
    return generate_latest(new_registry(site.recommender._store)).decode()


def test_ten_are_kept_and_a_pinned_one_ranks_everywhere_until_unpin(site, go_on, command):
    def model(*arguments):
        return command("model", *arguments, "--redis-url", site.url)

    first, weights = go_on().served, site.copy.ranker.blend.weights
    assert go_on().served == site.recommender.feed(USER).model == site.fcall(USER)["model"] > first
    assert model("pin", first).returncode == 0
    assert site.recommender.feed(USER).model == first
    kept = [go_on() for _ in range(10)][-1].versions
    assert (len(kept), kept[-1].version) == (10, first)
    other = Site(site.url, site.now)
    assert np.array_equal(other.copy.ranker.blend.weights.inner, weights.inner)
    other.close()
    assert site.fcall(USER)["model"] == site.fcall("stranger")["model"] == first
    assert model("list").stdout.endswith("pinned\n")
    assert "is not kept" in model("pin", first + 1).stderr
    assert model("unpin").returncode == 0
    site.recommender.maintain()
    assert (
        site.fcall(USER)["model"]
        == json.loads(model("list", "--json").stdout)["served"]
        == kept[0].version
    )


@pytest.mark.parametrize(("factor", "reason"), [(-1, "less likely"), (np.nan, "not finite")])
def test_a_worse_refit_is_refused_and_reported(site, go_on, monkeypatch, command, factor, reason):
    go_on(), go_on()
    served, fit = go_on().served, models.fit_weights
    monkeypatch.setattr(
        models, "fit_weights", lambda *a: (w := fit(*a))._replace(linear=factor * w.linear)
    )
    after = go_on()
    assert (after.served, after.refusals, site.recommender.feed(USER).model) == (served, 1, served)
    assert reason in command("status", "--redis-url", site.url).stdout
    assert "streamrec_model_refused 1" in metrics(site)
    monkeypatch.undo()
    assert go_on().served > served
    assert "streamrec_model_refused 0" in metrics(site)


def test_the_likes_that_are_held_out_are_new_to_both_models(site, go_on):
    go_on(), go_on(), go_on()
    samples = draw_samples(site.slice(), USUAL_WORTHS, 2_000, 0, lambda: None)
    trained, held = hold_out(samples, site.now - 2 * HOUR, 0)
    assert len(held.times) >= 20
    assert held.times.min() > site.now - 2 * HOUR
    assert sorted([*trained.times, *held.times]) == sorted(samples.times)


def test_a_served_strategy_that_a_simple_feed_beats_is_reported(site):
    feeds = [{"blend": ["p"][: i % 2], "hot": ["p"][: i % 2], "newest": ["p"]} for i in range(99)]
    result = beaten_by([Prediction("p", [], range(1), each) for each in feeds])
    assert "streamrec_beaten_by_simple_feeds 0" in metrics(site)
    add_evaluation(site.recommender._store, {"beaten_by": result})
    assert read_status(site.recommender._store).beaten_by == ["newest"]
    assert "streamrec_beaten_by_simple_feeds 1" in metrics(site)
