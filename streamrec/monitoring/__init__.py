"""Health, status and metrics.

It may import `pipeline` and all below it.
"""
