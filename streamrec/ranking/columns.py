"""The blend's signals: each one's column, group and starting weight. All are scaled to about 1.

Stored weights follow this order, so a change here is a change of the store's format.
"""

GROUPS: list[str] = []
STARTING_WEIGHTS: list[float] = []


def _column(group: str, starting_weight: float) -> int:
    GROUPS.append(group)
    STARTING_WEIGHTS.append(starting_weight)
    return len(GROUPS) - 1


AGE = _column("age and votes", -1.2)
AGE_SQUARED = _column("age and votes", -0.4)
DAYS = _column("age and votes", -0.6)
NET = _column("age and votes", 0.4)
HOT = _column("age and votes", 0.3)
NO_VOTES = _column("age and votes", 0.0)
DOWNVOTED = _column("age and votes", -1.5)

TREND_15_MINUTES = _column("trend", 0.3)
TREND_2_HOURS = _column("trend", 0.3)
TREND_12_HOURS = _column("trend", 0.1)
TREND_3_DAYS = _column("trend", 0.0)
SINCE_LAST_VOTE = _column("trend", -0.2)

AUTHOR_RECORD = _column("track record", 0.3)
AUTHOR_POSTS = _column("track record", 0.0)
AUTHOR_VOTES = _column("track record", 0.0)
DOMAIN_RECORD = _column("track record", 0.3)
NO_DOMAIN = _column("track record", 0.0)
COMMUNITY_RECORD = _column("track record", 0.0)
COMMUNITY_SIZE = _column("track record", 0.0)
KEYWORDS_RECORD = _column("track record", 0.3)
BEST_KEYWORD_RECORD = _column("track record", 0.0)
TITLE_LENGTH = _column("track record", 0.0)
QUESTION = _column("track record", 0.0)
TITLE_WEIGHT = _column("track record", 0.0)

OF_POSTS = len(GROUPS)
"""The columns so far describe a post alone. The rest describe it for one user."""

COMMUNITY_LIFT = _column("community", 1.0)
RECENT_COMMUNITY_LIFT = _column("community", 0.5)
COMMUNITY_SHARE = _column("community", 0.5)
KNOWN_COMMUNITY = _column("community", 0.5)
LAST_COMMUNITY = _column("community", 0.2)

DOMAIN_LIFT = _column("author and domain", 0.4)
LIKED_AUTHOR = _column("author and domain", 0.7)
AUTHOR_IS_A_FAN = _column("author and domain", 0.5)

TITLE = _column("titles and clusters", 1.0)
RECENT_TITLE = _column("titles and clusters", 0.5)
CLUSTER_SHARE = _column("titles and clusters", 0.7)

PEERS = _column("co-voters", 0.4)
RECENT_PEERS = _column("co-voters", 0.2)
PEER_SHARE = _column("co-voters", 0.0)
AUTHOR_IS_A_PEER = _column("co-voters", 0.1)
LIKED_VOTERS = _column("co-voters", 0.1)

NEW_SINCE_LAST_ACTION = _column("habits", 0.2)
NEW_SINCE_LAST_VISIT = _column("habits", 0.2)
NEAR_LAST_POST = _column("habits", 0.0)
UNUSUAL_AGE = _column("habits", -0.1)
HISTORY = _column("habits", 0.0)
AWAY = _column("habits", 0.0)
USUAL_AGE = _column("habits", 0.0)
USUAL_VOTES = _column("habits", 0.0)
WRITES = _column("habits", 0.0)
VOTED_SINCE = _column("habits", 0.0)

COUNT = len(GROUPS)
