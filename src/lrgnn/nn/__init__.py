"""The layers and operations that every network shares."""
