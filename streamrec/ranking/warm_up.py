"""Compiles or loads every loop, so that no feed has to wait for that."""

from streamrec.events.kinds import Post, Vote
from streamrec.ranking.explore import similar_posts
from streamrec.ranking.offline import OfflineSite
from streamrec.ranking.records import PreferencesRecord
from streamrec.ranking.samples import copy_history, draw_samples
from streamrec.ranking.training import no_pause


def warm_up() -> None:
    """Rank a site of two posts. The first call in an installation takes some seconds."""
    offline = OfflineSite(live_seconds=10.0)
    offline.add(
        [Post("a", "a", 1, "c"), Post("b", "b", 1)], [Vote("u", "a", 1, 2)] * 2_000, now=3.0
    )
    offline.site.use_centroids(offline.site.centroids)
    reader = offline.reader("u")._replace(preferences=PreferencesRecord(0, 0, {}, ["c"]))
    for strategy in ("blend", "hot"):
        offline.ranker.items(offline.ranker.rank(reader, strategy, 1, now=3.0))
    offline.ranker.favourites("blend")
    similar_posts(offline.ranker, "a", 1, now=3.0)
    draw_samples(copy_history(offline.site), 10.0, 1, 0, no_pause)
    offline.expire(3.0)


if __name__ == "__main__":
    warm_up()
