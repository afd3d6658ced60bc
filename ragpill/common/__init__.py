"""Small things that every layer shares. Nothing here knows of sheets, checks or runs."""
