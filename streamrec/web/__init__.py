"""The HTTP API and the page.

It may import `streaming` and all below it.
"""
