"""What the user sees: terminal, plots, pages, tables and W&B."""
