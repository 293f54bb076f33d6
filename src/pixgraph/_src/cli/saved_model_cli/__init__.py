"""TensorFlow's saved_model_cli: its flags, and its printed layout, which scripts depend on."""
