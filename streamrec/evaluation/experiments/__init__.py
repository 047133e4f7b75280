"""Live experiments: what each user did, the statistics, and the report.

It may import `pipeline` and all below it.
"""
