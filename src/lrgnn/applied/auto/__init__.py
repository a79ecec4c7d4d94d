"""The stages of model=auto and model=trees, which work against the clock."""
