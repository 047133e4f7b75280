"""A result of the paper's protocol in words and cells, for the terminal and the HTML page."""

from textwrap import fill
from typing import Any

from streamrec.evaluation.paper.published import CITATION

TITLES = {
    "voters": "Approach 1: users clustered by their votes",
    "attributes": "Approach 2: users clustered by domains and communities",
    "keywords": "Approach 3: posts clustered by title keywords",
}
COLUMN_GROUPS = {
    "": ["k"],
    "This data": ["S", "|R|", "R-ratio", "Q", "Largest"],
    "Control Q": ["Shuffled", "Random"],
    "Published": ["S", "|R|", "R-ratio", "Q"],
}
NOTES = [
    "S is the share of a user's withheld upvotes that the recommended set R holds. R-ratio is R's "
    "share of all posts, and Q = S / R-ratio, with its 95% margin over the tested users. Largest "
    "is the biggest cluster's share of what was clustered.",
    "Shuffled deals the members at random into clusters of the same sizes: what Q gives for "
    "popularity alone. Random draws sets of the same sizes blindly, and scores about 1.",
    "Q rewards small sets and popular posts, ignores order, and lets a model see the future. "
    "Judge a feed by the replay.",
    f"Published values are from {CITATION}, on other data.",
]
_TEXT_WIDTH = 100


def overview(result: dict[str, Any]) -> str:
    return (
        f"{result['votes']:,} votes by {result['users']:,} users on {result['posts']:,} posts, "
        f"seed {result['seed']}."
    )


def caption(approach: dict[str, Any]) -> str:
    """What an approach ran on, or why it could not."""
    if "skipped" in approach:
        return f"Not run: {approach['skipped']}."
    return (
        f"{approach['clustered']:,} clustered on {approach['features']:,} features; "
        f"{approach['tested_users']:,} users tested on {approach['posts']:,} posts."
    )


def cells(approach: dict[str, Any]) -> list[list[str]]:
    """A row for each k, in the order of `COLUMN_GROUPS`."""
    return [
        [
            str(ours["k"]),
            *_set_figures(ours),
            f"{ours['q']:.2f} ± {ours['q_margin']:.2f}",
            f"{ours['largest_cluster']:.0%}",
            f"{ours['shuffled_clusters']['q']:.2f}",
            f"{ours['random_posts']['q']:.2f}",
            *_set_figures(theirs),
            f"{'*' if 'printed' in theirs else ''}{theirs['q']:.2f}",
        ]
        for ours, theirs in zip(approach["results"], approach["published"], strict=True)
    ]


def misprints(approach: dict[str, Any]) -> list[str]:
    """The footnote to the starred cells, if there are any."""
    wrong = [
        f"R-ratio {entry['printed']['r_ratio']:.4f} and Q {entry['printed']['q']:.2f} "
        f"for k = {entry['k']}"
        for entry in approach["published"]
        if "printed" in entry
    ]
    note = f"* Corrected from the paper's own |R|. It misprints {', and '.join(wrong)}."
    return [note] if wrong else []


def paper_verdict(approaches: dict[str, Any]) -> str:
    """Whether any clusters beat the same clusters shuffled, which know only what is popular."""
    runs = [
        (number, entry, entry["q"] - entry["q_margin"] - entry["shuffled_clusters"]["q"])
        for number, approach in enumerate(approaches.values(), 1)
        for entry in approach.get("results", ())
    ]
    number, entry, lead = max(runs, key=lambda run: run[2])
    figures = (
        f"approach {number} with k = {entry['k']} has Q {entry['q']:.2f} ± "
        f"{entry['q_margin']:.2f}, against {entry['shuffled_clusters']['q']:.2f} when shuffled"
    )
    if lead > 0:
        return f"On this data, clusters find upvotes better than popularity alone: {figures}."
    return f"On this data, no approach is clearly better than popularity alone: at best, {figures}."


def paper_text(result: dict[str, Any]) -> str:
    """The three tables, for a terminal."""
    blocks = [f"The paper's protocol: {overview(result)}"]
    for name, approach in result["approaches"].items():
        lines = [TITLES[name], fill(caption(approach), _TEXT_WIDTH)]
        if "results" in approach:
            lines += _aligned(cells(approach))
            lines += [fill(note, _TEXT_WIDTH) for note in misprints(approach)]
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, fill(" ".join(NOTES), _TEXT_WIDTH)])


def _set_figures(entry: dict[str, Any]) -> list[str]:
    return [f"{entry['s']:.4f}", f"{entry['r_size']:,.0f}", f"{entry['r_ratio']:.4f}"]


def _aligned(rows: list[list[str]]) -> list[str]:
    columns = zip(*rows, strict=True)
    blocks = []
    for group, names in COLUMN_GROUPS.items():
        texts = [(name, *next(columns)) for name in names]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in texts]
        lines = ["  ".join(line) for line in zip(*padded, strict=True)]
        blocks.append([group.ljust(len(lines[0])), *lines])
    return [" | ".join(parts).rstrip() for parts in zip(*blocks, strict=True)]
