"""PyTorch's, JAX's and TensorFlow's arrays. `core.foreign` loads each module on first use."""
