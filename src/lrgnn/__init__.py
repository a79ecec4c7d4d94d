"""Architecture search for graph neural networks. Every module is private; use the command."""
