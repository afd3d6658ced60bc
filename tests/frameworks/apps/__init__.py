"""One app for each framework. `run` gives the framework's own result, and `answer` only its text."""
