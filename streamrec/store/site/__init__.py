"""What every shard has: posts and their changes, models, vectors and the shared lists.

It may import the store's base, its shards and `users`.
"""
