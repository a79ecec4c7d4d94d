"""LRGNN: its space, its network, and the learner that joins them."""
