"""A result as one HTML page.

It may import both protocols.
"""
