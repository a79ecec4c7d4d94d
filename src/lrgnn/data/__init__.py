"""Readers, batching and splits."""
