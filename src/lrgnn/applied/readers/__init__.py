"""Readers of tables, molecules, texts, edge lists, GraphML, and datasets of PyG and OGB."""
