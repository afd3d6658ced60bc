"""Limits that both a sheet and a run's options are held to."""

MAX_REPEAT = 1000
