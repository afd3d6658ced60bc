"""Limits that apply both to a sheet and to a run's options."""

MAX_REPEAT = 1000
