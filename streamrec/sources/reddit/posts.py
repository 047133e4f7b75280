"""The API's submissions as events, by the same rules as Pushshift's copies of them."""

import logging

from streamrec.errors import InvalidEvent
from streamrec.events.kinds import Event
from streamrec.events.validation import parse_event
from streamrec.sources.files.cells import Reading
from streamrec.sources.files.columns import find_layout
from streamrec.sources.files.fields import post_fields
from streamrec.sources.reddit.api import Submission

_NAMES = [
    "id",
    "title",
    "created_utc",
    "subreddit",
    "domain",
    "url",
    "author",
    "over_18",
    "removed_by_category",
]
_LAYOUT = find_layout(_NAMES, "posts", ())._replace(is_escaped=False)  # it asks for `raw_json`

logger = logging.getLogger(__name__)


def to_event(submission: Submission, now: float) -> Event | None:
    """A post, or a deletion dated at the post's creation. None, and a log line, if invalid."""
    cells = {field: submission.get(_NAMES[at]) for field, at in _LAYOUT.positions.items()}
    try:
        return parse_event(post_fields(cells, _LAYOUT, Reading()), "posts", now)
    except InvalidEvent as error:
        logger.warning("left out post %r: %s", submission["id"][:20], error)
        return None
