"""An evaluation's result as one HTML page that loads nothing and runs no script."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from html import escape
from importlib.resources import files
from itertools import chain
from string import Template
from typing import Any

from streamrec.evaluation.paper import tables
from streamrec.evaluation.replay.scores import DOWNVOTED_METRICS, METRICS, actions_text
from streamrec.evaluation.report.plots import feed_scores, q_scores

_REPLAY_NOTE = (
    "Actions are replayed in time order, and each request asks whether a feed had the post that "
    "the user liked next among its first 10: by an upvote, click, comment, save or share. Margins "
    "are 95% intervals. The best value of each metric is in blue; a lead smaller than the margins "
    "may be chance."
)
_DOWNVOTED_NOTE = (
    "requests made just before a downvote. Lower is better: at 1, a feed shows the posts that "
    "users go on to downvote as high as those that they like."
)


def render_report(result: dict[str, Any]) -> str:
    """The page for a replay or for the paper's protocol."""
    parts = _paper(result) if result["protocol"] == "paper" else _replay(result)
    if "verdict" in result:
        notes = (_text("p", f"Warning: {warning}.") for warning in result.get("warnings", ()))
        parts = chain([_section("Verdict", _text("p", result["verdict"]), *notes)], parts)
    page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return Template(page).substitute(body="\n".join(parts))


def _replay(result: dict[str, Any]) -> Iterator[str]:
    when = datetime.fromtimestamp(result["evaluated_at"], UTC)
    yield _text("h2", "Replay")
    yield _text(
        "p",
        f"{result['requests']:,} requests from {actions_text(result)} on "
        f"{result['posts']:,} posts, evaluated {when:%Y-%m-%d %H:%M} UTC.",
    )
    yield _text("p", _REPLAY_NOTE)
    for name, group in result["groups"].items():
        yield _section(name.capitalize(), *_group(group))
    if feeds := result["downvoted"]["feeds"]:
        note = _text("p", f"{result['downvoted']['requests']:,} {_DOWNVOTED_NOTE}")
        feeds = dict(sorted(feeds.items(), key=lambda feed: feed[1]["ratio"]["value"]))
        yield _section("Downvoted", note, _feed_table(feeds, DOWNVOTED_METRICS, min))


def _group(group: dict[str, Any]) -> Iterator[str]:
    if not group["feeds"]:
        yield _text("p", f"Too few requests to score: {group['requests']:,}.")
        return
    feeds = dict(sorted(group["feeds"].items(), key=lambda feed: -feed[1]["ndcg"]["value"]))
    yield _text("p", f"{group['requests']:,} requests.")
    yield _figure(feed_scores(feeds), "Each feed's scores, as in the table below")
    yield _feed_table(feeds, METRICS, max)


def _feed_table(
    feeds: dict[str, Any], metrics: dict[str, str], best_of: Callable[[Iterable[float]], float]
) -> str:
    best = {metric: best_of(feed[metric]["value"] for feed in feeds.values()) for metric in metrics}
    rows = [
        _text("th", name)
        + "".join(
            _cell(
                f"{feed[metric]['value']:.3f} ± {feed[metric]['margin']:.3f}",
                strong=feed[metric]["value"] == best[metric],
            )
            for metric in metrics
        )
        for name, feed in feeds.items()
    ]
    return _table([_headings(["Feed", *metrics.values()])], rows)


def _paper(result: dict[str, Any]) -> Iterator[str]:
    yield _text("h2", "The paper's protocol")
    yield _text("p", tables.overview(result))
    plot = _figure(q_scores(result["approaches"]), "Q against k, as in the tables below")
    yield _section("Q-score against the number of clusters", plot)
    for name, approach in result["approaches"].items():
        yield _section(tables.TITLES[name], *_approach(approach))
    yield _section("Reading the tables", *(_text("p", note) for note in tables.NOTES))


def _approach(approach: dict[str, Any]) -> Iterator[str]:
    yield _text("p", tables.caption(approach))
    if "results" not in approach:
        return
    groups = tables.COLUMN_GROUPS
    names = [name for group in groups.values() for name in group]
    spans = "".join(
        f'<th colspan="{len(group)}">{escape(title)}</th>' if title else "<td></td>"
        for title, group in groups.items()
    )
    rows = [
        _text("th", k)
        + "".join(_cell(cell, strong=at == names.index("Q")) for at, cell in enumerate(cells, 1))
        for k, *cells in tables.cells(approach)
    ]
    yield _table([spans, _headings(names)], rows)
    yield from (_text("p", note) for note in tables.misprints(approach))


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def _cell(text: str, *, strong: bool) -> str:
    return f'<td class="strong">{escape(text)}</td>' if strong else _text("td", text)


def _headings(names: list[str]) -> str:
    return "".join(_text("th", name) for name in names)


def _table(head: list[str], body: list[str]) -> str:
    thead, tbody = ("\n".join(f"<tr>{row}</tr>" for row in rows) for rows in (head, body))
    return f'<div class="table"><table><thead>{thead}</thead><tbody>{tbody}</tbody></table></div>'


def _figure(svg: str, description: str) -> str:
    return f'<figure role="img" aria-label="{escape(description)}">{svg}</figure>'


def _section(title: str, *parts: str) -> str:
    return "\n".join(["<section>", _text("h3", title), *parts, "</section>"])
