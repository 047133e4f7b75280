"""Samples, and the fitting of models. No I/O and no clock.

It may import `ranking` and all below it.
"""
