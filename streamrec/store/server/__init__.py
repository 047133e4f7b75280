"""Reaching Redis or a cluster, or starting a private one.

It may import `settings` and all below it.
"""
