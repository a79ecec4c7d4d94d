"""One-shot methods that use only lrgnn's public names. Copy one to start your own."""
