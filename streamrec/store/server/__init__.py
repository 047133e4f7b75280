"""Reaching Redis, or starting a private one.

It may import `settings` and all below it.
"""
