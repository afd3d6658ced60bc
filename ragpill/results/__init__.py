"""The run file, and a run as read from it."""
