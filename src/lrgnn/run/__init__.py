"""The commands that train, and the folders of runs and sweeps."""
