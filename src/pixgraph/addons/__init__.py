"""What TensorFlow Addons had: `import pixgraph.addons as tfa`."""

from pixgraph.addons import image

__all__ = ["image"]
