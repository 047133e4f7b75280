"""The evaluation in "Recommendations For Reddit Users", on any site's votes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from streamrec.errors import TooLittleData
from streamrec.evaluation.paper.approaches import attributes, keywords, voters
from streamrec.evaluation.paper.data import collect
from streamrec.evaluation.paper.published import published
from streamrec.evaluation.paper.tables import paper_text, paper_verdict
from streamrec.events.kinds import Event

__all__ = ["evaluate_paper", "paper_text"]

_APPROACHES = {"voters": voters, "attributes": attributes, "keywords": keywords}


def evaluate_paper(events: Iterable[Event], *, seed: int = 0) -> dict[str, Any]:
    """The paper's three tables, ready for JSON. The order of the events makes no difference.

    An approach that lacks its data has `skipped`, the reason, in place of `results`.
    `TooLittleData` is raised if all three do.
    """
    data = collect(events)
    approaches = {}
    generators = np.random.default_rng(seed).spawn(len(_APPROACHES))
    for (name, run), random in zip(_APPROACHES.items(), generators, strict=True):
        try:
            outcome = run(data, random)
        except TooLittleData as lack:
            outcome = {"skipped": str(lack)}
        approaches[name] = outcome | {"published": published(name)}
    if all("skipped" in approach for approach in approaches.values()):
        reasons = " ".join(
            f"Approach {number}: {approach['skipped']}."
            for number, approach in enumerate(approaches.values(), 1)
        )
        raise TooLittleData(
            f"Too little data for the paper's protocol, at {data.votes.nnz:,} votes. {reasons}"
        )
    users, posts = data.votes.shape
    return {
        "protocol": "paper",
        "seed": seed,
        "users": users,
        "posts": posts,
        "votes": data.votes.nnz,
        "approaches": approaches,
        "verdict": paper_verdict(approaches),
    }
