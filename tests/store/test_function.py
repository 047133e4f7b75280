"""Of two releases' read functions, the later one stays."""

import pytest

from streamrec.store.scripts import FUNCTION_VERSION, source


@pytest.mark.parametrize(("other", "stays"), [(-1, 0), (1, 1)])
def test_the_later_function_wins(site, other, stays):
    version = f"function_version = {FUNCTION_VERSION}"
    theirs = source("reading/feed").replace(version, f"{version} + {other}")
    site.redis.function_load(theirs, replace=True)
    site.recommender._store.prepare()
    assert site.redis.fcall_ro("streamrec_version", 0) == FUNCTION_VERSION + stays
