"""What every search builds on: its problem, its strategy, its supernet's jobs and its history."""
