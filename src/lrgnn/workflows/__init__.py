"""The order of the stages, and the folders that they fill."""
