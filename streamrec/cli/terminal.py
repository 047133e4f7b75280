"""Users' text on a terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamrec.pipeline.pages import PageItem


def printable(text: str) -> str:
    """Text without the control characters that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text)


def feed_text(items: "list[PageItem]") -> str:
    """A numbered list with titles and reasons."""
    lines = []
    for place, item in enumerate(items, 1):
        title = printable(item.title)
        facts = [item.community, f"{item.net_score:+d}", item.reason]
        lines.append(f"{place:3}. {title if len(title) <= 90 else title[:89] + '…'}")
        lines.append(f"     {printable(' · '.join(filter(None, facts)))}")
    return "\n".join(lines)
