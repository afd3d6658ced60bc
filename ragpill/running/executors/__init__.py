"""Where users' code runs."""
