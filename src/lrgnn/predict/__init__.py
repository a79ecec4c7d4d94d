"""Applying a saved model: predictions, explanations and the export."""
