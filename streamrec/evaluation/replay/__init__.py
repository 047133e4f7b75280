"""The time-ordered replay through the pipeline.

It may import `pipeline` and all below it.
"""
