"""Keywords and clusters of titles.

It may import `ranking.site.tables`, `ranking.kernels` and `ranking.late`.
"""
