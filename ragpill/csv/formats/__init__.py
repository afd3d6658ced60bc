"""Reads each kind of file into grids of text."""
