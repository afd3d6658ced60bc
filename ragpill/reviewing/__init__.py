"""Experts' verdicts on results: reading them back, and how far the checks agree with them."""
