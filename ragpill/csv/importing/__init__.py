"""Makes a sheet of what a team has already, such as a table of questions and gold answers."""
