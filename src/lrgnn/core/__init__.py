"""What every other part builds on: tasks, search spaces, files, errors and processes."""
