"""Offline measurement of the feeds.

It may import `streaming` and all below it.
"""
