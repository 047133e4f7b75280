"""The numbers behind variety, which the read function in Redis shares."""

SUBSCRIPTION_BONUS = 2.0
"""A subscription, in points of hot score: 25 hours."""

FREE_PLACES = 2
LEAST_RATE = 0.4
"""Of the first n places, a community takes at most FREE_PLACES + rate * n. Its rate rises from
LEAST_RATE to 1 with its share of the user's interest."""

AUTHOR_RATE = 0.3
"""The same for one author."""

SAME_TEXT_SECONDS = 43_200
"""A text post that a user knows hides its author's copies from within this time of it. Yesterday's
"Daily thread" does not hide today's."""
