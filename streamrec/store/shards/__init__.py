"""A store's shards: one of them, finding and making them, and what keeps them in agreement.

It may import `store.server` and all below it.
"""
