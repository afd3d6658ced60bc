"""Makes a sheet from data that a team already has, such as a table of questions and gold answers."""
