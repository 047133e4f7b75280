"""The report's plots, as SVG to put inside a page."""

from io import StringIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamrec.evaluation.replay.scores import METRICS

_WIDTH_INCHES = 10
_BLUE, _ORANGE, _GREY, _LIGHT_GREY, _INK = "#2563eb", "#d9730d", "#7b8494", "#c3c9d3", "#374151"


def q_scores(approaches: dict[str, Any]) -> str:
    """The paper's Figure 1, Q against k: a panel for each approach, all on one scale."""
    figure = Figure(figsize=(_WIDTH_INCHES, 3.6), layout="constrained")
    panels = _panels(figure, len(approaches), grid="y")
    for number, (panel, (name, approach)) in enumerate(
        zip(panels, approaches.items(), strict=True), 1
    ):
        ks = [entry["k"] for entry in approach["published"]]
        if ours := approach.get("results"):
            margins = _column(ours, "q_margin")
            panel.errorbar(ks, _column(ours, "q"), margins, fmt="none", color=_BLUE, capsize=3)
            panel.plot(ks, _column(ours, "q"), "o-", color=_BLUE, label="this data", zorder=3)
            for control, line in (("shuffled_clusters", "--"), ("random_posts", ":")):
                qs = [entry[control]["q"] for entry in ours]
                panel.plot(ks, qs, line, color=_GREY, label=control.replace("_", " "))
        panel.plot(ks, _column(approach["published"], "q"), "s-", color=_ORANGE, label="published")
        panel.set_title(f"Approach {number}: {name}{'' if ours else ' (not run)'}", fontsize=11)
        panel.set(xticks=ks, xlabel="clusters, k")
    panels[0].set(ylabel="Q-score", ylim=(0, None))
    legend = max((panel.get_legend_handles_labels() for panel in panels), key=lambda x: len(x[0]))
    figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False)
    return _svg(figure)


def feed_scores(feeds: dict[str, Any]) -> str:
    """A bar for each feed and metric, with its margin. The highest of each metric is in colour."""
    figure = Figure(figsize=(_WIDTH_INCHES, 0.7 + 0.27 * len(feeds)), layout="constrained")
    panels = _panels(figure, len(METRICS), grid="x")
    for panel, (metric, title) in zip(panels, METRICS.items(), strict=True):
        scores = [feed[metric] for feed in feeds.values()]
        values = _column(scores, "value")
        panel.barh(
            range(len(feeds)),
            values,
            height=0.65,
            xerr=_column(scores, "margin"),
            color=[_BLUE if value == max(values) else _LIGHT_GREY for value in values],
            error_kw={"ecolor": _INK, "elinewidth": 1},
        )
        panel.set_title(title, fontsize=11)
        panel.set_xlim(left=0)
        panel.locator_params(axis="x", nbins=4)
    panels[0].set_yticks(range(len(feeds)), list(feeds), parse_math=False)
    panels[0].invert_yaxis()
    return _svg(figure)


def _column(entries: list[dict[str, Any]], key: str) -> list[float]:
    return [entry[key] for entry in entries]


def _panels(figure: Figure, count: int, *, grid: Any) -> list[Axes]:
    panels: list[Axes] = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(_LIGHT_GREY)
        panel.tick_params(length=0, pad=5, labelcolor=_INK)
        panel.grid(axis=grid, color="#eceef2")
        panel.set_axisbelow(True)
    return panels


def _svg(figure: Figure) -> str:
    """Text stays text, and the same figure gives the same bytes."""
    text = StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "streamrec"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    drawing = text.getvalue()
    return drawing[drawing.index("<svg") :]
