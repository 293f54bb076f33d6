"""What runs plans: the executor, sessions and traced functions."""
