"""What a feed holds: who may see what, variety and reasons. No I/O and no clock.

It may import `ranking` and all below it.
"""
