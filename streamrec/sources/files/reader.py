"""Valid events from a file of posts, votes or interactions, in constant memory."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from streamrec.errors import InvalidEvent, SourceError
from streamrec.events.kinds import NO_TIME, Event
from streamrec.events.validation import parse_event
from streamrec.sources.files.fields import Reading, interaction_fields, post_fields, vote_fields
from streamrec.sources.files.json_lines import read_json_lines
from streamrec.sources.files.lines import File, Lines, read_lines
from streamrec.sources.files.rows import Rows
from streamrec.sources.files.tables import read_table

HEAD_LINES = 30
"""How far down a header is looked for."""

_TO_FIELDS = {"posts": post_fields, "votes": vote_fields, "interactions": interaction_fields}


@dataclass
class EventFile:
    """Iterate over it for the events. The counts and `line` follow along."""

    file: File
    topic: str
    reading: Reading
    report: Callable[[str], None]
    """Is given `file:line: cause` for each bad row."""

    line: int = 0
    rejected: int = 0
    skipped: int = 0
    untimed: int = 0

    def __iter__(self) -> Iterator[Event]:
        topic, reading, now = self.topic, self.reading, time.time()
        to_fields = _TO_FIELDS[topic]
        for number, layout, cells in self._rows(read_lines(self.file, reading.encoding)):
            self.line = number
            if layout is None or isinstance(cells, str):
                self.reject(str(cells))
                continue
            if layout.has_comments and not (reading.comments_as_upvotes and topic == "votes"):
                raise SourceError(
                    f"{self.file.name}:{self.line}: these are comments, not {topic}; pass them "
                    "as --votes with --comments-as-upvotes to count each as an upvote"
                )
            try:
                fields = to_fields(cells, layout, reading)
                if fields is None:
                    self.skipped += 1
                    continue
                event = parse_event(fields, topic, now)
            except InvalidEvent as error:
                self.reject(str(error))
                continue
            if fields.get("timestamp") == NO_TIME:
                self.untimed += 1
            yield event

    def reject(self, reason: str) -> None:
        """Count and report the row that was read last."""
        self.rejected += 1
        self.report(f"{self.file.name}:{self.line}: {reason}")

    def _rows(self, lines: Lines) -> Rows:
        head = list(islice(lines, HEAD_LINES))
        filled = [text for _, line in head if (text := line.strip())]
        name = self.file.name
        if not filled:
            raise SourceError(f"{name}: the file is empty, or starts with {HEAD_LINES} empty lines")
        if filled[0] in ("[", "[]", "{") or filled[0].startswith(("[{", "[ {")):
            raise SourceError(
                f"{name}:1: this is one JSON document, not one object a line; "
                "convert it, for example with jq -c '.[]'"
            )
        if filled[0][0] == "{" or 2 * sum(text.startswith('{"') for text in filled) >= len(filled):
            return read_json_lines(chain(head, lines), self.topic, self.reading)
        return read_table(head, lines, name, self.topic, self.reading)
