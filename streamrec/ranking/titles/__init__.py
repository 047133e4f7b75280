"""Keywords and clusters of titles.

It may import `ranking.site.tables` and `ranking.kernels`.
"""
