"""What a replay's figures come to, in words."""

from collections.abc import Iterable, Sequence
from operator import gt
from typing import Any

from streamrec.evaluation.replay.scores import TOP, Prediction, lead
from streamrec.settings import STRATEGIES


def _simple(names: Iterable[str]) -> list[str]:
    return [name for name in names if name == "hot" or name not in STRATEGIES]


def beaten_by(predictions: Sequence[Prediction]) -> dict[str, list[str]]:
    """For each strategy, the simple feeds that rank better by more than chance."""
    feeds = predictions[0].feeds
    return {
        name: [rival for rival in _simple(feeds) if gt(*lead(predictions, rival, name))]
        for name in feeds
        if name in STRATEGIES
    }


def replay_verdict(predictions: Sequence[Prediction], feeds: dict[str, Any]) -> str:
    """The first strategy against hot and the best simple feed, on the same requests."""
    ndcg = {name: scores["ndcg"]["value"] for name, scores in feeds.items()}
    if not any(ndcg.values()):
        return "No feed showed a post that its user liked next, so nothing tells them apart."
    ours, *others = feeds
    simple = _simple(others)
    best = max(simple, key=ndcg.__getitem__)

    def against(rival: str, label: str) -> str:
        gain, margin = lead(predictions, ours, rival)
        figures = f"nDCG@{TOP} {ndcg[ours]:.3f} against {ndcg[rival]:.3f}"
        if abs(gain) <= margin:
            return f"cannot be told from {label} ({figures}, which may be chance)"
        times = f", {ndcg[ours] / ndcg[rival]:.2f} times" if ndcg[rival] else ""
        return f"ranks {'better' if gain > 0 else 'worse'} than {label} ({figures}{times})"

    if best == "hot" or "hot" not in simple:
        sentences = [f"On this data, {ours} {against(best, f'{best}, the best simple feed')}."]
    else:
        sentences = [
            f"On this data, {ours} {against('hot', 'hot')}.",
            f"It {against(best, f'{best}, the best simple feed')}.",
        ]
    sentences.append(
        f"The post that a user liked next was in its top {TOP} for "
        f"{feeds[ours]['hit']['value']:.0%} of the requests, against "
        f"{feeds[best]['hit']['value']:.0%} for {best}."
    )
    winner = max((name for name in feeds if name in STRATEGIES), key=ndcg.__getitem__)
    gain, margin = lead(predictions, winner, ours)
    if gain > margin:
        sentences.append(f"--strategy {winner} would serve this site better.")
    return " ".join(sentences)
