"""Operators: merges, aggregators and readouts."""
