"""Reads sheets: a file becomes cells with addresses, those become rows, and rows become a `Dataset`."""
