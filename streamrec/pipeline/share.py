"""The blend's lists, from which the read function serves those who have no fresh feed."""

import time

import numpy as np

from streamrec.pipeline.follow import Copy, Mirror
from streamrec.ranking.kernels import Array
from streamrec.store.site.shared_lists import Listed, write_shared_lists

_SITE_POSTS, _RIVALS = 200, 100
_MOST_POSTS, _LEAST_EACH, _MOST_EACH = 5_000, 3, 100  # in the communities' lists
_POSTS_AT_ONCE = 500  # under the copy's lock
_AGED_SECONDS = 30
_REST = 50  # times the work, in a worker


class Sharer:
    """The site's best posts for a reader with no history, and each community's."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._store = mirror, mirror.store
        self._made_from: object = None
        self._made_at = self._rests_until = 0.0

    def share(self) -> None:
        """Renew the lists if anything has changed, or time has passed."""
        mirror, store, now = self._mirror, self._store, self._store.clock.for_writing()
        with mirror.lock:
            mirror.catch_up(now)
            copy = mirror.copy
            is_learned = "blend" in copy.plan.strategies and copy.ranker.blend.weights.are_fitted
            state = is_learned and (copy.run, copy.position, copy.ranker.model)
            if state == self._made_from and not (state and now > self._made_at + _AGED_SECONDS):
                return
        write_shared_lists(
            store, self._lists(copy, now) if is_learned else {}, copy.ranker.model, now
        )
        self._made_from, self._made_at = state, now

    def share_gently(self) -> None:
        """The same, unless that would take more than a small part of the time."""
        if (started := time.monotonic()) >= self._rests_until:
            worked = time.thread_time()
            self.share()
            self._rests_until = started + min(_REST * (time.thread_time() - worked), _AGED_SECONDS)

    def _lists(self, copy: Copy, now: float) -> dict[str, list[Listed]]:
        with self._mirror.lock:
            shortlist = copy.ranker.blend.shortlist(now)
            arrivals = shortlist.arrivals()
        best, communities = shortlist.rows[: 2 * _SITE_POSTS], shortlist.crowds[:, 0]
        by_community = np.argsort(communities, kind="stable")
        sizes = np.unique_counts(communities).counts
        ranks = np.arange(len(communities)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        each = min(max(_MOST_POSTS // max(len(sizes), 1), _LEAST_EACH), _MOST_EACH)
        own = shortlist.rows[np.sort(by_community[ranks < each])[: 4 * _MOST_POSTS]]
        scored = self._scored(copy, best, np.concatenate([own, best, arrivals]), now)
        lists = {"site": [post for _, post in scored[:_SITE_POSTS]]}
        for community, post in scored:
            lists.setdefault(f"c{community}", []).append(post)
        return lists

    def _scored(self, copy: Copy, best: Array, rows: Array, now: float) -> list[tuple[str, Listed]]:
        """The live ones with their communities, best first. The site's best post scores 0."""
        site, rivals, rows, found = (
            copy.site,
            best[:_RIVALS],
            np.unique(rows),
            list[tuple[str, Listed]](),
        )
        for start in range(0, len(rows) if len(rivals) else 0, _POSTS_AT_ONCE):
            with self._mirror.lock:
                part = rows[start : start + _POSTS_AT_ONCE]
                part = part[site.tables.posts["created"][part] > site.live_after(now)]
                both, count = np.concatenate([rivals, part]), len(rivals)
                ranked = copy.ranker.for_anyone(both, count, now)
                scores = (ranked.scores[count:] - ranked.scores[:count].max()).tolist()
                posts = map(
                    Listed, scores, ranked.reasons[count:], site.ids[part].tolist(), strict=True
                )
                names = map(site.name_of, site.tables.posts["community"][part].tolist())
                found += zip(names, posts, strict=True)
        return sorted(found, key=lambda pair: pair[1], reverse=True)
