"""The jobs, each written once: ingest, follow, refresh, train and expire.

It may import `store` and all below it.
"""
