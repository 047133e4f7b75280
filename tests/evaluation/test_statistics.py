"""The intervals of an experiment's report, on simulated users."""

import numpy as np
import pytest

from benchmarks.experiments import coverage, daily_reports, false_winners, judge
from streamrec.evaluation.experiments import statistics


@pytest.mark.parametrize("interleaves", [False, True])
def test_daily_looks_find_no_winner_among_equals_and_cover_a_known_lift(interleaves):
    random = np.random.default_rng(0)
    assert false_winners(random, interleaves, 40) <= 0.05
    assert coverage(random, interleaves, 60) >= 0.95


def test_a_usual_interval_would_not_do(monkeypatch):
    monkeypatch.setattr(
        statistics,
        "boundary",
        lambda variance, alpha: (1.96 if alpha > 0.01 else 9) * variance**0.5,
    )
    assert false_winners(np.random.default_rng(0), True, 40) > 0.1


def test_a_real_lead_is_found_and_the_wait_for_it_is_foretold():
    reports = list(daily_reports(np.random.default_rng(1), 0.1, True))
    assert (reports[0].winner, reports[-1].winner) == (None, "a")
    assert "If that lead holds, it needs about" in reports[0].verdict


def test_one_busy_user_a_few_users_and_uneven_arms_decide_nothing():
    random = np.random.default_rng(0)
    usual, more = random.poisson(2, 500), random.poisson(4, 500)
    assert judge([more, usual], False).winner == "a"
    assert judge([usual, more], True).winner == "b"
    assert judge([np.append(usual, 10**5), usual], False).winner is None
    assert "ten users" in judge([100 * more[:9], usual[:9]], False).verdict
    uneven = judge([more[:300], usual], False)
    assert (uneven.winner, uneven.sizes_are_right) == (None, False)
    assert "300 and 500 users" in uneven.verdict
