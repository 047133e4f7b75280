"""Candidates, signals and strategies, with no I/O and no clock.

It may import `events` and `settings`.
"""
