"""The commands. Each imports what it needs inside its function, to keep `--help` quick."""
