"""What each command does, as steps over the engine, and the folders that they fill."""
