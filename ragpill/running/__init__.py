"""Asks the app, grades its answers, and appends both to the run file."""
