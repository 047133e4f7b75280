"""The commands that bring events in: from files, a database, Reddit or a simulation.

It may import the modules of `cli` that are no command.
"""
