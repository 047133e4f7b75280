"""Keywords, clusters, signals, strategies and feed rules. No I/O and no wall clock."""
