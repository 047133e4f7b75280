"""Reddit's API.

It may import `sources.files`, to read a submission as its dumps are read.
"""
