"""Each format of file as rows of cells, which know nothing yet of events.

It may import `cells`, `columns` and `lines`.
"""
