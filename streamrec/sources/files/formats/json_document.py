"""Rows from a JSON array, or from objects of several lines each, one object at a time."""

import json
import re

from streamrec.errors import SourceError
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.formats.json_lines import decode_loosely, object_reader, whole_text
from streamrec.sources.files.formats.rows import Rows
from streamrec.sources.files.lines import MAX_LINE_CHARACTERS, Lines

_WRAPPER = r'\{\s*"(?:data|items|rows|records|results|events|posts|votes|interactions|preferences)"'
_OPENING = rf"(?:{_WRAPPER}\s*:\s*)?\["
_FENCE = r"```\w*|//.*"
_GAP = re.compile(rf"(?:[\s,]+|{_FENCE})++")
_BEGINNING, _END = re.compile(_OPENING), re.compile(r"\](?:\s*\})?")
is_document = re.compile(
    rf"(?:\s|{_FENCE})*+(?:{_OPENING}\s*(?:[{{\]]|$)|\{{\s*?[\r\n]\s*\")"
).match
"""Whether a text begins as an array of objects, or as an object that is spread over lines."""


def read_json_document(lines: Lines, name: str, topic: str, reading: Reading) -> Rows:
    """A fault of syntax ends the file, since nothing tells where the next row begins."""
    to_row, window = object_reader(topic, reading), _Window(lines)
    while window.move_to_row():
        try:
            value, end = decode_loosely(window.text, window.at)
        except (ValueError, RecursionError) as error:
            raise SourceError(f"{name}:{_explain(error, window)}") from None
        if type(value) is str and window.text[end : end + 9].lstrip().startswith(":"):
            raise SourceError(
                f"{name}:{window.line}: the document has more than its array, such as "
                f"{value[:50]!r}; take the array out, for example with jq -c '.data[]'"
            )
        yield whole_text(to_row(window.line, value))
        window.move(end)
    if window.is_in_array:
        raise SourceError(f"{name}:{window.line}: the array has no end; the file was cut short")


class _Window:
    """The text from the present row on, for as far as a row may reach."""

    def __init__(self, lines: Lines) -> None:
        self._lines, self.has_more = lines, True
        self.text, self.at, self.line, self.is_in_array = "", 0, 1, False

    def move(self, to: int) -> None:
        """Go on to a later place in the text."""
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def move_to_row(self) -> bool:
        """Pass brackets and commas. False at the end of the file."""
        while True:
            if self.has_more and len(self.text) - self.at <= MAX_LINE_CHARACTERS:
                self._fill()
            if gap := _GAP.match(self.text, self.at):
                self.move(gap.end())
            elif bracket := (_END if self.is_in_array else _BEGINNING).match(self.text, self.at):
                self.is_in_array = not self.is_in_array
                self.move(bracket.end())
            else:
                return self.at < len(self.text)

    def _fill(self) -> None:
        pieces = [self.text[self.at :]]
        size = len(pieces[0])
        for _, piece in self._lines:
            pieces.append(piece)
            if (size := size + len(piece)) > 2 * MAX_LINE_CHARACTERS:
                break
        else:
            self.has_more = False
        self.text, self.at = "".join(pieces), 0


def _explain(error: Exception, window: _Window) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return f"{window.line}: not valid JSON: {error}"
    is_cut = error.msg.startswith("Unterminated") or error.pos > len(window.text) - 9
    if window.has_more and is_cut:
        return f"{window.line}: the row is over the limit of {MAX_LINE_CHARACTERS:,} characters"
    window.move(error.pos)
    return f"{window.line}: not valid JSON: {error.msg.removesuffix(' at')}"
