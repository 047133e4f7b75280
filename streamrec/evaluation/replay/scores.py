"""Hit rate, nDCG, MRR and coverage of the top 10, with 95% margins."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

TOP = 10
METRICS = {"ndcg": "nDCG@10", "hit": "hit@10", "mrr": "MRR@10", "coverage": "coverage"}
_LEAST_IN_GROUP = 30
_Z = 1.96


class Prediction(NamedTuple):
    """The post that a user upvoted next, and what each feed showed them just before."""

    post_id: str
    groups: list[str]
    live: range
    feeds: dict[str, list[str]]


def _measure(values: Sequence[float]) -> dict[str, float]:
    margin = _Z * float(np.std(values)) / math.sqrt(len(values))
    return {"value": round(float(np.mean(values)), 4), "margin": round(margin, 4)}


def summarise(predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Coverage is the share of the posts that were live at some request that a feed showed."""
    feeds: dict[str, Any] = {}
    if len(predictions) >= _LEAST_IN_GROUP:
        was_live = np.zeros(max(each.live.stop for each in predictions) + 1, bool)
        for each in predictions:
            was_live[each.live.start : each.live.stop] = True
        for name in predictions[0].feeds:
            lists = [(each.post_id, each.feeds[name]) for each in predictions]
            ranks = [top.index(post) + 1 if post in top else math.inf for post, top in lists]
            shown = len({post for _, top in lists for post in top})
            feeds[name] = {
                "hit": _measure([rank <= TOP for rank in ranks]),
                "ndcg": _measure([1 / math.log2(rank + 1) for rank in ranks]),
                "mrr": _measure([1 / rank for rank in ranks]),
                "coverage": _measure(
                    [1] * shown + [0] * max(int(was_live.sum()) - shown, not shown)
                ),
            }
    return {"requests": len(predictions), "feeds": feeds}


def replay_text(result: dict[str, Any]) -> str:
    """A replay's tables, for a terminal."""
    lines = [f"{result['posts']:,} posts, {result['votes']:,} votes. Margins are 95%."]
    for group, scores in result["groups"].items():
        lines += ["", f"{group}: {scores['requests']:,} requests"]
        header = "".join(f"{name:16}" for name in ("", *METRICS.values())).rstrip()
        lines.append(header if scores["feeds"] else "too few for a figure")
        for feed, measures in scores["feeds"].items():
            cells = (
                f"{measures[key]['value']:.3f} ±{measures[key]['margin']:.3f}" for key in METRICS
            )
            lines.append("".join(f"{cell:16}" for cell in (feed, *cells)).rstrip())
    return "\n".join(lines)
