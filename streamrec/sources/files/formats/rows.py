"""What the readers of every format yield."""

import re
from collections.abc import Iterator

from streamrec.errors import InvalidEvent, SourceError
from streamrec.sources.files.cells import Fields, Reading
from streamrec.sources.files.columns import Layout, check_layout, find_layout

Row = tuple[int, Layout, Fields] | tuple[int, None, str]
"""A line number with either the row's layout and cells, or the reason why it has none."""
Rows = Iterator[Row]

UNDECODABLE = "the text is not in the expected encoding; pass --encoding, such as cp1252 or utf-16"

is_decoration = re.compile(
    r"\s*+(```\w*+|(//|#) .*+|(?=.*---)[-+:| ]++|\(\d+ rows?\))?\s*+"
).fullmatch
"""Whether a line is a code fence, a comment, a table's rule or the count that psql ends with."""


def header_layout(names: list[str], place: str, topic: str, reading: Reading) -> Layout:
    """The layout of a file whose rows all have these columns, if they are enough."""
    given = {"user_id": reading.user, "value": reading.comments_as_upvotes}
    try:
        layout = find_layout(names, topic, reading.columns)
        check_layout(layout, names, topic, [field for field in given if given[field]])
    except InvalidEvent as error:
        raise SourceError(f"{place}: {error}") from None
    return layout
