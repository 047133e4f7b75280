"""The posts that a process holds, and users' histories, as arrays.

It may import `ranking.titles`, `ranking.kernels` and `ranking.late`.
"""
