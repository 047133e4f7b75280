"""Sending files' events on: in batches, moved to the present, or dated by their export.

It may import `sources.files` and `store`.
"""
