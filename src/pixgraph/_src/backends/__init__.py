"""What runs several steps of a plan at once."""
