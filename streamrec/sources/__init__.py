"""Where events come from, other than producers.

It may import `streaming` and all below it.
"""
