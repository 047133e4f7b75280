"""What the readers of every format yield."""

from collections.abc import Iterator

from streamrec.sources.files.columns import Layout
from streamrec.sources.files.fields import Fields

Rows = Iterator[tuple[int, Layout, Fields] | tuple[int, None, str]]
"""A line number with either the row's layout and cells, or the reason why it has none."""

UNDECODABLE = "the text is not in the expected encoding; pass --encoding, such as cp1252 or utf-16"
