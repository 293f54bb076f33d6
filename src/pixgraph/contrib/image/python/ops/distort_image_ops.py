"""The only place where TensorFlow 1.15 has these two."""

from pixgraph._src.api.image.contrib import adjust_hsv_in_yiq, random_hsv_in_yiq

__all__ = ["adjust_hsv_in_yiq", "random_hsv_in_yiq"]
