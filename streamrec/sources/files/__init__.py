"""Files of posts and votes, as people export them.

It may import `events`, `settings` and `store`.
"""
