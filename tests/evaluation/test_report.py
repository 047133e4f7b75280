"""The HTML report, read back as a browser would parse it."""

from html.parser import HTMLParser
from itertools import chain

import pytest

from streamrec.evaluation.paper.protocol import evaluate_paper
from streamrec.evaluation.report.page import render_report
from tests.evaluation.test_paper import posts, votes


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.texts, self.strong = [], [], [], []
        self.source = render_report(result)
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        if text := data.strip():
            self.texts.append(text)
            if self.get_starttag_text() == '<td class="strong">':
                self.strong.append(text)


def replay(**ndcg_by_feed):
    feeds = {
        name: {
            metric: {"value": ndcg + offset, "margin": 0.013}
            for metric, offset in {"hit": 0.3, "ndcg": 0, "mrr": 0.01, "coverage": 0.5}.items()
        }
        for name, ndcg in ndcg_by_feed.items()
    }
    return {
        "protocol": "replay",
        "evaluated_at": 1_700_000_000,
        "posts": 2_000,
        "votes": 30_000,
        "interactions": 0,
        "requests": 1_500,
        "downvoted": {"requests": 0, "feeds": {}},
        "groups": {
            "all": {"requests": 1_500, "feeds": feeds},
            "new users": {"requests": 3, "feeds": {}},
        },
    }


@pytest.fixture(scope="module")
def paper():
    return evaluate_paper(chain(posts(), votes()))


def test_a_replay_lists_the_best_feed_first_and_explains_an_empty_group():
    page = Page(replay(hot=0.2, blend=0.4))
    table = page.texts[page.texts.index("Feed") :]
    best = ["0.400 ± 0.013", "0.700 ± 0.013", "0.410 ± 0.013", "0.900 ± 0.013"]
    assert table[:5] == ["Feed", "nDCG@10", "hit@10", "MRR@10", "coverage"]
    assert table[5:11] == ["blend", *best, "hot"]
    assert page.strong == best
    assert "Too few requests to score: 3." in page.texts
    assert "2023-11-14 22:13 UTC" in page.source
    assert page.tags.count("svg") == 1


def test_the_downvote_figure_is_best_where_it_is_lowest():
    feeds = {
        name: {"ratio": {"value": ratio, "margin": 0.05}, "ndcg": {"value": 0.2, "margin": 0.01}}
        for name, ratio in {"hot": 0.9, "blend": 0.7}.items()
    }
    plain = replay(hot=0.2, blend=0.4)
    page = Page(plain | {"interactions": 4_000, "downvoted": {"requests": 200, "feeds": feeds}})
    table = page.texts[page.texts.index("over liked") + 2 :]
    assert table[:4] == ["blend", "0.700 ± 0.050", "0.200 ± 0.010", "hot"]
    assert "0.700 ± 0.050" in page.strong
    assert "0.900 ± 0.050" not in page.strong
    assert "30,000 votes and 4,000 interactions" in page.source
    assert "Downvoted" not in Page(plain).texts


def test_the_paper_has_three_tables_and_the_q_figure(paper):
    page = Page(paper)
    assert (page.tags.count("table"), page.tags.count("svg")) == (3, 1)
    assert page.strong == [
        f"{entry['q']:.2f} ± {entry['q_margin']:.2f}"
        for approach in paper["approaches"].values()
        for entry in approach["results"]
    ]
    assert {"Q-score", "this data", "published", "random posts", "*1.66"} <= set(page.texts)


def test_an_approach_that_did_not_run_has_a_reason_and_no_table():
    page = Page(evaluate_paper(votes()))
    assert page.tags.count("table") == 1
    assert sum(text.startswith("Not run: it needs") for text in page.texts) == 2


def test_a_page_loads_nothing(paper):
    for page in (Page(replay(hot=0.2)), Page(paper)):
        assert "svg" in page.tags
        assert "script" not in page.tags
        links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
        assert all(link.startswith(("#", "data:")) for link in links)
        assert page.source.count("url(") == page.source.count("url(#")


def test_names_are_shown_as_they_are_in_tables_and_plots():
    name = "<b>R&D</b> $x^$ $body"
    page = Page(replay(**{name: 0.2}))
    assert page.texts.count(name) == 2
    assert "b" not in page.tags


def test_one_result_gives_one_page(paper):
    assert render_report(paper) == render_report(paper)
