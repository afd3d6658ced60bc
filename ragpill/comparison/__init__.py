"""What changed between two runs, and whether a run may pass a gate."""
