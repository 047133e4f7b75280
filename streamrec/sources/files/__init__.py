"""Files of events, as people export them.

It may import `events` and `settings`.
"""
