"""What networks are told of nodes, edges and graphs, fitted on training data."""
