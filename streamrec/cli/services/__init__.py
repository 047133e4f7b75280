"""The commands that run a site: the worker, the API and the demo.

It may import the modules of `cli` that are no command, and `experiment` for its report.
"""
