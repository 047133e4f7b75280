"""How the other posts of an author, a domain, a community or a keyword have done."""

import math
from typing import Any

from streamrec.ranking.kernels import Array, inner_kernel
from streamrec.ranking.reasons import Reason
from streamrec.ranking.signals.columns import OF_POST
from streamrec.ranking.site.tables import Tables, rarity

AUTHOR_RECORD = OF_POST.column("track record", "author_record", 0.3, Reason.AUTHOR_RECORD)
AUTHOR_POSTS = OF_POST.column("track record", "author_posts", 0.0, Reason.AUTHOR_RECORD)
DOMAIN_RECORD = OF_POST.column("track record", "domain_record", 0.3)
NO_DOMAIN = OF_POST.column("track record", "no_domain", 0.0)
COMMUNITY_RECORD = OF_POST.column("track record", "community_record", 0.0)
COMMUNITY_SIZE = OF_POST.column("track record", "community_size", 0.0)
KEYWORDS_RECORD = OF_POST.column("track record", "keywords_record", 0.3)
BEST_KEYWORD_RECORD = OF_POST.column("track record", "best_keyword_record", 0.0)
POPULAR_WORDS = OF_POST.column("track record", "popular_words", 0.0)
TITLE_LENGTH = OF_POST.column("track record", "title_length", 0.0)
QUESTION = OF_POST.column("track record", "question", 0.0)
TITLE_WEIGHT = OF_POST.column("track record", "title_weight", 0.0)


@inner_kernel
def _lead(record: Any, own_ups: float, usual: float) -> float:
    """The log of a record's likes per other post, against the site's."""
    return math.log((record.ups - own_ups + 3 * usual) / ((record.posts + 2) * usual))


@OF_POST.filler
def _fill(tables: Tables, row: int, now: float, out: Array) -> None:
    post, tags = tables.posts[row], tables.tags
    own = 1.0 * post.likes
    usual = (tables.totals[0].ups + 1) / (tables.totals[0].posts + 1)
    if post.author:
        out[AUTHOR_RECORD] = _lead(tables.authors[post.author], own, usual)
        out[AUTHOR_POSTS] = math.log1p(tables.authors[post.author].posts) / 3
    if post.domain:
        out[DOMAIN_RECORD] = _lead(tags[post.domain], own, usual)
    out[NO_DOMAIN] = post.domain == 0
    if post.community:
        out[COMMUNITY_RECORD] = _lead(tags[post.community], own, usual)
        out[COMMUNITY_SIZE] = -rarity(tables, post.community) / 3
    total = best = norm = 0.0
    count = 0
    for term in post.terms:
        if term == 0:
            break
        lead = _lead(tags[term], own, usual)
        total, best, count = total + lead, max(best, lead), count + 1
        out[POPULAR_WORDS] += math.sqrt(max(tags[term].ups - own, 0) / (tables.totals[0].ups + 1))
        norm += rarity(tables, term) ** 2
    out[KEYWORDS_RECORD] = 2 * total / (count + 1)
    out[BEST_KEYWORD_RECORD] = best
    out[TITLE_LENGTH] = math.log1p(post.title_length) - 4
    out[QUESTION] = post.is_question
    out[TITLE_WEIGHT] = math.sqrt(norm + 1e-3) / 10
