"""The paper's protocol, with its own models.

It may import `events` and `ranking`.
"""
