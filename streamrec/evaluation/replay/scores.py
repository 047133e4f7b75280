"""Hit rate, nDCG, MRR and coverage of the top 10, with 95% margins."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

TOP = 10
METRICS = {"ndcg": "nDCG@10", "hit": "hit@10", "mrr": "MRR@10", "coverage": "coverage"}
DOWNVOTED_METRICS = {"ratio": "over liked", "ndcg": "nDCG@10"}
_LEAST_IN_GROUP = 30
_Z = 1.96


class Prediction(NamedTuple):
    """The post that a user acted on next, and what each feed showed them just before."""

    post_id: str
    groups: list[str]
    live: range
    feeds: dict[str, list[str]]


def _margin(values: Sequence[float]) -> float:
    return _Z * float(np.std(values)) / math.sqrt(len(values))


def _figure(value: float, margin: float) -> dict[str, float]:
    return {"value": round(value, 4), "margin": round(margin, 4)}


def _measure(values: Sequence[float]) -> dict[str, float]:
    return _figure(fmean(values), _margin(values))


def _ranks(predictions: Sequence[Prediction], feed: str) -> list[float]:
    lists = ((each.post_id, each.feeds[feed]) for each in predictions)
    return [top.index(post) + 1 if post in top else math.inf for post, top in lists]


def _gains(ranks: Sequence[float]) -> list[float]:
    return [1 / math.log2(rank + 1) for rank in ranks]


def lead(predictions: Sequence[Prediction], feed: str, rival: str) -> tuple[float, float]:
    """A feed's nDCG less a rival's, and the margin of that, request by request."""
    ours, theirs = (_gains(_ranks(predictions, name)) for name in (feed, rival))
    differences = [mine - other for mine, other in zip(ours, theirs, strict=True)]
    return fmean(differences), _margin(differences)


def summarise(predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Coverage is the share of the posts that were live at some request that a feed showed."""
    feeds: dict[str, Any] = {}
    if len(predictions) >= _LEAST_IN_GROUP:
        was_live = np.zeros(max(each.live.stop for each in predictions) + 1, bool)
        for each in predictions:
            was_live[each.live.start : each.live.stop] = True
        for name in predictions[0].feeds:
            ranks = _ranks(predictions, name)
            shown = len({post for each in predictions for post in each.feeds[name]})
            feeds[name] = {
                "hit": _measure([rank <= TOP for rank in ranks]),
                "ndcg": _measure(_gains(ranks)),
                "mrr": _measure([1 / rank for rank in ranks]),
                "coverage": _measure(
                    [1] * shown + [0] * max(int(was_live.sum()) - shown, not shown)
                ),
            }
    return {"requests": len(predictions), "feeds": feeds}


def summarise_downvoted(
    downvoted: Sequence[Prediction], liked: Sequence[Prediction]
) -> dict[str, Any]:
    """The nDCG of downvoted posts, and its ratio to that of liked ones where that is above 0."""
    feeds = {}
    for name in downvoted[0].feeds if downvoted else ():
        gains, liked_gains = _gains(_ranks(downvoted, name)), _gains(_ranks(liked, name))
        if usual := fmean(liked_gains):
            ratio = fmean(gains) / usual
            margin = math.hypot(_margin(gains), ratio * _margin(liked_gains)) / usual
            feeds[name] = {"ratio": _figure(ratio, margin), "ndcg": _measure(gains)}
    return {"requests": len(downvoted), "feeds": feeds}


def actions_text(result: dict[str, Any]) -> str:
    """How many actions a replay had."""
    interactions = f" and {result['interactions']:,} interactions" * bool(result["interactions"])
    return f"{result['votes']:,} votes{interactions}"


def replay_text(result: dict[str, Any]) -> str:
    """A replay's tables, for a terminal."""
    lines = [f"{result['posts']:,} posts, {actions_text(result)}. Margins are 95%."]
    for group, scores in result["groups"].items():
        lines += _table(group, scores, METRICS)
    if result["downvoted"]["feeds"]:
        lines += _table("downvoted, where lower is better", result["downvoted"], DOWNVOTED_METRICS)
    return "\n".join(lines)


def _table(title: str, scores: dict[str, Any], metrics: dict[str, str]) -> list[str]:
    header = "".join(f"{name:16}" for name in ("", *metrics.values())).rstrip()
    lines = ["", f"{title}: {scores['requests']:,} requests"]
    lines.append(header if scores["feeds"] else "too few for a figure")
    for feed, measures in scores["feeds"].items():
        cells = (f"{measures[key]['value']:.3f} ±{measures[key]['margin']:.3f}" for key in metrics)
        lines.append("".join(f"{cell:16}" for cell in (feed, *cells)).rstrip())
    return lines
