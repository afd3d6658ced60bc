"""Reads each kind of file into grids of text.

Workbooks are read by python-calamine, which the comments here call the workbook reader.
"""
