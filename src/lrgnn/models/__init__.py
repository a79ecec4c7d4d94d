"""What can be fitted: LRGNN, AutoAttend, the baselines, kernels and trees; and saved models."""
