"""Offline measurement: the time-ordered replay, the paper's protocol and the report."""
