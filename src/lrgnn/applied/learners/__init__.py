"""Kernels and trees, their features, and the ensemble that joins them."""
