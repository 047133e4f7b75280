"""Each kind of event, with its fields, its validation and its precedence.

It may import only `errors`.
"""
