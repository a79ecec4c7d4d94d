"""Strategies that turn a search space and data into architectures."""
