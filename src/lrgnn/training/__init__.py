"""One fit, many fits in parallel, and tuning."""
