"""A run's settings. Nothing here needs torch, so a mistake in them is answered at once."""
