"""What is kept by user: ledgers, standings, exposures, reads and the outbox.

It may import the store's base and its shards.
"""
