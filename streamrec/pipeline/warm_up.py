"""Compiles or loads every loop, so that no feed has to wait for that."""

import struct

from streamrec.events.kinds import Post
from streamrec.feed.content.describe import describe_post
from streamrec.feed.explore import Clusters, similar_posts
from streamrec.feed.ranker import Ranker
from streamrec.learning.models import no_pause
from streamrec.learning.samples import draw_samples
from streamrec.learning.timeline import Slice
from streamrec.ranking.request import Reader
from streamrec.ranking.site.credence import Credence
from streamrec.ranking.site.impressions import pack_page
from streamrec.ranking.site.records import END, NOBODY, VOTED, Posts, PreferencesRecord, Tallies
from streamrec.ranking.site.site import Site
from streamrec.ranking.site.tables import TALLY


def warm_up() -> None:
    """Rank a site of two posts. The first call in an installation takes some seconds."""
    site, now, ids, tallies = (
        Site(live_seconds=10.0),
        3.0,
        END.join([b"a", b"b"]),
        bytes(2 * TALLY.itemsize),
    )
    records = [describe_post(Post(id_, id_, 1, "c", url="a.example")) for id_ in "ab"]
    site.set_posts(Posts(ids, tallies, [*records], 2 * NOBODY), now)
    site.set_tallies(Tallies(ids, tallies))
    site.use_credence(Credence())
    history = END.join([f"{VOTED}a".encode(), struct.pack("<db", 2, 1), b""])
    actions = site.actions_of(history)
    shown = site.impressions_of(pack_page(2, ["b"]))
    reader = Reader(actions, PreferencesRecord({}, ["c"]), history=history, impressions=shown)
    ranker = Ranker(site)
    for strategy in ("blend", "hot"):
        ranker.items(ranker.rank(reader, strategy, 1, now))
    ranker.favourites()
    similar_posts(ranker, "a", 1, now)
    Clusters(ranker, now).views("")
    draw_samples(
        Slice(site.tables, actions, 0.0, 10.0), ranker.blend.weights.worths, 1, 0, no_pause
    )
