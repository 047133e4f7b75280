"""The background work that makes models and vectors.

It may import the mirror, and all that the pipeline may.
"""
