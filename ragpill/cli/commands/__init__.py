"""A module for each command. Each imports what it needs inside its function, to keep `--help` quick."""
