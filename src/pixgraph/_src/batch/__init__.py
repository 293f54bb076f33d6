"""From image files, through a model, to result files."""
