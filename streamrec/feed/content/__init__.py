"""What is derived from a post or from preferences as it arrives: links, wordings and tokens.

It may import `ranking` and all below it.
"""
