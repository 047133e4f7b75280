"""Seeded fuzzers. Each module's `Target` is made with a scratch folder and a Redis.
Its `draw` makes an input, and its `check` returns an outcome or raises a finding.
"""
