"""`tf.contrib.image`."""

from pixgraph.contrib.image import gen_image_ops

__all__ = ["gen_image_ops"]
