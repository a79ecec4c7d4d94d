"""What can be fitted: the searched networks, the baselines and the kernel."""
