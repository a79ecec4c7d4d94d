"""What runs learners: the trial store, the executor, tuning and the Trainer."""
