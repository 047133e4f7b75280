"""Where events come from: files, Reddit and the simulated site."""
