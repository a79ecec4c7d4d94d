"""model=auto and model=trees: a pipeline that cross-validates learners against the clock."""
