"""What processes leave for the operator and for their own next run.

It may import the store's base and its shards.
"""
